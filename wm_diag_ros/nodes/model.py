"""The model node: hosts a model, publishes its rollouts, and serves srv/Rollout."""

from __future__ import annotations

import time
from typing import Any

from wm_diag_ros.core.arrays import SECOND, nanoseconds
from wm_diag_ros.core.clock import MAX_AGE
from wm_diag_ros.core.inputs import Predictions
from wm_diag_ros.core.signals import SIGNALS
from wm_diag_ros.core.tracks import Follower, Tracks
from wm_diag_ros.diagnosis.result import Problem
from wm_diag_ros.diagnosis.rules.inputs import command_issues
from wm_diag_ros.diagnosis.wording import as_problem, explain
from wm_diag_ros.errors import InputError
from wm_diag_ros.models.interface import Model, signals_of
from wm_diag_ros.models.runner import Runner, make_runners
from wm_diag_ros.msg import Prediction
from wm_diag_ros.nodes.listener import Listener
from wm_diag_ros.nodes.parameters import Parameters
from wm_diag_ros.nodes.rollout_server import serve
from wm_diag_ros.nodes.rollouts import prediction_messages
from wm_diag_ros.nodes.statuses import Status, StatusPublisher
from wm_diag_ros.pipeline.topics import asking_for
from wm_diag_ros.srv import Rollout

_FAILURE_SHOWN_S = 5.0
_TICK_AT_MOST_S, _FIRST_STARTS = 0.2, 25
_COMMANDS_IN_TRANSIT = SECOND // 10
_NOT_FOR_MODELS = ('prediction', *(name for name, one in SIGNALS.items() if not one.for_models))


class ModelHost:
    """Runs one model on the live flight."""

    def __init__(self, node: Any, parameters: Parameters) -> None:
        parameters.changeable = ('inject.',)
        settings = parameters.settings
        if not settings.model.name:
            raise InputError('Set model.name: to constant-velocity, say, or to file.py:Name.')
        self._parameters = parameters
        name, conditioning = (
            settings.model.label or settings.model.name,
            settings.model.conditioning,
        )
        (self._runner,) = make_runners({name: settings.model.name}, settings, conditioning)
        self._injected, model = settings.inject, self._runner.model
        waits = conditioning == 'executed' and model.action_space != 'none'
        self._patience = _COMMANDS_IN_TRANSIT if waits else 0
        # A tick costs more than a rollout, so several starts share one, and come a little late.
        self.period = min(max(settings.horizon * model.dt / 10, 0.005), 0.06)
        settings = asking_for(signals_of(model), settings)
        self._listener = Listener(node, settings, Follower, _NOT_FOR_MODELS)
        self._listener.want(model.action_space, signals_of(model))
        # The prober asks about moments that are up to `MAX_AGE` old.
        self._look_back = self._runner.look_back(settings.horizon) + MAX_AGE
        self._look_back += nanoseconds(settings.probe.replay)
        self._spare: Runner | None = None
        self._publisher = node.create_publisher(Prediction, 'world_model/prediction', 1000)
        node.create_service(Rollout, 'world_model/rollout', self._on_request)
        self._statuses = StatusPublisher(node)
        self._published = self._skipped = self._dropped = 0
        self._seconds_a_start = _TICK_AT_MOST_S
        self._skipped_for = ''
        self._timed = False
        self._problems: list[Problem] = []
        self._lately: dict[str, tuple[Problem, float]] = {}

    def tick(self) -> None:
        """Runs the model on the states that have arrived."""
        if (settings := self._parameters.settings).inject != self._injected:
            self._injected = settings.inject
            self._runner.inject(settings)
        for tracks in self._listener.follow(self._look_back):
            # Before the model runs, or its own slowness would pass for a silent topic.
            self._problems = self._listener.problems()
            try:
                self._run(tracks)
            except InputError as error:
                self._report(Problem('error', str(error)))

        problems = [*self._problems]
        problems += map(as_problem, command_issues(self._listener.follower.log, live=True))
        if self._skipped_for and not self._idle():
            problems.append(Problem('stale', f'no rollouts: {explain(self._skipped_for)}'))
        problems += [one for one, until in self._lately.values() if time.monotonic() < until]
        self._statuses.update([one.level for one in problems], lambda: self._status(problems))

    def _run(self, tracks: Tracks) -> None:
        """On as many of the newest starts as fit into a tick, so that no backlog can build."""
        began, ran = time.monotonic(), 0
        most = (
            max(int(_TICK_AT_MOST_S / self._seconds_a_start), 1) if self._timed else _FIRST_STARTS
        )
        for batch in self._runner.predict(tracks, tracks.head - self._patience, most):
            if isinstance(batch, Predictions):
                ran += len(batch)
                self._publish(batch)
            elif batch.reason == 'too_slow':
                self._dropped += len(batch.stamp)
                # A quicker model falls behind only through a stall, or a fast replay.
                if self._timed and self._seconds_a_start > 0.9 * (dt := self._runner.model.dt):
                    text = (
                        f'the model is too slow: it takes {1000 * self._seconds_a_start:.0f} ms a '
                        f'start, and its dt is {1000 * dt:g} ms. Starts are skipped'
                    )
                    self._report(Problem('warn', text))
            else:
                self._skipped += len(batch.stamp)
                self._skipped_for = batch.reason
        if ran:
            took, share = (time.monotonic() - began) / ran, 0.3 if self._timed else 1
            self._seconds_a_start += share * (took - self._seconds_a_start)
            self._timed = True

    def _report(self, problem: Problem) -> None:
        self._lately[problem.level] = problem, time.monotonic() + _FAILURE_SHOWN_S

    def _idle(self) -> str:
        """Why it has no commands, if that is as it should be."""
        tracks = self._listener.follower.tracks
        return tracks.why_idle() if self._skipped_for == 'no_command' else ''

    def _publish(self, batch: Predictions) -> None:
        for message in prediction_messages(batch, self._listener.intake.world_frame):
            self._publisher.publish(message)
        self._published += len(batch)
        self._skipped_for = ''

    def _on_request(self, request: Any, response: Any) -> Any:
        frame = self._listener.intake.world_frame
        tracks = self._listener.follower.tracks
        return serve(self._runner, self._spare_model, tracks, frame, request, response)

    def _spare_model(self) -> Model:
        settings = self._parameters.settings
        if not self._spare:
            (self._spare,) = make_runners(
                {self._runner.source.model: settings.model.name}, settings
            )
        self._spare.inject(settings)
        return self._spare.model

    def _status(self, problems: list[Problem]) -> dict[str, Status]:
        name = self._runner.source.model
        values = {'model': name, 'published': self._published, 'no_command': self._skipped}
        values['too_slow'] = self._dropped
        status = Status.of(problems, self._idle() or f'running {name}', values)
        self._statuses.log('host', status)
        return {'host': status}
