"""Several recordings as one result, in which each weighs the same."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from statistics import fmean

from wm_diag_ros.diagnosis.issues import worst
from wm_diag_ros.diagnosis.result import (
    Coverage,
    CurveResult,
    Diagnostic,
    ModelResult,
    Problem,
    Report,
)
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
    return Report(
        level=worst(report.level for report in reports),
        models={name: _pooled(group) for name, group in groups.items()},
        missing=[f'{report.recording}: {text}' for report in reports for text in report.missing],
        settings=next((report.settings for report in reports if not report.failed), {}),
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


def _pooled(group: Sequence[tuple[str | None, ModelResult]]) -> ModelResult:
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
    return pooled


def _diagnostic(figures: Sequence[Diagnostic]) -> Diagnostic:
    levels = [figure.level for figure in figures if figure.level]
    pooled = Diagnostic(
        value=fmean(figure.value for figure in figures),
        n=sum(figure.n for figure in figures),
        baseline=fmean(figure.baseline for figure in figures),
        hold=fmean(figure.hold for figure in figures),
        level=worst(levels) if levels else None,
    )
    margins = [(one.value - one.ci95[0], one.ci95[1] - one.value) for one in figures if one.ci95]
    if len(margins) == len(figures):
        # The recordings are independent, so their margins add in quadrature.
        below, above = (math.hypot(*side) / len(figures) for side in zip(*margins, strict=True))
        pooled.ci95 = pooled.value - below, pooled.value + above
    return pooled


def _curve(curves: Sequence[CurveResult]) -> CurveResult:
    means, p95s, baselines = (
        [
            _mean(step)
            for step in zip_longest(*(getattr(one, key) for one in curves), fillvalue=math.nan)
        ]
        for key in ('mean', 'p95', 'baseline')
    )
    counts = [sum(step) for step in zip_longest(*(curve.n for curve in curves), fillvalue=0)]
    return CurveResult(means, p95s, counts, baselines)


def _mean(values: Sequence[float]) -> float:
    known = [value for value in values if not math.isnan(value)]
    return fmean(known) if known else math.nan
