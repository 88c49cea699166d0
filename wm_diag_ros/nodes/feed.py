"""One raw subscription, emptied on request, that can say why it is silent."""

from __future__ import annotations

import time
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
        """`now` stands in for receive times where the middleware keeps none."""
        if self._subscription is None:
            return None
        payloads: list[bytes] = []
        received = []
        with self._subscription.handle:
            take = self._subscription.handle.take_message
            while len(payloads) < self.depth and (taken := take(self.message_class, True)):
                payloads.append(taken[0])
                info = taken[1]
                received.append(info['received_timestamp'] or now)
        if not payloads:
            return None
        self.heard_at = time.monotonic()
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
        if self.type.startswith('px4_msgs/') and now - self.subscribed_at > patience:
            text += (
                '. The usual cause is a px4_msgs of another release than the firmware: build the '
                'branch that matches'
            )
        return text

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None
