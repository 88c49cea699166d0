"""Error against step, of a model and of its baseline."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from wm_diag_ros.core.arrays import Floats, Ints
from wm_diag_ros.core.statistics import p95_by_column
from wm_diag_ros.engine.sample import Sieve
from wm_diag_ros.engine.shelf import Keep, as_it_is, release

MAX_CELLS = 2**21


class Curve:
    """The mean is exact. So is the P95, up to `most` errors; past that it is of a sample.

    Errors and results have MODEL and BASELINE along their first axis, and steps along the last.
    """

    def __init__(self, most: int = MAX_CELLS) -> None:
        self._most = most
        self._sum: Floats = np.zeros((2, 0))
        self.count: Ints = np.zeros((2, 0), np.int64)
        self._kept: list[tuple[Ints, NDArray[np.float32]]] = []
        self._cells = 0
        self._sieve = Sieve()
        self._p95: dict[int, Floats] = {}

    def add(self, time: Ints, errors: Floats, keep: Keep = as_it_is) -> None:
        """`time` is each rollout's start, in flight time."""
        self._p95.clear()
        self._count(errors)
        self._keep(time, errors, keep)
        while self._cells > self._most:
            self._sieve.halve()
            earlier, self._kept, self._cells = self._kept, [], 0
            for part in earlier:
                self._keep(*part, keep)

    def _count(self, errors: Floats) -> None:
        steps = errors.shape[2]
        if (more := steps - self._sum.shape[1]) > 0:
            padding = (0, 0), (0, more)
            self._sum, self.count = np.pad(self._sum, padding), np.pad(self.count, padding)
        each = np.ones(errors.shape[1])
        total = each @ errors
        if np.isnan(total).any():
            missing = np.isnan(errors)
            total = each @ np.where(missing, 0, errors)
            self.count[:, :steps] -= (each @ missing).astype(np.int64)
        self._sum[:, :steps] += total
        self.count[:, :steps] += errors.shape[1]

    def _keep(self, time: Ints, errors: NDArray[np.floating], keep: Keep) -> None:
        chosen = self._sieve.passes(time)
        sample = errors.compress(chosen, axis=1).astype(np.float32)
        self._kept.append((keep(time[chosen]), keep(sample)))
        self._cells += self._kept[-1][1][0].size

    def mean(self) -> Floats:
        """NaN at a step that was never scored."""
        return self._sum / np.where(self.count > 0, self.count, np.nan)

    def p95(self, who: int) -> Floats:
        """Of MODEL or of BASELINE."""
        if who not in self._p95:
            self._p95[who] = self._work_out_p95(who)
        return self._p95[who]

    def _work_out_p95(self, who: int) -> Floats:
        steps = self._sum.shape[1]
        table = np.full((steps, sum(len(time) for time, _ in self._kept)), np.nan, np.float32)
        first = 0
        for time, errors in self._kept:
            table[: errors.shape[2], first : first + len(time)] = errors[who].T
            first += len(time)
        release()
        return p95_by_column(table.T)
