"""Fewer points than rows, with every peak kept."""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.arrays import Floats, Ints
from wm_diag_ros.core.statistics import median

_GAP = 5
"""Usual intervals, as for a gap in the state."""


def peaks(values: Floats, most: int) -> Ints:
    """The row of the highest value in each of at most `most` equal runs. None may be NaN."""
    if not len(values):
        return np.empty(0, np.int64)
    size = -(-len(values) // most)
    runs = np.pad(values, (0, -len(values) % size), constant_values=-np.inf).reshape(-1, size)
    rows: Ints = runs.argmax(axis=1) + size * np.arange(len(runs))
    return rows


def outline(time: Floats, values: Floats, most: int) -> tuple[Floats, Floats]:
    """The highs and lows of a series, and a NaN in its gaps, so that no line is drawn over them."""
    known = np.isfinite(values)
    time, values = time[known], values[known]
    if len(time) < 2:
        return time, values
    interval = np.diff(time)
    gaps = np.flatnonzero(interval > _GAP * median(interval))
    # Each gap takes three points. Of very many, the longest are shown.
    gaps = gaps[np.argsort(-interval[gaps])[: most // 12]]
    rows = np.arange(len(time))
    if len(rows) + len(gaps) > most:
        runs = max((most - 3 * len(gaps) - 2) // 2, 1)
        kept = [peaks(values, runs), peaks(-values, runs), gaps, gaps + 1, rows[[0, -1]]]
        rows = np.unique(np.concatenate(kept))
    cuts = rows.searchsorted(gaps) + 1
    return np.insert(time[rows], cuts, time[gaps]), np.insert(values[rows], cuts, np.nan)
