"""The target's position, from any message that has one."""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.frames import enu_from_ned, flu_from_frd
from wm_diag_ros.core.inputs import Series
from wm_diag_ros.messages.adapters.common import Context, floats, header_stamp, is_ned
from wm_diag_ros.messages.records import Records


def target(path: str, records: Records, context: Context) -> Series:
    """The point in this field."""
    return points(floats(records, path), records, context)


def points(point: Floats, records: Records, context: Context) -> Series:
    """A point for each message, with its axes converted."""
    in_body = context.role == 'target' and context.settings.target.frame == 'body'
    point[~(np.abs(point) < 1e12)] = np.nan
    if (ned := is_ned(records, context.frame)).any():
        point[ned] = flu_from_frd(point[ned]) if in_body else enu_from_ned(point[ned])
    return Series(header_stamp(records), records.received, point)
