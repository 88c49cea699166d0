"""Error against step."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from wm_diag_ros.core.arrays import Floats, Ints
from wm_diag_ros.core.statistics import p95

MAX_CELLS = 2**21


class Curve:
    """The mean is exact. So is the P95, up to `MAX_CELLS` errors.

    Past that the P95 is of every second, fourth... rollout. They are chosen by a hash of their
    start, so the choice depends neither on batching nor on any rhythm in the flight.
    """

    def __init__(self) -> None:
        self._sum: Floats = np.zeros(0)
        self.count: Ints = np.zeros(0, np.int64)
        self._kept: list[tuple[NDArray[np.uint64], NDArray[np.float32]]] = []
        self._cells = 0
        self._bound = np.uint64(2**64 - 1)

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
        self._keep(_scrambled(time), errors)
        while self._cells > MAX_CELLS:
            self._bound >>= np.uint64(1)
            earlier, self._kept, self._cells = self._kept, [], 0
            for part in earlier:
                self._keep(*part)

    def _keep(self, hashes: NDArray[np.uint64], errors: NDArray[np.floating]) -> None:
        chosen = hashes <= self._bound
        self._kept.append((hashes[chosen], errors[chosen].astype(np.float32)))
        self._cells += self._kept[-1][1].size

    def mean(self) -> Floats:
        return self._sum / np.where(self.count > 0, self.count, np.nan)

    def p95(self) -> Floats:
        values = []
        for step in range(len(self._sum)):
            column = np.concatenate([e[:, step] for _, e in self._kept if e.shape[1] > step])
            values.append(p95(column[~np.isnan(column)]))
        return np.array(values)


def _scrambled(time: Ints) -> NDArray[np.uint64]:
    mixed: NDArray[np.uint64] = time.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(32)
    mixed *= np.uint64(0xD6E8FEB86659FD93)
    return mixed
