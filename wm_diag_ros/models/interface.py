"""What a model is asked, and what it answers. SI units, world ENU, body FLU."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from wm_diag_ros.core.arrays import Floats, Ints
from wm_diag_ros.core.cameras import Camera
from wm_diag_ros.core.commands import ActionSpace
from wm_diag_ros.core.table import Named, Table
from wm_diag_ros.core.target import Sighting


@dataclass
class Query(Table):
    """A batch of B starts. Histories are (B, history, width), a `dt` apart, the present last."""

    position: Floats
    velocity: Floats
    orientation_xyzw: Floats
    angular_velocity: Floats
    past_actions: Floats
    target_position: Floats
    """NaN while hidden."""
    actions: Floats
    """(B, H, width). Its second axis tells how many steps are wanted, even at width 0."""
    obstacles: Floats
    """(B, N, 7): boxes of centre, size and yaw."""
    rng: np.random.Generator
    stamp: Ints
    """(B,): each start, in nanoseconds."""
    sighting: Sighting
    """Where and how long ago the target was last seen, however short the history."""
    signals: Named = field(default_factory=lambda: Named({}))
    """By name, those that the model declares: (B, history, ...). Numbers may be NaN."""

    @property
    def steps(self) -> int:
        """H, the number of steps that are wanted."""
        return int(self.actions.shape[1])

    def without_future(self) -> Query:
        """With no commands after the start."""
        return replace(self, actions=self.actions[:, :0])


@dataclass
class Rollout:
    """Each array is (B, H, width) or (B, samples, H, width), NumPy or torch."""

    position: Any
    velocity: Any = None
    orientation_xyzw: Any = None
    angular_velocity: Any = None
    position_std: Any = None
    target_position: Any = None
    failure_probability: Any = None


@dataclass(frozen=True)
class Vector:
    """Declares a signal of `width` numbers, as in `signals = {'battery': Vector(1)}`."""

    width: int = 1


Signal = Vector | Camera
"""What a model can declare in `signals`: a `Vector`, a `Depth` or an `Image`."""


class Model(Protocol):
    """What a world model must have. It may also have `signals`, `observe` and `reset`."""

    @property
    def dt(self) -> float:
        """Seconds a step."""

    @property
    def history(self) -> int:
        """Past steps wanted, the present included."""

    @property
    def action_space(self) -> ActionSpace:
        """The kind of commands that it takes."""

    def rollout(self, query: Query) -> Rollout:
        """Predicts `query.steps` steps from each start."""


def signals_of(model: Model) -> Mapping[str, Signal]:
    """The further signals that it observes."""
    return getattr(model, 'signals', {})


def has_memory(model: Model) -> bool:
    """Such a model is shown each start in turn, by `observe(query)`, and `reset()` at a break."""
    return callable(getattr(model, 'observe', None))
