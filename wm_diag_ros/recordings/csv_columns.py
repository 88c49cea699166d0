"""Which of a CSV's columns make which topic."""

from __future__ import annotations

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wm_diag_ros.errors import InputError
from wm_diag_ros.recordings.csv_names import ANY_UNIT, UNITS, Heading, plain
from wm_diag_ros.settings import Settings

_GROUPS = {
    'position': ('', 'xyz', ('', 'p', 't', 'p_', 'pos_', 'position_')),
    'velocity': ('v', 'xyz', ('v', 'v_', 'vel_', 'velocity_')),
    'orientation': ('q', 'xyzw', ('q', 'q_', 'quat_', 'orientation_')),
    'angular_velocity': ('w', 'xyz', ('w', 'w_', 'omega_', 'angular_velocity_')),
}
"""The prefix of our names, the axes, and the usual prefixes in files."""
_KEYS = {group: [ours + axis for axis in axes] for group, (ours, axes, _) in _GROUPS.items()}
_USUAL = {
    't': ['t', 'time', 'timestamp', 'time_stamp', 'stamp'],
    'landed': ['landed'],
    **{
        ours + axis: [prefix + axis for prefix in prefixes]
        for ours, axes, prefixes in _GROUPS.values()
        for axis in axes
    },
}
_UNUSED = 'none'
_MOST_LISTED = 60


class Column(NamedTuple):
    heading: Heading
    to_si: float


Quantities = dict[str, list[Column]]


@dataclass
class Layout:
    time: Heading
    topics: dict[str, Quantities] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def expected_names(settings: Settings) -> set[str]:
    """Those by which the header is told from a title above it."""
    named = _spelled_out(settings.state.columns, 'state.columns', ()).values()
    return {plain(name) for names in (*_USUAL.values(), named) for name in names}


def lay_out(headings: Sequence[Heading], settings: Settings) -> Layout:
    state = _Source(headings, settings.state.columns, 'state.columns')
    layout = Layout(state.required('t'))
    layout.topics['state'] = state.vehicle(layout.notes, takes_spare=True)
    if landed := state.find('landed'):
        layout.topics['landed'] = {'landed': [_column(landed, 'landed')]}
    if settings.state.truth_columns or settings.state.truth_topic:
        truth = layout.topics['truth'] = _truth(headings, settings, layout.notes)
        if truth['position'] == layout.topics['state']['position']:
            raise InputError(
                'the state and the truth are the same columns. '
                'Name the estimate in state.columns, or the truth in state.truth_columns.'
            )
    if settings.command.columns:
        given = [_named(headings, name, 'command.columns') for name in settings.command.columns]
        layout.topics['command'] = _command(given, layout.notes)
    return layout


def _truth(headings: Sequence[Heading], settings: Settings, notes: list[str]) -> Quantities:
    state = settings.state
    if state.truth_topic != 'truth':
        raise InputError('to score against the truth columns, set state.truth_topic to truth.')
    if state.frame == 'ned' and state.truth_frame == 'auto':
        raise InputError('the state is NED. Set state.truth_frame to ned or enu, as the truth is.')
    source = _Source(headings, state.truth_columns, 'state.truth_columns')
    if source.mapped.keys() & {'t', 'landed'}:
        raise InputError('the truth shares t and landed with the state. Set them in state.columns.')
    return source.vehicle(notes, takes_spare=False)


def _command(given: Sequence[Heading], notes: list[str]) -> Quantities:
    command = {'recorded': [Column(one, 1.0) for one in given]}
    unknown = [one.text for one in given if one.unit not in ANY_UNIT]
    if len(given) == 4 and not unknown:
        command['standard'] = [Column(one, ANY_UNIT[one.unit]) for one in given]
    else:
        why = f"the unit of '{unknown[0]}' is not known" if unknown else 'the others take four'
        notes.append(f'command.columns serve only the action space custom: {why}.')
    return command


class _Source:
    """The columns of one estimator or tracker."""

    def __init__(self, headings: Sequence[Heading], given: Mapping[str, str], setting: str) -> None:
        self.mapped = _spelled_out(given, setting, headings)
        self._headings = headings
        self._setting = setting

    def find(self, key: str) -> Heading | None:
        if name := self.mapped.get(key):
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

    def vehicle(self, notes: list[str], *, takes_spare: bool) -> Quantities:
        """`takes_spare`: usual columns are its own, unless there is another's usual position."""
        position = {key: self.required(key) for key in _KEYS['position']}
        usual = [(other, one) for key, one in position.items() for other in self._usual(key)]
        owns_usual = all(other == one for other, one in usual) and (takes_spare or bool(usual))
        quantities = {'position': [_column(one, 'position') for one in position.values()]}
        for group, keys in list(_KEYS.items())[1:]:
            names = [self.mapped.get(key) for key in keys]
            present = ', '.join(one.text for key in keys for one in self._usual(key))
            if _UNUSED in names or not (any(names) or present):
                continue
            if any(names) or (owns_usual and all(map(self._usual, keys))):
                if not (all(names) or owns_usual):
                    raise InputError(f'name all of {", ".join(keys)} in {self._setting}, or none.')
                quantities[group] = [_column(self.required(key), group) for key in keys]
            else:
                why = 'an axis is missing' if owns_usual else 'they may be of another source'
                notes.append(
                    f"{present} are not used with '{position['x'].text}', since {why}. "
                    f'{self._setting}.{group} names the right ones.'
                )
        used = [column.heading for columns in quantities.values() for column in columns]
        if twice := [one.text for one in used if used.count(one) > 1]:
            raise InputError(f"{self._setting} would use '{twice[0]}' for two things. Mend it.")
        return quantities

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


def _named(headings: Sequence[Heading], name: str, setting: str) -> Heading:
    found = (
        [one for one in headings if one.text == name.strip()]
        or [one for one in headings if plain(one.text) == plain(name)]
        or [one for one in headings if one.name == plain(name)]
    )
    if not found:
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


def _column(found: Heading, quantity: str) -> Column:
    units = UNITS[quantity]
    if found.unit not in units:
        known = ', '.join(unit for unit in units if unit) or 'none'
        raise InputError(
            f"the unit in '{found.text}' is not understood. Units for {quantity}: {known}."
        )
    return Column(found, units[found.unit])
