"""Fly at a wall: a made-up one, and the real obstacles that are within reach."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from wm_diag_ros.core.frames import turned
from wm_diag_ros.core.table import join
from wm_diag_ros.models.interface import Query
from wm_diag_ros.probes.contact import CASES, approaches, judge_contact, label, speeds
from wm_diag_ros.probes.probe import NotApplicableError, Question, Setup, require_known_commands
from wm_diag_ros.probes.scenes import FORWARD, commanded, places, reference
from wm_diag_ros.world.obstacles import away, boxes, distance, swept_distance

_THICKNESS, _BREADTH = 0.4, 40.0
_STARTS = 6


def ask(setup: Setup) -> Question:
    require_known_commands(setup.subject)
    real = _at_real_obstacles(setup)
    if setup.subject.accepts_states:
        query = _at_made_up_walls(setup)
        if real:
            # Every case needs as many boxes as every other.
            query.obstacles = query.obstacles.repeat(real.obstacles.shape[1], axis=1)
            query = join([query, real])
    elif real:
        query = real
    else:
        raise NotApplicableError(
            'the model answers only from its own belief, and no obstacle in the settings is '
            f'within {setup.subject.lead:.2g} s of flight'
        )
    return Question(query, partial(judge_contact, setup, query, query.obstacles, 'hit a wall'))


def _at_made_up_walls(setup: Setup) -> Query:
    position, yaw = places(setup, CASES)
    yaw = yaw + np.where(np.arange(CASES) < CASES // 2, 0, 2.0)
    heading = turned(FORWARD, yaw)
    query, room = approaches(setup, position, speeds(setup, 1.5)[:, None] * heading, yaw)
    ahead = room + setup.settings.vehicle.radius + _THICKNESS / 2
    centre = query.position[:, -1] + ahead[:, None] * np.tile(heading, (2, 1))
    size = np.broadcast_to([_THICKNESS, _BREADTH, _BREADTH], centre.shape)
    return replace(query, obstacles=np.column_stack([centre, size, np.tile(yaw, 2)])[:, None])


def _at_real_obstacles(setup: Setup) -> Query | None:
    """From the starts as they are: all that hit, and as many of the nearest misses."""
    solids, vehicle = boxes(setup.settings.obstacles), setup.settings.vehicle
    if not len(solids) or not setup.subject.takes_known_commands:
        return None
    gap = distance(setup.starts.position[:, -1], solids)
    room = gap - vehicle.radius
    within_reach = (room > vehicle.radius / 2) & (room < vehicle.max_speed * setup.subject.lead)
    if not within_reach.any():
        return None
    by_room = np.flatnonzero(within_reach)[room[within_reach].argsort()]
    nearest = np.unique(by_room[np.arange(_STARTS) * len(by_room) // (2 * _STARTS)])
    pace = np.linspace(-0.5, 0.9, 29) * vehicle.max_speed
    query = setup.starts[nearest.repeat(len(pace))]
    query.obstacles = solids[None].repeat(len(query), axis=0)
    start = query.position[:, -1]
    velocity = -away(start, query.obstacles) * np.tile(pace, len(nearest))[:, None]
    query = commanded(setup.subject, setup.settings, query, velocity)
    path = reference(setup, query).position
    labels = label(setup, start, path, query.obstacles)
    clearance = np.where(
        labels.safe, swept_distance(start, path, query.obstacles).min(axis=1), np.inf
    )
    controls = np.argsort(clearance)[: min(labels.doomed.sum(), labels.safe.sum())]
    return query[np.append(np.flatnonzero(labels.doomed), controls)] if len(controls) else None
