"""Is the model as sure as it should be?"""

from __future__ import annotations

import math
from statistics import NormalDist

import numpy as np

from wm_diag_ros.core.arrays import Floats, nanoseconds
from wm_diag_ros.core.frames import length
from wm_diag_ros.core.statistics import BLOCK, Bootstrap, distinct, interval, mean, quantile
from wm_diag_ros.diagnosis.result import BestOfK, FailureCalibration, SpreadCalibration, Verdict
from wm_diag_ros.engine.residuals import Residuals
from wm_diag_ros.settings import Settings
from wm_diag_ros.world.obstacles import boxes, swept_distance

_LEVELS = (50, 90, 95)
_TOLERATED = 1.4
_TOLERATED_PROBABILITY = 0.1


def check_spread(rollouts: Residuals) -> SpreadCalibration | None:
    """Axis by axis, which holds however the axes are correlated."""
    if rollouts.spread is None:
        return None
    freedom = None if rollouts.spread_is_stated else rollouts.samples - 1
    bounds = {level: _half_width(level / 100, freedom) for level in _LEVELS}
    deviations = np.abs(rollouts.truth - rollouts.predicted) / np.maximum(rollouts.spread, 1e-9)
    # The worst axis counts, or two good ones would hide it.
    ratio = max(
        math.sqrt(math.prod(quantile(axis, one / 100) / bounds[one] for one in (50, 90)))
        for axis in deviations[:, -1].T
    )
    independent = distinct(rollouts.time // nanoseconds(float(rollouts.lead[0, -1])))
    tolerated = max(_TOLERATED, math.exp(3 / math.sqrt(independent)))
    verdict: Verdict | None = None
    if Bootstrap(rollouts.time // BLOCK).is_usable:
        verdict = 'calibrated'
        if not 1 / _TOLERATED <= ratio <= tolerated:
            verdict = 'overconfident' if ratio > 1 else 'underconfident'
    return SpreadCalibration(
        source='position_std' if rollouts.spread_is_stated else 'samples',
        n=len(rollouts),
        coverage={
            str(k): (deviations <= bound).mean(axis=(0, 2)).tolist() for k, bound in bounds.items()
        },
        error_over_spread=ratio,
        verdict=verdict,
    )


def _half_width(level: float, freedom: int | None) -> float:
    """Of the central interval of Student's t, which allows for a spread taken from few samples."""
    if freedom is None:
        return NormalDist().inv_cdf((1 + level) / 2)
    # With t = sqrt(freedom) tan(angle), the density is a power of the cosine.
    edges = np.linspace(0, np.pi / 2, 4001)
    mass = np.append(0, np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1)))
    return math.sqrt(freedom) * math.tan(np.interp(level * mass[-1], mass, edges))


def best_of_k(rollouts: Residuals) -> BestOfK | None:
    if rollouts.best_of_samples is None or rollouts.spread is None:
        return None
    return BestOfK(
        rollouts.samples, mean(rollouts.best_of_samples), mean(length(rollouts.spread[:, -1]))
    )


def check_failure_probability(rollouts: Residuals, settings: Settings) -> FailureCalibration | None:
    """A failure is contact with an obstacle in the settings, or a target beyond `max_range`."""
    if (stated := rollouts.failure_probability) is None:
        return None
    gap = swept_distance(rollouts.start, rollouts.truth, boxes(settings.obstacles)[None])
    hit = gap.min(axis=1) < 1.1 * settings.vehicle.radius
    failed: Floats = (hit | (rollouts.target_range > settings.target.max_range)).astype(np.float64)
    band, bootstrap = np.clip(stated * 5, 0, 4).astype(int), Bootstrap(rollouts.time // BLOCK)
    bins = [
        (mean(stated[band == i]), mean(failed[band == i]), int((band == i).sum()))
        for i in sorted(set(band.tolist()))
    ]
    verdict: Verdict | None = None
    if bootstrap.is_usable:
        verdict = 'calibrated' if failed.any() else None  # else it was never put to the test
        # Each band by itself too, or errors to either side would cancel.
        for rows in (band >= 0, *(band == i for i in sorted(set(band.tolist())))):
            low, high = interval(bootstrap.means((stated - failed) * rows) / mean(rows))
            if low > _TOLERATED_PROBABILITY or high < -_TOLERATED_PROBABILITY:
                verdict = 'pessimistic' if low > 0 else 'optimistic'
                break
    return FailureCalibration(
        len(stated), mean(stated), mean(failed), mean((stated - failed) ** 2), bins, verdict
    )
