"""From a model's scored rows to its figures. No level is set here."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from wm_diag_ros.core.arrays import NEVER, SECOND, Floats, Ints, rising_order
from wm_diag_ros.core.statistics import BLOCK, Bootstrap, interval, mean, median
from wm_diag_ros.diagnosis.result import (
    Coverage,
    CurveResult,
    Diagnostic,
    LengthBand,
    ModelResult,
    Skill,
    Trust,
)
from wm_diag_ros.engine.evidence import Evidence
from wm_diag_ros.engine.metrics import FIRST, LAST, METRICS, OCCLUSION, Metric
from wm_diag_ros.engine.occlusions import Reacquisition
from wm_diag_ros.engine.quantities import BASELINE, HOLD, MODEL, QUANTITIES

_NO_ERROR = 1e-9
_BANDS = (1.0, 2.0, 4.0, 8.0, math.inf)


def summarise(evidence: Evidence, since: int | None = None) -> ModelResult:
    """The whole flight, with intervals and curves; or the steps after `since`, without."""
    scores, whole = evidence.scores, since is None
    recent = [scores.time + lead > (-NEVER if since is None else since) for lead in scores.lead.T]
    leads = scores.lead[:, LAST][scores.last_step == evidence.horizon]
    scored, rate = int(np.count_nonzero(recent[FIRST])), _rate(scores.time[recent[FIRST]])
    result = ModelResult(
        topic=evidence.source.topic or None,
        conditioning=evidence.source.conditioning,
        dt=_typical(scores.dt) if len(scores) else evidence.dt,
        horizon=evidence.horizon,
        lead=_typical(leads) / SECOND,
        coverage=Coverage.of(scored, +evidence.unscored),
        seconds_scored=scored / rate if rate > 0 else 0.0,
        rate=rate,
        age=median(scores.age[recent[FIRST]]),
        occlusions=evidence.reacquisitions,
        occlusions_unpredicted=evidence.unpredicted,
    )
    for name, metric in METRICS.items():
        if (errors := evidence.errors(metric)) is None:
            continue
        rows, blocks = ~np.isnan(errors[:, MODEL]), None
        if metric.step != OCCLUSION:
            rows &= recent[metric.step]
            blocks = (scores.time + scores.lead[:, metric.step])[rows] // BLOCK if whole else None
        elif whole:
            blocks = np.flatnonzero(rows)  # occlusions are independent
        if rows.any():
            result.metrics[name] = diagnostic(
                metric, errors if rows.all() else errors[rows], blocks
            )
    if whole:
        result.d3_by_length = _by_length(evidence.reacquisitions)
        result.curves = dict.fromkeys(QUANTITIES)
        for name, curve in evidence.curves.items():
            if curve.count[MODEL].any():
                means = curve.mean()
                columns = means[MODEL], curve.p95(MODEL), curve.count[MODEL], means[BASELINE]
                result.curves[name] = found = CurveResult(*(one.tolist() for one in columns))
                found.baseline_p95 = curve.p95(BASELINE).tolist() if name == 'position' else []
        if others := len(scores) - len(leads):
            result.notes.append(
                f'D2 leaves out {others} rollouts of other lengths. '
                f'Set horizon to {scores.last_step.min()} to have them all.'
            )
        if len(leads) and np.ptp(leads) > result.lead * SECOND / 10:
            low, high = leads.min() / SECOND, leads.max() / SECOND
            result.notes.append(f"D2's lead varies from {low:.3g} to {high:.3g} s.")
    return result


def add_verdict(result: ModelResult, evidence: Evidence, tolerance: float, *, whole: bool) -> None:
    """Fills in the trust horizon and the skill, which has an interval for a `whole` flight."""
    if curve := evidence.curves.get('position'):
        result.trust = trust(result, curve.p95(MODEL), curve.p95(BASELINE), tolerance)
    d2 = result.metrics.get('d2')
    if not d2 or not d2.baseline > _NO_ERROR:
        return
    result.skill = Skill(1 - d2.value / d2.baseline)
    if whole and (errors := evidence.errors(METRICS['d2'])) is not None:
        rows = np.flatnonzero(~np.isnan(errors[:, MODEL]))
        rows = rows[np.argsort(evidence.scores.time[rows], kind='stable')]
        if (bootstrap := Bootstrap(evidence.scores.time[rows] // BLOCK)).is_usable:
            model, baseline = map(bootstrap.means, errors[rows, :2].T)
            result.skill.ci95 = interval(1 - model / np.maximum(baseline, _NO_ERROR))


def trust(result: ModelResult, p95: Any, baseline_p95: Any, tolerance: float) -> Trust | None:
    """From the P95 of the position error at each step."""
    known = int(np.append(np.isnan(p95), True).argmax())
    if not known or not result.horizon:
        return None
    steps = [
        int(np.append(np.less_equal(one, tolerance), False).argmin()) for one in (p95, baseline_p95)
    ]
    seconds, baseline = (round(count * result.lead / result.horizon, 9) for count in steps)
    baseline = math.nan if np.isnan(baseline_p95[0]) else baseline
    return Trust(seconds, baseline, tolerance, steps[0] == known)


def diagnostic(metric: Metric, errors: Floats, blocks: Ints | None = None) -> Diagnostic:
    """The metric over these rows. With the `blocks` that they lie in, it has an interval too."""
    model, baseline = errors[:, MODEL], errors[:, BASELINE]
    found = Diagnostic(
        metric.summary(model), len(errors), metric.summary(baseline[~np.isnan(baseline)])
    )
    if blocks is not None:
        if errors.shape[1] > HOLD:
            found.hold = metric.summary(errors[:, HOLD])
        order = rising_order(blocks)
        if (bootstrap := Bootstrap(blocks[order])).is_usable:
            found.ci95 = interval(bootstrap.replicates(metric.summary, model[order]))
    return found


def _by_length(occlusions: Sequence[Reacquisition]) -> list[LengthBand]:
    bands = []
    for shorter, seconds in zip((0.0, *_BANDS), _BANDS, strict=False):
        rows = [
            (one.error, one.baseline) for one in occlusions if shorter < one.duration <= seconds
        ]
        if rows:
            bands.append(LengthBand(seconds, len(rows), *map(mean, np.array(rows).T)))
    return bands


def _typical(values: Floats | Ints) -> float:
    """The median, of values that are nearly always all the same."""
    return float(values[0]) if len(values) and (values == values[0]).all() else median(values)


def _rate(starts: Ints) -> float:
    """Predictions a second, while they were being scored."""
    starts = np.sort(starts)
    intervals = starts[1:] - starts[:-1]
    regular = intervals[intervals <= 5 * median(intervals)]
    return SECOND * len(regular) / int(regular.sum()) if regular.any() else math.nan
