"""Applies the rules to a model's evidence, and gives its judged result."""

from __future__ import annotations

import difflib
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import NEVER, SECOND
from wm_diag_ros.diagnosis import regimes
from wm_diag_ros.diagnosis.alarms import AlarmLog, badness, checks
from wm_diag_ros.diagnosis.attribution import Attribution
from wm_diag_ros.diagnosis.findings import Finding, Kind, fitted_to
from wm_diag_ros.diagnosis.forgetting import attribute_forgetting
from wm_diag_ros.diagnosis.issues import SEVERITY, Issue, worst
from wm_diag_ros.diagnosis.onset import attribute_from_onset
from wm_diag_ros.diagnosis.physics import check_physics
from wm_diag_ros.diagnosis.result import AlarmResult, ModelResult, Problem
from wm_diag_ros.diagnosis.rules import coverage, errors, inputs
from wm_diag_ros.diagnosis.rules.coverage import Case, seconds_to_judge
from wm_diag_ros.diagnosis.summary import add_verdict, summarise
from wm_diag_ros.diagnosis.uncertainty import best_of_k, check_failure_probability, check_spread
from wm_diag_ros.diagnosis.windows import Windows
from wm_diag_ros.diagnosis.wording import all_codes, as_problem, explain, sentence
from wm_diag_ros.engine.engine import Engine
from wm_diag_ros.engine.evidence import Evidence
from wm_diag_ros.engine.metrics import END, FIRST, METRICS
from wm_diag_ros.engine.residuals import Residuals
from wm_diag_ros.errors import InputError
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.schema import Require

_START = attrgetter('start', 'code')


class Assessed(NamedTuple):
    """A model's result, and what it rests on."""

    result: ModelResult
    evidence: Evidence


def input_problems(engine: Engine) -> list[Problem]:
    """What is wrong with the flight's own signals."""
    issues = (issue for rule in inputs.RULES for issue in rule(engine))
    return [as_problem(one) for one in issues if one.code not in engine.settings.rules.off]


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


def check_rules_off(settings: Settings) -> None:
    """A mistyped code would leave its rule on, and the user none the wiser."""
    for code in set(settings.rules.off) - set(codes := all_codes()):
        nearest = difflib.get_close_matches(code, codes, n=1, cutoff=0)[0]
        raise InputError(f"rules.off names '{code}', which is no rule. The nearest is '{nearest}'.")


def assess_whole(
    evidence: Evidence,
    settings: Settings,
    state_period: float,
    seconds_flown: float,
    problems: Sequence[Problem],
) -> ModelResult:
    """Judges all of one model's evidence, and looks for the causes of its errors."""
    result, issues = summarise(evidence), []
    judged = result.seconds_scored >= seconds_to_judge(settings)
    blameless, residuals = any(one.spoils_models for one in problems), evidence.residuals.all()
    add_verdict(result, evidence, settings.bearable, whole=True)
    if result.coverage.scored and not blameless:
        whole = Windows(evidence, settings, state_period)
        found = checks(whole) if judged else checks(whole, [errors.limits])
        issues = [check.issue([0]) for check in found if check.levels().any()]
        issues += _slide(result, evidence, settings, state_period, issues)
        result.regimes, result.weak_spots = regimes.split(evidence, settings)
        result.findings, cannot_tell, _ = name_faults(evidence, residuals)
        result.notes += cannot_tell
        if any(one.metric for one in issues) and not result.findings and not cannot_tell:
            result.notes.append('The error has the signature of no known fault.')
    result.alarms = sorted([*result.alarms, *_broken_alarms(evidence, settings)], key=_START)
    if residuals:
        result.physics = check_physics(residuals, settings)
        result.calibration = check_spread(residuals)
        result.failure_calibration = check_failure_probability(residuals, settings)
        result.best_of_k = best_of_k(residuals)
    if unjudged := [
        name for name in evidence.curves if not result.curves[name] and name != 'target'
    ]:
        listed = ' and '.join(unjudged).replace('_', ' ')
        result.notes.append(f'The flight has no true {listed}, so that is not scored.')
    case = Case(result, evidence, settings, False, judged, state_period, seconds_flown)
    judge(case, issues, problems)
    return result


def _slide(
    result: ModelResult,
    evidence: Evidence,
    settings: Settings,
    state_period: float,
    known: Sequence[Issue],
) -> list[Issue]:
    """Lists the alarms. Returns the worst of each rule that the whole flight's figures hide."""
    log = AlarmLog()
    if evidence.in_order:
        log.advance(evidence, settings, state_period, NEVER)
    last = int(evidence.scores.due(END).max())
    hidden: list[Issue] = []
    for alarm in sorted(log.alarms, key=lambda one: badness(one.worst), reverse=True):
        issue, start = alarm.worst, alarm.start / SECOND
        end = max(min(alarm.end, last), alarm.start) / SECOND
        text = as_problem(issue).text
        result.alarms.append(AlarmResult(start, end, issue.level, issue.code, text))
        if not any(
            (one.metric or one.code) == (issue.metric or issue.code)
            and SEVERITY[one.level] >= SEVERITY[issue.level]
            for one in (*known, *hidden)
        ):
            hidden.append(replace(issue, when=start, until=end))
    return hidden


def _broken_alarms(evidence: Evidence, settings: Settings) -> Iterator[AlarmResult]:
    """The monitor holds an unusable prediction against a model for as long as its window does."""
    for reason, times in evidence.failed_at.items():
        seconds = times / SECOND
        for spell in np.split(seconds, 1 + np.flatnonzero(np.diff(seconds) > settings.window)):
            if reason not in settings.rules.off:
                span = float(spell[0]), float(spell[-1]) + settings.window
                yield AlarmResult(*span, 'error', reason, f'of some predictions, {explain(reason)}')


def judge(case: Case, issues: Sequence[Issue], problems: Sequence[Problem]) -> None:
    """Sets the result's levels, from the `issues` with its errors and from the other rules."""
    result, off = case.result, case.settings.rules.off
    if blameless := any(one.spoils_models for one in problems):
        issues, result.trust, result.skill = [Issue('spoiled', 'stale')], None, None
    others = (issue for rule in coverage.RULES for issue in rule(case) if issue.code not in off)
    issues = sorted([*issues, *others], key=lambda issue: -SEVERITY[issue.level])
    for name, diagnostic in result.metrics.items():
        if own := next((issue for issue in issues if issue.metric == name), None):
            diagnostic.level, diagnostic.note, diagnostic.since = own.level, sentence(own), own.when
        elif not case.judged:
            diagnostic.note = f'not judged before {seconds_to_judge(case.settings):g} s are scored'
        elif blameless:
            diagnostic.note = 'not judged, since an input is wrong'
        elif math.isnan(diagnostic.baseline):
            diagnostic.note = 'it has no baseline to be judged by'
        elif name in off:
            diagnostic.note = 'its rule is switched off'
        else:
            diagnostic.level = 'ok'
            if METRICS[name].step == FIRST and case.state_period > 2.02 * result.dt:
                diagnostic.note = f'limited by sampling: a state every {case.state_period:.3g} s'
    if off:
        result.notes.append(f'These rules are switched off: {", ".join(off)}.')
    result.problems = [*map(as_problem, issues), *(one for one in problems if one.level != 'ok')]
    result.problems.sort(key=lambda problem: -SEVERITY[problem.level])
    result.notes += [
        f'{one.text[:1].upper()}{one.text[1:]}.' for one in problems if one.level == 'ok'
    ]
    result.level = worst(['ok', *(problem.level for problem in result.problems)])


def name_faults(evidence: Evidence, residuals: Residuals | None) -> Attribution:
    """The known faults in the model's errors, the largest first."""
    parts = attribute_from_onset(residuals), attribute_forgetting(evidence.reacquisitions)
    findings = fitted_findings(evidence, (one for part in parts for one in part.findings))
    return Attribution(findings, [text for part in parts for text in part.cannot_tell])


def fitted_findings(evidence: Evidence, findings: Iterable[Finding]) -> list[Finding]:
    """The largest first, with the advice for this kind of model."""
    kind = Kind(run_here=not evidence.source.topic, draws=evidence.residuals.has_samples)
    return sorted((fitted_to(one, kind) for one in findings), key=lambda one: -(one.share or 0))


def named(found: Sequence[Evidence], earlier: Mapping[str, Evidence] = {}) -> dict[str, Evidence]:
    """The first of a name keeps it, as do the `earlier` ones. Others add what sets them apart."""
    had = {(_marks(one), one.source.model): name for name, one in earlier.items()}
    by_name = {had[key]: x for x in found if (key := (_marks(x), x.source.model)) in had}
    for evidence in (one for one in found if (_marks(one), one.source.model) not in had):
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
