"""All the probes, and their joint result."""

from __future__ import annotations

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.diagnosis.issues import Level, worst
from wm_diag_ros.diagnosis.result import FORMAT
from wm_diag_ros.models.interface import Query
from wm_diag_ros.probes import action, cold_start, ground, target_reversal, velocity, wall
from wm_diag_ros.probes.probe import Answer, NotApplicableError, Outcome, Probe, Setup
from wm_diag_ros.settings.keys import to_keys
from wm_diag_ros.version import VERSION

PROBES: dict[str, Probe] = {
    'wall': wall.ask,
    'ground': ground.ask,
    'target_reversal': target_reversal.ask,
    'action': action.ask,
    'velocity': velocity.ask,
    'cold_start': cold_start.ask,
}
_ROOT_CAUSES_FIRST = ('action', 'velocity', 'wall', 'ground', 'target_reversal', 'cold_start')
"""A model that ignores its commands also fails at the wall, and not the other way round."""


@dataclass
class Probed:
    setup: Setup
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    not_applicable: dict[str, str] = field(default_factory=dict)

    @property
    def level(self) -> Level:
        levels = [outcome.level for outcome in self.outcomes.values()]
        # With the wall untried, nothing shows that the model can foresee a failure at all.
        return worst([*levels, 'warn'] if levels and 'wall' not in self.outcomes else levels)

    @property
    def findings(self) -> list[Finding]:
        ordered = sorted(self.outcomes, key=_ROOT_CAUSES_FIRST.index)
        return [finding for name in ordered for finding in self.outcomes[name].findings]

    def report(self) -> dict[str, Any]:
        subject, probes = self.setup.subject, dict.fromkeys(PROBES)
        for name, one in self.outcomes.items():
            probes[name] = {
                'level': one.level,
                'summary': one.summary,
                **one.figures,
                'cases': one.cases,
            }
        return {
            'format': FORMAT,
            'version': VERSION,
            'model': subject.name,
            'action_space': subject.action_space,
            'dt': subject.dt,
            'horizon': subject.steps,
            'level': self.level,
            'findings': self.findings,
            'probes': probes,
            'not_applicable': self.not_applicable,
            'settings': to_keys(self.setup.settings),
        }


def interview(setup: Setup) -> Generator[Query, Answer, Probed]:
    """Yields each probe's query, and must be sent its answer."""
    probed = Probed(setup)
    for name, probe in PROBES.items():
        try:
            question = probe(setup)
            answer = yield question.query
            if _is_finite(question.query, answer):
                probed.outcomes[name] = question.judge(answer)
            else:
                probed.outcomes[name] = Outcome('error', 'the model answers with NaN or inf', {})
        except NotApplicableError as error:
            probed.not_applicable[name] = str(error)
    return probed


def _is_finite(query: Query, answer: Answer) -> bool:
    arrays = dict(vars(answer.rollout))
    if np.isnan(query.sighting.age).any():
        del arrays['target_position']  # it was shown no target
    return all(np.isfinite(array).all() for array in arrays.values() if array is not None)


def run_probes(setup: Setup, ask: Callable[[Query], Answer]) -> Probed:
    questions = interview(setup)
    try:
        query = next(questions)
        while True:
            query = questions.send(ask(query))
    except StopIteration as done:
        probed: Probed = done.value
        return probed
