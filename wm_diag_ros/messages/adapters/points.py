"""The target's position, from any message that has one."""

from __future__ import annotations

import re

import numpy as np

from wm_diag_ros.core.frames import enu_from_ned, flu_from_frd
from wm_diag_ros.core.inputs import Series
from wm_diag_ros.messages.adapters.common import (
    ON_THE_VEHICLE,
    Context,
    floats,
    header_stamp,
    is_ned,
)
from wm_diag_ros.messages.records import Records, UnusableError

_OPTICAL = re.compile(r'optical', re.IGNORECASE)


def target(path: str, records: Records, context: Context) -> Series:
    in_body = context.role == 'target' and context.settings.target.frame == 'body'
    for name in records.texts('header.frame_id')[0]:
        if _OPTICAL.search(name):
            raise UnusableError(
                f"it is in the camera's frame '{name}'. Transform it into the body or world frame"
            )
        if ON_THE_VEHICLE.search(name) and not in_body:
            raise UnusableError(f"its frame is '{name}'. Set target.frame to body")
    point = floats(records, path)
    point[~(np.abs(point) < 1e12)] = np.nan
    if (ned := is_ned(records, context.frame)).any():
        point[ned] = flu_from_frd(point[ned]) if in_body else enu_from_ned(point[ned])
    return Series(header_stamp(records), records.received, point)
