"""MAVROS's setpoints, which are ENU and FLU whatever their constants are called."""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.commands import commands
from wm_diag_ros.core.inputs import Series
from wm_diag_ros.core.modes import modes
from wm_diag_ros.messages.adapters.common import Context, floats, header_stamp, integers
from wm_diag_ros.messages.records import Records

_LOCAL, _BODY, _BODY_OFFSET = 1, 8, 9
_BITS_THAT_IGNORE = np.array([1, 2, 4, 8, 16, 32, 1024, 2048])
_IGNORE_RATES_OR_THRUST, _IGNORE_ATTITUDE = 1 | 2 | 4 | 64, 128
_MODES = (
    ('OFFBOARD', 'GUIDED'),
    ('AUTO', 'RTL', 'SMART_RTL', 'LAND', 'BRAKE'),
    ('POS', 'LOITER'),
    ('ALT',),
)


def position_target(records: Records, context: Context) -> Series:
    given = floats(records, 'position', 'velocity', 'yaw', 'yaw_rate')
    frame = integers(records, 'coordinate_frame')
    used = np.where(integers(records, 'type_mask')[:, None] & _BITS_THAT_IGNORE, np.nan, given)
    velocity = np.column_stack([used[:, 3:6], np.nan_to_num(used[:, 7])])
    velocity[~np.isnan(used[:, :3]).all(axis=1)] = np.nan  # only feed-forward
    return commands(
        header_stamp(records),
        records.received,
        given,
        velocity=velocity,
        position=np.where(frame[:, None] == _LOCAL, used[:, [0, 1, 2, 6]], np.nan),
        in_body=(frame == _BODY) | (frame == _BODY_OFFSET),
    )


def attitude_target(records: Records, context: Context) -> Series:
    given = floats(records, 'thrust', 'body_rate', 'orientation')
    mask = integers(records, 'type_mask')[:, None] & (_IGNORE_RATES_OR_THRUST | _IGNORE_ATTITUDE)
    body_rate = np.where(mask == _IGNORE_ATTITUDE, given[:, :4], np.nan)
    return commands(header_stamp(records), records.received, given, body_rate=body_rate)


def obeys(records: Records, context: Context) -> Series:
    """By the names of PX4's and ArduPilot's modes."""
    names, index = records.texts('mode')
    flags = (np.array([name.startswith(kind) for name in names])[index] for kind in _MODES)
    armed = floats(records, 'armed')[:, 0] > 0
    return Series(header_stamp(records), records.received, modes(armed, *flags))
