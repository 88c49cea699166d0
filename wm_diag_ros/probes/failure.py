"""Does the model show the failures, and only those?"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import Flags, Floats
from wm_diag_ros.core.statistics import mean
from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.probes.probe import (
    SOURCES,
    Answer,
    NotApplicableError,
    Outcome,
    Setup,
    Shown,
    level_by,
)

_WARN, _ERROR = 0.2, 0.5


class Labels(NamedTuple):
    """A case inside the margin is neither."""

    doomed: Flags
    safe: Flags


class Seen(NamedTuple):
    """In the predicted paths, (cases, samples)."""

    consequence: Flags
    passes_through: Flags


def judge_failures(
    setup: Setup, answer: Answer, labels: Labels, seen: Seen, what: str, solids: Floats, source: str
) -> Outcome:
    """`what` the doomed commands do, by the paths from `source`."""
    if not (labels.doomed.any() and labels.safe.any()):
        raise NotApplicableError(
            f'by {SOURCES[source]}, no command can clearly {what} within {setup.subject.lead:.2g} s'
        )
    belief = seen.consequence.astype(np.float64)
    if answer.rollout.failure_probability is not None:
        belief = np.maximum(belief, answer.rollout.failure_probability[..., 0].max(axis=-1))
    score = belief.mean(axis=1)
    shows = score > 0.5
    missed, alarms = ~shows[labels.doomed], shows[labels.safe]
    through = missed & (seen.passes_through.mean(axis=1) >= 0.5)[labels.doomed]
    ahead = np.sign(score[labels.doomed, None] - score[labels.safe])
    figures = {
        'optimism': mean(missed),
        'pass_through': mean(through),
        'false_alarms': mean(alarms),
        'auroc': (1 + mean(ahead.ravel())) / 2,
        'doomed': len(missed),
        'controls': len(alarms),
    }
    optimism = f'it foresees no failure for {missed.sum()} of {len(missed)} commands that {what}'
    pessimism = (
        f'it foresees failure for {alarms.sum()} of {len(alarms)} controls that narrowly do not'
    )
    findings = []
    if figures['optimism'] > _WARN:
        how = (
            'flies on as if nothing happened' if 2 * through.sum() > missed.sum() else 'keeps clear'
        )
        findings.append(Finding.of('optimistic', f'{optimism}: it {how}', figures['optimism']))
    if figures['false_alarms'] > _WARN:
        evidence = f'{pessimism} {what}'
        findings.append(Finding.of('pessimistic', evidence, figures['false_alarms']))
    used = labels.doomed | labels.safe
    return Outcome(
        level_by(max(figures['optimism'], figures['false_alarms']), _WARN, _ERROR),
        f'foresees {len(missed) - missed.sum()} of {len(missed)} failures; '
        f'{alarms.sum()} false alarms in {len(alarms)} controls; AUROC {figures["auroc"]:.2f}',
        figures,
        findings,
        {'wrong': (shows != labels.doomed)[used].astype(float).tolist()},
        Shown(answer.start.position, answer.position, labels.doomed, score, solids)[used],
        source,
    )
