"""The cases of the failure probes: paths, each with the room that it has ahead.

A doomed case has less room than its path takes. Its control has a little more.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from wm_diag_ros.core.arrays import Flags, Floats
from wm_diag_ros.core.frames import dot, length, rotate
from wm_diag_ros.core.table import Table, join
from wm_diag_ros.models.interface import Query
from wm_diag_ros.probes.probe import FEWEST_CASES, Asking, Setup, spread
from wm_diag_ros.probes.scenes import ahead, commanded, places, simulated, steady
from wm_diag_ros.world.obstacles import swept_distance, with_ground

DOWN: Floats = np.array([0.0, 0, -1])
MARGIN = 0.08
"""Of the distance flown. A case that is closer to call than this is left out."""
_PAIRS, _SPEEDS, _SHARES = 32, 4, np.array([0.45, 0.6, 0.75, 0.9])


@dataclass
class Approaches(Table):
    """Doomed cases, and then their controls."""

    query: Query
    path: Floats
    """(B, H, 3): from each start, through empty space, as the vehicle would fly."""
    own: Floats
    """The same, as the model has it."""
    direction: Floats
    room: Floats
    source: str


def approaches(setup: Setup, *, dive: bool = False, recorded: bool = True) -> Asking[Approaches]:
    """Level flights or dives: those of the recording if it has enough, and else made-up ones."""
    flown = _flown(setup, dive) if recorded else None
    query, path, direction = flown or _made_up(setup, dive)
    answer = yield query
    source = 'recording' if path is not None else 'simulator' if setup.simulator else 'itself'
    if path is None:
        path = simulated(setup, query).position if setup.simulator else answer.position
    path, pairs = path - query.position[:, -1:], len(query) // 2
    reach, own = (dot(one, direction[:, None]).max(axis=1) for one in (path, answer.moves))
    # A model that takes the vehicle for a point must get its chance to stop, too.
    usable = reach[:pairs] * (1 - 1.5 * MARGIN) - setup.settings.vehicle.radius
    short = np.maximum(usable, 0) * np.resize(_SHARES, pairs)
    # Clear of its own path as well, so that an error of its dynamics is no false alarm.
    farthest = np.maximum(reach, own)
    if source == 'itself':  # that path may fall short, and the alarm then be true
        usual = simulated(setup, query).position - query.position[:, -1:]
        farthest = np.maximum(farthest, dot(usual, direction[:, None]).max(axis=1))
    # The labels' margin goes by the whole path, of which a shallow descent is a small part.
    whole = np.maximum(farthest, length(path).max(axis=1))
    margin = 2 * MARGIN * np.maximum(whole[:pairs], setup.settings.vehicle.radius)
    clear = np.maximum(farthest[pairs:] + margin, short)
    room = np.append(short, clear)
    return Approaches(query, path, answer.moves, direction, room, source)


def in_view(setup: Setup, query: Query, direction: Floats) -> Flags:
    """Whether a camera looks that way. A model without one is told where the solids are."""
    seen = np.full(len(query), not setup.subject.views)
    for *axis, fov in setup.subject.views:
        looks = rotate(query.orientation_xyzw[:, -1], np.array(axis))
        seen |= dot(looks, direction) > np.cos(fov / 2)
    return seen


def _flown(setup: Setup, dive: bool) -> tuple[Query, Floats, Floats] | None:
    if not (flown := setup.flown) or not setup.subject.accepts_states:
        return None
    query, radius = flown.query, setup.settings.vehicle.radius
    start = query.position[:, -1]
    level = (flown.position[:, -1] - start) * [1, 1, 0]
    direction = level / np.maximum(length(level), 1e-9)[:, None]
    direction = np.broadcast_to(DOWN, start.shape) if dive else direction
    progress = dot(flown.position - start[:, None], direction[:, None])
    pace = np.diff(progress, axis=1, prepend=0)
    last = max(pace.shape[1] // 5, 1)
    # The solid must be ahead all through the past, and be the only reason to stop.
    fit = pace[:, -last:].mean(axis=1) > 0.6 * pace.mean(axis=1)
    fit &= dot(query.position - start[:, None], direction[:, None]).max(axis=1) < radius / 10
    fit &= (progress[:, -1] > 2 * radius) & in_view(setup, query, direction)
    if not dive:  # a path that mostly goes along the wall is too close to call
        fit &= progress[:, -1] > length(flown.position[:, -1] - start) / 2
    solids = with_ground(query.obstacles)
    solids[start[:, 2] < -1, -1, 2] -= 1e7  # the ground is evidently not at z = 0
    fit &= swept_distance(start, flown.position, solids).min(axis=1) > 2 * radius
    away = length(query.sighting.position - start) + 2 * progress[:, -1]
    fit &= ~(away > 0.8 * setup.settings.target.max_range)
    if fit.sum() < FEWEST_CASES:
        return None
    rows = np.flatnonzero(fit)
    rows = np.sort(rows[np.argsort(-progress[rows, -1])[: max(len(rows) // 2, _PAIRS)]])
    rows = np.tile(rows[spread(len(rows), min(len(rows), _PAIRS))], 2)
    cases = query[rows]
    return replace(cases, obstacles=cases.obstacles[:, :0]), flown.position[rows], direction[rows]


def _made_up(setup: Setup, dive: bool) -> tuple[Query, None, Floats]:
    """Every second control brakes, so that a near solid alone is no sign of a crash."""
    subject, vehicle = setup.subject, setup.settings.vehicle
    position, yaw = places(setup, _PAIRS)
    # Fast enough to get well past the vehicle's own radius within the horizon.
    slowest = max(1.0 if dive else 1.5, 4 * vehicle.radius / subject.lead)
    most = 0.9 * vehicle.max_speed
    grid = np.linspace(min(slowest, most), min(2 * slowest, most), _SPEEDS)
    speed = grid.repeat(_PAIRS // _SPEEDS)[:, None]
    direction = np.tile(DOWN, (_PAIRS, 1)) if dive else ahead(subject, yaw)
    position -= dive * speed * DOWN * (2 * subject.lead + (subject.action_space == 'position'))
    onward = steady(setup, position, speed * direction, yaw)
    brakes = (np.arange(_PAIRS) // len(_SHARES) % 2 > 0)[:, None]
    controls = commanded(setup, onward, np.where(brakes, -speed, speed) * direction)
    return join([onward, controls]), None, np.tile(direction, (2, 1))
