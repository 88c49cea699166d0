"""geometry_msgs/TwistStamped, as the vehicle's measured velocity."""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.inputs import Series
from wm_diag_ros.messages.adapters.common import Context, floats, header_stamp, into_enu, is_ned
from wm_diag_ros.messages.records import Records


def from_twist(records: Records, context: Context) -> Series:
    """In the world frame, whatever frame it names. Zeros are a publisher that knows none."""
    linear = floats(records, 'twist.linear')
    known = linear.any(axis=1, keepdims=True) & (np.abs(linear) < 1e12)
    arrays = into_enu({'velocity': np.where(known, linear, np.nan)}, is_ned(records, context.frame))
    return Series(header_stamp(records), records.received, arrays['velocity'])
