"""What the engine is fed."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Floats, Ints
from wm_diag_ros.core.table import Table

Conditioning = Literal['planned', 'executed']
CONDITIONINGS: tuple[Conditioning, ...] = ('planned', 'executed')
"""In the order of the constants in Prediction.msg."""


# The columns of a state's values. What a source lacks is NaN.
POSITION = slice(0, 3)
VELOCITY = slice(3, 6)
ORIENTATION = slice(6, 10)
BODY_RATE = slice(10, 13)
RESET_COUNT = 13
HAS_TILT = slice(14, 15)
"""1, or NaN where the orientation holds only a heading."""
STATE_WIDTH = 15

WIDTHS = {
    'position': 3,
    'velocity': 3,
    'orientation_xyzw': 4,
    'angular_velocity': 3,
    'position_std': 3,
    'target_position': 3,
    'failure_probability': 1,
}
"""The arrays of a prediction."""


@dataclass
class Series(Table):
    """Samples of one topic, in order of receipt. `values` is (samples, width)."""

    stamp: Ints
    received: Ints
    values: Floats


class Source(NamedTuple):
    """Whose predictions these are. A model that we run ourselves has no topic."""

    topic: str
    model: str
    conditioning: Conditioning


@dataclass
class Predictions(Table):
    """Rollouts of one shape from one source. Arrays are (rollouts, samples, steps, width)."""

    source: Source
    stamp: Ints
    received: Ints
    dt: Floats
    lead: Ints
    """(rollouts, steps): nanoseconds from the start to each step."""
    position: Floats
    velocity: Floats | None = None
    orientation_xyzw: Floats | None = None
    angular_velocity: Floats | None = None
    position_std: Floats | None = None
    target_position: Floats | None = None
    failure_probability: Floats | None = None
    dt_may_vary: bool = False
    """A planner may stretch its steps from one plan to the next, and is one model all the same."""
    actions: Floats | None = None
    """(rollouts, steps, any width): the commands that they assume."""

    def arrays(self) -> dict[str, Floats]:
        return {name: array for name in WIDTHS if (array := getattr(self, name)) is not None}


@dataclass
class Malformed:
    """Predictions that make no sense. `model` is None where even that could not be read."""

    topic: str
    model: str | None
    count: int
    why: str


@dataclass
class Skipped:
    """Starts on which a model could not be run, for want of an input."""

    source: Source
    dt: float
    stamp: Ints
    reason: str = 'no_command'


@dataclass
class Inputs:
    """One batch. Nothing in it was received before anything in an earlier one."""

    series: dict[str, Series] = field(default_factory=dict)
    """By the name of their signal."""
    predictions: list[Predictions] = field(default_factory=list)
    malformed: list[Malformed] = field(default_factory=list)
    topics: dict[str, str] = field(default_factory=dict)
    """Where each series comes from, for the rules to name."""


def even_leads(dt: Floats, steps: int) -> Ints:
    leads: Ints = np.rint(dt[:, None] * (SECOND * np.arange(1, steps + 1))).astype(np.int64)
    return leads


def states(
    stamp: Ints,
    received: Ints,
    position: Floats,
    velocity: Floats | float = np.nan,
    orientation_xyzw: Floats | float = np.nan,
    angular_velocity: Floats | float = np.nan,
    reset_count: Floats | float = 0,
    *,
    has_tilt: bool = True,
) -> Series:
    values = np.empty((len(stamp), STATE_WIDTH), order='F')  # as a track keeps them
    values[:, POSITION] = position
    values[:, VELOCITY] = velocity
    values[:, ORIENTATION] = orientation_xyzw
    values[:, BODY_RATE] = angular_velocity
    values[:, RESET_COUNT] = reset_count
    values[:, HAS_TILT] = 1 if has_tilt else np.nan
    values[~(np.abs(values) < 1e12)] = np.nan
    return Series(stamp, received, values)
