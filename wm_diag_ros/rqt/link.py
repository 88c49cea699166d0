"""The dashboard's side of the ROS graph."""

from __future__ import annotations

import html
import itertools
import os
import time
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from std_srvs.srv import Trigger

from wm_diag_ros.msg import Details, ProbeResult
from wm_diag_ros.probes.suite import PROBES
from wm_diag_ros.rqt.history import PATIENCE_S
from wm_diag_ros.rqt.source import Probes

_BETWEEN_LOOKS_S = 1.0
_TURNS = 50
_numbers = itertools.count()


class Link:
    """A node of its own, run on the GUI's thread: rqt spins its node on another one, where making
    and ending subscriptions would race."""

    def __init__(self, context: Any, namespace: str = '/') -> None:
        name = f'wm_dashboard_{os.getpid()}_{next(_numbers)}'
        self._node = rclpy.create_node(
            name,
            context=context,
            namespace=namespace,
            use_global_arguments=False,
            start_parameter_services=False,
        )
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self._node)
        self._monitors: list[str] = []
        self._watched = ''
        self._subscription: Any = None
        self._inbox: list[Any] = []
        self._prober: _Prober | None = None
        self._look_due = 0.0

    def monitors(self) -> list[str]:
        if time.monotonic() >= self._look_due and self._node.context.ok():
            self._look_due = time.monotonic() + _BETWEEN_LOOKS_S
            self._look()
        return self._monitors

    def _look(self) -> None:
        topics = self._node.get_topic_names_and_types()

        def publishers(kind: str) -> list[str]:
            nodes = {
                _parent(topic)
                for topic, kinds in topics
                if f'wm_diag_ros/msg/{kind}' in kinds
                and (kind != 'Details' or topic.endswith('/details'))
                and self._node.count_publishers(topic)
            }
            return sorted(nodes - {''})

        home = self._node.get_namespace().rstrip('/')
        self._monitors = sorted(publishers('Details'), key=lambda name: _parent(name) != home)
        beside = [
            one for one in publishers('ProbeResult') if _parent(one) == _parent(self._watched)
        ]
        if self._watched and beside and not (self._prober and self._prober.name in beside):
            self._drop_prober()
            self._prober = _Prober(self._node, beside[0])

    def watch(self, monitor: str) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._drop_prober()
        self._watched, self._inbox, self._look_due = monitor, [], 0.0
        self._subscription = self._node.create_subscription(
            Details, f'{monitor}/details', self._inbox.append, 4
        )

    def take(self) -> list[Any]:
        # Ctrl-C ends the context before it ends the GUI's timers.
        for _ in range(_TURNS * self._node.context.ok()):
            before = self._calls()
            self._executor.spin_once(timeout_sec=0)
            if self._calls() == before:
                break
        taken, self._inbox[:] = self._inbox[:], []
        return taken

    def _calls(self) -> int:
        return len(self._inbox) + (self._prober.calls if self._prober else 0)

    def probes(self) -> Probes:
        return self._prober.probes() if self._prober and self._node.context.ok() else Probes()

    def run_probes(self) -> None:
        if self._prober:
            self._prober.run()

    def _drop_prober(self) -> None:
        if self._prober:
            self._prober.close()
        self._prober = None

    def close(self) -> None:
        self._executor.shutdown()
        self._node.destroy_node()


class _Prober:
    """Its results are latched, and outlive their truth. Its status tells whether they hold."""

    def __init__(self, node: Any, name: str) -> None:
        self.name = name
        self.calls = 0
        self._node = node
        self._results: dict[str, Any] = {}
        self._status_name = f'{name[1:]}: service'
        self._status: Any = None
        self._heard_at = self._its_time = 0.0
        self._reply: Any = None
        self._client = node.create_client(Trigger, f'{name}/run')
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._subscriptions = [
            node.create_subscription(ProbeResult, f'{name}/{probe}', self._on_result, latched)
            for probe in PROBES
        ]
        busy = QoSProfile(depth=_TURNS, reliability=qos_profile_sensor_data.reliability)
        self._subscriptions.append(
            node.create_subscription(DiagnosticArray, '/diagnostics', self._on_any, busy, raw=True)
        )

    def _on_result(self, result: Any) -> None:
        self.calls += 1
        self._results[result.probe], self._reply = result, None

    def _on_any(self, payload: bytes) -> None:
        self.calls += 1
        # A whole robot reports here, and most of it is not worth decoding.
        if self._status_name.encode() in payload:
            message = deserialize_message(payload, DiagnosticArray)
            for status in message.status:
                if status.name == self._status_name:
                    self._status, self._heard_at = status, time.monotonic()
                    self._its_time = _seconds(message)

    def run(self) -> None:
        if self._reply:
            self._client.remove_pending_request(self._reply)
        self._reply = self._client.call_async(Trigger.Request())

    def probes(self) -> Probes:
        results = [self._results[name] for name in PROBES if name in self._results]
        if self._status is None or time.monotonic() - self._heard_at > PATIENCE_S:
            return Probes(results, text=f'Nothing from {self.name}.')
        current, text = self._status.level == b'\0', html.unescape(self._status.message)
        if current and results:
            age = max(self._its_time - _seconds(results[0]), 0)
            text = f'{results[0].model}, probed {age:.0f} s ago'
        if self._reply:
            reply = self._reply.result()
            text += '. Asked to run' if reply is None or reply.success else '. It cannot run now'
        return Probes(results, current, self._client.service_is_ready(), text)

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)
        self._node.destroy_client(self._client)


def _parent(name: str) -> str:
    return name.rpartition('/')[0]


def _seconds(message: Any) -> float:
    return float(message.header.stamp.sec + message.header.stamp.nanosec / 1e9)
