"""One raw subscription, emptied on request, that can say why it is silent."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable
from itertools import accumulate
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.qos import (
    DurabilityPolicy,
    QoSCompatibility,
    QoSProfile,
    ReliabilityPolicy,
    qos_check_compatible,
)

from wm_diag_ros.messages.adapters.images import COMPRESSED, IMAGE
from wm_diag_ros.messages.adapters.tf import TF, is_static
from wm_diag_ros.messages.introspection import message_class
from wm_diag_ros.messages.raw import Raw

DEPTH, DEPTH_OF_IMAGES = 2000, 100
_IN_TRANSIT = 50_000_000
"""Nanoseconds. A sender that is further off than this has a clock of its own."""
_SETTLED_S, _BOOTED_S = 3.0, 60.0


class NeverExecuted(CallbackGroup):
    """Keeps the executor from taking the messages one by one."""

    def can_execute(self, entity: Any) -> bool:
        return False

    def beginning_execution(self, entity: Any) -> bool:
        return False

    def ending_execution(self, entity: Any) -> None:
        pass


class Feed:
    def __init__(self, node: Any, topic: str, message_type: str, reliability: str) -> None:
        self.topic = topic
        self.type = message_type
        self.depth = DEPTH_OF_IMAGES if message_type in (IMAGE, COMPRESSED) else DEPTH
        self.heard_at: float | None = None
        self.overflowed_at: float | None = None
        self._first_heard_at = math.inf
        self._drained_at = time.time_ns()
        self.lost = 0
        """In transport. It can be told only of a single publisher, and not on every middleware."""
        self._sequence: int | None = None
        self._publishers: list[object] = []
        self.obstacle = ''
        """Why nothing can arrive, as of the last `refresh`."""
        self._node = node
        # Static transforms are sent once. Only a reliable, transient-local reader gets them later.
        latched = message_type == TF and is_static(topic)
        self._reliability = 'auto' if latched else reliability
        self._durability = (
            DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
        )
        self._subscription: Any = None
        self.subscribed_at = 0.0
        self._group = NeverExecuted()
        try:
            self.message_class = message_class(message_type)
        except (ImportError, AttributeError):
            self.message_class = None
        self.refresh()

    @property
    def is_settled(self) -> bool:
        """Whether it has been delivering for a while."""
        return time.monotonic() > self._first_heard_at + _SETTLED_S

    def refresh(self) -> None:
        if self.message_class is None:
            package = self.type.partition('/')[0]
            self.obstacle = (
                f'{self.topic} is a {self.type}, which is missing here. Build {package}, of the '
                "publisher's release, and source it before starting this node"
            )
            return
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        if (present := [tuple(one.endpoint_gid) for one in publishers]) != self._publishers:
            self._publishers, self._sequence = list(present), None
        if not publishers:
            self.obstacle = f'no publisher on {self.topic}'
            return
        qos = self._subscribe([one.qos_profile for one in publishers])
        verdicts = [qos_check_compatible(one.qos_profile, qos) for one in publishers]
        reasons = [why for verdict, why in verdicts if verdict == QoSCompatibility.ERROR]
        self.obstacle = (
            f'incompatible QoS on {self.topic}: {reasons[0].removeprefix("ERROR: ").rstrip(";")}. '
            'Set qos.reliability to auto'
            if reasons
            else ''
        )

    def _subscribe(self, offered: list[Any]) -> Any:
        """Best effort hears every publisher. Reliable loses nothing, where all offer it."""
        all_reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offered)
        reliable = all_reliable if self._reliability == 'auto' else self._reliability == 'reliable'
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        if self._subscription is None or self._subscription.qos_profile.reliability != policy:
            self.close()
            self._sequence = None
            self.subscribed_at = time.monotonic()
            self._subscription = self._node.create_subscription(
                self.message_class,
                self.topic,
                lambda message: None,
                QoSProfile(depth=self.depth, reliability=policy, durability=self._durability),
                callback_group=self._group,
                raw=True,
            )
        return self._subscription.qos_profile

    def drain(self, now: int) -> Raw | None:
        """The messages that have arrived by `now`, on the wall clock."""
        if self._subscription is None:
            return None
        payloads: list[bytes] = []
        received, sent = [], []
        with self._subscription.handle:
            take = self._subscription.handle.take_message
            while len(payloads) < self.depth and (taken := take(self.message_class, True)):
                payloads.append(taken[0])
                info = taken[1]
                received.append(info['received_timestamp'])
                sent.append(info['source_timestamp'])
        since, self._drained_at = self._drained_at, now
        if not payloads:
            return None
        if not 0 < received[0] < now:
            received = _estimated(sent, since, now)
        self.heard_at = time.monotonic()
        self._first_heard_at = min(self._first_heard_at, self.heard_at)
        # A publisher that has just returned is heard before it is listed.
        sequence = info.get('publication_sequence_number') if len(self._publishers) <= 1 else None
        if sequence and self._sequence:
            self.lost += max(sequence - self._sequence - len(payloads), 0)
        self._sequence = sequence
        if len(payloads) == self.depth:
            self.overflowed_at = self.heard_at
        return Raw.of(payloads, received)

    def silence(self, patience: float) -> str:
        """Why nothing has come for `patience` seconds; empty if something has."""
        now = time.monotonic()
        if self.heard_at is not None and now - self.heard_at < patience:
            return ''
        if self.obstacle:
            return self.obstacle
        if self.heard_at is not None:
            paused = self._node.get_parameter('use_sim_time').value
            return f'{self.topic} has been silent for {now - self.heard_at:.0f} s' + (
                '. Is the simulation paused?' if paused else ''
            )
        text = f'{self.topic} has a publisher, but no message has arrived'
        if self._is_other_release():
            package = self.type.partition('/')[0]
            return f"{text}. {package} here is of another release than the publisher's"
        if self.type.startswith('px4_msgs/'):
            text += '. PX4 sends none while it boots, or until its estimator has started'
            if now - self.subscribed_at > _BOOTED_S:
                text += '. If it is running, px4_msgs may be of another release than the firmware'
        return text

    def _is_other_release(self) -> bool:
        """By the types' hashes, which Humble and PX4's own agent do not send."""

        def hashes(endpoints: Iterable[Any]) -> set[str]:
            found = (getattr(one, 'topic_type_hash', None) for one in endpoints)
            return {str(one) for one in found if one and one.version > 0}

        node = self._node
        readers = node.get_subscriptions_info_by_topic(self.topic)
        ours = hashes(one for one in readers if one.node_name == node.get_name())
        theirs = hashes(node.get_publishers_info_by_topic(self.topic))
        return bool(ours and theirs) and not ours & theirs

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None


def _estimated(sent: list[int], since: int, now: int) -> list[int]:
    """Receive times for a middleware that keeps none, or only that of the take, as Cyclone does.

    The messages arrived between the last drain and this one, as far apart as they were sent.
    """
    shift = 0 if since - _IN_TRANSIT < sent[-1] < now + _IN_TRANSIT else now - sent[-1]
    return list(accumulate((min(max(one + shift, since), now) for one in sent), max))
