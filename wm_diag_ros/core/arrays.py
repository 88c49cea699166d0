"""Array types, and the unit of time."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]

SECOND = 1_000_000_000
"""Stamps are integer nanoseconds."""

NEVER = 2**62
"""Later than any stamp, with room left to add to it."""


def nanoseconds(seconds: float) -> int:
    return round(seconds * SECOND)


def rising_order(times: Ints) -> Ints | slice:
    """The rows from early to late. Nearly always they are so already, and a view will do."""
    return times.argsort(kind='stable') if (times[1:] < times[:-1]).any() else slice(None)
