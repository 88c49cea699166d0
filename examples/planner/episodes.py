"""Flies a batch of episodes on the simulator's vehicle, in the simulator's scene."""

from __future__ import annotations

import math

import numpy as np
import task
from planner import STEPS, plan
from task import FLYING, SETTINGS

from wm_diag_ros.core.arrays import nanoseconds
from wm_diag_ros.core.frames import length
from wm_diag_ros.core.inputs import Series
from wm_diag_ros.core.target import ObservedTarget
from wm_diag_ros.models import Model, Query
from wm_diag_ros.world.chase import DT, STEPS_A_FRAME, hidden_at, target_at
from wm_diag_ros.world.quadrotor import Body, follow_velocity, step


def fly(model: Model, replan_s: float, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Each episode's outcome, and its length in the model's steps. A seed fixes the episodes."""
    scene, planning = (np.random.default_rng([seed, stream]) for stream in range(2))
    detector = _detector(scene)
    first = np.rint(scene.uniform(*task.START_S, count) / DT).astype(np.int64)
    here, soon = (task.station(target_at(ticks * DT)) for ticks in (first, first + 1))
    body = Body.at_rest(here + scene.normal(0, 0.2, here.shape))
    body = body._replace(velocity=(soon - here) / DT)

    actions = np.pad(body.velocity, ((0, 0), (0, 1)))[:, None].repeat(STEPS, axis=1)
    ticks_a_step, ticks_a_plan = round(model.dt / DT), round(replan_s / DT)
    outcomes, steps = np.full(count, FLYING, object), np.zeros(count, int)
    slow_for = np.zeros(count)
    tick = 0
    while (flying := outcomes == FLYING).any():
        if tick % ticks_a_plan == 0:
            query = _query(body, actions, detector, (first + tick) * nanoseconds(DT), planning)
            actions[flying] = plan(model, query[flying])
        rates = follow_velocity(body, actions[:, 0], SETTINGS.vehicle)
        body = step(body, rates, DT, SETTINGS.vehicle)
        tick += 1
        if tick % ticks_a_step == 0:
            actions = np.concatenate([actions[:, 1:], actions[:, -1:]], axis=1)
        slow_for = np.where(length(body.velocity) < task.STUCK_SPEED, slow_for + DT, 0)
        target = target_at((first + tick) * DT)
        outcomes[flying] = task.outcome(body.position, target, slow_for, tick * DT)[flying]
        steps[flying] = math.ceil(tick / ticks_a_step)
    return outcomes, steps


def _detector(rng: np.random.Generator) -> ObservedTarget:
    """All its observations at once. A sighting at some time uses only the earlier ones."""
    ticks = np.arange(0, round((task.START_S[1] + task.TIME_LIMIT_S) / DT), STEPS_A_FRAME)
    ticks = ticks[~hidden_at(ticks * DT, SETTINGS.sim)]
    seen = rng.normal(target_at(ticks * DT), SETTINGS.sim.detector_noise)
    stamp, detector = ticks * nanoseconds(DT), ObservedTarget(SETTINGS.target)
    detector.extend(Series(stamp, stamp, seen))
    return detector


def _query(
    body: Body,
    actions: np.ndarray,
    detector: ObservedTarget,
    stamp: np.ndarray,
    rng: np.random.Generator,
) -> Query:
    sighting = detector.sighting(stamp)
    in_sight = sighting.age <= STEPS_A_FRAME * DT
    return Query(
        *(array[:, None] for array in body),
        past_actions=np.full_like(actions[:, :1], np.nan),
        target_position=np.where(in_sight[:, None], sighting.position, np.nan)[:, None],
        actions=actions,
        obstacles=task.WALLS[None].repeat(len(stamp), axis=0),
        rng=rng,
        stamp=stamp,
        sighting=sighting,
    )
