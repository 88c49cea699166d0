"""PX4's setpoints, in which NaN means "not controlled", and whether it obeys them."""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.commands import commands
from wm_diag_ros.core.frames import enu_from_ned, flu_from_frd, yaw_from_ned
from wm_diag_ros.core.inputs import Series
from wm_diag_ros.core.modes import modes
from wm_diag_ros.messages.adapters.common import Context, floats, px4_stamp
from wm_diag_ros.messages.records import Records

_EXTERNAL_MODES = range(23, 31)


def trajectory_setpoint(records: Records, context: Context) -> Series:
    in_arrays = records.has('position')  # from PX4 1.14
    names = ('position', 'velocity') if in_arrays else ('x', 'y', 'z', 'vx', 'vy', 'vz')
    given = floats(records, *names, 'yaw', 'yawspeed')
    velocity = np.column_stack([enu_from_ned(given[:, 3:6]), -np.nan_to_num(given[:, 7])])
    # Beside a position, a velocity is only feed-forward.
    velocity[~np.isnan(given[:, :3]).all(axis=1)] = np.nan
    position = np.column_stack([enu_from_ned(given[:, :3]), yaw_from_ned(given[:, 6])])
    return commands(
        px4_stamp(records), records.received, given, velocity=velocity, position=position
    )


def rates_setpoint(records: Records, context: Context) -> Series:
    given = floats(records, 'roll', 'pitch', 'yaw', 'thrust_body')
    body_rate = np.column_stack([-given[:, 5], flu_from_frd(given[:, :3])])
    return commands(px4_stamp(records), records.received, given, body_rate=body_rate)


def obeys(records: Records, context: Context) -> Series:
    """It obeys in offboard mode, and in an external one, which does not set the offboard flag."""
    names = 'offboard', 'auto', 'position', 'altitude'
    armed, *flags = (
        floats(records, 'flag_armed', *(f'flag_control_{x}_enabled' for x in names)).T > 0
    )
    if records.has('source_id'):
        mode = records.numbers('source_id')[:, 0]
        flags[0] |= (mode >= _EXTERNAL_MODES.start) & (mode < _EXTERNAL_MODES.stop)
    return Series(px4_stamp(records), records.received, modes(armed, *flags))
