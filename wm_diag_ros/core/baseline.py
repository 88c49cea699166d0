"""Constant velocity, the guess that every model is measured against."""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.arrays import Floats


def constant_velocity(position: Floats, velocity: Floats, seconds: Floats) -> Floats:
    """(starts, steps, 3) from (starts, 3) arrays, and `seconds` by step or by start and step."""
    # An axis at a time, as the tracks lie in memory: NumPy is slow over rows of three.
    path = np.multiply(velocity.T[..., None], seconds, order='C')
    path += position.T[..., None]
    return path.transpose(1, 2, 0)
