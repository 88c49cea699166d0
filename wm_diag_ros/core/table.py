"""A dataclass whose arrays share their first axis."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

T = TypeVar('T', bound='Table')


class Table:
    """Fields that are not arrays describe all rows alike."""

    def __len__(self) -> int:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                return len(value)
        raise TypeError('a table needs an array')

    def __getitem__(self: T, rows: Any) -> T:
        if (
            isinstance(rows, np.ndarray)
            and rows.dtype == bool
            and np.count_nonzero(rows) == len(rows)
        ):
            return _made(type(self), vars(self).copy())
        fields = vars(self).items()
        return _made(type(self), {k: v[rows] if isinstance(v, _BY_ROW) else v for k, v in fields})

    def copy(self: T) -> T:
        """With arrays of its own."""
        fields = vars(self).items()
        return _made(type(self), {k: v.copy() if isinstance(v, _BY_ROW) else v for k, v in fields})


class Named(Table):
    """Arrays by name, for a table whose columns are not known beforehand."""

    def __init__(self, arrays: Mapping[str, Any]) -> None:
        vars(self).update(arrays)

    def __getitem__(self, key: Any) -> Any:
        return vars(self)[key] if isinstance(key, str) else super().__getitem__(key)

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __bool__(self) -> bool:
        return bool(vars(self))


_BY_ROW = np.ndarray, Table


def _made(kind: type[T], fields: dict[str, Any]) -> T:
    """Past `__init__`, which would cost more than most selections do."""
    table = object.__new__(kind)
    table.__dict__ = fields
    return table


def join(parts: Sequence[T]) -> T:
    """The rows of all the parts, which must have the same fields."""
    first = parts[0]
    if len(parts) == 1:
        return first
    fields = dict(vars(first))
    for name, value in fields.items():
        if isinstance(value, np.ndarray):
            fields[name] = np.concatenate([getattr(part, name) for part in parts])
        elif isinstance(value, Table):
            fields[name] = join([getattr(part, name) for part in parts])
    return _made(type(first), fields)
