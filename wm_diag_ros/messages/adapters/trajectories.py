"""nav_msgs/Path and trajectory_msgs/MultiDOFJointTrajectory, as planned rollouts."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Floats, Ints, nanoseconds
from wm_diag_ros.core.inputs import Malformed, Predictions, Source
from wm_diag_ros.messages.adapters.common import (
    Context,
    floats,
    header_stamp,
    into_enu,
    is_ned,
    times,
)
from wm_diag_ros.messages.decoder import equal_rows
from wm_diag_ros.messages.records import Records, UnusableError
from wm_diag_ros.settings.schema import MAX_SPAN, MAX_STEPS, MIN_DT

_UNTIMED, _DISORDERED = -1, -2
_SPAN = MAX_SPAN * SECOND


def from_path(records: Records, context: Context) -> Iterator[Predictions | Malformed]:
    stamps = times(records, 'poses.header.stamp')
    if not stamps.shape[1]:
        raise UnusableError('they have no poses')
    start = header_stamp(records)
    start = np.where(start == 0, stamps[:, 0], start)
    # Some planners stamp their poses with the time since the start.
    relative = (stamps[:, -1] <= _SPAN) & (stamps[:, 0] < start - (stamps[:, -1] - stamps[:, 0]))
    lead = np.where(relative[:, None], stamps, stamps - start[:, None])
    pose = floats(records, 'poses.pose').reshape(*stamps.shape, 7)
    return _rollouts(records, context, start, lead, _arrays(pose))


def from_multi_dof(records: Records, context: Context) -> Iterator[Predictions | Malformed]:
    lead = times(records, 'points.time_from_start')
    pose = floats(records, 'points.transforms')
    if not lead.shape[1] or pose.shape[1] != 7 * lead.shape[1]:
        raise UnusableError('they need points, each with exactly one transform')
    arrays = _arrays(pose.reshape(*lead.shape, 7))
    velocity = floats(records, 'points.velocities.linear')
    if velocity.shape[1] == 3 * lead.shape[1]:
        arrays['velocity'] = velocity.reshape(*lead.shape, 3)
    return _rollouts(records, context, header_stamp(records), lead, arrays)


def _arrays(pose: Floats) -> dict[str, Floats]:
    return {'position': pose[..., :3], 'orientation_xyzw': pose[..., 3:]}


def _rollouts(
    records: Records, context: Context, start: Ints, lead: Ints, arrays: dict[str, Floats]
) -> Iterator[Predictions | Malformed]:
    settings, count = context.settings.prediction, lead.shape[1]
    # Poses that are each stamped "now", in a loop, differ by microseconds.
    untimed = np.ptp(lead, axis=1) < MIN_DT * SECOND * (count - 1) if count > 1 else lead[:, 0] <= 0
    if settings.dt is not None:
        lead[untimed] = nanoseconds(settings.dt) * (np.arange(count) + settings.first_step)
        untimed[:] = False
    past = (lead < MIN_DT * SECOND).sum(axis=1)
    past[(np.diff(lead, axis=1) <= 0).any(axis=1)] = _DISORDERED
    past[untimed] = _UNTIMED
    too_long = (lead[:, -1] > _SPAN) | (count - past > MAX_STEPS)
    # An orientation that is never set is no prediction of level flight.
    has_attitude = np.count_nonzero(arrays['orientation_xyzw'][..., :3], axis=(1, 2)) > 0
    arrays = into_enu(arrays, is_ned(records, context.frame))

    for rows in equal_rows(past * 4 + too_long * 2 + has_attitude):
        first = rows[0]
        if why := _fault(int(past[first]), count, bool(too_long[first])):
            yield Malformed(context.topic, context.topic, len(rows), why)
            continue
        future = slice(past[first], None)
        steps = np.diff(lead[rows], axis=1) if count > 1 else lead[rows]
        yield Predictions(
            Source(context.topic, context.topic, 'planned'),
            start[rows] + nanoseconds(settings.time_offset),
            records.received[rows],
            np.median(steps, axis=1) / SECOND,
            lead[rows, future],
            dt_may_vary=True,
            **{
                name: array[rows, None, future]
                for name, array in arrays.items()
                if name != 'orientation_xyzw' or has_attitude[first]
            },
        )


def _fault(past: int, count: int, too_long: bool) -> str:
    if past == _UNTIMED:
        return (
            'their poses share one stamp. Set prediction.dt to the seconds between poses, and '
            'prediction.first_step to 1 if the first pose is not the present'
        )
    if past == _DISORDERED:
        return 'the times of their poses do not rise'
    if past == count:
        return "no pose is later than the header's stamp, so this is a history and no prediction"
    return f'they go past {MAX_STEPS} steps or {MAX_SPAN} s' if too_long else ''
