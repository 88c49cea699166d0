"""The monitor: scores every model that it hears."""

from __future__ import annotations

import math
import time
from dataclasses import replace
from typing import Any

from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.ledger import Evidence
from wm_diag_ros.core.scorer import Scorer
from wm_diag_ros.diagnosis.assessment import Assessed, missing
from wm_diag_ros.diagnosis.flight import flight_problems
from wm_diag_ros.diagnosis.levels import SAMPLING
from wm_diag_ros.diagnosis.result import DIAGNOSTICS, Coverage, Level, ModelResult, Problem, title
from wm_diag_ros.diagnosis.watch import Watch
from wm_diag_ros.nodes.details import DetailsPublisher
from wm_diag_ros.nodes.listener import Listener
from wm_diag_ros.nodes.numbers import NumberPublisher
from wm_diag_ros.nodes.parameters import Parameters
from wm_diag_ros.nodes.statuses import Status, StatusPublisher

_PATIENCE_S = 2.0
_BETWEEN_SUMMARIES_S = 10.0
_NO_MODEL = 'no publisher of wm_diag_ros/Prediction. Start a model, or set prediction.topics'


class Behaviour:
    period = 0.09
    """Scoring costs by the call, so it is done on every second tick: within 200 ms of the truth."""
    between_spins = 0.35

    def __init__(self, node: Any, parameters: Parameters) -> None:
        parameters.changeable = ('limits.', 'require.')
        self._node = node
        self._parameters = parameters
        self._listener = Listener(node, parameters.settings)
        self._numbers = NumberPublisher(node)
        self._details = DetailsPublisher(node)
        self._statuses = StatusPublisher(node)
        self._summary_due = time.monotonic() + _BETWEEN_SUMMARIES_S
        self._scores_now = False
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._scorer = Scorer(self._parameters.settings, live=True)
        self._watch = Watch(self._scorer)
        self._state_changes = self._listener.state_changes
        self._advanced = 0, time.monotonic()
        self._heard: dict[str, tuple[int, float]] = {}

    def tick(self) -> None:
        self._scores_now = not self._scores_now
        if self._scores_now:
            self._score()
        self._numbers.publish()

    def _score(self) -> None:
        messages = self._listener.drain()
        if self._state_changes != self._listener.state_changes:
            self._start_afresh()
        scorer = self._scorer
        scorer.settings = self._parameters.settings
        inputs = self._listener.intake.convert(messages)
        occlusions = scorer.feed(inputs)

        problems = self._listener.problems(scorer.flight.state.period.current)
        problems += self._standstill(problems) + flight_problems(scorer)
        assessed = self._watch.assess(problems)
        for name, (result, evidence) in assessed.items():
            stale = [problem for problem in problems if problem.level == 'stale']
            if stale := stale or self._silence(name, result, evidence):
                assessed[name] = Assessed(_without_numbers(result, stale), evidence)
            self._numbers.metrics(name, assessed[name].result, scorer.flight.head)
            for key, occlusion in occlusions:
                if key == (evidence.source, evidence.dt):
                    self._numbers.reacquisition(name, occlusion)

        self._numbers.keep_only(assessed)
        self._heard = {name: self._heard[name] for name in assessed if name in self._heard}
        problems += self._absent_models(assessed)
        self._details.update(scorer, self._listener.intake, inputs, problems, assessed)
        levels = (
            [problem.level for problem in problems],
            [
                (name, result.level, [one.level for one in result.diagnostics().values()])
                for name, (result, _) in assessed.items()
            ],
        )
        self._statuses.update(levels, lambda: self._all_statuses(problems, assessed))

    def _standstill(self, problems: list[Problem]) -> list[Problem]:
        """Messages may go on coming while their clock does not, and freeze the window."""
        flight, now = self._scorer.flight, time.monotonic()
        if flight.head != self._advanced[0] or any(one.level == 'stale' for one in problems):
            self._advanced = flight.head, now
        waited = now - self._advanced[1]
        if waited < max(_PATIENCE_S, 5 * flight.state.period.current / SECOND):
            return []
        return [Problem('stale', f"the state's stamps have not advanced for {waited:.0f} s")]

    def _silence(self, name: str, result: ModelResult, evidence: Evidence) -> list[Problem]:
        now, (count, when) = time.monotonic(), self._heard.get(name, (-1, 0.0))
        if count != evidence.arrivals:
            count, when = self._heard[name] = evidence.arrivals, now
        if now - when < max(_PATIENCE_S, 3 / result.rate if result.rate > 0 else 0):
            return []
        feed = self._listener.feeds.get(evidence.source.topic)
        why = f': {feed.obstacle}' if feed and feed.obstacle else ''
        return [Problem('stale', f'no prediction for {now - when:.0f} s{why}')]

    def _absent_models(self, assessed: dict[str, Assessed]) -> list[Problem]:
        choice, results = self._listener.choice, {k: one.result for k, one in assessed.items()}
        reasons = missing(self._parameters.settings.require, results)
        if 'prediction' in choice.unmet:
            reasons.append(choice.unmet['prediction'])
        elif not choice.topic('prediction'):
            reasons.append(_NO_MODEL)
        heard = {one.evidence.source.topic for one in assessed.values()}
        reasons += [
            self._listener.feeds[use.topic].silence(_PATIENCE_S) or f'{use.topic} awaits a state'
            for use in choice.uses
            if use.role == 'prediction' and use.topic not in heard
        ]
        return [Problem('stale', reason) for reason in reasons]

    def _all_statuses(
        self, problems: list[Problem], assessed: dict[str, Assessed]
    ) -> dict[str, Status]:
        log, topics = self._scorer.log, self._listener.choice.describe()
        values: dict[str, object] = {
            **{role: topic for role, topic in topics.items() if topic},
            'prediction': ', '.join(topics['prediction']),
            **{
                f'lost.{topic}': feed.lost
                for topic, feed in self._listener.feeds.items()
                if feed.lost
            },
            'refused': self._scorer.refused,
            **{f'breaks.{kind}': count for kind, count in log.breaks.counts.items()},
            **{f'dropped.{reason}': count for reason, count in (+log.dropped).items()},
        }
        ground = '' if log.landed_known else '; no landed signal, so time on the ground is scored'
        statuses = {'inputs': Status.of(problems, f'receiving {topics["state"]}{ground}', values)}
        self._statuses.log('inputs', statuses['inputs'])
        summarise = time.monotonic() >= self._summary_due
        for name, (result, evidence) in assessed.items():
            statuses[f'{name} model'] = overall = _overall(result, evidence)
            statuses.update(self._diagnostics(name, result, evidence, overall))
            self._statuses.log(name, overall)
            if summarise and result.d1a:
                self._node.get_logger().info(f'{name}: {_figures(result)}')
        if summarise:
            self._summary_due = time.monotonic() + _BETWEEN_SUMMARIES_S
        return statuses

    def _diagnostics(
        self, name: str, result: ModelResult, evidence: Evidence, overall: Status
    ) -> dict[str, Status]:
        target = self._parameters.settings.target
        applies = {
            'd1b': evidence.predicts_target and (target.topic or target.truth_topic),
            'd3': evidence.predicts_target and target.topic,
        }
        statuses = {}
        for key in DIAGNOSTICS:
            if found := getattr(result, key):
                values = {'value': found.value, 'baseline': found.baseline, 'n': found.n}
                if found.since is not None:
                    values['since'] = found.since
                lead = f' at {result.lead:.3g} s' if key == 'd2' else ''
                text = f'{found.value:.3g} m{lead}, baseline {found.baseline:.3g} m'
                level: Level = found.level or ('ok' if SAMPLING in found.note else 'stale')
                text += f': {found.note}' if found.note else ''
                causes = [
                    one for one in result.findings if (one.fault == 'forget') == (key in applies)
                ]
                if level != 'ok' and causes:
                    text = f'{causes[0].fault}: {causes[0].evidence}. {text}'
                status = Status(level, text, values)
            elif applies.get(key, True):
                nothing = 'no occlusion has ended yet' if key == 'd3' else 'no data in the window'
                values = {'value': math.nan, 'baseline': math.nan, 'n': 0}
                status = Status('stale', nothing if result.d1a else overall.message, values)
            else:
                continue
            statuses[f'{name} {title(key)}'] = status
        return statuses


def _without_numbers(result: ModelResult, why: list[Problem]) -> ModelResult:
    """Old numbers would pass for present ones."""
    absent: dict[str, Any] = dict.fromkeys(DIAGNOSTICS)
    return replace(
        result,
        level='stale',
        problems=why,
        findings=[],
        coverage=Coverage.of(0, {}),
        rate=math.nan,
        age=math.nan,
        **absent,
    )


def _overall(result: ModelResult, evidence: Evidence) -> Status:
    values: dict[str, object] = {
        'topic': result.topic,
        'conditioning': result.conditioning,
        'lead': result.lead,
        'rate': result.rate,
        'age': result.age,
        'received': result.coverage.received,
        'scored': result.coverage.scored,
        **result.coverage.unscored,
        **{f'ever.{reason}': count for reason, count in (+evidence.ever_unscored).items()},
    }
    status = Status.of(result.problems, 'within limits', values)
    for finding in result.findings:
        values[f'finding.{finding.fault}'] = (
            f'{finding.evidence}. Family: {finding.family}. {finding.advice}'
        )
    named = ''.join(f'{one.fault}: {one.evidence}. ' for one in result.findings)
    return status._replace(message=named + status.message)


def _figures(result: ModelResult) -> str:
    figures = (
        f'{title(key)} {one.value:.3g} ({one.baseline:.3g})'
        for key, one in result.diagnostics().items()
    )
    return f'{", ".join(figures)}; metres, baselines in brackets'
