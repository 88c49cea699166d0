"""The rows of a CSV. Their types are no ROS types, and the settings alone give their frame."""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.commands import commands
from wm_diag_ros.core.frames import enu_from_ned, flu_from_frd, unit, yaw_from_ned
from wm_diag_ros.core.inputs import Series, states
from wm_diag_ros.messages.adapters.common import Context, floats, integers, into_enu, is_ned
from wm_diag_ros.messages.records import Records, UnusableError

STATE, COMMAND, LANDED = 'csv/State', 'csv/Command', 'csv/Landed'


def state(records: Records, context: Context) -> Series:
    names = filter(records.has, ('position', 'velocity', 'angular_velocity'))
    arrays = {name: floats(records, name) for name in names}
    if records.has('orientation'):
        arrays['orientation_xyzw'] = unit(floats(records, 'orientation'))
    if (velocity := arrays.get('velocity')) is not None:
        # Loggers that know no velocity leave zeros. At true rest the positions say the same.
        velocity[~velocity.any(axis=1)] = np.nan
    arrays = into_enu(arrays, is_ned(records, context.frame))
    return states(integers(records, 'stamp'), records.received, **arrays, has_tilt=True)


def landed(records: Records, context: Context) -> Series:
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
