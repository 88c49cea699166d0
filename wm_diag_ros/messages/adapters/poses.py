"""nav_msgs/Odometry and geometry_msgs/PoseStamped, as the vehicle's state."""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.frames import rotate, unit
from wm_diag_ros.core.inputs import Series, states
from wm_diag_ros.messages.adapters.common import Context, floats, header_stamp, into_enu, is_ned
from wm_diag_ros.messages.records import Records


def from_odometry(records: Records, context: Context) -> Series:
    arrays = _pose(records, 'pose.pose')
    twist = np.asfortranarray(floats(records, 'twist.twist'))
    # Publishers that know no velocity leave zeros. At true rest the positions say the same.
    twist[~twist.any(axis=1)] = np.nan
    velocity = twist[:, :3]
    if context.settings.state.twist_frame == 'body':
        worlds, world = records.texts('header.frame_id')
        children, child = records.texts('child_frame_id')
        same = np.array([[bool(a) and a == b for b in children] for a in worlds])[world, child]
        velocity = np.where(same[:, None], velocity, rotate(arrays['orientation_xyzw'], velocity))
    return _states(
        records, context, {**arrays, 'velocity': velocity, 'angular_velocity': twist[:, 3:]}
    )


def from_pose(records: Records, context: Context) -> Series:
    return _states(records, context, _pose(records, 'pose'))


def _pose(records: Records, path: str) -> dict[str, Floats]:
    pose = np.asfortranarray(floats(records, path))  # NumPy is slow over short rows
    return {'position': pose[:, :3], 'orientation_xyzw': unit(pose[:, 3:])}


def _states(records: Records, context: Context, arrays: dict[str, Floats]) -> Series:
    arrays = into_enu(arrays, is_ned(records, context.frame))
    return states(header_stamp(records), records.received, **arrays, has_tilt=True)
