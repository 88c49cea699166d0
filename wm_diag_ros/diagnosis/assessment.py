"""The scorer's state, read as judged results."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.ledger import Evidence
from wm_diag_ros.core.scorer import Scorer
from wm_diag_ros.diagnosis.attribution import Attribution
from wm_diag_ros.diagnosis.calibration import best_of_k, check_failure_probability, check_spread
from wm_diag_ros.diagnosis.forgetting import attribute_forgetting
from wm_diag_ros.diagnosis.levels import Circumstances, judge
from wm_diag_ros.diagnosis.onset import attribute_from_onset
from wm_diag_ros.diagnosis.physics import check_physics
from wm_diag_ros.diagnosis.result import (
    ModelResult,
    Problem,
    title,
    worst,
)
from wm_diag_ros.diagnosis.summary import last_second, summarise
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.schema import Require

_MOST = 0.5


class Assessed(NamedTuple):
    result: ModelResult
    evidence: Evidence


def assess(scorer: Scorer, problems: Sequence[Problem]) -> dict[str, Assessed]:
    """By name. `problems` are those of the inputs, which concern every model."""
    flight, window = scorer.flight, scorer.window
    period = flight.truth.period.current if window else flight.truth.period.typical
    assessed = {}
    for name, evidence in _named(scorer.evidence()).items():
        result = summarise(evidence, flight.time - window if window else None)
        model = scorer.models.get((evidence.source, evidence.dt))
        given = Circumstances(
            state_period=period / SECOND,
            problems=problems,
            why_malformed=evidence.why_malformed,
            clock_offset=model.clock_offset if model else 0.0,
            window=window / SECOND if window else None,
            last_second=last_second(evidence, flight.time) if window else None,
            seconds_flown=0 if window else _seconds_flown(scorer),
        )
        judge(result, scorer.settings.limits, given)
        if not window and result.coverage.scored:
            _explain(result, evidence, scorer.settings)
        assessed[name] = Assessed(result, evidence)
    return assessed


def name_faults(evidence: Evidence) -> Attribution:
    parts = (
        attribute_from_onset(evidence.specimens.all()),
        attribute_forgetting(evidence.reacquisitions),
    )
    findings = sorted(
        (one for part in parts for one in part.findings), key=lambda f: -(f.share or 0)
    )
    return Attribution(findings, [text for part in parts for text in part.cannot_tell])


def _explain(result: ModelResult, evidence: Evidence, settings: Settings) -> None:
    result.findings, cannot_tell = name_faults(evidence)
    result.notes += cannot_tell
    raised = any(one.level in ('warn', 'error') for one in result.diagnostics().values())
    if raised and not result.findings and not cannot_tell:
        result.notes.append('The error has the signature of no known fault.')
    by_default = result.level == 'ok' and settings.limits.d2.warn is None
    # The mean of the whole flight can hide what the monitor would have flagged.
    if late := [finding for finding in result.findings if finding.since is not None]:
        result.problems.append(Problem('warn', f'{late[0].fault} begins at {late[0].since:.1f} s'))
        result.level = worst([result.level, 'warn'])
    elif by_default and result.findings and (result.findings[0].share or 0) > _MOST:
        result.problems.append(Problem('warn', f'most of its error is {result.findings[0].fault}'))
        result.level = 'warn'
    if specimens := evidence.specimens.all():
        result.physics = check_physics(specimens, settings)
        result.calibration = check_spread(specimens)
        result.failure_calibration = check_failure_probability(specimens, settings)
        result.best_of_k = best_of_k(specimens)


def _seconds_flown(scorer: Scorer) -> float:
    """By the samples as well, since a clock may leap by years."""
    sampled = scorer.log.received['state'] * scorer.flight.state.period.typical / SECOND
    return min(scorer.seconds_airborne, sampled)


def _named(found: Sequence[Evidence]) -> dict[str, Evidence]:
    """The first of a name keeps it. The others add whatever sets them apart."""
    named: dict[str, Evidence] = {}
    for evidence in found:
        name = evidence.source.model
        if first := named.get(name):
            marks = zip(_marks(first), _marks(evidence), strict=True)
            name += f' ({", ".join(mine for theirs, mine in marks if mine != theirs)})'
        while name in named:
            name += "'"
        named[name] = evidence
    return named


def _marks(evidence: Evidence) -> tuple[str, str, str]:
    return evidence.source.topic or 'run here', evidence.source.conditioning, f'dt {evidence.dt:g}'


def missing(require: Require, models: dict[str, ModelResult]) -> list[str]:
    lacking = [
        f"model '{name}' is required, and is not among: {', '.join(models) or 'none'}"
        for name in require.models
        if name not in models
    ]
    for name, result in models.items():
        if name in require.models or not require.models:
            lacking += [
                f"{title(diagnostic)} is required, and '{name}' has none"
                for diagnostic in require.diagnostics
                if diagnostic not in result.diagnostics()
            ]
    return lacking
