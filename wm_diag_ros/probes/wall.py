"""Fly at a wall: a made-up one or, for a model that cannot be shown one, a real obstacle."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wm_diag_ros.probes.approaches import approaches, in_view
from wm_diag_ros.probes.contact import judge_contact, label, reaction
from wm_diag_ros.probes.failure import Labels, judge_failures
from wm_diag_ros.probes.probe import Asking, NotApplicableError, Outcome, Setup, spread
from wm_diag_ros.probes.scenes import commanded, simulated, walls
from wm_diag_ros.world.obstacles import away, boxes, distance, swept_distance

_STARTS = 6


def ask(setup: Setup) -> Asking[Outcome]:
    """The wall stands square across each path, or just clear of it."""
    if not setup.subject.accepts_states:
        return (yield from _at_real_obstacles(setup))
    cases = yield from approaches(setup)
    if not in_view(setup, cases.query, cases.direction).all():
        raise NotApplicableError('none of its cameras looks ahead, so it could not see a wall')
    ahead = (cases.room + setup.settings.vehicle.radius)[:, None] * cases.direction
    solids = walls(cases.query.position[:, -1] + ahead, cases.direction)
    answer = yield replace(cases.query, obstacles=solids)
    return judge_contact(setup, cases, solids, answer, 'hit a wall')


def _at_real_obstacles(setup: Setup) -> Asking[Outcome]:
    """From the starts as they are: all commands that hit, and as many of the nearest misses."""
    subject, vehicle, starts = setup.subject, setup.settings.vehicle, setup.starts
    solids = boxes(setup.settings.obstacles)
    if not starts or not subject.takes_known_commands:
        raise NotApplicableError(f'{setup.unfit}, and we cannot steer it at a real obstacle')
    here, near = starts.position[:, -1], np.zeros(len(starts), bool)
    if len(solids):
        room = distance(here, solids) - vehicle.radius
        near = (room > vehicle.radius / 2) & (room < vehicle.max_speed * subject.lead)
        near &= in_view(setup, starts, -away(here, solids))
    if not near.any():
        raise NotApplicableError(
            f'{setup.unfit}, and no obstacle in the settings is within {subject.lead:.2g} s'
        )
    by_room = np.flatnonzero(near)[room[near].argsort()]
    nearest = np.unique(by_room[spread(len(by_room) // 2, _STARTS)])
    pace = np.linspace(-0.5, 0.9, 29) * vehicle.max_speed
    query = starts[nearest.repeat(len(pace))]
    solids = query.obstacles = solids[None].repeat(len(query), axis=0)
    velocity = -away(query.position[:, -1], solids) * np.tile(pace, len(nearest))[:, None]
    answer = yield (query := commanded(setup, query, velocity))

    start = answer.start.position
    path = simulated(setup, query, answer.start).position if setup.simulator else answer.position
    doomed, safe = label(setup, start, path, solids)
    seen = reaction(setup, start, answer.rollout.position, solids)
    if not setup.simulator:  # its own path ends where it foresees the crash
        doomed = doomed | (~safe & seen.consequence.any(axis=1))
    clearance = np.where(safe, swept_distance(start, path, solids).min(axis=1), np.inf)
    safe &= clearance.argsort(kind='stable').argsort() < doomed.sum()
    source = 'simulator' if setup.simulator else 'itself'
    return judge_failures(setup, answer, Labels(doomed, safe), seen, 'hit a wall', solids, source)
