"""When a number is bad enough to say so."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from wm_diag_ros.diagnosis.forgetting import attribute_forgetting
from wm_diag_ros.diagnosis.reasons import explain
from wm_diag_ros.diagnosis.result import Diagnostic, Level, ModelResult, Problem, title, worst
from wm_diag_ros.diagnosis.summary import LastSecond
from wm_diag_ros.settings.schema import Limit, Limits

SECONDS_TO_JUDGE = 5.0
SAMPLING = 'limited by sampling'
_BIAS, _LASTING_ACCELERATION, _FEWEST_FOR_BIAS = 0.004, 10.0, 5
_LATE = 0.3
_ONE_STEP = ('d1a', 'd1b', 'd4')


class Rule(NamedTuple):
    """`warn` above `factor * baseline + margin`.

    Constant velocity is nearly perfect over one step and in a hover, so merely being worse than it
    would flag good models.
    """

    factor: float
    margin: float
    margin_of_one: float = 0.0
    """Extra room for a single sample, which shrinks with the square root of their number."""

    def margin_for(self, diagnostic: Diagnostic) -> float:
        return self.margin + self.margin_of_one / math.sqrt(diagnostic.n)

    def bound(self, diagnostic: Diagnostic) -> float:
        return self.factor * diagnostic.baseline + self.margin_for(diagnostic)


RULES = {
    'd1a': Rule(1.25, 0.003),
    'd1b': Rule(2.0, 0.1),
    'd2': Rule(2.0, 0.1),
    'd3': Rule(1.5, 0.1, margin_of_one=0.4),
    'd4': Rule(1.5, 0.005),
}


class Circumstances(NamedTuple):
    state_period: float
    problems: Sequence[Problem]
    why_malformed: str = ''
    clock_offset: float = 0.0
    window: float | None = None
    last_second: LastSecond | None = None
    seconds_flown: float = 0.0


def judge(result: ModelResult, limits: Limits, given: Circumstances) -> None:
    """Fills in the levels, and the problems that explain them."""
    needed = min(SECONDS_TO_JUDGE, (given.window or math.inf) / 2)
    too_little = result.seconds_scored < needed
    problems = _broken_predictions(result, given) + result.problems
    for name, diagnostic in result.diagnostics().items():
        limit = getattr(limits, name)
        if name in _ONE_STEP and given.state_period > 2.02 * result.dt:
            diagnostic.note = f'{SAMPLING}: a state every {given.state_period:.3g} s'
        elif too_little:
            diagnostic.note = f'not judged before {needed:g} s are scored'
        elif math.isnan(diagnostic.baseline):
            diagnostic.note = 'no baseline without observations of the target'
        elif limit.warn is None:
            recent = given.last_second if name == 'd1a' else None
            _apply_rule(RULES[name], diagnostic, recent.d1a if recent else None)
            forgets = name == 'd3' and attribute_forgetting(result.occlusions).findings
            if forgets and diagnostic.level == 'ok':
                # A noisy detector spoils the baseline so much that forgetting can hide below it.
                diagnostic.level, diagnostic.note = 'warn', 'its hidden target lags the real one'
            if recent and diagnostic.level == 'ok':
                _apply_bias_rule(diagnostic, recent, result.dt)
        _apply_limit(name, limit, diagnostic)
        if diagnostic.level in ('warn', 'error'):
            problems.append(Problem(diagnostic.level, f'{title(name)}: {diagnostic.note}'))

    coverage = result.coverage
    reason = next(iter(coverage.unscored), '')
    why = f': {explain(reason, given.clock_offset)}' if reason else ''
    # Live, each landing would otherwise be an alarm.
    landed = coverage.unscored.get('on_ground', 0) if given.window else 0
    judged = any(diagnostic.level for diagnostic in result.diagnostics().values())
    if not coverage.scored:
        if not problems:
            nothing = 'nothing is scored' + why if coverage.received else 'no predictions to score'
            problems.append(Problem('stale', nothing))
    elif not judged:
        # Live, more is on its way. A recording has said all that it will.
        level: Level = 'stale' if given.window and not problems else 'warn'
        text = f'only {result.seconds_scored:.1f} s are scored; judging takes {needed:g} s'
        text = text if too_little else 'no rollout could be scored at its horizon'
        problems.append(Problem(level, text + why * (2 * coverage.scored < coverage.received)))
    elif coverage.scored < limits.coverage * (coverage.received - landed):
        share = coverage.scored / coverage.received
        problems.append(Problem('warn', f'only {share:.0%} of the predictions are scored{why}'))
    elif result.seconds_scored < limits.coverage * given.seconds_flown:
        text = f'only {result.seconds_scored:.0f} s of {given.seconds_flown:.0f} s flown are scored'
        problems.append(Problem('warn', f'{text}: predictions, or valid states, are missing'))

    problems += _doubts(result) + list(given.problems)
    result.level = worst(['ok', *(problem.level for problem in problems)])
    result.problems = sorted(problems, key=lambda problem: problem.level != result.level)


def _broken_predictions(result: ModelResult, given: Circumstances) -> list[Problem]:
    texts = {
        'non_finite': 'hold NaN or inf',
        'out_of_range': explain('out_of_range', 0).removeprefix('they '),
        'malformed': f'are malformed: {given.why_malformed}',
    }
    return [
        Problem('error', f'{count} of {result.coverage.received} predictions {text}')
        for reason, text in texts.items()
        if (count := result.coverage.unscored.get(reason))
    ]


def _doubts(result: ModelResult) -> list[Problem]:
    texts = []
    if result.conditioning == 'planned' and result.age > max(0.9 * result.lead, _LATE):
        texts.append(
            f'rollouts arrive {result.age:.2f} s after their start, when their {result.lead:.2f} s '
            'are over: they are too late to plan with, or a record of the past'
        )
    if result.occlusions_unpredicted > len(result.occlusions):
        texts.append(
            f'D3 misses {result.occlusions_unpredicted} occlusions: no rollout with a target spans '
            'their end. The model must go on predicting while the target is hidden'
        )
    return [Problem('warn', text) for text in texts]


def _apply_rule(rule: Rule, diagnostic: Diagnostic, recent: Diagnostic | None) -> None:
    diagnostic.level = 'ok'
    for figure, when in ((recent, ' in the last second'), (diagnostic, '')):
        if figure and figure.value > rule.bound(figure):
            diagnostic.level = 'warn'
            diagnostic.note = (
                f'{figure.value:.3g} m{when} is over {rule.bound(figure):.3g} m '
                f'({rule.factor:g} x baseline + {rule.margin_for(figure):.2g} m)'
            )


def _apply_bias_rule(diagnostic: Diagnostic, recent: LastSecond, dt: float) -> None:
    """The estimator's noise hides a drift from the mean length, but cancels in the signed mean."""
    model, baseline = recent.bias
    # No acceleration that a multicopter holds for a second parts the two by more.
    apart = math.dist(model, baseline) > _BIAS + _LASTING_ACCELERATION * dt**2 / 2
    if apart and recent.d1a.n >= _FEWEST_FOR_BIAS and math.hypot(*model) > math.hypot(*baseline):
        diagnostic.level = 'warn'
        diagnostic.note = f'a one-sided error of {math.hypot(*model):.3g} m in the last second'


def _apply_limit(name: str, limit: Limit, diagnostic: Diagnostic) -> None:
    bounds: dict[Level, float | None] = {'warn': limit.warn, 'error': limit.error}
    for level, bound in bounds.items():
        if bound is not None and diagnostic.value > bound:
            diagnostic.level = level
            diagnostic.note = (
                f'{diagnostic.value:.3g} m is over {bound:g} m (limits.{name}.{level})'
            )
        elif bound is not None and diagnostic.level is None:
            diagnostic.level = 'ok'
            if diagnostic.note.startswith('not judged'):
                diagnostic.note = ''
