"""The definition of a generated message class."""

from __future__ import annotations

import importlib
import re
from typing import Any

from wm_diag_ros.messages.definition import SCALAR, SEQUENCE, Definition, Field

_IDL_NAMES = {'boolean': 'bool', 'octet': 'byte', 'float': 'float32', 'double': 'float64'}
_FIELD_TYPE = re.compile(r'(sequence<)?([\w/]+)(?:<\d+>)?(?:\[(\d+)\])?')


def message_class(message_type: str) -> Any:
    """Raises ImportError or AttributeError where the package is not built and sourced."""
    package, *_, name = message_type.split('/')
    return getattr(importlib.import_module(f'{package}.msg'), name)


def definition_of(message_type: str) -> Definition:
    fields: dict[str, tuple[Field, ...]] = {}
    unread = [message_type]
    while unread:
        current = unread.pop()
        described = message_class(current).get_fields_and_field_types()
        fields[current] = tuple(_field(name, text) for name, text in described.items())
        unread += [
            one.type for one in fields[current] if '/' in one.type and one.type not in fields
        ]
    return Definition(message_type, fields)


def _field(name: str, described: str) -> Field:
    match = _FIELD_TYPE.match(described)
    assert match, described
    is_sequence, kind, fixed = match.groups()
    length = SEQUENCE if is_sequence else int(fixed or SCALAR)
    return Field(name, _IDL_NAMES.get(kind, kind).replace('/', '/msg/'), length)
