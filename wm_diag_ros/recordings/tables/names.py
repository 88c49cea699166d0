"""What a column's heading says: a name, and perhaps a unit."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

NANOSECONDS = {'s': 10**9, 'ms': 10**6, 'us': 10**3, 'ns': 1}
_LENGTHS = {'m': 1.0, 'cm': 0.01, 'mm': 0.001, 'km': 1000.0, 'ft': 0.3048}
_ANGLES = {'rad': 1.0, 'deg': math.pi / 180}
_PLAIN = {'': 1.0}

UNITS: dict[str, dict[str, float]] = {
    'position': _PLAIN | _LENGTHS,
    'velocity': _PLAIN | {f'{unit}/s': size for unit, size in _LENGTHS.items()} | {'km/h': 1 / 3.6},
    'orientation': _PLAIN,
    'angular_velocity': _PLAIN | {f'{unit}/s': size for unit, size in _ANGLES.items()},
    'landed': _PLAIN,
    'target': _PLAIN | _LENGTHS,
}
"""For each quantity, what its units are in SI."""
ANY_UNIT = _ANGLES | {unit: size for sizes in UNITS.values() for unit, size in sizes.items()}

_SPELLINGS = {
    '': ('-', '1', 'bool', 'utc'),
    's': ('sec', 'secs', 'second', 'seconds'),
    'ms': ('msec', 'millis', 'milliseconds'),
    'us': ('\N{GREEK SMALL LETTER MU}s', 'usec', 'micros', 'microseconds'),
    'ns': ('nsec', 'nanos', 'nanoseconds'),
    'm': ('meter', 'meters', 'metre', 'metres'),
    'ft': ('feet',),
    'deg': ('\N{DEGREE SIGN}', 'degrees'),
    'rad': ('radians',),
    'm/s': ('mps', 'm s^-1', 'm/sec'),
    'km/h': ('kmh', 'kph'),
    'deg/s': ('\N{DEGREE SIGN}/s', 'dps'),
    'rad/s': ('radps', 'rad s^-1', 'rad/sec'),
}
_CANONICAL = {
    **{unit.replace('/', mark): unit for unit in (*ANY_UNIT, *NANOSECONDS) for mark in '/_'},
    **{spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings},
}
_SUFFIXES = '|'.join(re.escape(text) for text, unit in _CANONICAL.items() if unit)
_WITH_UNIT = re.compile(rf'(.+?)(?:\s*[\[(]([^][()]*)[\])]|(?:[_ ]| ?/ ?)({_SUFFIXES}))')
_LONGEST = 200


class Heading(NamedTuple):
    """A column, by its place from 0 and its text."""

    place: int
    text: str
    name: str
    """Without its unit, as `plain` writes it."""
    unit: str


def plain(text: str) -> str:
    """A name without the differences that do not matter."""
    return re.sub(r'[\s._-]+', '_', text.strip().casefold())


def heading(place: int, cell: str) -> Heading:
    """Splits a cell of the header into name and unit."""
    text = cell.strip()[:_LONGEST]
    if not (match := _WITH_UNIT.fullmatch(text.casefold())):
        return Heading(place, text, plain(text), '')
    unit = (match[2] or match[3] or '').strip()
    return Heading(place, text, plain(match[1]), _CANONICAL.get(unit, unit))
