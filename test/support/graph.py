"""The test's own node on the ROS graph."""

import contextlib
import html
import itertools
import os
import signal
import subprocess
import sys
import time
from typing import NamedTuple

import pytest

from support.ros import require_ros, running

require_ros()

import rclpy  # noqa: E402
from diagnostic_msgs.msg import DiagnosticArray  # noqa: E402
from rcl_interfaces.srv import SetParameters  # noqa: E402
from rclpy.executors import SingleThreadedExecutor  # noqa: E402
from rclpy.parameter import Parameter  # noqa: E402

from wm_diag_ros.diagnosis.issues import LEVELS  # noqa: E402

_numbers = itertools.count()


class Status(NamedTuple):
    level: str
    message: str
    values: dict


class Graph:
    """In a namespace of its own, so that what is left of an earlier test is not found."""

    def __init__(self, stack, namespace=None):
        self._stack = stack
        self.namespace = namespace or f'/test_{os.getpid()}_{next(_numbers)}'
        context = rclpy.Context()
        context.init()
        stack.callback(context.shutdown)
        self.node = rclpy.create_node('tester', namespace=self.namespace, context=context)
        stack.callback(self.node.destroy_node)
        self._executor = SingleThreadedExecutor(context=context)
        stack.callback(self._executor.shutdown)
        self._executor.add_node(self.node)
        self._clients = {}
        self.started = []
        self.statuses = {}
        self.raw_statuses = {}
        self.node.create_subscription(DiagnosticArray, '/diagnostics', self._on_diagnostics, 100)

    def _on_diagnostics(self, message):
        for status in message.status:
            prefix = f'{self.namespace}/'.lstrip('/')
            if status.name.startswith(prefix):
                name = html.unescape(status.name.removeprefix(prefix))
                values = {one.key: one.value for one in status.values}
                self.statuses[name] = Status(LEVELS[status.level[0]], status.message, values)
                self.raw_statuses[name] = status

    def start(self, executable, parameters=None, *, name=None, env=None, ros_args=()):
        remaps = ['-r', f'__ns:={self.namespace}', '-r', f'__node:={name or executable}', *ros_args]
        process = running(executable, parameters=parameters, ros_args=remaps, env=env)
        self.started.append(self._stack.enter_context(process))
        return self.started[-1]

    def script(self, *words, env=None, **options):
        """Starts a Python script, which is killed at the end of the test."""
        command, env = [sys.executable, *map(str, words)], {**os.environ, **(env or {})}
        process = self._stack.enter_context(
            subprocess.Popen(command, env=env, text=True, **options)
        )
        self._stack.callback(process.kill)
        return process

    def collect(self, message_type, topic, qos=1000):
        received = []
        self.node.create_subscription(message_type, topic, received.append, qos)
        return received

    def wait(self, condition, timeout=30.0, meanwhile=None):
        deadline = time.monotonic() + timeout
        while not (result := condition()):
            if time.monotonic() > deadline:
                pytest.fail(f'not within {timeout} s. Statuses: {self.statuses}')
            if meanwhile:
                meanwhile()
            self._executor.spin_once(timeout_sec=0.01)
        return result

    def status(self, name, level=None, saying='', meanwhile=None, timeout=30.0):
        """Waits for a new status of that level, with those words."""
        self.statuses.pop(name, None)

        def found():
            status = self.statuses.get(name)
            return status and level in (None, status.level) and saying in status.message and status

        return self.wait(found, timeout, meanwhile)

    def call(self, service_type, name, request):
        """It may ask twice: a reply is lost if its path is matched later than the request's."""
        if name not in self._clients:
            self._clients[name] = self.node.create_client(service_type, name)
        client, replies, due = self._clients[name], [], 0.0

        def ask():
            nonlocal due
            if time.monotonic() > due and client.service_is_ready():
                replies.append(client.call_async(request))
                due = time.monotonic() + 3

        return self.wait(lambda: [one.result() for one in replies if one.done()], meanwhile=ask)[0]

    def set_parameter(self, node, key, value):
        request = SetParameters.Request(parameters=[Parameter(key, value=value).to_parameter_msg()])
        return self.call(SetParameters, f'{node}/set_parameters', request).results[0]


@contextlib.contextmanager
def new_graph(namespace=None):
    with contextlib.ExitStack() as stack:
        graph = Graph(stack, namespace)
        yield graph
        for process in graph.started:  # so that they end side by side
            process.signal(signal.SIGINT)
