"""The `physics` model: the reference quadrotor, which stops where it hits something."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.commands import STANDARD_SPACES, ActionSpace
from wm_diag_ros.core.frames import length
from wm_diag_ros.models.checking import ModelError
from wm_diag_ros.models.interface import Query, Rollout
from wm_diag_ros.settings import Settings
from wm_diag_ros.world.obstacles import GROUND, away, distance, offsets, swept_distance, with_ground
from wm_diag_ros.world.quadrotor import Body, fly

_FAR_BELOW = GROUND[0] - [0, 0, 1e7, 0, 0, 0, 0]
_LEVEL = np.array([0.0, 0, 0, 1])
_SLIP_WINDOW_S = 0.08


def present_body(query: Query) -> Body:
    """What the state does not say is taken as level and not turning."""
    attitude = query.orientation_xyzw[:, -1]
    attitude = np.where(np.isnan(attitude), _LEVEL, attitude)
    rate = np.nan_to_num(query.angular_velocity[:, -1])
    return Body(query.position[:, -1], query.velocity[:, -1], attitude, rate)


def slip_history(dt: float) -> int:
    """The rows of the past from which the slip is told."""
    return 2 + max(round(_SLIP_WINDOW_S / dt), 1)


def slip(query: Query, dt: float, lasts: float) -> Floats:
    """(B, H, 3): how far the estimated position will move beyond what its velocity explains.

    An estimator such as PX4's spreads each correction over time, so the recent slip goes on.
    """
    if not lasts:
        return np.zeros((len(query), query.steps, 3))
    position, velocity = (one[:, -slip_history(dt) :] for one in (query.position, query.velocity))
    rates = np.diff(position, axis=1) / dt - (velocity[:, 1:] + velocity[:, :-1]) / 2
    # Rows from before a break repeat one sample, and would seem to slip by the whole velocity.
    real = (position[:, :-1] != position[:, :1]).any(axis=2, keepdims=True)
    rate = (rates * real).sum(axis=1) / np.maximum(real.sum(axis=1), 1)
    seconds = -lasts * np.expm1(-dt * np.arange(1, query.steps + 1) / lasts)
    return np.asarray(rate[:, None] * seconds[:, None])


class Physics:
    """Its `fly` may be replaced by another simulator's."""

    history = 1

    def __init__(self, settings: Settings, action_space: ActionSpace = 'velocity') -> None:
        if action_space not in STANDARD_SPACES:
            raise ModelError(f'takes an action_space of: {", ".join(STANDARD_SPACES)}')
        self.dt = settings.model.dt
        if settings.vehicle.slip_time:
            self.history = max(self.history, slip_history(self.dt))
        self.action_space = action_space
        self.fly: Callable[..., Body] = partial(fly, vehicle=settings.vehicle)
        self._vehicle = settings.vehicle
        self._max_range = settings.target.max_range

    def rollout(self, query: Query) -> Rollout:
        start, radius = present_body(query), self._vehicle.radius
        path = self.fly(start, query.actions, self.action_space, self.dt)
        path.position[:] += slip(query, self.dt, self._vehicle.slip_time)
        solids = with_ground(query.obstacles)
        # An estimate that starts inside something, or below z = 0, shows that it is not there.
        solids[length(offsets(start.position, solids)) < radius] = _FAR_BELOW
        hit = np.maximum.accumulate(
            swept_distance(start.position, path.position, solids) < radius, 1
        )

        rows = np.flatnonzero(hit[:, -1])
        first = hit[rows].argmax(axis=1)
        last_free = np.where(
            first[:, None] > 0, path.position[rows, first - 1], start.position[rows]
        )
        gap = distance(last_free, solids[rows]) - radius
        touching = last_free - away(last_free, solids[rows]) * gap[:, None]
        stuck = Body(touching, 0 * touching, path.attitude[rows, first], 0 * touching)
        for array, value in zip(path, stuck, strict=True):
            array[rows] = np.where(hit[rows, :, None], value[:, None], array[rows])

        target = query.sighting.line_over(self.dt * np.arange(1, query.steps + 1, dtype=np.float64))
        lost = length(target - path.position) > self._max_range
        failed = (hit | lost)[..., None].astype(np.float64)
        return Rollout(*path, target_position=target, failure_probability=failed)
