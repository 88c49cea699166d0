"""Student's t distribution, for whole degrees of freedom."""

from __future__ import annotations

import math
from functools import cache

import numpy as np

_AS_GOOD_AS_NORMAL = 10_000


def beyond(t: float, freedom: int) -> float:
    """The probability of a value further from 0 than `t`, by the finite series in the angle."""
    freedom = min(freedom, _AS_GOOD_AS_NORMAL)
    angle, odd = math.atan(abs(t) / math.sqrt(freedom)), freedom % 2
    orders = np.arange(2 + odd, freedom - 1, 2)
    series = 1 + float(np.cumprod((orders - 1) / orders * math.cos(angle) ** 2).sum())
    inside = math.sin(angle) * series
    if odd:
        inside = (angle + (freedom > 1) * math.cos(angle) * inside) * 2 / math.pi
    return max(1 - inside, 0.0)


@cache
def student_975(freedom: int) -> float:
    low, high = 1.0, 13.0
    while high - low > 1e-9:
        middle = (low + high) / 2
        low, high = (middle, high) if beyond(middle, freedom) > 0.05 else (low, middle)
    return high
