"""The monitor's numbers, as messages."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Sequence
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile

from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.inputs import CONDITIONINGS
from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.diagnosis.issues import LEVELS
from wm_diag_ros.diagnosis.result import Diagnostic, ModelResult
from wm_diag_ros.engine.metrics import METRICS
from wm_diag_ros.engine.occlusions import Reacquisition as Occlusion
from wm_diag_ros.msg import Finding as FindingMessage
from wm_diag_ros.msg import Metrics, Reacquisition, Reading
from wm_diag_ros.nodes.vitals import standby

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_FIELDS = [name for name in METRICS if name in Metrics.get_fields_and_field_types()]


def set_stamp(message: Any, stamp: int) -> None:
    seconds, nanoseconds = divmod(min(max(stamp, 0), 2**31 * SECOND - 1), SECOND)
    message.header.stamp.sec, message.header.stamp.nanosec = seconds, nanoseconds


def finding_messages(findings: Sequence[Finding]) -> list[Any]:
    return [
        FindingMessage(fault=one.fault, family=one.family, evidence=one.evidence, advice=one.advice)
        for one in findings
    ]


def reading_message(name: str, diagnostic: Diagnostic, error: float | None = None) -> Any:
    """One metric. `error` is the user's limit for that level."""
    return Reading(
        name=name,
        level=LEVELS.index(diagnostic.level or 'stale'),
        note=diagnostic.note,
        value=diagnostic.value,
        baseline=diagnostic.baseline,
        warn=diagnostic.bound if math.isfinite(diagnostic.bound) else math.nan,
        error=float(math.nan if error is None else error),
    )


def topic_token(name: str) -> str:
    token = re.sub(r'[^A-Za-z0-9]+', '_', name).strip('_')[:80].rstrip('_')
    return token if token[:1].isalpha() else f'model_{token}'.rstrip('_')


class NumberPublisher:
    def __init__(self, node: Any) -> None:
        self._node = node
        self._metrics: dict[str, Any] = {}
        self._message = Metrics()  # filled again and again, since making one is slow
        self._reacquisition = node.create_publisher(Reacquisition, '~/reacquisition', 50)

    def metrics(self, name: str, result: ModelResult, stamp: int) -> None:
        publisher = self._metrics.get(name) or self._advertise(name)
        if not publisher.get_subscription_count():
            return
        message, coverage = self._message, result.coverage
        message.model, message.level = name, LEVELS.index(result.level)
        message.conditioning = CONDITIONINGS.index(result.conditioning)
        message.lead, message.rate, message.age = result.lead, result.rate, result.age
        message.received, message.scored = coverage.received, coverage.scored
        trust, skill = result.trust, result.skill
        message.trust = trust.seconds if trust else math.nan
        message.trust_baseline = trust.baseline if trust else math.nan
        message.skill = skill.value if skill else math.nan
        message.standby = standby(result)
        set_stamp(message, stamp)
        for key in _FIELDS:
            found = result.metrics.get(key)
            setattr(message, key, found.value if found else math.nan)
            setattr(message, f'{key}_baseline', found.baseline if found else math.nan)
        if len(METRICS) > len(_FIELDS):
            message.others = [
                reading_message(key, one)
                for key, one in result.metrics.items()
                if key not in _FIELDS
            ]
        publisher.publish(message)

    def keep_only(self, names: Collection[str]) -> None:
        for name in [name for name in self._metrics if name not in names]:
            self._node.destroy_publisher(self._metrics.pop(name))

    def reacquisition(self, name: str, occlusion: Occlusion) -> None:
        message = Reacquisition(
            model=name,
            duration=occlusion.duration,
            error=occlusion.error,
            baseline=occlusion.baseline,
            frozen=occlusion.frozen,
        )
        set_stamp(message, occlusion.stamp)
        self._reacquisition.publish(message)

    def _advertise(self, name: str) -> Any:
        taken = {one.topic_name.rpartition('/')[2] for one in self._metrics.values()}
        token, number = topic_token(name), 1
        while token in taken:
            number += 1
            token = f'{topic_token(name)}_{number}'
        self._metrics[name] = self._node.create_publisher(Metrics, f'~/metrics/{token}', 10)
        return self._metrics[name]
