"""The monitor: scores every model that it hears."""

from __future__ import annotations

import math
import time
from dataclasses import replace
from typing import Any

from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.diagnosis.assessment import Assessed, input_problems, missing
from wm_diag_ros.diagnosis.live import LiveAssessment
from wm_diag_ros.diagnosis.result import Coverage, ModelResult, Problem
from wm_diag_ros.engine.evidence import Evidence
from wm_diag_ros.engine.metrics import METRICS, OCCLUSION
from wm_diag_ros.nodes.details import DetailsPublisher
from wm_diag_ros.nodes.listener import Listener
from wm_diag_ros.nodes.numbers import NumberPublisher
from wm_diag_ros.nodes.parameters import Parameters
from wm_diag_ros.nodes.statuses import Status, StatusPublisher
from wm_diag_ros.report import view

_PATIENCE_S = 2.0
_BETWEEN_SUMMARIES_S = 10.0
_NO_MODEL = 'no publisher of wm_diag_ros/Prediction. Start a model, or set prediction.topics'


class Monitor:
    """Judges the live flight, and publishes numbers, details and statuses."""

    period = 0.3
    """Scoring costs by the call and hardly by the size of its batch, so this sets the CPU."""
    between_spins = 0.5

    def __init__(self, node: Any, parameters: Parameters) -> None:
        parameters.changeable = ('limits.', 'require.')
        self._node = node
        self._parameters = parameters
        self._listener = Listener(node, parameters.settings, LiveAssessment)
        self._numbers = NumberPublisher(node)
        self._details = DetailsPublisher(node)
        self._statuses = StatusPublisher(node)
        self._summary_due = time.monotonic() + _BETWEEN_SUMMARIES_S
        self._advanced = 0, time.monotonic()
        self._heard: dict[str, tuple[int, float]] = {}

    def tick(self) -> None:
        """Scores what has arrived, and publishes the result."""
        inputs = self._listener.inputs()
        engine = self._listener.follower.engine
        engine.settings = self._parameters.settings
        occlusions = engine.feed(inputs)
        problems = self._listener.problems()
        problems += self._standstill(problems) + input_problems(engine)
        assessed = self._listener.follower.assess(problems)
        for name, (result, evidence) in assessed.items():
            stale = [problem for problem in problems if problem.level == 'stale']
            if stale := stale or self._silence(name, result, evidence):
                assessed[name] = Assessed(_without_numbers(result, stale), evidence)
            self._numbers.metrics(name, assessed[name].result, engine.tracks.head)
            for key, occlusion in occlusions:
                if key == (evidence.source, evidence.dt):
                    self._numbers.reacquisition(name, occlusion)

        self._numbers.keep_only(assessed)
        self._heard = {name: self._heard[name] for name in assessed if name in self._heard}
        problems += self._absent_models(assessed)
        self._details.update(engine, self._listener.intake, inputs, problems, assessed)
        levels = (
            [problem.level for problem in problems],
            [
                (name, result.level, [one.level for one in result.metrics.values()])
                for name, (result, _) in assessed.items()
            ],
        )
        self._statuses.update(levels, lambda: self._all_statuses(problems, assessed))

    def _standstill(self, problems: list[Problem]) -> list[Problem]:
        """Messages may go on coming while their clock does not, and freeze the window."""
        tracks, now = self._listener.follower.engine.tracks, time.monotonic()
        if tracks.head != self._advanced[0] or any(one.level == 'stale' for one in problems):
            self._advanced = tracks.head, now
        waited = now - self._advanced[1]
        if waited < max(_PATIENCE_S, 5 * tracks.state.period.current / SECOND):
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
        log, topics = self._listener.follower.engine.log, self._listener.choice.describe()
        values: dict[str, object] = {
            **{role: topic for role, topic in topics.items() if topic},
            'prediction': ', '.join(topics['prediction']),
            **{
                f'lost.{topic}': feed.lost
                for topic, feed in self._listener.feeds.items()
                if feed.lost
            },
            'refused': self._listener.follower.engine.refused,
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
            if summarise and result.metrics:
                self._node.get_logger().info(f'{name}: {_figures(result)}')
        if summarise:
            self._summary_due = time.monotonic() + _BETWEEN_SUMMARIES_S
        return statuses

    def _diagnostics(
        self, name: str, result: ModelResult, evidence: Evidence, overall: Status
    ) -> dict[str, Status]:
        target = self._parameters.settings.target
        has_target = bool(target.topic or target.truth_topic)
        statuses = {}
        for reading in view.readings(result, has_target=has_target):
            metric, found = reading.metric, reading.found
            observed = target.topic if metric.step == OCCLUSION else has_target
            if found:
                values = {'value': found.value, 'baseline': found.baseline, 'n': found.n}
                if found.since is not None:
                    values['since'] = found.since
                text, level = str(reading), found.level or 'stale'
                causes = [
                    f for f in result.findings if (f.fault == 'forget') == metric.needs_target
                ]
                if level != 'ok' and causes:
                    text = f'{causes[0].fault}: {causes[0].evidence}. {text}'
                status = Status(level, text, values)
            elif not metric.needs_target or (evidence.predicts_target and observed):
                values = {'value': math.nan, 'baseline': math.nan, 'n': 0}
                status = Status(
                    'stale', str(reading) if result.metrics else overall.message, values
                )
            else:
                continue
            statuses[f'{name} {metric.title}'] = status
        return statuses


def _without_numbers(result: ModelResult, why: list[Problem]) -> ModelResult:
    """Old numbers would pass for present ones."""
    return replace(
        result,
        level='stale',
        problems=why,
        findings=[],
        coverage=Coverage.of(0, {}),
        rate=math.nan,
        age=math.nan,
        trust=None,
        skill=None,
        metrics={},
        curves={},
    )


def _overall(result: ModelResult, evidence: Evidence) -> Status:
    values: dict[str, object] = {
        'trust': result.trust.seconds if result.trust else math.nan,
        'skill': result.skill.value if result.skill else math.nan,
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
    status = Status(result.level, view.one_line(result), values)
    for finding in result.findings:
        values[f'finding.{finding.fault}'] = f'{finding.evidence}. {view.advice(finding)}'
    named = ''.join(f'{one.fault}: {one.evidence}. ' for one in result.findings)
    return status._replace(message=named + status.message)


def _figures(result: ModelResult) -> str:
    found = [(METRICS[key].title, one) for key, one in result.metrics.items()]
    figures = (f'{title} {one.value:.3g} ({one.baseline:.3g})' for title, one in found)
    return f'{", ".join(figures)}; baselines in brackets'
