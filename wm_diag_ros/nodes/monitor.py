"""The monitor: scores every model that it hears."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

from std_msgs.msg import String

from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.switch import FIRST_WORD
from wm_diag_ros.diagnosis.assessment import Assessed, input_problems
from wm_diag_ros.diagnosis.live import LiveAssessment
from wm_diag_ros.diagnosis.logbook import Logbook
from wm_diag_ros.diagnosis.result import ModelResult, Problem
from wm_diag_ros.engine.evidence import Evidence
from wm_diag_ros.engine.metrics import METRICS, OCCLUSION
from wm_diag_ros.nodes.black_box import BlackBox
from wm_diag_ros.nodes.details import DetailsPublisher
from wm_diag_ros.nodes.listener import Listener
from wm_diag_ros.nodes.numbers import LATCHED, NumberPublisher
from wm_diag_ros.nodes.parameters import Parameters
from wm_diag_ros.nodes.statuses import Status, StatusPublisher
from wm_diag_ros.nodes.vitals import Vitals, standby
from wm_diag_ros.report import view
from wm_diag_ros.report.flight_summary import flight_summary

_BETWEEN_FIGURES_S = 10.0


class Monitor:
    """Judges the live flight, and publishes numbers, details and statuses."""

    period = 0.5
    """Scoring costs by the call and hardly by the size of its batch, so this sets the CPU."""
    between_spins = 0.5

    def __init__(self, node: Any, parameters: Parameters) -> None:
        parameters.changeable = ('limits.', 'require.')
        self._node = node
        self._parameters = parameters
        self._listener = Listener(node, parameters.settings, LiveAssessment)
        self._vitals = Vitals(self._listener)
        self._numbers = NumberPublisher(node)
        self._details = DetailsPublisher(node)
        self._statuses = StatusPublisher(node)
        self._summaries = node.create_publisher(String, '~/summary', LATCHED)
        self._logbook, self._in_flight = Logbook(), False
        options = parameters.settings.black_box
        self._black_box = BlackBox(node, options) if options.folder else None
        self._recorded: tuple[int, list[str]] = 0, []
        self._figures_due = time.monotonic() + _BETWEEN_FIGURES_S

    def tick(self) -> None:
        """Scores what has arrived, and publishes the result."""
        inputs = self._listener.inputs()
        engine = self._listener.follower.engine
        engine.settings = self._parameters.settings
        occlusions = engine.feed(inputs)
        problems = self._listener.problems()
        problems += self._vitals.standstill(problems) + input_problems(engine)
        assessed = self._vitals.checked(self._listener.follower.assess(problems), problems)
        for name, (result, evidence) in assessed.items():
            self._numbers.metrics(name, result, engine.tracks.head)
            for key, occlusion in occlusions:
                if key == (evidence.source, evidence.dt):
                    self._numbers.reacquisition(name, occlusion)
        self._numbers.keep_only(assessed)
        self._keep_log(problems, assessed)

        problems += self._vitals.absent(assessed) + self._keep_recording()
        intake = self._listener.intake
        self._details.update(engine, intake, inputs, problems, assessed, self._logbook)
        levels = (
            [problem.level for problem in problems],
            [
                (name, result.level, standby(result), [x.level for x in result.metrics.values()])
                for name, (result, _) in assessed.items()
            ],
        )
        self._statuses.update(levels, lambda: self._all_statuses(problems, assessed))

    def close(self, spin: Callable[[], object]) -> None:
        """Sums up a flight that has not landed, such as a replay's."""
        if self._in_flight:
            self._sum_up()
        if self._black_box:
            self._black_box.close(spin)

    def _keep_log(self, problems: list[Problem], assessed: dict[str, Assessed]) -> None:
        tracks = self._listener.follower.tracks
        if tracks.started and tracks.is_flying:
            # A landed signal may come a moment after the first state.
            if not self._in_flight and tracks.head > tracks.start + FIRST_WORD:
                self._logbook, self._in_flight = Logbook(), True
            if (
                self._in_flight
                and self._logbook.note(tracks, problems, assessed)
                and self._black_box
            ):
                self._black_box.alarm()
        elif self._in_flight:
            self._sum_up()

    def _sum_up(self) -> None:
        now, self._in_flight = self._listener.follower.tracks.time / SECOND, False
        self._logbook.close(now)
        text = flight_summary(self._logbook, now, self._parameters.settings.bearable)
        self._summaries.publish(String(data=text))
        self._node.get_logger().info(text)

    def _keep_recording(self) -> list[Problem]:
        if not self._black_box:
            return []
        if self._recorded[0] != self._listener.changes and self._listener.choice.topic('state'):
            self._recorded = self._listener.changes, [*self._listener.recordable(), '/diagnostics']
        self._black_box.update(self._recorded[1])
        trouble = self._black_box.trouble
        return [Problem('warn', f'the black box has stopped: {trouble}')] * bool(trouble)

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
        tracks = self._listener.follower.tracks
        values |= {'flight_mode': tracks.mode} if tracks.mode else {}
        idle = '' if tracks.is_flying else f'{tracks.why_idle()}; '
        all_well = f'{idle}receiving {topics["state"]}{ground}'
        statuses = {'inputs': Status.of(problems, all_well, values)}
        self._statuses.log('inputs', statuses['inputs'])
        summarise = time.monotonic() >= self._figures_due
        for name, (result, evidence) in assessed.items():
            statuses[f'{name} model'] = overall = _overall(result, evidence)
            statuses.update(self._diagnostics(name, result, evidence, overall))
            self._statuses.log(name, overall)
            if summarise and result.metrics:
                self._node.get_logger().info(f'{name}: {_figures(result)}')
        if summarise:
            self._figures_due = time.monotonic() + _BETWEEN_FIGURES_S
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
                status = overall._replace(values=values)
                if result.metrics:
                    status = Status('stale', str(reading), values)
            else:
                continue
            statuses[f'{name} {metric.title}'] = status
        return statuses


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
    if why := standby(result):
        return Status('ok', why, {**values, 'standby': True})
    status = Status(result.level, view.one_line(result), values)
    for finding in result.findings:
        values[f'finding.{finding.fault}'] = f'{finding.evidence}. {view.advice(finding)}'
    named = ''.join(f'{one.fault}: {one.evidence}. ' for one in result.findings)
    return status._replace(message=named + status.message)


def _figures(result: ModelResult) -> str:
    found = [(METRICS[key].title, one) for key, one in result.metrics.items()]
    figures = (f'{title} {one.value:.3g} ({one.baseline:.3g})' for title, one in found)
    return f'{", ".join(figures)}; baselines in brackets'
