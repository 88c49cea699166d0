"""The two models that any other must beat."""

from __future__ import annotations

from typing import Final

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.baseline import constant_velocity
from wm_diag_ros.models.interface import Query, Rollout


class _Baseline:
    history = 1
    action_space: Final = 'none'

    def __init__(self, dt: float) -> None:
        self.dt = dt


class Hold(_Baseline):
    """Nothing moves: the vehicle keeps its state, and the target stays where it was last seen."""

    def rollout(self, query: Query) -> Rollout:
        return Rollout(
            position=_kept(query.position, query),
            velocity=_kept(query.velocity, query),
            target_position=_kept(query.sighting.position[:, None], query),
        )


class ConstantVelocity(_Baseline):
    """The vehicle keeps its velocity, and the target follows the line fitted to it."""

    def rollout(self, query: Query) -> Rollout:
        seconds = self.dt * np.arange(1, query.steps + 1, dtype=np.float64)
        return Rollout(
            position=constant_velocity(query.position[:, -1], query.velocity[:, -1], seconds),
            velocity=_kept(query.velocity, query),
            target_position=query.sighting.line_over(seconds),
        )


def _kept(present: Floats, query: Query) -> Floats:
    return present.repeat(query.steps, axis=1)
