"""95% intervals of a success rate, and of the difference between two paired ones."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from wm_diag_ros.core.arrays import Ints
from wm_diag_ros.core.statistics import Interval, interval
from wm_diag_ros.studies.trials.bootstrap import REPLICATES, resample

FEW_SEEDS = 3
_Z = NormalDist().inv_cdf(0.975)


def wilson(successes: int, n: int) -> Interval:
    """Wilson's interval of a success rate, which takes the trials as independent."""

    def lower(count: int) -> float:
        margin = _Z * math.sqrt(count * (n - count) / n + _Z**2 / 4)
        return (count + _Z**2 / 2 - margin) / (n + _Z**2) if count else 0.0

    return lower(successes), 1 - lower(n - successes)


def paired_intervals(
    differences: Ints,
    training: Sequence[str],
    evaluation: Sequence[str],
    episode: Sequence[str],
    replicates: int = REPLICATES,
) -> tuple[Interval, Interval]:
    """The interval to judge by, and the three-level bootstrap's own.

    The bootstrap is too sure of itself where few pairs disagree, where seeds are few, and where
    all seeds flew the same episodes. It is widened to hold an interval made for each case.
    """
    resampled = interval(resample(differences, [training, evaluation], replicates))
    candidates = [resampled, _adjusted_wald(differences)]
    for labels in (training, evaluation, episode):
        if FEW_SEEDS < len(set(labels)) < len(labels):
            candidates.append(_between_groups(differences, labels))
    lows, highs = zip(*candidates, strict=True)
    return (max(min(lows), -1.0), min(max(highs), 1.0)), resampled


def _adjusted_wald(differences: Ints) -> Interval:
    """With one made-up win for each arm, so that it has a width when all pairs agree."""
    padded = np.append(differences, [1, -1])
    centre, margin = float(padded.mean()), _Z * math.sqrt(padded.var() / len(padded))
    return centre - margin, centre + margin


def _between_groups(differences: Ints, labels: Sequence[str]) -> Interval:
    """Student's interval, with each group as one observation."""
    from scipy.special import stdtrit

    centre = float(differences.mean())
    residuals = np.bincount(np.unique(labels, return_inverse=True)[1], differences - centre)
    groups = len(residuals)
    error = math.sqrt(groups / (groups - 1) * math.fsum(residuals**2)) / len(differences)
    margin = float(stdtrit(groups - 1, 0.975)) * error
    return centre - margin, centre + margin
