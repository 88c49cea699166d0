"""px4_msgs/VehicleLocalPosition. Of the attitude it has only the heading."""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.frames import enu_from_ned, from_yaw, yaw_from_ned
from wm_diag_ros.core.inputs import Series, states
from wm_diag_ros.messages.adapters.common import Context, floats, px4_stamp
from wm_diag_ros.messages.records import Records

_COUNTERS = tuple(f'{what}_reset_counter' for what in ('xy', 'z', 'vxy', 'vz', 'heading'))


def state(records: Records, context: Context) -> Series:
    heading = floats(records, 'heading' if records.has('heading') else 'yaw')[:, 0]
    return states(
        px4_stamp(records),
        records.received,
        _valid(records, ('x', 'y', 'z'), ('xy_valid', 'z_valid')),
        _valid(records, ('vx', 'vy', 'vz'), ('v_xy_valid', 'v_z_valid')),
        from_yaw(yaw_from_ned(heading)),
        reset_count=floats(records, *filter(records.has, _COUNTERS)).sum(axis=1),
        has_tilt=False,
    )


def _valid(records: Records, axes: tuple[str, ...], flags: tuple[str, ...]) -> Floats:
    vector = enu_from_ned(floats(records, *axes))
    vector[~floats(records, *flags).all(axis=1)] = np.nan
    return vector
