"""Applies the rules to a model's evidence, and gives its judged result."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.diagnosis.alarms import checks
from wm_diag_ros.diagnosis.attribution import Attribution
from wm_diag_ros.diagnosis.forgetting import attribute_forgetting
from wm_diag_ros.diagnosis.issues import SEVERITY, Issue, worst
from wm_diag_ros.diagnosis.onset import attribute_from_onset
from wm_diag_ros.diagnosis.physics import check_physics
from wm_diag_ros.diagnosis.result import ModelResult, Problem
from wm_diag_ros.diagnosis.rules import coverage, errors, inputs
from wm_diag_ros.diagnosis.rules.coverage import Case, seconds_to_judge
from wm_diag_ros.diagnosis.summary import summarise
from wm_diag_ros.diagnosis.uncertainty import best_of_k, check_failure_probability, check_spread
from wm_diag_ros.diagnosis.windows import Windows
from wm_diag_ros.diagnosis.wording import as_problem, sentence
from wm_diag_ros.engine.engine import Engine
from wm_diag_ros.engine.evidence import Evidence
from wm_diag_ros.engine.metrics import METRICS
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.schema import Require


class Assessed(NamedTuple):
    """A model's result, and what it rests on."""

    result: ModelResult
    evidence: Evidence


def input_problems(engine: Engine) -> list[Problem]:
    """What is wrong with the flight's own signals."""
    return [as_problem(issue) for rule in inputs.RULES for issue in rule(engine)]


def assess(engine: Engine, problems: Sequence[Problem] = ()) -> dict[str, Assessed]:
    """Judges each model on a whole recording. `problems` are the inputs', and concern all."""
    period = engine.tracks.truth.period.typical / SECOND
    # By the samples as well, since a clock may leap by years.
    sampled = engine.log.received['state'] * engine.tracks.state.period.typical / SECOND
    flown = min(engine.seconds_airborne, sampled)
    return {
        name: Assessed(assess_whole(one, engine.settings, period, flown, problems), one)
        for name, one in named(engine.evidence()).items()
    }


def assess_whole(
    evidence: Evidence,
    settings: Settings,
    state_period: float,
    seconds_flown: float,
    problems: Sequence[Problem],
    *,
    in_order: bool = True,
) -> ModelResult:
    """Judges all of one model's evidence, and looks for the causes of its errors."""
    result = summarise(evidence)
    judged = result.seconds_scored >= seconds_to_judge(settings)
    issues = []
    if result.coverage.scored:
        whole = Windows(evidence, settings, state_period)
        found = checks(whole) if judged else checks(whole, [errors.limits])
        issues = [check.issue([0]) for check in found if check.levels().any()]
        result.findings, cannot_tell = name_faults(evidence)
        result.notes += cannot_tell
        if issues and not result.findings and not cannot_tell:
            result.notes.append('The error has the signature of no known fault.')
    if residuals := evidence.residuals.all():
        result.physics = check_physics(residuals, settings)
        result.calibration = check_spread(residuals)
        result.failure_calibration = check_failure_probability(residuals, settings)
        result.best_of_k = best_of_k(residuals)
    judge(
        Case(result, evidence, settings, False, judged, state_period, seconds_flown),
        issues,
        problems,
    )
    return result


def judge(case: Case, issues: Sequence[Issue], problems: Sequence[Problem]) -> None:
    """Sets the result's levels, from the `issues` with its errors and from the other rules."""
    result = case.result
    issues = [*issues, *(issue for rule in coverage.RULES for issue in rule(case))]
    issues.sort(key=lambda issue: -SEVERITY[issue.level])
    for name, diagnostic in result.metrics.items():
        if own := next((issue for issue in issues if issue.metric == name), None):
            diagnostic.level, diagnostic.note, diagnostic.since = own.level, sentence(own), own.when
        elif errors.is_sampled_too_slowly(METRICS[name], case.state_period, result.dt):
            diagnostic.note = f'limited by sampling: a state every {case.state_period:.3g} s'
        elif not case.judged:
            diagnostic.note = f'not judged before {seconds_to_judge(case.settings):g} s are scored'
        elif math.isnan(diagnostic.baseline):
            diagnostic.note = 'it has no baseline to be judged by'
        else:
            diagnostic.level = 'ok'
    result.problems = [*map(as_problem, issues), *problems]
    result.problems.sort(key=lambda problem: -SEVERITY[problem.level])
    result.level = worst(['ok', *(problem.level for problem in result.problems)])


def name_faults(evidence: Evidence) -> Attribution:
    """The known faults in the model's errors, the largest first."""
    parts = (
        attribute_from_onset(evidence.residuals.all()),
        attribute_forgetting(evidence.reacquisitions),
    )
    findings = sorted(
        (one for part in parts for one in part.findings), key=lambda f: -(f.share or 0)
    )
    return Attribution(findings, [text for part in parts for text in part.cannot_tell])


def named(found: Sequence[Evidence]) -> dict[str, Evidence]:
    """The first of a name keeps it. The others add whatever sets them apart."""
    by_name: dict[str, Evidence] = {}
    for evidence in found:
        name = evidence.source.model
        if first := by_name.get(name):
            marks = zip(_marks(first), _marks(evidence), strict=True)
            name += f' ({", ".join(mine for theirs, mine in marks if mine != theirs)})'
        while name in by_name:
            name += "'"
        by_name[name] = evidence
    return by_name


def _marks(evidence: Evidence) -> tuple[str, str, str]:
    return evidence.source.topic or 'run here', evidence.source.conditioning, f'dt {evidence.dt:g}'


def missing(require: Require, models: dict[str, ModelResult]) -> list[str]:
    """What `require.*` asks for and these results lack."""
    lacking = [
        f"model '{name}' is required, and is not among: {', '.join(models) or 'none'}"
        for name in require.models
        if name not in models
    ]
    for name, result in models.items():
        if name in require.models or not require.models:
            lacking += [
                f"{METRICS[metric].title} is required, and '{name}' has none"
                for metric in require.diagnostics
                if metric not in result.metrics
            ]
    return lacking
