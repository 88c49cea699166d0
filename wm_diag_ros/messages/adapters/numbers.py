"""A further signal: plain numbers from any message."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from wm_diag_ros.core.inputs import Series
from wm_diag_ros.messages.adapters.common import Context, floats, header_stamp, integers, px4_stamp
from wm_diag_ros.messages.records import Records


def from_fields(fields: Sequence[str], records: Records, context: Context) -> Series:
    """The numbers in these fields, side by side. Without a stamp, a sample counts from receipt."""
    if records.has('header.stamp.sec'):
        stamp = header_stamp(records)
    elif records.has('timestamp'):
        stamp = px4_stamp(records)
    elif records.has('stamp') and not records.has('stamp.sec'):
        stamp = integers(records, 'stamp')
    else:
        stamp = np.zeros_like(records.received)
    return Series(stamp, records.received, floats(records, *fields).reshape(len(stamp), -1))
