"""A sampling planner. It knows its goal, and learns all else from the model's rollouts.

A plan is two velocities, one for each half of the horizon. No sample leans towards the goal, so
a model that ignores its commands gets nowhere.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.commands import ActionSpace
from wm_diag_ros.core.frames import length, turned, wrapped, yaw_of
from wm_diag_ros.core.table import Table
from wm_diag_ros.models.interface import Query, Rollout
from wm_diag_ros.models.physics import present_body
from wm_diag_ros.settings.schema import Vehicle
from wm_diag_ros.studies.fly.tasks import ABOVE_TARGET
from wm_diag_ros.world.quadrotor import Body, commands_for

LEAD_S, REPLAN_S, SAMPLES = 2.0, 0.3, 48
_SPEED, _CLIMB = 2.8, 0.8
_TURN_GAIN, _TURN_RATE = 2.0, 1.5
_CRASH_COST, _CHANGE_COST = 20.0, 0.05
_ALIKE = 0.2
"""In m/s. A plan this close to one that crashes shares its risk, which is the only margin."""
_WEIGHTS = np.array([0.8, 0.8, 0.3, 0.4, 0.4, 0.15])
"""In that closeness. The first velocity moves the whole path, and the second only its end."""


@dataclass
class Weighed(Table):
    """(E, samples, ...): what the model imagines for each plan, and what that would cost."""

    plans: Floats
    path: Floats
    target: Floats
    risk: Floats
    """Of a failure by the horizon."""
    cost: Floats


@dataclass
class Planner:
    """For a model of this kind. `ask` answers a query that holds each episode's rows in turn."""

    ask: Callable[[Query], Rollout]
    space: ActionSpace
    dt: float
    vehicle: Vehicle

    @property
    def steps(self) -> int:
        """Those of a plan."""
        return max(round(LEAD_S / self.dt), 2)

    def commands(self, body: Body, plans: Floats, aim: Floats, steps: int = 0) -> Floats:
        """(N, steps, 4) for (N, 2, 3) plans. The vehicle turns to face `aim`, as cameras must."""
        step, towards = np.arange(steps or self.steps), aim - body.position
        turn = wrapped(np.arctan2(towards[:, 1], towards[:, 0]) - yaw_of(body.attitude))
        turn *= np.minimum(length(towards[:, :2]), 1)
        rate = (_TURN_GAIN * turn).clip(-_TURN_RATE, _TURN_RATE)[:, None]
        rate = rate * np.exp(-_TURN_GAIN * self.dt * step)
        wanted = np.dstack([plans[:, (step >= self.steps // 2).astype(int)], rate])
        return commands_for(body, wanted, flown_as(self.space), self.dt, self.vehicle)

    def sampled(self, last: Floats, rng: np.random.Generator) -> Floats:
        """(E, samples, 2, 3): the last plan, a stop, changes of the last plan, and new ones."""
        count, half, top = len(last), SAMPLES // 2, min(_SPEED, self.vehicle.max_speed)
        # Every episode gets the same draws, so that none depends on which others are still flying.
        scale = np.geomspace(0.1, 1.2, half)[:, None, None] * [1, 1, 0.4]
        change = scale * (rng.normal(size=(half, 1, 3)) + 0.6 * rng.normal(size=(half, 2, 3)))
        change[0] = 0
        bearing = 2 * np.pi * (np.arange(half) + rng.random())[:, None] / half
        fresh = rng.uniform([0.3 * top, 0, -_CLIMB / 2], [top, 0, _CLIMB / 2], (half, 2, 3))
        fresh = turned(fresh, bearing + rng.normal(0, [0, 0.6], (half, 2)))
        fresh[rng.integers(half)] = 0
        plans = np.concatenate([last[:, None] + change, fresh[None].repeat(count, axis=0)], axis=1)
        plans[..., :2] *= top / np.maximum(length(plans[..., :2]), top)[..., None]
        plans[..., 2] = plans[..., 2].clip(-_CLIMB, _CLIMB)
        return plans

    def weigh(self, present: Query, plans: Floats, goal: Floats) -> Weighed:
        """`goal` is NaN in a chase, where the model's own target takes its place."""
        count, samples = plans.shape[:2]
        rows = np.arange(count).repeat(samples)
        query, flat = present[rows], plans.reshape(-1, 2, 3)
        actions = self.commands(present_body(query), flat, aim_of(present, goal)[rows])
        rollout = self.ask(replace(query, actions=actions[..., : 4 * (self.space != 'none')]))
        # Ten points a second are enough to plan by.
        every = max(round(0.1 / self.dt), 1)
        steps = slice((rollout.position.shape[2] - 1) % every, None, every)
        paths = rollout.position[:, :, steps]
        path, target = paths.mean(axis=1), np.full((len(rows), paths.shape[2], 3), np.nan)
        if np.isnan(goal).any() and rollout.target_position is not None:
            target = rollout.target_position[:, :, steps].mean(axis=1)
        wanted = target + ABOVE_TARGET if np.isnan(goal).any() else goal[rows, None]

        failing = self._failing(rollout, query, paths, steps)
        risk = failing.mean(axis=1).reshape(count, samples)
        apart = length(
            (plans[:, :, None] - plans[:, None]).reshape(count, samples, samples, 6) * _WEIGHTS
        )
        shared = (np.exp(-((apart / _ALIKE) ** 2) / 2) * risk[:, None]).max(axis=2)
        cost = length(path - wanted).mean(axis=1).reshape(count, samples) + _CRASH_COST * shared
        cost += _CHANGE_COST * length(plans - plans[:, :1]).sum(axis=2)
        shape = count, samples, -1, 3
        risk = failing[:, -1].reshape(count, samples)
        return Weighed(plans, path.reshape(shape), target.reshape(shape), risk, cost)

    def _failing(self, rollout: Rollout, query: Query, paths: Floats, steps: slice) -> Floats:
        """(N, points): the chance that it has failed by then. A path shows that by a jolt."""
        seconds = self.dt * np.arange(1, rollout.position.shape[2] + 1)[steps]
        start = np.broadcast_to(query.position[:, None, -1:], (*paths.shape[:2], 1, 3))
        velocity = np.diff(paths, axis=2, prepend=start) / np.diff(seconds, prepend=0)[:, None]
        speed = length(velocity)
        before = np.concatenate([speed[..., :1], speed[..., :1], speed], axis=2)[..., :-2]
        stops = (speed < 0.1 * before) & (before > 0.5)
        failed = (stops | (paths[..., 2] < self.vehicle.radius)).astype(np.float64)
        if rollout.failure_probability is not None:
            stated = np.maximum.accumulate(rollout.failure_probability[..., 0], axis=2)
            failed = np.maximum(failed, stated[:, :, steps])
        chance: Floats = np.maximum.accumulate(failed, axis=2).mean(axis=1)
        return chance


def flown_as(space: ActionSpace) -> ActionSpace:
    """The vehicle needs commands, even where the model takes none."""
    return 'velocity' if space == 'none' else space


def aim_of(present: Query, goal: Floats) -> Floats:
    """The goal, or else where the target should be by now."""
    aim: Floats = np.where(np.isnan(goal), present.sighting.line_after(np.ones(1)), goal)
    return aim


def carried_on(plans: Floats) -> Floats:
    """The same plans, as they look at the next planning."""
    first = plans[:, 0] + (plans[:, 1] - plans[:, 0]) * (2 * REPLAN_S / LEAD_S)
    return np.stack([first, plans[:, 1]], axis=1)
