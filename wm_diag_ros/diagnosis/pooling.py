"""Several recordings as one result, in which each weighs the same."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from statistics import fmean

from wm_diag_ros.core.statistics import Interval
from wm_diag_ros.diagnosis import regimes
from wm_diag_ros.diagnosis.issues import worst
from wm_diag_ros.diagnosis.result import (
    Coverage,
    CurveResult,
    Diagnostic,
    ModelResult,
    Problem,
    Report,
    Skill,
)
from wm_diag_ros.diagnosis.summary import trust
from wm_diag_ros.engine.metrics import METRICS
from wm_diag_ros.engine.quantities import QUANTITIES


def pool(reports: Sequence[Report]) -> Report:
    """The mean of their figures, and the worst of their levels."""
    groups: dict[str, list[tuple[str | None, ModelResult]]] = {}
    for report in reports:
        for name, result in report.models.items():
            if name in groups and not _comparable(groups[name], result):
                name = f'{name} ({result.conditioning}, {result.horizon} x {result.dt:.2g} s)'
            groups.setdefault(name, []).append((report.recording, result))
    settings = next((report.settings for report in reports if not report.failed), {})
    tolerance = settings.get('tolerance') or settings.get('vehicle.radius', math.nan)
    return Report(
        level=worst(report.level for report in reports),
        models={name: _pooled(group, tolerance) for name, group in groups.items()},
        missing=[f'{report.recording}: {text}' for report in reports for text in report.missing],
        settings=settings,
        recordings=list(reports),
        failed={path: why for report in reports for path, why in report.failed.items()},
    )


def failed_report(recording: str, reason: str) -> Report:
    """It keeps the recording's place in a fleet, and fails the run."""
    problems = [Problem('error', reason)]
    return Report(recording=recording, level='error', problems=problems, failed={recording: reason})


def _comparable(group: Sequence[tuple[str | None, ModelResult]], new: ModelResult) -> bool:
    return not new.coverage.scored or all(
        (old.conditioning, old.horizon) == (new.conditioning, new.horizon)
        and math.isclose(old.dt, new.dt, rel_tol=0.05)
        for _, old in group
        if old.coverage.scored
    )


def _pooled(group: Sequence[tuple[str | None, ModelResult]], tolerance: float) -> ModelResult:
    results = [result for _, result in group]
    typical = max(results, key=lambda result: result.coverage.scored)
    unscored = sum((Counter(result.coverage.unscored) for result in results), Counter[str]())
    pooled = ModelResult(
        topic=typical.topic,
        conditioning=typical.conditioning,
        dt=typical.dt,
        horizon=typical.horizon,
        lead=typical.lead,
        coverage=Coverage.of(sum(result.coverage.scored for result in results), unscored),
        seconds_scored=sum(result.seconds_scored for result in results),
        rate=_mean([result.rate for result in results]),
        age=_mean([result.age for result in results]),
        level=worst(result.level for result in results),
        problems=[
            replace(problem, text=f'{recording}: {problem.text}')
            for recording, result in group
            for problem in result.problems
        ],
        findings=sorted(
            (
                replace(finding, evidence=f'{recording}: {finding.evidence}')
                for recording, result in group
                for finding in result.findings
            ),
            key=lambda finding: -(finding.share or 0),
        ),
    )
    for name in METRICS:
        if figures := [found for result in results if (found := result.metrics.get(name))]:
            pooled.metrics[name] = _diagnostic(figures)
    for name in QUANTITIES:
        curves = [curve for result in results if (curve := result.curves.get(name))]
        pooled.curves[name] = _curve(curves) if curves else None
    if curve := pooled.curves['position']:
        pooled.trust = trust(pooled, curve.p95, curve.baseline_p95, tolerance)
    pooled.skill = _skill([result for result in results if 'd2' in result.metrics])
    pooled.regimes, pooled.weak_spots = regimes.pooled([one.regimes for one in results], tolerance)
    if len(results) < regimes.FEWEST_BLOCKS:
        pooled.weak_spots = [
            replace(spot, text=f'{recording}: {spot.text}')
            for recording, result in group
            for spot in result.weak_spots
        ]
    return pooled


def _skill(results: Sequence[ModelResult]) -> Skill | None:
    """The skills' mean, in which each weighs as its baseline does."""
    baselines = [result.metrics['d2'].baseline for result in results]
    if not (total := sum(baselines)) > 0:
        return None
    skill = Skill(1 - sum(result.metrics['d2'].value for result in results) / total)
    parts = [result.skill for result in results if result.skill]
    if len(parts) == len(results):
        skill.ci95 = _interval(skill.value, parts, [one / total for one in baselines])
    return skill


def _interval(
    value: float, parts: Sequence[Diagnostic | Skill], weights: Sequence[float]
) -> Interval | None:
    """The recordings are independent, so their margins add in quadrature."""
    margins = [
        (weight * (one.value - one.ci95[0]), weight * (one.ci95[1] - one.value))
        for one, weight in zip(parts, weights, strict=True)
        if one.ci95
    ]
    if len(margins) < len(parts):
        return None
    below, above = (math.hypot(*side) for side in zip(*margins, strict=True))
    return value - below, value + above


def _diagnostic(figures: Sequence[Diagnostic]) -> Diagnostic:
    levels = [figure.level for figure in figures if figure.level]
    pooled = Diagnostic(
        value=fmean(figure.value for figure in figures),
        n=sum(figure.n for figure in figures),
        baseline=fmean(figure.baseline for figure in figures),
        hold=fmean(figure.hold for figure in figures),
        level=worst(levels) if levels else None,
    )
    pooled.ci95 = _interval(pooled.value, figures, [1 / len(figures)] * len(figures))
    return pooled


def _curve(curves: Sequence[CurveResult]) -> CurveResult:
    means, p95s, *baselines = (
        [
            _mean(step)
            for step in zip_longest(*(getattr(one, key) for one in curves), fillvalue=math.nan)
        ]
        for key in ('mean', 'p95', 'baseline', 'baseline_p95')
    )
    counts = [sum(step) for step in zip_longest(*(curve.n for curve in curves), fillvalue=0)]
    return CurveResult(means, p95s, counts, *baselines)


def _mean(values: Sequence[float]) -> float:
    known = [value for value in values if not math.isnan(value)]
    return fmean(known) if known else math.nan
