"""A cross-entropy planner. All that it knows of the future comes from the model."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from task import SETTINGS, station

from wm_diag_ros.core.frames import length
from wm_diag_ros.models import Model, Query
from wm_diag_ros.models.checking import checked_rollout
from wm_diag_ros.world.obstacles import distance

STEPS = 20
_KNOTS, _SAMPLES, _ELITE, _ROUNDS = 3, 48, 8, 4
_SPREAD = 0.6
"""Of the first round's detours, in metres."""
_CLEARANCE = SETTINGS.vehicle.radius + 0.45
_INTRUSION_COST = 30.0


def plan(model: Model, query: Query) -> np.ndarray:
    """Velocity commands for all episodes at once: (episodes, STEPS, 4).

    It starts from those that move as the station will, and samples detours from them.
    """
    wanted = station(checked_rollout(model, query).target_position.mean(axis=1))
    best = np.gradient(wanted, model.dt, axis=1)
    episodes, to_velocity = np.arange(len(query)), _detour_velocities(model.dt)
    candidates, spread = query[episodes.repeat(_SAMPLES)], _SPREAD
    for _ in range(_ROUNDS):
        detours = spread * query.rng.standard_normal((len(query), _SAMPLES, _KNOTS, 3))
        velocity = (best[:, None] + to_velocity @ detours).reshape(-1, STEPS, 3)
        rollout = checked_rollout(model, replace(candidates, actions=_commands(velocity)))
        path = rollout.position.mean(axis=1)
        cost = _cost(path, wanted.repeat(_SAMPLES, axis=0), candidates.obstacles)
        elite = detours[episodes[:, None], cost.reshape(-1, _SAMPLES).argsort(axis=1)[:, :_ELITE]]
        best = best + to_velocity @ elite.mean(axis=1)
        spread = elite.std(axis=1, keepdims=True)
    return _commands(best)


def _detour_velocities(dt: float) -> np.ndarray:
    """(STEPS, knots): what it takes to be a metre aside at one knot, and at no other."""
    steps, knots = np.arange(STEPS + 1), np.linspace(0, STEPS, _KNOTS + 1)
    return np.diff([np.interp(steps, knots, one) for one in np.eye(_KNOTS + 1)[1:]]).T / dt


def _commands(velocity: np.ndarray) -> np.ndarray:
    """The heading is left alone."""
    return np.pad(velocity, ((0, 0), (0, 0), (0, 1)))


def _cost(path: np.ndarray, wanted: np.ndarray, obstacles: np.ndarray) -> np.ndarray:
    room = np.minimum(distance(path, obstacles[:, None]), path[..., 2])
    intrusion = np.maximum(_CLEARANCE - room, 0)
    return (length(path - wanted) ** 2 + _INTRUSION_COST * intrusion**2).sum(axis=1)
