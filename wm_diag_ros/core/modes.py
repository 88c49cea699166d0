"""The autopilot's flight modes, as far as all stacks share them."""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.arrays import Flags, Floats

MODES = ('disarmed', 'offboard', 'auto', 'position', 'altitude', 'manual')
"""`offboard` is any in which it obeys our command topic."""


def modes(armed: Flags, *flags: Flags) -> Floats:
    """The values of the `mode` signal: whether commands are obeyed, and an index into `MODES`.

    `flags` are those of offboard, auto, position and altitude. The first that is set decides.
    """
    index = np.argmax([~armed, *flags, np.ones_like(armed)], axis=0)
    return np.column_stack([index == MODES.index('offboard'), index]).astype(np.float64)
