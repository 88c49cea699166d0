"""Error against step."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from wm_diag_ros.core.arrays import Floats, Ints
from wm_diag_ros.core.sample import Sieve
from wm_diag_ros.core.statistics import p95

MAX_CELLS = 2**21


class Curve:
    """The mean is exact. So is the P95, up to `MAX_CELLS` errors; past that it is of a sample."""

    def __init__(self) -> None:
        self._sum: Floats = np.zeros(0)
        self.count: Ints = np.zeros(0, np.int64)
        self._kept: list[tuple[Ints, NDArray[np.float32]]] = []
        self._cells = 0
        self._sieve = Sieve()

    def add(self, time: Ints, errors: Floats) -> None:
        steps = errors.shape[1]
        if (more := steps - len(self._sum)) > 0:
            self._sum, self.count = np.pad(self._sum, (0, more)), np.pad(self.count, (0, more))
        missing = np.isnan(errors)
        if missing.any():
            self._sum[:steps] += np.where(missing, 0, errors).sum(axis=0)
            self.count[:steps] -= missing.sum(axis=0)
        else:
            self._sum[:steps] += errors.sum(axis=0)
        self.count[:steps] += len(errors)
        self._keep(time, errors)
        while self._cells > MAX_CELLS:
            self._sieve.halve()
            earlier, self._kept, self._cells = self._kept, [], 0
            for part in earlier:
                self._keep(*part)

    def _keep(self, time: Ints, errors: NDArray[np.floating]) -> None:
        chosen = self._sieve.passes(time)
        self._kept.append((time[chosen], errors[chosen].astype(np.float32)))
        self._cells += self._kept[-1][1].size

    def mean(self) -> Floats:
        return self._sum / np.where(self.count > 0, self.count, np.nan)

    def p95(self) -> Floats:
        values = []
        for step in range(len(self._sum)):
            column = np.concatenate([e[:, step] for _, e in self._kept if e.shape[1] > step])
            values.append(p95(column[~np.isnan(column)]))
        return np.array(values)
