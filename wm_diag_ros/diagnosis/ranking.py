"""Several models in order, by their errors on the same stretches of flight."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Floats, nanoseconds
from wm_diag_ros.core.statistics import BLOCK, Bootstrap, interval
from wm_diag_ros.diagnosis.result import ModelResult, Report, Standing
from wm_diag_ros.engine.evidence import Evidence
from wm_diag_ros.engine.metrics import METRICS

_MOMENT = SECOND // 5
"""Models start at different samples, so they are paired by moments of this length."""


class Paired(NamedTuple):
    """One model's D2 on one recording, over the moments that its rivals were scored on too."""

    d2: float
    replicates: Floats | None
    """Of the bootstrap, with the same draws for all of them."""
    rollouts: int = 0
    seconds: float = 0.0
    """Spent in the model on so many rollouts."""


def _are_rivals(one: ModelResult, other: ModelResult) -> bool:
    same_lead = math.isclose(one.lead, other.lead, rel_tol=0.01)
    return same_lead and one.conditioning == other.conditioning


def paired(
    results: Mapping[str, ModelResult], evidence: Mapping[str, Evidence]
) -> dict[str, Paired]:
    """For each model that has a D2."""
    results = {name: one for name, one in results.items() if 'd2' in one.metrics}
    if len(results) < 2:
        return {name: Paired(one.metrics['d2'].value, None) for name, one in results.items()}
    length = max(
        [_MOMENT, *(nanoseconds(2 / one.rate) for one in results.values() if one.rate > 0)]
    )
    moments, means = {}, {}
    for name in results:
        errors = evidence[name].errors(METRICS['d2'])
        assert errors is not None
        rows = ~np.isnan(errors[:, 0])
        moments[name], at = np.unique(
            evidence[name].scores.time[rows] // length, return_inverse=True
        )
        means[name] = np.bincount(at, errors[rows, 0]) / np.bincount(at)
    found = {}
    for name, result in results.items():
        rivals = [moments[other] for other in results if _are_rivals(result, results[other])]
        shared = reduce(np.intersect1d, rivals)
        if (bootstrap := Bootstrap(shared * length // BLOCK)).is_usable:
            values = means[name][moments[name].searchsorted(shared)]
            found[name] = Paired(float(values.mean()), bootstrap.means(values))
        else:
            found[name] = Paired(result.metrics['d2'].value, None)
    return found


def standings(report: Report, recordings: Sequence[Mapping[str, Paired]]) -> list[Standing]:
    """The best first: by D2, or by trust horizon if their leads differ. An `error` comes last."""
    models = report.models
    scored = [name for name in models if any(name in one for one in recordings)]
    shared = [one for one in recordings if all(name in one for name in scored)]
    d2 = {
        name: float(np.mean([one[name].d2 for one in shared or recordings if name in one]))
        for name in scored
    }
    alike = all(_are_rivals(models[scored[0]], models[name]) for name in scored)

    def place(name: str) -> tuple[bool, bool, float, float]:
        result = models[name]
        trust = result.trust.seconds if result.trust and not alike else 0.0
        error = d2.get(name, 0.0) if alike else -result.skill.value if result.skill else 0.0
        return name not in d2, result.level == 'error', -trust, error

    order, rows = sorted(models, key=place), []
    for name in order:
        result, best = models[name], order[0]
        behind, ci95 = math.nan, None
        if name != best and name in d2 and shared and _are_rivals(result, models[best]):
            behind = d2[name] - d2[best]
            pairs = [(one[name].replicates, one[best].replicates) for one in shared]
            # Each recording's replicates are shifted along, or they would all be drawn alike.
            differences = [
                np.roll(ours - theirs, 37 * index)
                for index, (ours, theirs) in enumerate(pairs)
                if ours is not None and theirs is not None
            ]
            ci95 = (
                interval(np.mean(differences, axis=0)) if len(differences) == len(pairs) else None
            )
        runs = [one[name] for one in recordings if name in one]
        count = sum(one.rollouts for one in runs)
        inference = sum(one.seconds for one in runs) / count if count else math.nan
        figures = d2.get(name, math.nan), result.lead, behind, ci95, result.trust
        skill = result.skill.value if result.skill else math.nan
        rows.append(Standing(name, result.level, *figures, skill, inference))
    return rows
