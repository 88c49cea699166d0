"""The rows of a table. Their types are no ROS types, and the settings alone give their frame."""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.commands import commands
from wm_diag_ros.core.frames import enu_from_ned, flu_from_frd, rotate, unit, yaw_from_ned
from wm_diag_ros.core.inputs import Series, states
from wm_diag_ros.messages.adapters.common import Context, floats, integers, into_enu, is_ned
from wm_diag_ros.messages.records import Records, UnusableError

STATE, COMMAND, LANDED = 'csv/State', 'csv/Command', 'csv/Landed'
TARGET = 'csv/Target'
SIGNAL = 'csv/Signal'
"""A further signal, with the fields `stamp` and `values`."""


def state(records: Records, context: Context) -> Series:
    """The position, and whatever else of the state the table has."""
    names = filter(records.has, ('position', 'velocity', 'angular_velocity'))
    arrays = {name: floats(records, name) for name in names}
    if records.has('orientation'):
        arrays['orientation_xyzw'] = unit(floats(records, 'orientation'))
    if records.has('twist'):
        arrays['velocity'] = floats(records, 'twist')
        if context.settings.state.twist_frame == 'body':
            attitude = arrays.get('orientation_xyzw', np.full((len(records.received), 4), np.nan))
            arrays['velocity'] = rotate(attitude, arrays['velocity'])
    if (velocity := arrays.get('velocity')) is not None:
        # Loggers that know no velocity leave zeros. At true rest the positions say the same.
        velocity[~velocity.any(axis=1)] = np.nan
    arrays = into_enu(arrays, is_ned(records, context.frame))
    return states(integers(records, 'stamp'), records.received, **arrays, has_tilt=True)


def target(records: Records, context: Context) -> Series:
    """NaN while it is hidden. Its axes are the state's, unless `target.axes` says otherwise."""
    settings, point = context.settings, floats(records, 'position')
    point[~(np.abs(point) < 1e12)] = np.nan
    if (settings.state.frame if context.frame == 'auto' else context.frame) == 'ned':
        in_body = context.role == 'target' and settings.target.frame == 'body'
        point = flu_from_frd(point) if in_body else enu_from_ned(point)
    return Series(integers(records, 'stamp'), records.received, point)


def landed(records: Records, context: Context) -> Series:
    """1 on the ground, and 0 in the air."""
    flag = floats(records, 'landed')
    if len(odd := flag[np.isfinite(flag) & (flag != 0) & (flag != 1)]):
        raise UnusableError(
            f'landed is {odd[0]:g}, not 0 or 1. Mend it, or set state.columns.landed to none'
        )
    return Series(integers(records, 'stamp'), records.received, flag)


def command(records: Records, context: Context) -> Series:
    """Only the model knows what four columns mean, so they fill every action space."""
    stamp, recorded = integers(records, 'stamp'), floats(records, 'recorded')
    if not records.has('standard'):
        return commands(stamp, records.received, recorded)
    velocity = position = body_rate = given = floats(records, 'standard')
    in_body = context.settings.command.frame == 'body'
    if context.settings.state.frame == 'ned':
        linear = (flu_from_frd if in_body else enu_from_ned)(given[:, :3])
        velocity = np.column_stack([linear, -given[:, 3]])
        position = np.column_stack([enu_from_ned(given[:, :3]), yaw_from_ned(given[:, 3])])
        body_rate = np.column_stack([given[:, 0], flu_from_frd(given[:, 1:])])
    return commands(
        stamp,
        records.received,
        recorded,
        velocity=velocity,
        position=position,
        body_rate=body_rate,
        in_body=in_body,
    )
