"""Which of a table's columns make which topic."""

from __future__ import annotations

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from wm_diag_ros.errors import InputError
from wm_diag_ros.recordings.tables import exports
from wm_diag_ros.recordings.tables.names import ANY_UNIT, UNITS, Heading, plain
from wm_diag_ros.settings import Settings

_GROUPS = {
    'position': ('', 'xyz', ('', 'p', 't', 'p_', 'pos_', 'position_')),
    'velocity': ('v', 'xyz', ('v', 'v_', 'vel_', 'velocity_')),
    'orientation': ('q', 'xyzw', ('q', 'q_', 'quat_', 'orientation_')),
    'angular_velocity': ('w', 'xyz', ('w', 'w_', 'omega_', 'angular_velocity_')),
    'target': ('target_', 'xyz', ('target_',)),
}
"""The prefix of our names, the axes, and the usual prefixes in files."""
_KEYS = {group: [ours + axis for axis in axes] for group, (ours, axes, _) in _GROUPS.items()}
_USUAL = {
    't': ['t', 'time', 'timestamp', 'time_stamp', 'stamp', '_time'],
    'landed': ['landed'],
    'episode': ['episode'],
    **{
        ours + axis: [prefix + axis for prefix in prefixes]
        for ours, axes, prefixes in _GROUPS.values()
        for axis in axes
    },
}
_UNUSED = 'none'
_MOST_LISTED = 60


Quantities = dict[str, list[tuple[Heading, float]]]
"""For each field of a topic: its columns, and what turns each into SI."""


@dataclass
class Layout:
    """What each column that is used stands for."""

    time: Heading
    episode: Heading | None
    topics: dict[str, Quantities] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    px4_type: str = ''
    """If the state is a message of PX4."""
    sparse: bool = False
    """A topic whose cells in a row are all empty has no message there."""

    def headings(self, topic: str) -> list[Heading]:
        """The columns of a topic; none if there is no such topic."""
        return [one for columns in self.topics.get(topic, {}).values() for one, _ in columns]

    @property
    def used(self) -> list[Heading]:
        """The columns to read."""
        values = [one for topic in self.topics for one in self.headings(topic)]
        return sorted({self.time, self.episode or self.time, *values})


def expected_names(settings: Settings) -> set[str]:
    """Those by which the header is told from a title above it."""
    named = _spelled_out(settings.state.columns, 'state.columns', ()).values()
    return {plain(name) for names in (*_USUAL.values(), named) for name in names}


def lay_out(headings: Sequence[Heading], settings: Settings) -> Layout:
    """Finds the columns by their usual names, and by the settings."""
    px4 = (
        None if settings.state.columns.keys() & {'position', 'x'} else exports.px4_message(headings)
    )
    state = _Source(headings, settings.state.columns, 'state.columns', takes_spare=True)
    layout = Layout(state.required('t'), state.find('episode'))
    layout.sparse = exports.has_row_for_each_message(headings)
    topics, notes = layout.topics, layout.notes
    if px4:
        layout.px4_type = px4[0]
        topics['state'] = {name: [(one, 1.0) for one in parts] for name, parts in px4[1].items()}
        notes.append(f'It is read as a {px4[0].rpartition("/")[2]} of PX4: NED, in microseconds.')
    else:
        topics['state'] = state.vehicle(notes)
    if landed := state.find('landed'):
        topics['landed'] = {'landed': [_column(landed, 'landed')]}
    if all(map(state.find, _KEYS['target'])):
        topics['target'] = {'position': state.group('target')}
    if settings.state.truth_columns or settings.state.truth_topic:
        topics['truth'] = _truth(headings, settings, notes)
        if topics['truth']['position'] == topics['state']['position']:
            raise InputError(
                'the state and the truth are the same columns. '
                'Name the estimate in state.columns, or the truth in state.truth_columns.'
            )
    if settings.command.columns:
        given = [_named(headings, name, 'command.columns') for name in settings.command.columns]
        topics['command'] = _command(given, notes)
    for name, signal in settings.signals.items():
        if signal.columns or _matching(headings, name):
            key = f'signals.{name}.columns'
            given = [_named(headings, column, key) for column in signal.columns or [name]]
            topics[f'signals/{name}'] = {'values': [(one, 1.0) for one in given]}
    if px4 and topics.keys() & {'command', 'target'} and settings.state.frame != 'ned':
        raise InputError(
            "PX4's state is NED, as the other columns must be. Set state.frame to ned."
        )
    if layout.episode in [layout.time, *(one for name in topics for one in layout.headings(name))]:
        raise InputError('the episode column is used for numbers too. Mend state.columns.')
    return layout


def _truth(headings: Sequence[Heading], settings: Settings, notes: list[str]) -> Quantities:
    state = settings.state
    if state.truth_topic != 'truth':
        raise InputError('to score against the truth columns, set state.truth_topic to truth.')
    if state.frame == 'ned' and state.truth_frame == 'auto':
        raise InputError('the state is NED. Set state.truth_frame to ned or enu, as the truth is.')
    source = _Source(headings, state.truth_columns, 'state.truth_columns', takes_spare=False)
    if source.given.keys() & {'t', 'landed', 'episode', *_KEYS['target']}:
        raise InputError('t, landed, episode and target belong in state.columns, not the truth.')
    return source.vehicle(notes)


def _command(given: Sequence[Heading], notes: list[str]) -> Quantities:
    command = {'recorded': [(one, 1.0) for one in given]}
    unknown = [one.text for one in given if one.unit not in ANY_UNIT]
    if len(given) == 4 and not unknown:
        command['standard'] = [(one, ANY_UNIT[one.unit]) for one in given]
    else:
        why = f"the unit of '{unknown[0]}' is not known" if unknown else 'the others take four'
        notes.append(f'command.columns serve only the action space custom: {why}.')
    return command


class _Source:
    """The columns of one estimator or tracker."""

    def __init__(
        self,
        headings: Sequence[Heading],
        given: Mapping[str, str],
        setting: str,
        *,
        takes_spare: bool,
    ) -> None:
        """`takes_spare`: usual columns are its own, unless there is another's usual position."""
        self.given = _spelled_out(given, setting, headings)
        self._headings = headings
        self._setting = setting
        self._message = self._find_message()
        self._takes_spare = takes_spare
        self._mapped = self._message | self.given

    def find(self, key: str) -> Heading | None:
        if name := self._mapped.get(key):
            return None if name == _UNUSED else _named(self._headings, name, self._setting)
        found = self._usual(key)
        return _the_one(found, f'{key}. Choose with {self._setting}.{key}') if found else None

    def required(self, key: str) -> Heading:
        if found := self.find(key):
            return found
        listed = ', '.join(repr(one.text[:40]) for one in self._headings[:_MOST_LISTED])
        raise InputError(
            f'no column is called {" or ".join(_USUAL[key][:3])}. Name it with '
            f'--set {self._setting}.{key}=COLUMN. The header is taken to be: {listed}.'
        )

    def group(self, group: str) -> list[tuple[Heading, float]]:
        return [_column(self.required(key), group) for key in _KEYS[group]]

    def vehicle(self, notes: list[str]) -> Quantities:
        position = {key: self.required(key) for key in _KEYS['position']}
        usual = [(other, one) for key, one in position.items() for other in self._usual(key)]
        owns_usual = all(other == one for other, one in usual) and (
            self._takes_spare or bool(usual)
        )
        quantities = {'position': self.group('position')}
        for group in ('velocity', 'orientation', 'angular_velocity'):
            keys = _KEYS[group]
            names = [self._mapped.get(key) for key in keys]
            present = ', '.join(one.text for key in keys for one in self._usual(key))
            if _UNUSED in names or not (any(names) or present):
                continue
            if any(names) or (owns_usual and all(map(self._usual, keys))):
                if not (all(names) or owns_usual):
                    raise InputError(f'name all of {", ".join(keys)} in {self._setting}, or none.')
                quantities[group] = self.group(group)
            else:
                why = 'an axis is missing' if owns_usual else 'they may be of another source'
                notes.append(
                    f"{present} are not used with '{position['x'].text}', since {why}. "
                    f'{self._setting}.{group} names the right ones.'
                )
        used = [one for columns in quantities.values() for one, _ in columns]
        if twice := [one.text for one in used if used.count(one) > 1]:
            raise InputError(f"{self._setting} would use '{twice[0]}' for two things. Mend it.")
        if self._message and 'x' not in self.given:
            notes.append(f"The vehicle's pose is taken from the message of '{position['x'].text}'.")
        if (
            'twist' in self._message.get('vx', '').casefold()
            and not self.given.keys() & _KEYS['velocity']
        ):
            quantities['twist'] = quantities.pop('velocity')
            notes.append('The twist is taken to be in the frame that state.twist_frame gives.')
        return quantities

    def _find_message(self) -> dict[str, str]:
        """The columns that go with the position, if that is part of an exported message."""
        found = exports.messages(self._headings)
        if 'x' in self.given:
            message = found.get(_named(self._headings, self.given['x'], self._setting), {})
        elif found and not self._usual('x'):
            message = found[_the_one(list(found), f'x. Choose with {self._setting}.x')]
        else:
            return {}
        if exports.has_row_for_each_message(self._headings):
            message.pop('t', None)  # The rows of other topics lack this stamp.
        return message

    def _usual(self, key: str) -> list[Heading]:
        return [one for one in self._headings if one.name in _USUAL[key]]


def _spelled_out(
    given: Mapping[str, str], setting: str, headings: Sequence[Heading]
) -> dict[str, str]:
    """By our name for each column. A group's entry is a prefix: of `vx`, or else of `x`."""
    by_prefix, single = {}, {}
    for key, name in given.items():
        key = key.lower()
        if key in _GROUPS:
            in_full = any(one.name == plain(name + _KEYS[key][0]) for one in headings)
            for ours in _KEYS[key]:
                by_prefix[ours] = name if name == _UNUSED else name + ours[0 if in_full else -1 :]
        elif known := [ours for ours, usual in _USUAL.items() if key in usual]:
            single[known[0]] = name
        else:
            raise InputError(
                f'{setting}.{key} is not a setting. Use: {", ".join([*_USUAL, *_GROUPS])}.'
            )
    return by_prefix | single


def _matching(headings: Sequence[Heading], name: str) -> list[Heading]:
    return (
        [one for one in headings if one.text == name.strip()]
        or [one for one in headings if plain(one.text) == plain(name)]
        or [one for one in headings if one.name == plain(name)]
    )


def _named(headings: Sequence[Heading], name: str, setting: str) -> Heading:
    if not (found := _matching(headings, name)):
        nearest = difflib.get_close_matches(name, [one.text for one in headings], 3, 0)
        raise InputError(
            f"{setting} names '{name}', which is no column. The nearest: {', '.join(nearest)}."
        )
    return _the_one(found, f"'{name}'. Rename all but one")


def _the_one(found: Sequence[Heading], role_and_remedy: str) -> Heading:
    if found[1:]:
        listed = ' and '.join(f"'{one.text}' (column {one.place + 1})" for one in found)
        raise InputError(f'{listed} could each be {role_and_remedy}.')
    return found[0]


def _column(found: Heading, quantity: str) -> tuple[Heading, float]:
    units = UNITS[quantity]
    if found.unit not in units:
        known = ', '.join(unit for unit in units if unit) or 'none'
        raise InputError(
            f"the unit in '{found.text}' is not understood. Units for {quantity}: {known}."
        )
    return found, units[found.unit]
