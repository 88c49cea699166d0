"""Message definitions from a bag's text or, where it has none, from known layouts."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from rosbags.interfaces import Nodetype
from rosbags.typesys import (
    Stores,
    TypesysError,
    get_types_from_idl,
    get_types_from_msg,
    get_typestore,
)

from wm_diag_ros.errors import InputError
from wm_diag_ros.messages.definition import SCALAR, SEQUENCE, Definition, Field

if TYPE_CHECKING:
    from rosbags.interfaces.typing import FieldDesc, Typesdict

LAYOUTS = Path(__file__).with_name('layouts')
"""Holds `package/Name.msg`, or `package/Name.RELEASE.msg` from the first release that had it."""

_IDL_HEADING = re.compile(r'^=+\nIDL: .*\n', re.MULTILINE)
_IDL_DIRECTIVE = re.compile(r'^\s*#.*$', re.MULTILINE)
_REMEDY = (
    'Store the definitions in the bag: with the message package sourced, run '
    '`ros2 bag convert` to MCAP, or record with `-s mcap`.'
)


@lru_cache(maxsize=64)
def stored_definition(
    type_name: str, text: str, *, is_idl: bool, encoding: Literal['cdr', 'ros1']
) -> Definition:
    try:
        types = _parse_idl(text) if is_idl else get_types_from_msg(text, type_name)
    except (TypesysError, AssertionError, LookupError, ValueError, RecursionError) as error:
        raise InputError(
            f'The definition of {type_name} in the bag cannot be parsed '
            f'({str(error)[:200]!r}). Choose another topic, or record it again.'
        ) from error
    return _definition(type_name, types, encoding)


def known_definitions(type_name: str) -> list[Definition]:
    """Every known layout of the type, newest first."""
    return [_definition(type_name, types, 'cdr') for types in _layouts(type_name) or [{}]]


def _layouts(type_name: str) -> list[Typesdict]:
    paths = [
        path
        for path in LAYOUTS.glob('*/*.msg')
        if f'{path.parent.name}/msg/{path.name.partition(".")[0]}' == type_name
    ]
    paths.sort(key=lambda path: [int(part) for part in path.name.split('.')[1:-1]], reverse=True)
    return [get_types_from_msg(path.read_text('utf-8'), type_name) for path in paths]


def _parse_idl(text: str) -> Typesdict:
    types: Typesdict = {}
    for part in _IDL_HEADING.split(text):
        if part.strip():
            types.update(get_types_from_idl(_IDL_DIRECTIVE.sub('', part)))
    return types


@cache
def _standard_types(encoding: str) -> Typesdict:
    # Iron was the first release to store definitions in every bag.
    return get_typestore(Stores.ROS1_NOETIC if encoding == 'ros1' else Stores.ROS2_HUMBLE).fielddefs


def _definition(type_name: str, types: Typesdict, encoding: Literal['cdr', 'ros1']) -> Definition:
    fields: dict[str, tuple[Field, ...]] = {}

    def add(name: str, parents: tuple[str, ...]) -> None:
        if name in parents:
            raise InputError(f'The definition of {name} contains itself. Record the topic again.')
        if name in fields:
            return
        found = types.get(name) or _standard_types(encoding).get(name)
        found = found or next((layout[name] for layout in _layouts(name)), None)
        if found is None:
            raise InputError(f'The bag has no definition of {name}, nor is one known. {_REMEDY}')
        fields[name] = tuple(_field(*member) for member in found[1])
        for field in fields[name]:
            if '/' in field.type:
                add(field.type, (*parents, name))

    add(type_name, ())
    return Definition(type_name, fields, encoding)


def _field(name: str, description: FieldDesc) -> Field:
    if description[0] == Nodetype.BASE:
        return Field(name, description[1][0], SCALAR)
    if description[0] == Nodetype.NAME:
        return Field(name, description[1], SCALAR)
    element, length = description[1]
    is_array = description[0] == Nodetype.ARRAY
    if is_array and length < 1:
        # A `Field` would take that length for a scalar or a sequence.
        raise InputError(f'The bag defines {name} as an array of {length}. Choose another topic.')
    return _field(name, element)._replace(length=length if is_array else SEQUENCE)
