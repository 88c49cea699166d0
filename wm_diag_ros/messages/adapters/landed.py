"""Whether the vehicle is on the ground: 1 or 0, and NaN where the autopilot does not know."""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.inputs import Series
from wm_diag_ros.messages.adapters.common import Context, floats, header_stamp, px4_stamp
from wm_diag_ros.messages.records import Records

_UNDEFINED, _ON_GROUND = 0, 1


def from_px4(records: Records, context: Context) -> Series:
    return Series(px4_stamp(records), records.received, floats(records, 'landed'))


def from_mavros(records: Records, context: Context) -> Series:
    state = floats(records, 'landed_state')
    landed = np.where(state == _UNDEFINED, np.nan, state == _ON_GROUND)
    return Series(header_stamp(records), records.received, landed)
