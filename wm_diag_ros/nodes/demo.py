"""The demo's script: starts the nodes, injects faults, and records what they say."""

from __future__ import annotations

import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from rich.text import Text

from wm_diag_ros.core.tracks import Follower
from wm_diag_ros.diagnosis.issues import LEVELS, Level
from wm_diag_ros.engine.metrics import METRICS
from wm_diag_ros.errors import InputError
from wm_diag_ros.messages.raw import Raw
from wm_diag_ros.msg import Prediction  # noqa: F401 - fails here if the package is not built
from wm_diag_ros.nodes.children import Children, keep_to_loopback
from wm_diag_ros.nodes.listener import Listener
from wm_diag_ros.recordings.writer import new_bag
from wm_diag_ros.report.terminal import console, level_text
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.keys import from_keys, to_keys

SETTINGS = from_keys(
    {
        'model.name': 'constant-velocity',
        'target.topic': 'sim/target',
        'target.truth_topic': 'sim/target_truth',
        'window': 3,
    }
)
_FAULTY = 'with-faults'
_TIMEOUT_S = 40.0
_NO_FAULT = {'drift': 0.0, 'jitter': 0.0, 'forget': 0.0}


class Act(NamedTuple):
    story: str
    faults: dict[str, float]
    warns: tuple[str, ...]
    stays_ok: tuple[str, ...]


_ACTS = (
    Act('The model is sound.', {}, (), tuple(METRICS)),
    Act('Drift: it climbs 1 cm a step.', {'drift': 0.01}, ('d1a', 'd2', 'd4'), ('d3',)),
    Act('Sound again.', {}, (), tuple(METRICS)),
    Act(
        'Jitter: 1 cm of noise a step. D2 hardly sees it.', {'jitter': 0.01}, ('d1a', 'd4'), ('d2',)
    ),
    Act(
        'Forgetting: a hidden target stands still. Only D1b and D3 can see it.',
        {'forget': 1.0},
        ('d3',),
        ('d1a', 'd2', 'd4'),
    ),
)


def fly(settings: Settings, bag: Path, *, to_stderr: bool) -> bool:
    """Whether the monitor saw every fault."""
    keep_to_loopback()
    with ExitStack() as stack:
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        stack.callback(signal.signal, signal.SIGTERM, previous)
        rclpy.init(
            args=['--ros-args', '--log-level', 'warn'],
            signal_handler_options=SignalHandlerOptions.NO,
        )
        stack.callback(rclpy.shutdown)
        namespace = f'/demo_{os.getpid()}'
        node = rclpy.create_node('director', namespace=namespace)
        stack.callback(node.destroy_node)
        write = stack.enter_context(new_bag(bag))
        children = stack.enter_context(Children(namespace, to_keys(settings)))
        children.start('sim', 'sim')
        children.start('monitor', 'monitor')
        for name, label in ('untouched', 'untouched'), ('model', _FAULTY):
            remap = f'world_model/prediction:={name}/prediction'
            children.start('model', name, '-r', remap, '-p', f'model.label:={label}')
        director = _Director(node, settings, children, write, to_stderr)
        return all([director.play(act) for act in _ACTS])  # noqa: C419 - every act is played


class _Director:
    def __init__(
        self,
        node: Any,
        settings: Settings,
        children: Children,
        write: Callable[[str, str, Raw], None],
        to_stderr: bool,
    ) -> None:
        self._node, self._children, self._write = node, children, write
        self._listener = Listener(node, settings, Follower)
        self._listener.want(None, {})
        self._parameters = node.create_client(SetParameters, 'model/set_parameters')
        self._prefix = f'{node.get_namespace()[1:]}/monitor: {_FAULTY} '
        self._latest: dict[str, tuple[Level, float]] = {}
        self._window = settings.window
        self._began = time.monotonic()
        node.create_subscription(DiagnosticArray, '/diagnostics', self._on_diagnostics, 50)
        self._out = console()
        self._out.file = sys.stderr if to_stderr else sys.stdout
        self._out.print(
            'A simulated quadrotor chases a target. Two models predict it, and we spoil one.\n'
            "These are the monitor's levels for that one, with its errors in metres."
        )

    def play(self, act: Act) -> bool:
        self._inject({**_NO_FAULT, **act.faults})
        self._out.print(f'\n{act.story}', style='bold')
        self._out.print(
            '       ' + ''.join(f'{METRICS[key].title:<15}' for key in METRICS).rstrip()
        )
        wanted = {**dict.fromkeys(act.stays_ok, 'ok'), **dict.fromkeys(act.warns, 'warn')}
        began, shown = time.monotonic(), self._levels()
        while time.monotonic() < began + _TIMEOUT_S:
            self._attend()
            levels = self._levels()
            # After a whole window, the values are those of this act alone.
            done = wanted.items() <= levels.items() and time.monotonic() > began + self._window + 1
            if done or levels != shown:
                shown = levels
                self._show()
            if done:
                return True
        self._out.print(f'The monitor did not reach {wanted} in {_TIMEOUT_S:g} s.', style='red')
        return False

    def _levels(self) -> dict[str, Level]:
        return {key: level for key, (level, _) in self._latest.items()}

    def _inject(self, faults: dict[str, float]) -> None:
        changes = [Parameter(f'inject.{name}', value=size) for name, size in faults.items()]
        request = SetParameters.Request(parameters=[one.to_parameter_msg() for one in changes])
        deadline = time.monotonic() + _TIMEOUT_S
        while time.monotonic() < deadline:
            # A reply can be lost while the two sides are still discovering each other.
            ready, retry_at = self._parameters.service_is_ready(), time.monotonic() + 2
            reply = self._parameters.call_async(request) if ready else None
            self._attend()
            while reply and not reply.done() and time.monotonic() < retry_at:
                self._attend()
            if reply and reply.done():
                return
        raise InputError('The model node does not answer. Does a firewall block UDP on loopback?')

    def _attend(self) -> None:
        self._children.check()
        rclpy.spin_once(self._node, timeout_sec=0.05)
        # Recorded without the namespace, so that the demo's settings fit the bag.
        for topic, messages in self._listener.drain().items():
            name = topic.removeprefix(self._node.get_namespace())
            self._write(name, self._listener.feeds[topic].type, messages)

    def _on_diagnostics(self, message: Any) -> None:
        for status in message.status:
            key = status.name.removeprefix(self._prefix).lower()
            if key in METRICS:
                value = next(float(one.value) for one in status.values if one.key == 'value')
                self._latest[key] = LEVELS[status.level[0]], value

    def _show(self) -> None:
        line = Text(f'{time.monotonic() - self._began:3.0f} s  ')
        for key in METRICS:
            level, value = self._latest.get(key, ('stale', 0.0))
            cell = level_text(level) + Text('' if level == 'stale' else f' {value:.3f}')
            line += cell + Text(' ' * (15 - len(cell)))
        line.rstrip()
        self._out.print(line)
