"""All the probes, and their joint result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from wm_diag_ros.core.frames import enu_from_ned, length, point_alike
from wm_diag_ros.diagnosis.findings import Finding, Kind, fitted_to
from wm_diag_ros.diagnosis.issues import Level, worst
from wm_diag_ros.diagnosis.result import FORMAT, Problem
from wm_diag_ros.errors import InputError
from wm_diag_ros.models.interface import Query
from wm_diag_ros.probes import action, cold_start, ground, target_reversal, velocity, wall
from wm_diag_ros.probes.probe import Answer, Asking, NotApplicableError, Outcome, Probe, Setup, T
from wm_diag_ros.probes.scenes import surveyed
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
_BEYOND = 1.5
"""Times the speed in a recording, from which a made-up start is unlike any of its own."""
_JUMP = 0.5
"""Metres in the first step, from which another frame is considered."""


@dataclass
class Probed:
    """What each probe found, or why it could not be run."""

    setup: Setup
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    not_applicable: dict[str, str] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    """By `probe.only` and `probe.skip`."""

    @property
    def problems(self) -> list[Problem]:
        """The reasons for the level."""
        found = [
            Problem(one.level, f'{name.replace("_", " ")}: {one.summary}', name)
            for name, one in self.outcomes.items()
            if one.level != 'ok'
        ]
        if not self.outcomes:
            return [Problem('stale', 'no probe applies to this model', 'untested')]
        # With the wall untried, nothing shows that the model can foresee a failure at all.
        for name in sorted(self.not_applicable.keys() & {'wall', *self.setup.settings.probe.only}):
            text = f'the {name} probe could not be run. To accept that, put it in probe.skip'
            found.append(Problem('warn', text, 'untested'))
        return found

    @property
    def level(self) -> Level:
        """The worst of its problems'."""
        return worst(['ok', *(problem.level for problem in self.problems)])

    @property
    def findings(self) -> list[Finding]:
        """Causes before their effects."""
        ordered = sorted(self.outcomes, key=_ROOT_CAUSES_FIRST.index)
        found = [finding for name in ordered for finding in self.outcomes[name].findings]
        return list({(one.fault, one.evidence): one for one in found}.values())

    def why_not(self, name: str) -> str:
        """For a probe that has no outcome."""
        if name in self.left_out:
            return 'left out by probe.only or probe.skip'
        return f'does not apply: {self.not_applicable[name]}'

    def report(self) -> dict[str, Any]:
        """The JSON."""
        subject, probes = self.setup.subject, dict.fromkeys(PROBES)
        for name, one in self.outcomes.items():
            said = {'level': one.level, 'summary': one.summary, 'judged_by': one.judged_by}
            probes[name] = {**said, **one.figures, 'cases': one.cases}
        return {
            'format': FORMAT,
            'version': VERSION,
            'model': subject.name,
            'action_space': subject.action_space,
            'dt': subject.dt,
            'horizon': subject.steps,
            'level': self.level,
            'problems': self.problems,
            'findings': self.findings,
            'probes': probes,
            'not_applicable': self.not_applicable,
            'left_out': self.left_out,
            'simulator': self.setup.simulator and self.setup.simulator.name,
            'settings': to_keys(self.setup.settings),
        }


class _UnusableAnswerError(Exception):
    """No probe can judge such an answer. The text completes "the model answers ..."."""

    def __init__(self, text: str, fault: str = '') -> None:
        super().__init__(text)
        summary = f'the model answers {text}'
        named = [fitted_to(Finding.of(fault, summary), Kind(True, False))] if fault else []
        self.outcome = Outcome('error', summary, {}, named)


def interview(setup: Setup) -> Asking[Probed]:
    """Yields each question, and must be sent its answer."""
    wanted = setup.settings.probe
    probed = Probed(setup)
    probed.left_out = [x for x in PROBES if x in wanted.skip or x not in (wanted.only or PROBES)]
    if len(probed.left_out) == len(PROBES):
        raise InputError('probe.only and probe.skip leave no probe to run.')
    try:
        setup = yield from _checked(surveyed(setup), [])
    except _UnusableAnswerError as error:
        if setup.flown:  # the real moments will show whether the model is at fault
            setup = setup._replace(unfit=f'it answers made-up starts {error}')
    for name in (name for name in PROBES if name not in probed.left_out):
        asked: list[Query] = []
        try:
            outcome = yield from _checked(PROBES[name](setup), asked)
            probed.outcomes[name] = _excused(setup, asked[-1], outcome)
        except _UnusableAnswerError as error:
            probed.outcomes[name] = error.outcome
        except NotApplicableError as error:
            probed.not_applicable[name] = str(error)
    return probed


def _checked(questions: Asking[T], asked: list[Query]) -> Asking[T]:
    try:
        asked.append(next(questions))
        while True:
            answer = yield asked[-1]
            _check(asked[-1], answer)
            asked.append(questions.send(answer))
    except StopIteration as done:
        result: T = done.value
        return result


def _check(query: Query, answer: Answer) -> None:
    arrays = dict(vars(answer.rollout))
    if np.isnan(query.target_position).any():
        del arrays['target_position']  # it was not always shown the target
    if not all(np.isfinite(one).all() for one in arrays.values() if one is not None):
        raise _UnusableAnswerError('with NaN or inf')
    # Each probe would otherwise blame the wrong frame on its own fault.
    first, start = answer.position[:, 0], answer.start.position
    jump = length(first - start)
    in_ned, at_origin = (
        np.mean((jump > _JUMP) & (length(off) < jump / 10)) > 0.75
        for off in (enu_from_ned(first) - start, first)
    )
    if in_ned:
        raise _UnusableAnswerError('in NED', 'frame')
    if at_origin:
        if point_alike(first, answer.start.velocity, 0.8):
            raise _UnusableAnswerError('with moves in place of positions', 'frame')
        raise _UnusableAnswerError('near the origin, wherever it starts')


def _excused(setup: Setup, query: Query, outcome: Outcome) -> Outcome:
    """No fault is named from made-up starts that are much faster than anything in the recording."""
    if outcome.level == 'ok' or not setup.flown or query.stamp.any() or setup.live:
        return outcome
    for axes, what in (slice(2), 'fly'), (slice(2, 3), 'climb or sink'):
        made_up = np.median(length(query.velocity[:, -1, axes]))
        seen = length(setup.flown.query.velocity[:, -1, axes]).max()
        if made_up > _BEYOND * seen:
            summary = (
                f'{outcome.summary}. But these starts {what} at {made_up:.2g} m/s, and the '
                f'recording at {seen:.2g} at most, so they may lie outside what it has seen'
            )
            return replace(outcome, level='warn', summary=summary, findings=[])
    return outcome


def run_probes(setup: Setup, ask: Callable[[Query], Answer]) -> Probed:
    """Has `ask` answer each question."""
    questions = interview(setup)
    try:
        query = next(questions)
        while True:
            query = questions.send(ask(query))
    except StopIteration as done:
        probed: Probed = done.value
        return probed
