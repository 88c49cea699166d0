"""Means and percentiles, and their intervals where neighbouring values are not independent."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wm_diag_ros.core.arrays import SECOND, Floats, Ints

Interval = tuple[float, float]

BLOCK = 2 * SECOND
MEAN_LENGTH_OF_UNIT_NOISE = math.sqrt(8 / math.pi)
_REPLICATES = 1000
_SORTED_FASTER = 1000
_MIN_BLOCKS = 3
_MAX_BLOCKS = 400
_GRID = 1 - np.linspace(1, 0, 400) ** 2


def mean(values: NDArray[Any]) -> float:
    return float(values.sum()) / len(values) if len(values) else math.nan


def quantile(values: NDArray[np.floating] | Ints, share: float) -> float:
    """NumPy's default method, without its overhead on the small arrays of a live window."""
    if not len(values):
        return math.nan
    rank = share * (len(values) - 1)
    low, high = math.floor(rank), math.ceil(rank)
    ordered = values.copy()
    if len(values) < _SORTED_FASTER:
        ordered.sort()
    else:
        ordered.partition(low)
        ordered[high] = ordered[high:].min()
    below, above = float(ordered[low]), float(ordered[high])
    return below + (above - below) * (rank - low)


def median(values: Floats | Ints) -> float:
    return quantile(values, 0.5)


def p95(values: NDArray[np.floating]) -> float:
    return quantile(values, 0.95)


def p95_by_column(table: NDArray[np.floating]) -> Floats:
    """Of each column, leaving out NaN."""
    if not len(table):
        return np.full(table.shape[1], np.nan)
    ordered, columns = np.sort(table, axis=0), np.arange(table.shape[1])
    rank = 0.95 * np.maximum(np.count_nonzero(~np.isnan(ordered), axis=0) - 1, 0)
    below, above = (ordered[side(rank).astype(int), columns] for side in (np.floor, np.ceil))
    values: Floats = below + (above.astype(np.float64) - below) * (rank % 1)
    return values


class Bootstrap:
    """Seeded resampling of whole blocks of rows. `block` labels each row, and must not fall.

    On a long flight neighbouring blocks are merged, which bounds the work and assumes less.
    """

    def __init__(self, block: Ints) -> None:
        index = np.cumsum(np.diff(block, prepend=block[:1]) != 0)
        found = int(index[-1]) + 1 if len(index) else 0
        self.blocks = min(found, _MAX_BLOCKS)
        self.block = index * self.blocks // max(found, 1)
        """The block of each row, from 0."""
        self.weights = _weights(self.blocks)
        """(replicates, blocks): how often each is drawn."""
        self._sizes = self.weights @ np.bincount(self.block, minlength=self.blocks)

    def replicates(self, summary: Callable[[Floats], float], values: Floats) -> Floats:
        """Of any summary. The mean and the P95 have quick ways of their own."""
        if summary in (mean, p95):
            return self.means(values) if summary is mean else self.p95s(values)
        drawn = self.weights[: _REPLICATES // 5].astype(np.int64)
        return np.array([summary(values.repeat(times[self.block])) for times in drawn])

    def means(self, values: Floats) -> Floats:
        """The mean of each replicate."""
        replicates: Floats = self.weights @ np.bincount(self.block, values, self.blocks)
        return replicates / self._sizes

    def p95s(self, values: Floats) -> Floats:
        """Read off each replicate's distribution function, on a grid that is fine in the tail."""
        grid = np.sort(values)[np.rint(_GRID * (len(values) - 1)).astype(np.int64)]
        cell = self.block * len(grid) + grid.searchsorted(values)
        counts = np.bincount(cell, minlength=self.blocks * len(grid)).reshape(self.blocks, -1)
        below = self.weights @ counts.cumsum(axis=1).astype(np.float64)
        replicates: Floats = grid[(below >= 0.95 * self._sizes[:, None]).argmax(axis=1)]
        return replicates

    @property
    def is_usable(self) -> bool:
        return self.blocks >= _MIN_BLOCKS


@lru_cache(maxsize=4)
def _weights(blocks: int) -> Floats:
    draws = np.random.default_rng(0).integers(blocks or 1, size=(_REPLICATES, blocks))
    draws += blocks * np.arange(_REPLICATES)[:, None]
    return np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape).astype(np.float64)


def distinct(rising: Ints) -> int:
    """How many values there are. `np.unique` would import masked arrays, and slow the start."""
    return int(np.count_nonzero(np.diff(rising))) + bool(len(rising))


def interval(replicates: Floats) -> Interval:
    return quantile(replicates, 0.025), quantile(replicates, 0.975)
