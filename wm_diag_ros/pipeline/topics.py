"""Which topic plays which role. The same rules serve a bag and a live graph."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any, NamedTuple

from wm_diag_ros.core.cameras import Camera, Depth
from wm_diag_ros.core.signals import STANDARD, signal
from wm_diag_ros.errors import InputError
from wm_diag_ros.messages.adapters.images import COMPRESSED, IMAGE
from wm_diag_ros.messages.adapters.tf import TF, is_static
from wm_diag_ros.messages.registry import (
    PREDICTION,
    PREDICTION_ADAPTERS,
    SERIES_ADAPTERS,
    series_adapter,
)
from wm_diag_ros.pipeline.vehicles import is_of_a_stack, other_vehicles, vehicle_of
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.schema import SignalSource

Role = str
"""The name of a signal, or `prediction`."""
SETTING = {**{name: signal(name).key for name in STANDARD}, 'prediction': 'prediction.topics'}
_INTO_THE_AUTOPILOT = re.compile(r'/fmu/in/')
_NOT_THE_VEHICLE = re.compile(
    r'setpoint|goal|target|waypoint|initialpose|reference|truth|/odometry/out$'
    r'|^(vehicle_(visual|mocap)_odometry|estimator_|external_ins_)'
)
_THE_AUTOPILOTS_OWN = re.compile(
    r'(^|/)(vehicle_(odometry|local_position)(_v\d+)?|local_position/(odom|pose))$'
)

_IMAGES = IMAGE, COMPRESSED
_A_COMMAND = re.compile(r'cmd|command|setpoint')
_AN_ECHO = re.compile(r'/target_(local|attitude)$|/fmu/out/')
_RATE_TYPES = ('px4_msgs/msg/VehicleRatesSetpoint', 'mavros_msgs/msg/AttitudeTarget')


class Use(NamedTuple):
    topic: str
    type: str
    role: Role
    cameras: tuple[Camera, ...] = ()
    """As the models that look at this topic declare it."""


@dataclass
class Choice:
    uses: list[Use] = field(default_factory=list)
    unmet: dict[Role, str] = field(default_factory=dict)
    """For each role that is needed or named and has no topic: why, and the remedy."""
    optional: tuple[Role, ...] = ()
    """Roles that are only shown. Trouble with them changes no result."""
    transforms: list[Use] = field(default_factory=list)
    """The tf topics. They are read only once a frame needs them."""

    working: Collection[str] = ()

    def topic(self, role: Role) -> str | None:
        return next((use.topic for use in self.uses if use.role == role), None)

    def describe(self) -> dict[str, Any]:
        """The topic in each role, as results show it."""
        described: dict[str, Any] = dict.fromkeys(SETTING) | {u.role: u.topic for u in self.uses}
        described['prediction'] = [use.topic for use in self.uses if use.role == 'prediction']
        return described


def choose(
    available: Mapping[str, str],
    settings: Settings,
    namespace: str = '/',
    action_space: str | None = None,
    declared: Sequence[Mapping[str, object]] = (),
    working: Collection[str] = (),
) -> Choice:
    """`available` maps the topics that have messages, or a publisher, to their types.

    Commands are needed only for a model with an `action_space`. With 'none' they are left alone;
    with None they are taken if they can be told. `declared` holds each model's `signals`. A topic
    that is `working` in its role keeps that role, whatever rivals appear.
    """
    prefix = namespace.rstrip('/') + '/'
    choice = Choice(working=working)
    named = {role: given for role, key in SETTING.items() if (given := attrgetter(key)(settings))}
    for role, names in named.items():
        for name in dict.fromkeys([names] if isinstance(names, str) else names):
            topic = name if name.startswith('/') or name in available else prefix + name
            if why := _unfit(topic, role, available):
                choice.unmet[role] = f'{SETTING[role]}: {why}'
            elif (use := Use(topic, available[topic], role)) not in choice.uses:
                choice.uses.append(use)

    taken = {use.topic for use in choice.uses}
    free = {topic: kind for topic, kind in sorted(available.items()) if topic not in taken}
    # Outside the namespace is another vehicle, for all we know.
    ours = {t: kind for t, kind in free.items() if t.startswith(prefix) or prefix == '/'}
    if 'state' not in named:
        _find_state(choice, ours, free, settings, prefix)
    state = choice.topic('state')
    if others := other_vehicles(state, _states(available)):
        free = {topic: kind for topic, kind in free.items() if not topic.startswith(others)}
        ours = {topic: kind for topic, kind in ours.items() if topic in free}
    if state and 'validity' not in named:
        _find_validity(choice, state, available)
    beside = re.sub('local_position/pose$', 'local_position/velocity_local', state or '')
    if 'state_velocity' not in named and free.get(beside) in _types('state_velocity'):
        choice.uses.append(Use(beside, free[beside], 'state_velocity'))
    if state:
        _find_transforms(choice, state, available, settings, prefix)
    if state and 'landed' not in named:
        _find_signal(choice, 'landed', state, ours, free)
    if state and 'command' not in named and action_space != 'none':
        _find_command(choice, state, ours, action_space)
    command = choice.topic('command')
    if state and 'mode' not in named and not settings.command.always_obeyed:
        _find_signal(choice, 'mode', state, ours, free)
        if not command:  # then it is only shown
            choice.optional = ('mode',)
            choice.unmet.pop('mode', None)
    if action_space is None and 'command' not in named:
        choice.optional = ('command', 'mode')
        for role in choice.optional:
            choice.unmet.pop(role, None)
    for name in settings.signals:
        kinds = dict.fromkeys(one[name] for one in declared if name in one)
        if len({type(kind) for kind in kinds}) > 1:
            raise InputError(f"The models declare '{name}' as signals of different kinds.")
        cameras = tuple(kind for kind in kinds if isinstance(kind, Camera))
        # A camera that no model looks through is not decoded.
        if cameras or available.get(settings.signals[name].topic) not in _IMAGES:
            _find_further(choice, Use('', '', name, cameras), settings, available, prefix)
    if 'prediction' not in named:
        choice.uses += [
            Use(t, kind, 'prediction') for t, kind in ours.items() if kind == PREDICTION
        ]
    return choice


def asking_for(names: Iterable[str], settings: Settings) -> Settings:
    """The settings, with these further signals among those that are read."""
    signals = {**dict.fromkeys(names, SignalSource()), **settings.signals}
    if taken := signals.keys() & SETTING.keys():
        raise InputError(f"'{min(taken)}' is a standard signal. Give yours another name.")
    return replace(settings, signals=signals)


def _find_further(
    choice: Choice, wanted: Use, settings: Settings, available: Mapping[str, str], prefix: str
) -> None:
    """The topic that the settings name; else a table's; else the only one of the right kind."""
    name, cameras = wanted.role, wanted.cameras
    key, topic = signal(name).key, settings.signals[name].topic
    ours = {topic: kind for topic, kind in available.items() if topic.startswith(prefix)}
    if topic:
        found = [one for one in (topic, prefix + topic) if one in available][:1]
    elif f'signals/{name}' in available:
        found = [f'signals/{name}']
    elif cameras:
        found = _cameras(ours, depth=isinstance(cameras[0], Depth))
    else:
        found = [topic for topic, kind in ours.items() if kind in signal(name).fields]
    if not found:
        choice.unmet[name] = (
            f'{key}: no publisher or message on {topic}.'
            if topic
            else f"there is no signal '{name}'. Set {key} or, for a table, signals.{name}.columns."
        )
    elif not series_adapter(name, available[found[0]], settings, cameras):
        choice.unmet[name] = (
            f'{found[0]} is no camera. Set {key} to one of: {_listed(_IMAGES)}.'
            if cameras
            else f'name the numbers to read from {found[0]} in signals.{name}.fields.'
        )
    else:
        _take_the_one(choice, name, found, available, cameras)


def _cameras(available: Mapping[str, str], *, depth: bool) -> list[str]:
    """Depth and colour share their types, so only the names tell. A compressed twin is left."""
    found = [t for t, kind in available.items() if kind in _IMAGES]
    found = [t for t in found if t.rpartition('/')[0] not in found]
    return [t for t in found if ('depth' in t.lower()) == depth] or found


def _states(available: Mapping[str, str]) -> list[str]:
    kinds = _types('state')
    return [t for t, kind in available.items() if kind in kinds and not _NOT_THE_VEHICLE.search(t)]


def _types(role: Role) -> Collection[str]:
    return PREDICTION_ADAPTERS if role == 'prediction' else SERIES_ADAPTERS[role]


def _listed(types: Collection[str]) -> str:
    return ', '.join(kind.replace('/msg/', '/') for kind in types if '/msg/' in kind)


def _unfit(topic: str, role: Role, available: Mapping[str, str]) -> str:
    if topic not in available:
        fitting = [name for name, kind in available.items() if kind in _types(role)]
        nearest = difflib.get_close_matches(topic, fitting, n=3, cutoff=0)
        hint = f' Topics that could serve: {", ".join(nearest)}.' if nearest else ''
        return f'no publisher or message on {topic}.{hint}'
    if available[topic] not in _types(role) and (role, available[topic]) != ('state', TF):
        return f'{topic} is a {available[topic]}. Use one of: {_listed(_types(role))}.'
    if role == 'state' and _INTO_THE_AUTOPILOT.search(topic):
        return f'{topic} is an input of PX4, not its state. Use a topic under /fmu/out.'
    return ''


def _take_the_one(
    choice: Choice,
    role: Role,
    found: list[str],
    types: Mapping[str, str],
    cameras: tuple[Camera, ...] = (),
) -> None:
    found = [topic for topic in found if topic in choice.working][:1] or found
    if found[1:]:
        choice.unmet[role] = (
            f'several topics could be the {role}: {", ".join(found)}. Set {signal(role).key}.'
        )
    else:
        choice.uses.append(Use(found[0], types[found[0]], role, cameras))


def _find_state(
    choice: Choice,
    ours: Mapping[str, str],
    free: Mapping[str, str],
    settings: Settings,
    prefix: str,
) -> None:
    possible = [
        topic
        for topic, kind in free.items()
        if kind in _types('state') and not _INTO_THE_AUTOPILOT.search(topic)
    ]
    likely = [topic for topic in possible if topic in ours and not _NOT_THE_VEHICLE.search(topic)]
    # The first PX4 has no namespace, and the next are px4_1 and px4_2.
    likely = [
        topic for topic in likely if vehicle_of(topic) == prefix and is_of_a_stack(topic)
    ] or likely
    likely = [topic for topic in likely if topic in choice.working] or likely
    likely = [topic for topic in likely if _THE_AUTOPILOTS_OWN.search(topic)] or likely
    for kind in _types('state'):
        if found := [topic for topic in likely if ours[topic] == kind]:
            _take_the_one(choice, 'state', found, ours)
            return
    # Outside the namespace, only its name tells our vehicle from another.
    for within in (ours, free if settings.frames.body else {}):
        if found := [t for t, kind in within.items() if kind == TF and not is_static(t)]:
            _take_the_one(choice, 'state', found, free)
            return
    choice.unmet['state'] = (
        f'no publisher or message of a state type ({_listed(_types("state"))}).'
        + (f' Set state.topic if it is one of: {", ".join(possible)}.' if possible else '')
    )


def _find_validity(choice: Choice, state: str, available: Mapping[str, str]) -> None:
    """PX4's local position, if it is the state or of the same vehicle."""
    for topic, kind in sorted(available.items(), key=lambda item: item[0] != state):
        own = _THE_AUTOPILOTS_OWN.search(topic) and _THE_AUTOPILOTS_OWN.search(state)
        if kind in _types('validity') and own and vehicle_of(topic) == vehicle_of(state):
            choice.uses.append(Use(topic, kind, 'validity'))
            return


def _find_transforms(
    choice: Choice, state: str, available: Mapping[str, str], settings: Settings, prefix: str
) -> None:
    """Those that the settings name; else all at or above the state's namespace, or ours."""
    found = [topic for topic, kind in available.items() if kind == TF]
    named = [one if one.startswith('/') else prefix + one for one in settings.frames.topics]
    if absent := [topic for topic in named if topic not in found]:
        choice.unmet['tf'] = f'frames.topics: no publisher or message of {TF} on {absent[0]}.'
    for topic in found:
        folder = topic[: topic.rfind('/') + 1]
        near = state.startswith(folder) or prefix.startswith(folder)
        if topic != state and (topic in named if named else near):
            choice.transforms.append(Use(topic, TF, 'tf'))


def _find_signal(
    choice: Choice, role: Role, state: str, ours: Mapping[str, str], free: Mapping[str, str]
) -> None:
    """The one beside the state; else the only one, unless that is another autopilot's."""
    found = [t for t, kind in free.items() if kind in _types(role) and '/fmu/in/' not in t]
    if beside := [topic for topic in found if state.startswith(topic[: topic.rfind('/') + 1])]:
        found = [max(beside, key=lambda topic: topic.rfind('/'))]
    else:
        found = [t for t in found if t in ours and not _THE_AUTOPILOTS_OWN.search(state)]
    if found:
        _take_the_one(choice, role, found, free)


def _find_command(choice: Choice, state: str, ours: Mapping[str, str], space: str | None) -> None:
    def fits(topic: str, kind: str) -> bool:
        # A twist may be a measurement, and as a command that would give away the future.
        if 'Twist' in kind:
            return space not in ('position', 'body_rate') and bool(_A_COMMAND.search(topic))
        is_rates = kind in _RATE_TYPES
        return space in (None, 'custom') or 'msg/' not in kind or is_rates == (space == 'body_rate')

    vehicle = state.partition('/fmu/')[0] + '/fmu/' if '/fmu/' in state else ''
    found = [
        topic
        for topic, kind in ours.items()
        if kind in _types('command')
        and fits(topic, kind)
        and ('/fmu/' not in topic or topic.startswith(vehicle))
    ]
    found = [topic for topic in found if not _AN_ECHO.search(topic)] or found
    if found:
        _take_the_one(choice, 'command', found, ours)
    else:
        choice.unmet['command'] = (
            f'no publisher or message of commands for the action space {space}. Set command.topic '
            f'(of {_listed(_types("command"))}) or, for a CSV, command.columns.'
        )
