"""Rules on whether a model's predictions could be scored at all, and enough of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from wm_diag_ros.diagnosis.issues import Issue, Level
from wm_diag_ros.diagnosis.result import ModelResult
from wm_diag_ros.engine.evidence import BROKEN, Evidence
from wm_diag_ros.settings import Settings

_SECONDS_TO_JUDGE = 5.0


class Case(NamedTuple):
    """One model's figures, for a recording or for the live window."""

    result: ModelResult
    evidence: Evidence
    settings: Settings
    live: bool
    judged: bool
    """Whether there was enough to apply the rules on errors."""
    state_period: float
    seconds_flown: float


def seconds_to_judge(settings: Settings) -> float:
    """How much flight must be scored before errors are judged."""
    return min(_SECONDS_TO_JUDGE, settings.window / 2)


def broken(case: Case) -> Iterator[Issue]:
    """Predictions are malformed, or hold values that cannot be."""
    coverage = case.result.coverage
    facts = {'received': coverage.received, 'why': case.evidence.why_malformed}
    for reason in BROKEN:
        if count := coverage.unscored.get(reason):
            yield Issue(reason, 'error', count, 0, facts)


def too_little(case: Case) -> Iterator[Issue]:
    """Too little is scored to judge the model, or to speak for the whole flight."""
    result, coverage, least = case.result, case.result.coverage, case.settings.limits.coverage
    reason = next(iter(coverage.unscored), '')
    facts = {'reason': reason, 'offset': case.evidence.clock_offset}
    # Live, each landing would otherwise be an alarm.
    landed = coverage.unscored.get('on_ground', 0) if case.live else 0
    if not coverage.scored:
        if not coverage.unscored.keys() & set(BROKEN) - set(case.settings.rules.off):
            yield Issue('nothing_scored', 'stale', facts=facts)
    elif not case.judged:
        # Live, more is on its way. A recording has said all that it will.
        level: Level = 'stale' if case.live else 'warn'
        facts['reason'] = reason * (2 * coverage.scored < coverage.received)
        seconds, needed = result.seconds_scored, seconds_to_judge(case.settings)
        shown = math.floor(10 * seconds + 1e-9) / 10  # or 4.99 s would read as the 5 that it lacks
        yield Issue('too_short', level, shown, needed, facts, 'unjudged' * (seconds >= needed))
    elif coverage.scored < least * (coverage.received - landed):
        yield Issue('coverage', 'warn', coverage.scored / coverage.received, least, facts)
    elif result.seconds_scored < least * case.seconds_flown:
        yield Issue('flight_coverage', 'warn', result.seconds_scored, case.seconds_flown)


def no_baseline(case: Case) -> Iterator[Issue]:
    """Bare arrays without their starts leave nothing to judge the errors by."""
    if (d1a := case.result.metrics.get('d1a')) and math.isnan(d1a.baseline):
        yield Issue('no_baseline', 'stale')


def mixed_lengths(case: Case) -> Iterator[Issue]:
    """D2 reads only rollouts of the commonest length, and those are a minority."""
    steps = case.evidence.scores.last_step
    if 2 * (others := int((steps != case.result.horizon).sum())) > len(steps):
        yield Issue('mixed_lengths', 'warn', others, facts={'shortest': int(steps.min())})


def missed_occlusions(case: Case) -> Iterator[Issue]:
    """The model keeps quiet while the target is hidden, so D3 cannot see it."""
    if (missed := case.result.occlusions_unpredicted) > len(case.result.occlusions):
        yield Issue('missed_occlusions', 'warn', missed)


def required_trust(case: Case) -> Iterator[Issue]:
    """It cannot be trusted for as long as the user requires."""
    trust, required = case.result.trust, case.settings.require.trust
    if trust and case.judged and trust.seconds < required - 1e-9:
        yield Issue('trust', 'error', trust.seconds, required, vars(trust))


RULES: tuple[Callable[[Case], Iterator[Issue]], ...] = (
    broken,
    no_baseline,
    mixed_lengths,
    too_little,
    missed_occlusions,
    required_trust,
)
