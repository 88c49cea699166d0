"""What a model can predict, and how its error is measured at every step."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.frames import angle_between
from wm_diag_ros.core.inputs import BODY_RATE, ORIENTATION, VELOCITY
from wm_diag_ros.engine.matching import Matched, distance

MODEL, BASELINE, HOLD = range(3)
Errors = Callable[[Matched], Sequence[Floats] | None]
"""Gives (rollouts, steps) errors of the MODEL, the BASELINE and perhaps of HOLD; or None."""


class Scale(NamedTuple):
    """Which sizes of an error matter, in its own unit for each metre of `tolerance`."""

    gross: float
    """From here on it can be an `error`."""
    fixed: float
    growth: float
    """An excess over the baseline matters from `fixed`, plus this much for each second ahead."""
    memory: float = 0.05
    """For so many seconds, or for their lead if that is longer, such errors stay alike."""

    def margin(self, tolerance: float, lead: Any) -> Any:
        """The excess that matters, so many seconds ahead."""
        return tolerance * (self.fixed + self.growth * lead)


POSITION = Scale(1.0, 0.0, 0.6)
"""With the default tolerance: 0.15 m/s, whatever the size of a step."""
TARGET = Scale(4.0, 0.6, 0.6, memory=2.0)


@dataclass(frozen=True)
class Quantity:
    """One output of a model. Its baseline is the last known value, kept or extrapolated."""

    name: str
    unit: str
    errors: Errors
    scale: Scale


def position_errors(matched: Matched) -> tuple[Floats, Floats]:
    """Of the model and of constant velocity."""
    truth = matched.truth
    return distance(truth, matched.rollouts.position), distance(truth, matched.baseline)


def target_errors(matched: Matched) -> tuple[Floats, Floats] | None:
    """Of the model, and of the line that was fitted to the last observations."""
    rollouts, tracks = matched.rollouts, matched.tracks
    if rollouts.target is None or tracks is None:
        return None
    line = tracks.target.sighting(rollouts.stamp).line_over(rollouts.lead / 1e9)
    return distance(matched.true_target, rollouts.target), distance(matched.true_target, line)


def _velocity(matched: Matched) -> tuple[Floats, Floats] | None:
    if (predicted := matched.rollouts.velocity) is None:
        return None
    truth = matched.true_velocity
    return distance(truth, predicted), distance(truth, matched.start[:, None, VELOCITY])


def _attitude(matched: Matched) -> tuple[Floats, Floats] | None:
    if (predicted := matched.rollouts.attitude) is None:
        return None
    truth = matched.reference.attitude(matched.at)
    return angle_between(predicted, truth), angle_between(
        truth, matched.start[:, None, ORIENTATION]
    )


def _body_rate(matched: Matched) -> tuple[Floats, Floats] | None:
    if (predicted := matched.rollouts.body_rate) is None:
        return None
    truth = matched.reference.body_rate(matched.at)
    return distance(truth, predicted), distance(truth, matched.start[:, None, BODY_RATE])


QUANTITIES = {
    one.name: one
    for one in (
        Quantity('position', 'm', position_errors, POSITION),
        Quantity('velocity', 'm/s', _velocity, Scale(2.0, 0.6, 0.2)),
        Quantity('attitude', 'rad', _attitude, Scale(1.4, 0.3, 0.1)),
        Quantity('body_rate', 'rad/s', _body_rate, Scale(5.0, 1.2, 0.0)),
        Quantity('target', 'm', target_errors, TARGET),
    )
}
