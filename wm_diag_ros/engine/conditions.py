"""The conditions at the start of a rollout, by which its error is split into regimes."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Floats
from wm_diag_ros.core.frames import length
from wm_diag_ros.core.inputs import HAS_TILT, ORIENTATION, POSITION, VELOCITY
from wm_diag_ros.engine.matching import Matched
from wm_diag_ros.settings import Settings

_LOOK_BACK = SECOND // 5
_ROUND = tuple(digit * 10.0**power for power in range(-1, 13) for digit in (1, 2, 5))


@dataclass(frozen=True)
class Condition:
    """One number for each start."""

    name: str
    measure: Callable[[Matched], Floats]
    edges: tuple[float, ...] = ()
    """Of its bins. They are the same on every flight, so that flights can be pooled."""
    unit: str = ''
    shown: float = 1.0
    """Words quote it in `unit`, which is so many times its SI value."""


def _acceleration(matched: Matched) -> Floats:
    """Over the last 0.2 s, which evens out the estimator's noise."""
    if not matched.tracks:
        return np.full(len(matched.time), np.nan)
    state = matched.tracks.state
    now = state.latest_at(matched.rollouts.stamp)
    then = np.maximum(state.latest_at(state.stamp[now] - _LOOK_BACK), state.segment_start(now))
    seconds = np.where(then < now, state.stamp[now] - state.stamp[then], np.nan) / SECOND
    return length(matched.start[:, VELOCITY] - state.velocity_known_at(then)) / seconds


def _tilt(matched: Matched) -> Floats:
    lean = length((matched.start[:, ORIENTATION] * matched.start[:, HAS_TILT])[:, :2])
    return 2 * np.arcsin(np.minimum(lean, 1))


def _signal(name: str) -> Condition:
    def measure(matched: Matched) -> Floats:
        values = matched.signal(name)
        return values[:, 0] if values.shape[1] == 1 else length(values)

    return Condition(name, measure)


_USUAL = (
    Condition('speed', lambda one: length(one.start[:, VELOCITY]), (0, *_ROUND[1:]), ' m/s'),
    Condition('acceleration', _acceleration, (0, *_ROUND[2:]), ' m/s²'),
    Condition(
        'tilt', _tilt, tuple(np.radians([0, 2, 5, 10, 20, 30, 45, 90, 181])), '°', 180 / math.pi
    ),
    Condition(
        'height',
        lambda one: one.start[:, POSITION][:, 2],
        (*(-edge for edge in _ROUND[:1:-1]), *_ROUND[2:]),
        ' m',
    ),
)
USUAL = {one.name: one for one in _USUAL}


def conditions(settings: Settings) -> list[Condition]:
    """The usual ones, and the signals that `regimes.by` names."""
    return [*_USUAL, *(_signal(name) for name in settings.regimes.by if name not in USUAL)]
