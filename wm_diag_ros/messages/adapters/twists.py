"""geometry_msgs/Twist and TwistStamped, as velocity commands."""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.arrays import Flags, Floats, Ints
from wm_diag_ros.core.commands import commands
from wm_diag_ros.core.frames import enu_from_ned, flu_from_frd
from wm_diag_ros.core.inputs import Series
from wm_diag_ros.messages.adapters.common import (
    ON_THE_VEHICLE,
    Context,
    floats,
    header_stamp,
    is_ned,
)
from wm_diag_ros.messages.records import Records


def from_twist(records: Records, context: Context) -> Series:
    never = np.zeros(len(records.received), bool)
    given = floats(records, 'linear', 'angular')
    return _commands(records, context, never.astype(np.int64), given, ~never, never)


def from_twist_stamped(records: Records, context: Context) -> Series:
    names, index = records.texts('header.frame_id')
    in_body = np.array([not name or bool(ON_THE_VEHICLE.search(name)) for name in names])[index]
    given, ned = floats(records, 'twist'), is_ned(records, 'auto')
    return _commands(records, context, header_stamp(records), given, in_body, ned)


def _commands(
    records: Records, context: Context, stamp: Ints, given: Floats, in_body: Flags, ned: Flags
) -> Series:
    frame = context.settings.command.frame
    if frame != 'auto' or 'setpoint_velocity' in context.topic:  # MAVROS ignores the frame_id
        in_body = np.full(len(stamp), frame == 'body')
    linear = np.where(in_body[:, None], flu_from_frd(given[:, :3]), enu_from_ned(given[:, :3]))
    from_ned = np.column_stack([linear, -given[:, 5]])
    velocity = np.where(ned[:, None], from_ned, given[:, [0, 1, 2, 5]])
    return commands(stamp, records.received, given, velocity=velocity, in_body=in_body)
