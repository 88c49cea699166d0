"""The difference between two sets of errors, and how far chance could have moved it.

Rollouts overlap, and wind or a manoeuvre spoils seconds of them at a time. So the variance of a
mean is read from the slowest cosine waves in the series, which are nearly independent whatever
happens faster, and Student's t pays for there being few. Resampled 2 s blocks are too sure of
themselves once errors last about as long as a block.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Floats
from wm_diag_ros.core.statistics import BLOCK, distinct, mean, p95, quantile
from wm_diag_ros.studies.compare.result import Difference

_FEWEST = 3
"""Blocks, occlusions or recordings that give an interval."""
_WAVES = 3, 30
_FLEET = 4
"""From this many recordings on, they also count as a sample of flights."""


class Sample(NamedTuple):
    """One recording's values, in time order."""

    values: Floats
    time: Floats | None = None
    """In seconds. None where the values are independent."""


class _Doubt(NamedTuple):
    variance: float
    freedom: int

    @property
    def margin(self) -> float:
        from scipy.special import stdtrit

        return float(stdtrit(self.freedom, 0.975)) * math.sqrt(self.variance)


def difference(
    label: str,
    unit: str,
    before: Sequence[Sample],
    after: Sequence[Sample],
    *,
    paired: bool,
    tail: bool = False,
) -> Difference:
    """Of means, or with `tail` of 95th percentiles. Paired samples match row by row."""
    (old, old_pulls), (new, new_pulls) = (
        zip(*(_linearised(one, tail) for one in side), strict=True) for side in (before, after)
    )
    if paired:
        pulls = [
            Sample(b.values - a.values, a.time) for a, b in zip(old_pulls, new_pulls, strict=True)
        ]
        doubt = _across(np.subtract(new, old).tolist(), pulls)
    else:
        doubt = _sum([_across(old, old_pulls), _across(new, new_pulls)])
    change = fmean(new) - fmean(old)
    ci95, p = None, None
    if doubt:
        from scipy.special import stdtr

        ci95 = change - doubt.margin, change + doubt.margin
        p = 2 * float(stdtr(doubt.freedom, -abs(change) / max(math.sqrt(doubt.variance), 1e-30)))
    n_before, n_after = (sum(len(one.values) for one in side) for side in (before, after))
    return Difference(
        label, unit, fmean(old), fmean(new), change, ci95, p, paired, n_before, n_after
    )


def _linearised(sample: Sample, tail: bool) -> tuple[float, Sample]:
    """The figure, and each row's pull on it: their mean varies as the figure does."""
    values, time = sample
    if not tail:
        return mean(values), Sample(values - mean(values), time)
    figure = p95(values)
    # Values that equal the figure go to the side that leaves the tail nearer its size.
    tails = (values > figure).astype(np.float64), (values >= figure).astype(np.float64)
    above = min(tails, key=lambda rows: abs(mean(rows) - 0.05))
    above -= mean(above)
    # The slope is taken over all the ranks that chance could put at 95%: one burst may fill them.
    doubt = _within(Sample(above, time))
    reach = max(doubt.margin if doubt else 0, 0.01)
    low, high = max(0.95 - reach, 0), min(0.95 + reach, 0.995)
    slope = (quantile(values, high) - quantile(values, low)) / (high - low)
    return figure, Sample(slope * above, time)


def _within(pulls: Sample) -> _Doubt | None:
    values, time = pulls
    n = len(values)
    if time is None:
        return _Doubt(float(values.var(ddof=1)) / n, n - 1) if n >= _FEWEST else None
    blocks = distinct(((time - time[0]) * SECOND).astype(np.int64) // BLOCK)
    if blocks < _FEWEST:
        return None
    waves = min(int(np.clip(round(math.sqrt(blocks * BLOCK / SECOND)), *_WAVES)), n - 1)
    # Chebyshev's recurrence gives each wave from the two before it, with no further cosine.
    cosine = np.cos(np.pi * (np.arange(n) + 0.5) / n)
    earlier, wave, powers = values, values * cosine, []
    for _ in range(waves):
        powers.append(2 * mean(wave) ** 2)
        earlier, wave = wave, 2 * cosine * wave - earlier
    return _Doubt(fmean(powers), waves)


def _across(figures: Sequence[float], pulls: Sequence[Sample]) -> _Doubt | None:
    """Of the mean of the recordings' figures."""
    count, candidates = len(figures), []
    if within := _sum([_within(one) for one in pulls]):
        candidates.append(_Doubt(within.variance / count**2, within.freedom))
    if (count >= _FLEET or not within) and (between := _within(Sample(np.array(figures)))):
        candidates.append(between)
    return max(candidates, key=lambda doubt: doubt.margin, default=None)


def _sum(doubts: Sequence[_Doubt | None]) -> _Doubt | None:
    """Of independent terms, with Satterthwaite's degrees of freedom."""
    known = [doubt for doubt in doubts if doubt]
    if len(known) < len(doubts):
        return None
    total = math.fsum(doubt.variance for doubt in known)
    if not total:
        return known[0]
    return _Doubt(total, round(1 / sum((one.variance / total) ** 2 / one.freedom for one in known)))
