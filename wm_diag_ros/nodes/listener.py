"""Finds the topics on the ROS graph, as they appear, and turns their messages into inputs."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

from wm_diag_ros.core.arrays import SECOND, nanoseconds
from wm_diag_ros.core.inputs import Inputs
from wm_diag_ros.core.signals import signal
from wm_diag_ros.core.tracks import KEPT_FOR_MODELS, Follower, Tracks
from wm_diag_ros.diagnosis.issues import Level
from wm_diag_ros.diagnosis.result import Problem
from wm_diag_ros.messages.adapters.tf import TF
from wm_diag_ros.messages.introspection import definition_of
from wm_diag_ros.messages.raw import Raw
from wm_diag_ros.messages.registry import KNOWN_TYPES
from wm_diag_ros.nodes.feed import Feed
from wm_diag_ros.pipeline.intake import Intake, Reader
from wm_diag_ros.pipeline.placer import Placer
from wm_diag_ros.pipeline.topics import Choice, Role, Use, choose
from wm_diag_ros.pipeline.vehicles import vehicle_of
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.keys import to_keys

_EAGER_S, _SETTLED_S = 0.1, 1.25


class Following(Protocol):
    """What takes a flight in, batch by batch."""

    @property
    def tracks(self) -> Tracks:
        """What has happened lately."""


F = TypeVar('F', bound=Following)


class Listener(Generic[F]):
    """`start` makes the `follower`, and makes it anew whenever another topic becomes the state."""

    def __init__(
        self,
        node: Any,
        settings: Settings,
        start: Callable[[Settings], F],
        ignored: Collection[Role] = (),
    ) -> None:
        self.choice = Choice()
        self.intake = Intake(settings)
        self.feeds: dict[str, Feed] = {}
        self.changes = 0
        """How often the graph has changed."""
        self.follower = start(settings)
        self._start = start
        self._node = node
        self._settings = settings
        self._ignored = ignored
        self._choose = partial(
            choose, settings=settings, namespace=node.get_namespace(), action_space='none'
        )
        self._published: dict[str, str] | None = None
        self._named = {
            x
            for key in to_keys(settings).values()
            for x in (key if isinstance(key, list) else [key])
            if isinstance(x, str)
        }
        self._has_twin = False
        self._look_at = 0.0
        self._noted: set[str] = set()
        self._unusable: dict[str, tuple[int, float]] = {}

    def want(self, action_space: str | None, signals: Mapping[str, object]) -> None:
        """Also follows the commands and the further signals that a model takes."""
        wanted = {'action_space': action_space, 'declared': [signals]}
        if any(self._choose.keywords.get(key) != value for key, value in wanted.items()):
            self._choose.keywords.update(wanted)
            self._published, self._look_at = None, 0.0

    def recordable(self) -> list[str]:
        """The topics that an audit would read, the commands included."""
        wider = self._choose(self._published or {}, action_space=None, working=list(self.feeds))
        return [use.topic for use in (*self.choice.uses, *wider.uses, *wider.transforms)]

    def inputs(self) -> Inputs:
        """All that has arrived since the last call."""
        inputs = self.intake.convert(self.drain())
        # At once, or a slow tick would use up the time that the static transforms get to arrive.
        for use in self.intake.placer.wanted():
            self._subscribe(use)
        return inputs

    def follow(self: Listener[Follower], frames_for: int = 0) -> Iterator[Tracks]:
        """Feeds the follower, and yields its tracks after each run of the clock.

        A camera's frames are kept for `frames_for` nanoseconds.
        """
        inputs = self.inputs()
        for _ in self.follower.feed(inputs):
            yield (tracks := self.follower.tracks)
            tracks.forget_before(tracks.head - KEPT_FOR_MODELS, tracks.head - frames_for)

    def drain(self) -> dict[str, Raw]:
        """The same, as bytes by topic."""
        if time.monotonic() >= self._look_at and not self._is_played_out():
            self._look()
        now, state = time.time_ns(), self.choice.topic('state')
        # The state last, so that it is no older than anything that is placed on its clock.
        feeds = sorted(self.feeds.values(), key=lambda feed: feed.topic == state)
        return {feed.topic: raw for feed in feeds if (raw := feed.drain(now))}

    def _is_played_out(self) -> bool:
        """A replay's player has left, which is no fault. Its launch file is about to end us."""
        played = (t for t, feed in self.feeds.items() if '/played/' in t and feed.heard_at)
        return not all(map(self._node.count_publishers, played))

    def _look(self) -> None:
        published = {
            topic: next((kind for kind in types if kind in KNOWN_TYPES), types[0])
            for topic, types in self._node.get_topic_names_and_types()
            if self._node.count_publishers(topic)
        }
        published = {topic: kind for topic, kind in published.items() if self._is_ours(topic)}
        # A chosen topic stays while its publisher is away, unless another state takes over.
        kept = {use.topic: use.type for use in self.choice.uses}
        if published != self._published:
            self._published, self.changes = published, self.changes + 1
            # At the start the graph is still being discovered, and a better topic may yet appear.
            working = [t for t, feed in self.feeds.items() if t in published and feed.is_settled]
            # tf outlives any one publisher, and is no sign that another has taken over.
            state = self._choose({t: k for t, k in published.items() if k != TF}).topic('state')
            former = self.choice.topic('state')
            if (
                state
                and former
                and former not in published
                and vehicle_of(state) == vehicle_of(former)
            ):
                del kept[former]
            elif former:
                working += [former] * self.feeds[former].is_settled
            self._adopt(self._choose({**kept, **published}, working=working))
        names = self._node.get_node_names_and_namespaces()
        self._has_twin = names.count((self._node.get_name(), self._node.get_namespace())) > 1
        for feed in self.feeds.values():
            feed.refresh()
        for note in set(self.intake.notes()) - self._noted:
            self._noted.add(note)
            self._node.get_logger().info(note)
        complete = self.choice.topic('state') and (
            'prediction' in self._ignored or self.choice.topic('prediction')
        )
        self._look_at = time.monotonic() + (_SETTLED_S if complete else _EAGER_S)

    def _is_ours(self, topic: str) -> bool:
        """A replay, or a model node, that lies in another namespace belongs to that one."""
        if not ('/played/' in topic or topic.endswith('/world_model/prediction')):
            return True
        vehicle, own = vehicle_of(topic), self._node.get_namespace().rstrip('/') + '/'
        is_named = topic in self._named
        return is_named or vehicle == own or (self.choice.topic('state') or '').startswith(vehicle)

    def _adopt(self, choice: Choice) -> None:
        choice.uses = [use for use in choice.uses if use.role not in self._ignored]
        choice.unmet = {
            role: why for role, why in choice.unmet.items() if role not in self._ignored
        }
        if self.choice.topic('state') not in (None, choice.topic('state')):
            self.follower = self._start(self._settings)
            # The frames are now others. A new subscription gets the static transforms again.
            self.intake.placer = Placer(self._settings)
            for topic in [topic for topic, feed in self.feeds.items() if feed.type == TF]:
                self.feeds.pop(topic).close()
                self.intake.readers.pop(Use(topic, TF, 'tf'), None)
        for use in set(self.choice.uses) - set(choice.uses):
            self.intake.readers.pop(use, None)
            if use.topic in self.feeds and all(use[:2] != new[:2] for new in choice.uses):
                self.feeds.pop(use.topic).close()
        for use in choice.uses:
            if use not in self.choice.uses:
                self._subscribe(use)
        self.intake.placer.offered = [u for u in choice.transforms if u.topic not in self.feeds]
        self.choice = choice

    def _subscribe(self, use: Use) -> None:
        self._node.get_logger().info(f'{use.role.replace("_", " ")}: {use.topic}')
        if use.topic not in self.feeds:
            reliability = self._settings.qos.reliability
            self.feeds[use.topic] = Feed(self._node, use.topic, use.type, reliability)
        if self.feeds[use.topic].message_class:
            self.intake.add(use, [definition_of(use.type)])

    def problems(self) -> list[Problem]:
        """With every input but the predictions, whose silence is a matter for their model."""
        if self._is_played_out():
            return []
        found = [
            Problem(_level(role), why)
            for role, why in self.choice.unmet.items()
            if role != 'prediction'
        ]
        if self._has_twin:
            name = self._node.get_fully_qualified_name()
            found.append(Problem('warn', f'two nodes are called {name}, and their statuses mix'))
        now, window = time.monotonic(), self._settings.window
        state_period = self.follower.tracks.state.period.current
        found += [
            Problem('warn', text) for text in self.intake.placer.warnings(nanoseconds(window))
        ]
        for use in self.choice.uses + [u for u in self.choice.transforms if u.topic in self.feeds]:
            feed, reader = self.feeds[use.topic], self.intake.readers.get(use)
            if use.role in self.choice.optional and not feed.heard_at:
                continue
            if feed.overflowed_at is not None and now - feed.overflowed_at < window:
                text = f'messages on {use.topic} were lost: over {feed.depth} came at once'
                found.append(Problem('warn', text))
            if reader and self._lately_unusable(reader, now):
                useless = 2 * reader.unusable > reader.received
                found.append(Problem(_level(use.role) if useless else 'warn', reader.complaint()))
            elif use.role == 'prediction':
                continue
            elif signal(use.role).vital:
                if why := feed.silence(max(1.0, 5 * state_period / SECOND)):
                    found.append(Problem('stale', why))
            elif use.role in self.choice.optional or use.topic == self.choice.topic('state'):
                continue
            elif why := feed.obstacle or self._overdue(use.role, feed):
                found.append(Problem('warn', why))
        return found

    def _overdue(self, role: Role, feed: Feed) -> str:
        if role == 'tf':  # a message that lacks its transform is reported itself
            return ''
        # MAVROS advertises a landed signal that ArduPilot does not send. That is as if it had none.
        if role == 'landed' and feed.heard_at is None and not self._settings.state.landed_topic:
            return ''
        patience = signal(role).patience
        return feed.silence(patience) if time.monotonic() - feed.subscribed_at > patience else ''

    def _lately_unusable(self, reader: Reader, now: float) -> bool:
        count, when = self._unusable.get(reader.use.topic, (0, -self._settings.window))
        if reader.unusable != count:
            count, when = self._unusable[reader.use.topic] = reader.unusable, now
        return count > 0 and now - when < self._settings.window


def _level(role: Role) -> Level:
    return 'stale' if signal(role).vital else 'warn'
