"""Does a model's error go when its axes are exchanged, mirrored or turned?"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.frames import enu_from_ned, point_alike, turned
from wm_diag_ros.engine.residuals import Residuals

_SHARE, _SIMPLER, _CLEAR_TURN = 0.4, 0.8, math.radians(8)
_EARLY, _SURELY = 0.1, 0.01
_AXES: Floats = np.eye(3)


class WrongFrame(NamedTuple):
    """What is wrong, and the share of the squared error at the horizon that undoing it removes."""

    text: str
    share: float
    undone: Floats
    """The predicted positions, as they were meant."""


def wrong_frame(rollouts: Residuals) -> WrongFrame | None:
    """The simplest change of frame that removes much of the error, early on and at the horizon.

    Constant velocity on a circle would gain by a turn at the horizon too, but hardly at its start.
    """
    steps = [int(np.searchsorted(rollouts.lead[0], _EARLY * rollouts.lead[0, -1])), -1]
    predicted, truth = rollouts.predicted[:, steps], rollouts.truth[:, steps]

    def errors(positions: Floats) -> Floats:
        squared: Floats = ((positions - truth) ** 2).mean(axis=(0, 2))
        return squared

    best, found = (before := errors(predicted)), None
    if before[0] < 2 * errors(rollouts.baseline[:, steps])[0]:
        return None
    start = rollouts.start[:, None]
    # A model that is dead also answers near the origin, but not along the velocity.
    follows = point_alike(rollouts.predicted[:, 0], rollouts.start_velocity, 0.5)
    if follows and (left := errors(predicted + start))[0] < _SURELY * before[0]:
        text = 'it gives moves in place of positions: add the position at the start'
        return WrongFrame(text, float(1 - left[1] / before[1]), rollouts.predicted + start)
    for what, centre in ('positions', 0 * start), ('displacements', start):
        for how, axes in _changes(predicted - centre, truth - centre, rollouts.heading):
            if (left := errors(centre + (predicted - centre) @ axes)).sum() < _SIMPLER * best.sum():
                best, found = left, (f'its {what} {how}', centre, axes)
    if not found or (best > (1 - _SHARE) * before).any():
        return None
    text, centre, axes = found
    undone = centre + (rollouts.predicted - centre) @ axes
    return WrongFrame(text, float(1 - best[1] / before[1]), undone)


def _changes(predicted: Floats, truth: Floats, heading: Floats) -> Iterator[tuple[str, Floats]]:
    """Each change of axes that might be meant, simplest first, and the matrix that undoes it."""
    yield 'are in NED where the state is in ENU, or the reverse', enu_from_ned(_AXES)
    for axis, name in zip(_AXES, 'xyz', strict=True):
        yield f'are mirrored in {name}', _AXES - 2 * np.diag(axis)
    yield "are in the vehicle's frame, not the world's", turned(_AXES, heading[:, None])
    # Each step weighs the same, so that the angle must hold for the early one too.
    size = np.maximum(np.sqrt((truth**2).mean(axis=(0, 2))), 1e-9)[:, None]
    product = np.einsum('nki,nkj->ij', predicted / size, truth / size)
    angle = math.atan2(product[0, 1] - product[1, 0], product[0, 0] + product[1, 1])
    if abs(angle) > _CLEAR_TURN:
        side = 'clockwise' if angle > 0 else 'anticlockwise'
        yield f'are turned {abs(math.degrees(angle)):.0f} degrees {side}', turned(_AXES, angle)
    left, _, right = np.linalg.svd(product)
    if np.trace(left @ right) < 1 + 2 * math.cos(_CLEAR_TURN):
        yield 'have their axes exchanged, mirrored or tilted', left @ right
