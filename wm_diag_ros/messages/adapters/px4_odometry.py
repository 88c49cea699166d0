"""px4_msgs/VehicleOdometry, which names its own frames."""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.frames import attitude_from_ned, enu_from_ned, flu_from_frd, rotate, unit
from wm_diag_ros.core.inputs import Series, states
from wm_diag_ros.messages.adapters.common import Context, floats, integers, px4_stamp
from wm_diag_ros.messages.records import Records

_UNKNOWN, _NED, _FRD, _BODY_FRD = range(4)


def state(records: Records, context: Context) -> Series:
    pose_frame = integers(records, 'pose_frame')
    velocity_frame = integers(records, 'velocity_frame')
    if context.frame == 'ned':
        pose_frame[pose_frame == _UNKNOWN] = _NED
    position = enu_from_ned(floats(records, 'position'))
    attitude = attitude_from_ned(unit(floats(records, 'q')[:, [1, 2, 3, 0]]))
    given = floats(records, 'velocity')
    velocity = enu_from_ned(given)
    # A world-fixed FRD frame is NED but for its heading, which no error depends on.
    position[(pose_frame != _NED) & (pose_frame != _FRD)] = np.nan
    if (other := velocity_frame != pose_frame).any():
        velocity[other] = np.nan
        in_body = velocity_frame == _BODY_FRD
        velocity[in_body] = rotate(attitude[in_body], flu_from_frd(given[in_body]))
    return states(
        px4_stamp(records),
        records.received,
        position,
        velocity,
        attitude,
        flu_from_frd(floats(records, 'angular_velocity')),
        floats(records, 'reset_counter')[:, 0],
    )
