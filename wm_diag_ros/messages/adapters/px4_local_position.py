"""px4_msgs/VehicleLocalPosition. Of the attitude it has only the heading.

From a ULog it may come with `q` and `angular_velocity`, joined from other topics.
"""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.frames import (
    attitude_from_ned,
    enu_from_ned,
    flu_from_frd,
    from_yaw,
    multiply,
    unit,
    yaw_from_ned,
    yaw_of,
)
from wm_diag_ros.core.inputs import BODY_RATE, HAS_TILT, ORIENTATION, Series, states
from wm_diag_ros.messages.adapters.common import Context, floats, px4_stamp
from wm_diag_ros.messages.records import Records

_AXES = ('x', 'y', 'z'), ('vx', 'vy', 'vz')
_COUNTERS = tuple(f'{what}_reset_counter' for what in ('xy', 'z', 'vxy', 'vz', 'heading'))


def state(records: Records, context: Context) -> Series:
    heading = yaw_from_ned(floats(records, 'heading' if records.has('heading') else 'yaw')[:, 0])
    position, velocity = (enu_from_ned(floats(records, *axes)) for axes in _AXES)
    if 'groundtruth' not in context.topic:  # Gazebo's bridge leaves every flag unset
        position[~floats(records, 'xy_valid', 'z_valid').all(axis=1)] = np.nan
        velocity[~floats(records, 'v_xy_valid', 'v_z_valid').all(axis=1)] = np.nan
    series = states(
        px4_stamp(records),
        records.received,
        position,
        velocity,
        from_yaw(heading),
        reset_count=floats(records, *filter(records.has, _COUNTERS)).sum(axis=1),
        has_tilt=False,
    )
    if records.has('q'):
        older = attitude_from_ned(unit(floats(records, 'q')[:, [1, 2, 3, 0]]))
        # Only its tilt: its heading may be from before a reset.
        attitude = multiply(from_yaw(heading - yaw_of(older)), older)
        known = np.isfinite(attitude).all(axis=1)
        series.values[known, ORIENTATION] = attitude[known]
        series.values[known, HAS_TILT] = 1
    if records.has('angular_velocity'):
        series.values[:, BODY_RATE] = flu_from_frd(floats(records, 'angular_velocity'))
    return series


def validity(records: Records, context: Context) -> Series:
    """1 while the estimator vouches for its position. `VehicleOdometry` does not say."""
    valid = floats(records, 'xy_valid', 'z_valid').min(axis=1, keepdims=True)
    return Series(px4_stamp(records), records.received, valid)
