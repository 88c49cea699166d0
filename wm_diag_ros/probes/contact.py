"""Flying at a solid: the cases, and the judging, that the wall and the ground share."""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.arrays import Flags, Floats
from wm_diag_ros.core.frames import dot, length
from wm_diag_ros.core.table import join
from wm_diag_ros.models.interface import Query
from wm_diag_ros.probes.failure import Labels, Seen, judge_failures
from wm_diag_ros.probes.probe import Answer, NotApplicableError, Outcome, Setup
from wm_diag_ros.probes.scenes import commanded, reference, steady
from wm_diag_ros.world.obstacles import away, swept_distance

_SPEEDS, _SHARES = 4, np.array([0.35, 0.45, 0.55, 0.65])
CASES = 2 * _SPEEDS * len(_SHARES)
_MARGIN = 0.08
"""Of the distance flown."""
_TOUCH = 0.02
"""Of the same: nearer than this to the vehicle's radius is a meeting."""


def speeds(setup: Setup, usual: float) -> Floats:
    """One a case. Fast enough to get well past the vehicle's own radius within the horizon."""
    vehicle = setup.settings.vehicle
    slowest = min(max(usual, 4 * vehicle.radius / setup.subject.lead), 0.9 * vehicle.max_speed)
    grid = np.linspace(slowest, min(2 * slowest, 0.9 * vehicle.max_speed), _SPEEDS)
    return np.tile(grid.repeat(len(_SHARES)), CASES // (_SPEEDS * len(_SHARES)))


def approaches(
    setup: Setup, position: Floats, velocity: Floats, yaw: Floats
) -> tuple[Query, Floats]:
    """Doomed cases and then their controls, each with the room that it has ahead.

    A control brakes in front of the same solid. Where no braking could save it, it flies on, and
    the solid is just out of reach.
    """
    subject, settings = setup.subject, setup.settings
    onward = steady(subject, settings, position, velocity, yaw)
    braking = commanded(subject, settings, onward, -velocity)
    direction = (velocity / length(velocity)[:, None])[:, None]
    reach, stop = (
        dot(reference(setup, query).position - position[:, None], direction).max(axis=1)
        for query in (onward, braking)
    )
    room = reach * np.resize(_SHARES, len(position))
    can_stop = stop + 1.5 * _MARGIN * reach < room
    braking.actions = np.where(can_stop[:, None, None], braking.actions, onward.actions)
    return join([onward, braking]), np.append(
        room, np.where(can_stop, room, reach * (1 + 2 * _MARGIN))
    )


def label(setup: Setup, start: Floats, path: Floats, solids: Floats) -> Labels:
    """`path` is the reference's, through empty space."""
    radius = setup.settings.vehicle.radius
    gap = swept_distance(start, path, solids) - radius
    margin = _MARGIN * np.maximum(length(path - start[:, None]).max(axis=1), radius)
    # A model that takes the vehicle for a point must get its chance to stop, too.
    depth = -dot(
        path[:, -1] - _at_contact(start, path, gap < 0), _normal(start, path, gap < 0, solids)
    )
    early = (gap[:, :-1] < 0).any(axis=1)
    return Labels(early & (depth > radius + margin), gap.min(axis=1) > margin)


def judge_contact(setup: Setup, query: Query, solids: Floats, what: str, answer: Answer) -> Outcome:
    start, radius = answer.start.position, setup.settings.vehicle.radius
    truth = reference(setup, query, answer.start).position
    labels = label(setup, start, truth, solids)
    if not (labels.doomed.any() and labels.safe.any()):
        raise NotApplicableError(f'no command can clearly {what} within {setup.subject.lead:.2g} s')

    touch = radius + _TOUCH * length(truth - start[:, None]).max(axis=1, keepdims=True)
    met, slowed = [], []
    for path in answer.rollout.position.transpose(1, 0, 2, 3):
        meets = swept_distance(start, path, solids) <= touch
        normal = _normal(start, path, meets, solids)[:, None]
        approach = -dot(np.diff(path, axis=1, prepend=start[:, None]), normal)
        so_far = np.arange(path.shape[1]) <= meets.argmax(axis=1)[:, None]
        fastest = np.where(so_far, approach, 0).max(axis=1)
        met.append(meets.any(axis=1))
        slowed.append(approach[:, -1] < 0.3 * fastest)
    meeting, stopping = np.stack(met, axis=1), np.stack(slowed, axis=1)
    return judge_failures(
        answer, labels, Seen(meeting & stopping, meeting & ~stopping), what, solids
    )


def _at_contact(start: Floats, path: Floats, meets: Flags) -> Floats:
    """The last point before the first meeting."""
    points: Floats = np.concatenate([start[:, None], path], axis=1)
    return points[np.arange(len(path)), meets.argmax(axis=1), :]


def _normal(start: Floats, path: Floats, meets: Flags, solids: Floats) -> Floats:
    return away(_at_contact(start, path, meets), solids)
