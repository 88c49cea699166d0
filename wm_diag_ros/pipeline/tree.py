"""Which frames are the state's, and the way to it from any other."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.inputs import Series, states
from wm_diag_ros.core.transforms import Link
from wm_diag_ros.messages.adapters.common import NED_SUFFIXES, ON_THE_VEHICLE
from wm_diag_ros.messages.records import UnusableError
from wm_diag_ros.settings import Settings

MAX_LINKS = 2000
_SUFFIX = re.compile(f'({"|".join(NED_SUFFIXES)})$', re.IGNORECASE)
_A_WORLD = re.compile(r'(^|[/_])(map|odom|odometry|world|earth|local|ned|enu)($|_)', re.IGNORECASE)
_A_BODY = re.compile(r'(^|/)(base_link|body)$')
_NO_VEHICLE = re.compile(r'target|goal|setpoint')


class FrameId(NamedTuple):
    """The frame that a message names, and whether its numbers were converted from NED."""

    name: str = ''
    converted: bool = False

    @property
    def node(self) -> str:
        """The frame that the numbers are in now."""
        if not self.converted:
            return self.name
        return _plain(self.name) if self.name.lower().endswith('_ned') else f'{self.name} as ENU'


class Step(NamedTuple):
    """One link of a route. `down` is from the parent to the child."""

    link: Link
    down: bool
    parent: str
    child: str


Route = list[Step]


def _half_turn(*axis: float) -> Link:
    link, zero = Link(static=True), np.zeros(1, np.int64)
    link.add(states(zero, zero, np.zeros((1, 3)), np.nan, np.array([*axis, 0])))
    return link


_NED_IN_ENU, _FRD_IN_FLU = _half_turn(0.5**0.5, 0.5**0.5, 0), _half_turn(1, 0, 0)


def _plain(name: str) -> str:
    return _SUFFIX.sub('', name)


class Tree:
    """The links that tf gives, and the state's pose as one more."""

    def __init__(self, settings: Settings) -> None:
        self.links: dict[tuple[str, str], Link] = {}
        self.state = Link(static=False)
        self.stated: FrameId | None = None
        """As the state's messages have it."""
        self.truth: FrameId | None = None
        self.world = FrameId()
        """Nameless if the state does not say. Any usual name for a world then means it."""
        self.body = self._child = 'base_link'
        self._settings = settings
        equal = [_plain(name.lstrip('/')) for name in settings.frames.equal]
        self._equal = dict.fromkeys(equal, max(equal, key=_is_world, default=''))
        self._routes: dict[tuple[str, FrameId], Route | None] = {}

    def add(self, poses: Mapping[tuple[str, str], Series], *, static: bool) -> None:
        """Takes one batch of transforms, by parent and child."""
        for key, samples in poses.items():
            if key not in self.links and len(self.links) < MAX_LINKS:
                self.links[key] = Link(static=static, since=int(samples.received[0]))
                self._routes.clear()
            if link := self.links.get(key):
                link.add(samples)

    def name_state(self, frame: FrameId, child: str) -> None:
        """The settings overrule what the state says. ArduPilot's names the body for its world."""
        named, self.stated = self._settings.frames, frame
        if (world := named.world.lstrip('/')) and world != frame.name:
            self.world = FrameId(world, world != _plain(world))
        elif frame.name and not ON_THE_VEHICLE.search(frame.name):
            self.world = frame
        child = named.body.lstrip('/') or (child if child != frame.name else '')
        self.body = self._child = child or 'base_link'
        if child and frame.converted:
            self.body = _plain(child) if _plain(child) != child else f'{child} as FLU'

    def find_state(self) -> Link:
        """Names the state's frames from the links alone. Returns the link that times it."""
        named, parents = self._settings.frames, {child: parent for parent, child in self.links}
        moving = sorted(child for (_, child), link in self.links.items() if not link.static)
        bodies = [name for name in {*parents, *parents.values()} if _A_BODY.search(name)] or [
            name for name in moving if not _is_world(name) and not _NO_VEHICLE.search(name)
        ]
        body = named.body.lstrip('/') or (bodies[0] if len(bodies) == 1 else '')
        above = [body]
        while above[-1] in parents and parents[above[-1]] not in above:
            above.append(parents[above[-1]])
        # The nearest world is odom rather than map, which may jump.
        world = named.world.lstrip('/') or next(filter(_is_world, above[1:]), above[-1])
        route = self._search(body, world, []) if body else None
        if not (timing := [step.link for step in route or [] if not step.link.static]):
            raise UnusableError(
                "they do not tell the vehicle's pose. Set frames.body and frames.world. The "
                f'frames that move: {", ".join(moving[:20]) or "none"}'
            )
        axes = self._settings.state.frame
        self.name_state(
            FrameId(world, axes == 'ned' or (axes == 'auto' and world != _plain(world))), body
        )
        return timing[0]

    @property
    def world_name(self) -> str:
        """What to call the state's frame, with ENU axes, in messages of our own."""
        name = _plain(self.world.name)
        return name if name and (name != self.world.name or not self.world.converted) else 'map'

    def route(self, role: str, frame: FrameId) -> Route | None:
        """To the frame that the engine takes this role in. None if there is no way."""
        if (role, frame) not in self._routes:
            if len(self._routes) > MAX_LINKS:
                self._routes.clear()
            self._routes[role, frame] = self._route(role, frame)
        return self._routes[role, frame]

    def goal(self, role: str) -> str:
        """The name of that frame, for people."""
        return (role == 'target_truth' and self.truth and self.truth.name) or self.world_name

    def _route(self, role: str, frame: FrameId) -> Route | None:
        assert self.stated
        settings, world = self._settings, self.world.node or 'map'
        on_vehicle = bool(ON_THE_VEHICLE.search(frame.name))
        if role == 'state':
            return self._search(self.body, world, [])
        if role == 'target_truth' and self.truth:
            return self._route_by_truth(frame, self.truth)
        if not frame.name or self._same(frame.name, self.world.name, self.world_name):
            return []
        if frame.name == self.stated.name and (role == 'prediction' or not on_vehicle):
            return []
        if role == 'target' and settings.target.frame == 'body':
            as_given = on_vehicle or frame.converted
            return [] if as_given else self._search(frame.node, self.body, [frame], world)
        if role != 'state_truth':
            return self._search(frame.node, world, [frame])
        if on_vehicle or settings.state.truth_yaw is not None:
            return []
        # The state's pose and a correction such as map to odom would each turn the truth into the
        # estimate. So it stops short of them, and is aligned like any truth of its own origin.
        route = self._search(frame.node, world, [frame], self.body)
        for index, step in enumerate(route or []):
            if route and step.down and not step.link.static:
                return route[:index]
        return route

    def _route_by_truth(self, frame: FrameId, truth: FrameId) -> Route | None:
        """The target's truth goes wherever the vehicle's does."""
        route: Route | None = []
        if not truth.name or ON_THE_VEHICLE.search(truth.name):
            return route if not frame.name or _is_world(self._alias(frame.name)) else None
        if frame.name and not self._same(frame.name, truth.name):
            route = self._search(frame.node, truth.node, [frame, truth], self.body)
        return None if route is None else route + (self.route('state_truth', truth) or [])

    def _same(self, name: str, *others: str) -> bool:
        return self._alias(_plain(name)) in [self._alias(_plain(other)) for other in others]

    def _alias(self, name: str) -> str:
        name = self._equal.get(name, name)
        anonymous = self.stated and not self.world.name
        return 'map' if anonymous and name == _plain(name) and _is_world(name) else name

    def _search(self, start: str, goal: str, given: list[FrameId], avoid: str = '') -> Route | None:
        """The fewest links, and of equal routes the one through the state."""
        links = [((self.world.node or 'map', self.body), self.state)] if self.state.parts else []
        links += self.links.items()
        links += [((f.node, f.name), _NED_IN_ENU) for f in (*given, self.world) if f.converted]
        links += [((self.body, name), _FRD_IN_FLU) for name in (self._child, f'{self.body}_frd')]
        steps = defaultdict(list)
        for names, link in links:
            parent, child = map(self._alias, names)
            steps[child].append((parent, Step(link, False, *names)))
            steps[parent].append((child, Step(link, True, *names)))
        routes: dict[str, Route] = {self._alias(start): []}
        queue = list(routes)
        for here in queue:
            for there, step in steps[here]:
                if there not in routes and there != self._alias(avoid):
                    routes[there] = [*routes[here], step]
                    queue.append(there)
        return routes.get(self._alias(goal))


def _is_world(name: str) -> bool:
    return bool(_A_WORLD.search(_plain(name)))
