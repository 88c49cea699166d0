"""One value, as typed or as ROS passes it, turned into the type that the schema wants."""

from __future__ import annotations

import contextlib
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from wm_diag_ros.errors import InputError

_TRUTHS = {'true': True, 'yes': True, 'on': True, 'false': False, 'no': False, 'off': False}


class Unquoted(str):
    """Text whose type is for the schema to say: `1e-3` may be a number, and `y` a column."""


def convert(key: str, value: Any, kind: Any) -> Any:
    origin, details = get_origin(kind), get_args(kind)
    if kind is Any:
        return _inferred(value)
    if origin is Union:
        is_cleared = str(value).strip().lower() in ('', 'none', 'null')
        return None if is_cleared else convert(key, value, details[0])
    if origin is tuple:
        if isinstance(value, str):
            value = value.split(',')
        items = value if isinstance(value, list | tuple) else [] if value is None else [value]
        return tuple(convert(key, item, details[0]) for item in items if item != '')
    if isinstance(value, list | tuple):
        raise InputError(f'{key} takes one value, not a list.')
    text = '' if value is None else str(value).strip()
    if origin is Annotated:
        return _number(key, text, details[0], *details[1])
    if origin is Literal or kind is bool:
        choices = _TRUTHS if kind is bool else {choice: choice for choice in details}
        if text.lower() not in choices:
            raise InputError(f"{key} is '{text}'. Use one of: {', '.join(choices)}.")
        return choices[text.lower()]
    return text


def _number(key: str, text: str, kind: type, low: float, high: float) -> Any:
    with contextlib.suppress(ValueError):
        number = float(text)
        if low <= number <= high and number == kind(number):
            return kind(number)
    wanted = 'a whole number' if kind is int else 'a number, with a decimal point and no unit,'
    raise InputError(f"{key} is '{text}'. Use {wanted} from {low:g} to {high:g}.")


def _inferred(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_inferred(item) for item in value]
    if not isinstance(value, Unquoted):
        return value
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(value)
    return _TRUTHS.get(value.lower(), str(value))
