"""The model node: hosts a model, publishes its rollouts, and serves srv/Rollout."""

from __future__ import annotations

import time
from typing import Any

from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.clock import MAX_AGE
from wm_diag_ros.core.flight import Follower
from wm_diag_ros.core.inputs import Predictions
from wm_diag_ros.diagnosis.reasons import explain
from wm_diag_ros.diagnosis.result import Problem
from wm_diag_ros.errors import InputError
from wm_diag_ros.models.faults import with_faults
from wm_diag_ros.models.loading import load_model
from wm_diag_ros.models.runner import Runner
from wm_diag_ros.msg import Prediction
from wm_diag_ros.nodes.listener import Listener
from wm_diag_ros.nodes.parameters import Parameters
from wm_diag_ros.nodes.rollout_server import serve
from wm_diag_ros.nodes.rollouts import prediction_messages
from wm_diag_ros.nodes.statuses import Status, StatusPublisher
from wm_diag_ros.pipeline.topics import Role
from wm_diag_ros.settings.schema import MAX_SPAN
from wm_diag_ros.srv import Rollout

_FAILURE_SHOWN_S = 5.0
_COMMANDS_IN_TRANSIT = SECOND // 10
_NOT_FOR_MODELS: tuple[Role, ...] = ('prediction', 'state_truth', 'target_truth', 'landed')


class Behaviour:
    def __init__(self, node: Any, parameters: Parameters) -> None:
        parameters.changeable = ('inject.',)
        settings = parameters.settings
        if not settings.model.name:
            raise InputError('Set model.name: to constant-velocity, say, or to file.py:Name.')
        self._parameters = parameters
        self._model = load_model(settings.model.name, settings)
        self._runner = Runner(
            settings.model.label or settings.model.name, self._model, settings.model.conditioning
        )
        waits = settings.model.conditioning == 'executed' and self._model.action_space != 'none'
        self._patience = _COMMANDS_IN_TRANSIT if waits else 0
        self.period = min(max(self._model.dt, 0.005), 0.05)
        self._listener = Listener(node, settings, _NOT_FOR_MODELS, self._model.action_space)
        self._state_changes = 0
        self._follower = Follower(settings)
        self._publisher = node.create_publisher(Prediction, 'world_model/prediction', 1000)
        node.create_service(Rollout, 'world_model/rollout', self._on_request)
        self._statuses = StatusPublisher(node)
        self._published = self._skipped = 0
        self._skipped_last = False
        self._failure = '', 0.0

    def tick(self) -> None:
        settings, messages = self._parameters.settings, self._listener.drain()
        if self._state_changes != self._listener.state_changes:
            self._state_changes, self._follower = self._listener.state_changes, Follower(settings)
        self._runner.model = with_faults(self._model, settings)
        for _ in self._follower.feed(self._listener.intake.convert(messages)):
            flight = self._follower.flight
            try:
                for batch in self._runner.predict(flight, flight.head - self._patience):
                    if isinstance(batch, Predictions):
                        self._publish(batch)
                    else:
                        self._skipped += len(batch.stamp)
                        self._skipped_last = True
            except InputError as error:
                self._failure = str(error), time.monotonic() + _FAILURE_SHOWN_S
            flight.forget_before(flight.head - 2 * MAX_AGE - MAX_SPAN * SECOND)

        problems = self._listener.problems(self._follower.flight.state.period.current)
        if self._skipped_last:
            problems.append(Problem('stale', f'no rollouts: {explain("no_command", 0)}'))
        if time.monotonic() < self._failure[1]:
            problems.append(Problem('error', self._failure[0]))
        self._statuses.update([one.level for one in problems], lambda: self._status(problems))

    def _publish(self, batch: Predictions) -> None:
        for message in prediction_messages(batch, self._listener.intake.world_frame):
            self._publisher.publish(message)
        self._published += len(batch)
        self._skipped_last = False

    def _on_request(self, request: Any, response: Any) -> Any:
        frame = self._listener.intake.world_frame
        return serve(self._runner, self._follower.flight, frame, request, response)

    def _status(self, problems: list[Problem]) -> dict[str, Status]:
        name = self._runner.source.model
        values = {'model': name, 'published': self._published, 'no_command': self._skipped}
        status = Status.of(problems, f'running {name}', values)
        self._statuses.log('host', status)
        return {'host': status}
