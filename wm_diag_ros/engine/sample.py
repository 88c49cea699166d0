"""A bounded, even sample of a stream of rows, the same for any batching."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from wm_diag_ros.core.arrays import Flags, Ints


class Sieve:
    """Passes all rows, then half, then a quarter...

    It chooses by a hash of their time, so no rhythm in the flight can bias it.
    """

    def __init__(self) -> None:
        self._bound = np.uint64(2**64 - 1)

    def passes(self, time: Ints) -> Flags:
        mixed: NDArray[np.uint64] = time.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
        mixed *= np.uint64(0xD6E8FEB86659FD93)
        return mixed <= self._bound

    def halve(self) -> None:
        self._bound >>= np.uint64(1)
