"""The prober: asks any model behind srv/Rollout "what if?", on a timer and on request."""

from __future__ import annotations

import math
import time
from collections.abc import Generator
from typing import Any

from std_srvs.srv import Trigger

from wm_diag_ros.core.tracks import Follower
from wm_diag_ros.diagnosis.issues import LEVELS
from wm_diag_ros.diagnosis.result import Problem
from wm_diag_ros.errors import InputError
from wm_diag_ros.msg import ProbeResult
from wm_diag_ros.nodes.listener import Listener
from wm_diag_ros.nodes.markers import ProbeMarkers
from wm_diag_ros.nodes.numbers import LATCHED, finding_messages
from wm_diag_ros.nodes.parameters import Parameters
from wm_diag_ros.nodes.rollout_client import NoAnswerError, probe_through
from wm_diag_ros.nodes.statuses import Status, StatusPublisher
from wm_diag_ros.probes.suite import PROBES, Probed
from wm_diag_ros.srv import Rollout

_RETRY_S = 3.0
_SETTLING_S = 0.5
"""A service is seen a moment before its replies can reach us."""


class Prober:
    """Runs the probes through the service, and publishes what they find."""

    period = 0.1

    def __init__(self, node: Any, parameters: Parameters) -> None:
        self._node = node
        self._settings = settings = parameters.settings
        others = {'prediction', 'state_truth', 'target_truth', *settings.signals}
        self._listener = Listener(node, settings, Follower, others)
        self._client = node.create_client(Rollout, settings.probe.service)
        self._results = {
            name: node.create_publisher(ProbeResult, f'~/{name}', LATCHED) for name in PROBES
        }
        self._markers = ProbeMarkers(node)
        self._statuses = StatusPublisher(node)
        node.create_service(Trigger, '~/run', self._on_request)
        self._run: Generator[None, None, Probed] | None = None
        self._probed: Probed | None = None
        self._probed_at = self._ready_at = 0.0
        self._name: str | None = None
        self._due = 0.0 if settings.probe.period else math.inf
        self._hindrances: list[Problem] = []
        self._failure: Problem | None = None

    def tick(self) -> None:
        """Follows the flight, and takes the probes one call further."""
        list(self._listener.follow())
        now = time.monotonic()
        self._hindrances = self._find_hindrances()
        if self._hindrances:
            self._ready_at, self._run, self._probed = now + _SETTLING_S, None, None
            self._due = 0.0 if self._settings.probe.period else math.inf
        elif self._run is None and now >= max(self._due, self._ready_at):
            self._run = probe_through(self._client, self._listener)
            self._due = math.inf
        if self._run:
            self._advance(self._run)
        self._markers.update(self._probed, self._listener.intake.world_frame)
        levels = [one.level for one in self._hindrances], self._failure, self._probed_at
        self._statuses.update(levels, self._all_statuses)

    def _find_hindrances(self) -> list[Problem]:
        state = self._listener.follower.tracks.state
        found = [p for p in self._listener.problems() if p.level == 'stale']
        if not found and not len(state):
            found.append(Problem('stale', 'no valid state yet'))
        if not self._client.service_is_ready():
            text = f'no server for {self._client.srv_name}. Start a model, or set probe.service'
            found.append(Problem('stale', text))
        return found

    def _advance(self, run: Generator[None, None, Probed]) -> None:
        period = self._settings.probe.period or math.inf
        try:
            next(run)
            return
        except StopIteration as done:
            self._probed, self._failure, self._probed_at = done.value, None, time.monotonic()
            self._name = done.value.setup.subject.name
            self._publish(done.value)
        except InputError as error:
            level: Any = 'stale' if isinstance(error, NoAnswerError) else 'error'
            self._probed, self._failure = None, Problem(level, str(error))
            period = period if math.isinf(period) else min(period, _RETRY_S)
        self._run, self._due = None, min(self._due, time.monotonic() + period)

    def _on_request(self, request: Any, response: Any) -> Any:
        self._due = 0.0
        response.success = not self._hindrances
        response.message = Status.of(self._hindrances, 'probing', {}).message
        return response

    def _publish(self, probed: Probed) -> None:
        for name, publisher in self._results.items():
            outcome = probed.outcomes.get(name)
            figures = outcome.figures if outcome else {}
            message = ProbeResult(
                model=probed.setup.subject.name,
                probe=name,
                level=LEVELS.index(outcome.level if outcome else 'stale'),
                summary=outcome.summary if outcome else probed.why_not(name),
                findings=finding_messages(outcome.findings if outcome else []),
                ratio=figures.get('ratio', figures.get('sensitivity', math.nan)),
                **{
                    key: figures.get(key, math.nan)
                    for key in ('optimism', 'pass_through', 'false_alarms', 'auroc')
                },
            )
            message.header.stamp = self._node.get_clock().now().to_msg()
            publisher.publish(message)

    def _all_statuses(self) -> dict[str, Status]:
        problems = self._hindrances or ([self._failure] if self._failure else [])
        if not problems and not self._probed:
            problems = [Problem('stale', 'not probed yet')]
        values = {'service': self._client.srv_name}
        overall = Status.of(problems, f'probing {self._name}', values)
        statuses = {'service': overall}
        self._statuses.log('service', overall)
        for name in PROBES if self._name else ():
            status = overall._replace(level='stale', values={})
            if self._probed and (outcome := self._probed.outcomes.get(name)):
                named = ''.join(f'. {one.fault}: {one.advice}' for one in outcome.findings[:1])
                age = round(time.monotonic() - self._probed_at)
                status = Status(
                    outcome.level,
                    outcome.summary + named,
                    {**outcome.figures, 'judged_by': outcome.judged_by, 'age': age},
                )
            elif self._probed:
                status = Status('stale', self._probed.why_not(name), {})
                # The wall may apply again, nearer to an obstacle.
                if name != 'wall' or name in self._probed.left_out:
                    values[name] = status.message
                    continue
            statuses[f'{self._name} {name}'] = status
            self._statuses.log(f'{self._name} {name}', status)
        return statuses
