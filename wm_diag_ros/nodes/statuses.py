"""Levels on /diagnostics and in the log."""

from __future__ import annotations

import html
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from wm_diag_ros.diagnosis.issues import LEVELS, Level, worst
from wm_diag_ros.diagnosis.result import Problem
from wm_diag_ros.report.view import summary

_BETWEEN_REPEATS_S = 0.85
_MOST_REMEMBERED = 1000


class Status(NamedTuple):
    """One line of /diagnostics."""

    level: Level
    message: str
    values: Mapping[str, object]

    @classmethod
    def of(cls, problems: Sequence[Problem], all_well: str, values: Mapping[str, object]) -> Status:
        """At the level of the worst of the problems."""
        level = worst(['ok', *(problem.level for problem in problems)])
        return cls(level, summary(problems, all_well), values)


class StatusPublisher:
    """Publishes a node's statuses, and logs their changes."""

    def __init__(self, node: Any) -> None:
        self._node = node
        self._name = node.get_fully_qualified_name().lstrip('/')
        self._publisher = node.create_publisher(DiagnosticArray, '/diagnostics', 10)
        self._levels: object = None
        self._due = 0.0
        self._logged: dict[str, tuple[Level, str]] = {}

    def update(self, levels: object, statuses: Callable[[], Mapping[str, Status]]) -> None:
        """Publishes once a second, and at once when `levels` differs from the last time."""
        now = time.monotonic()
        if levels == self._levels and now < self._due:
            return
        self._levels, self._due = levels, now + _BETWEEN_REPEATS_S
        message = DiagnosticArray()
        message.header.stamp = self._node.get_clock().now().to_msg()
        message.status = [
            DiagnosticStatus(
                level=bytes([LEVELS.index(status.level)]),
                name=_text(f'{self._name}: {name}'),
                message=_text(status.message),
                hardware_id=self._name,
                values=[KeyValue(key=k, value=_text(v)) for k, v in status.values.items()],
            )
            for name, status in statuses().items()
        ]
        self._publisher.publish(message)

    def log(self, name: str, status: Status) -> None:
        """Only what is new: another level, or another reason, whatever its figures."""
        gist = status.level, ''.join(filter(str.isalpha, status.message.partition(':')[0]))
        if self._logged.get(name) == gist:
            return
        if len(self._logged) > _MOST_REMEMBERED:
            self._logged.clear()
        self._logged[name] = gist
        line = f'{name} {status.level.upper()}: {status.message}'
        # rclpy refuses two severities from one line of code.
        if status.level == 'ok':
            self._node.get_logger().info(line)
        else:
            self._node.get_logger().warning(line)


def _text(value: object) -> str:
    """rqt_runtime_monitor renders what it is given as HTML."""
    return html.escape(f'{value:.6g}' if isinstance(value, float) else str(value), quote=False)
