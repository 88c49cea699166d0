"""A topic's period, from its past alone."""

from __future__ import annotations

from collections import deque

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Ints

_BLOCK = 32
_FEWEST = 3
_BEFORE_ANY = SECOND // 10


class Period:
    """The median of the last full block of intervals; at the start, of all so far.

    Blocks are counted from the first sample, so the result is the same for any batching.
    """

    def __init__(self) -> None:
        self.current = self.earlier = _BEFORE_ANY
        self._open: Ints = np.empty(0, np.int64)
        self._medians: deque[int] = deque(maxlen=10_000)

    @property
    def typical(self) -> int:
        """Over all that has been seen; `earlier` if that is too little."""
        if self._medians:
            return sorted(self._medians)[len(self._medians) // 2]
        return self.current if len(self._open) >= _FEWEST else self.earlier

    def before_each(self, intervals: Ints) -> Ints:
        """The period as it was known before each of these positive intervals."""
        known = len(self._open)
        pool = np.concatenate([self._open, intervals])
        if self._medians and len(pool) < _BLOCK:
            self._open = pool
            return np.full(len(intervals), self.current)
        closed = len(pool) - len(pool) % _BLOCK
        medians = np.sort(pool[:closed].reshape(-1, _BLOCK))[:, _BLOCK // 2]
        after_blocks = np.concatenate([[self.current], medians])
        periods = after_blocks.repeat(_BLOCK)[: len(pool) + 1]
        if not self._medians:
            first = pool[:_BLOCK].tolist()
            for count in range(max(known, 1), min(len(periods), _BLOCK)):
                median = sorted(first[:count])[count // 2]
                periods[count] = median if count >= _FEWEST else max(median, _BEFORE_ANY)
        self._medians.extend(medians.tolist())
        self.current, self._open = int(periods[-1]), pool[closed:]
        return periods[known:-1]
