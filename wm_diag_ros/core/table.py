"""A dataclass whose arrays share their first axis."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

T = TypeVar('T', bound='Table')


class Table:
    """Fields that are not arrays describe all rows alike."""

    def __len__(self) -> int:
        return next(len(value) for value in vars(self).values() if isinstance(value, np.ndarray))

    def __getitem__(self: T, rows: Any) -> T:
        if isinstance(rows, np.ndarray) and rows.dtype == bool and rows.all():
            rows = slice(None)  # views cost less than copies
        return type(self)(
            **{
                name: value[rows] if isinstance(value, np.ndarray | Table) else value
                for name, value in vars(self).items()
            }
        )


def join(parts: Sequence[T]) -> T:
    first = parts[0]
    if len(parts) == 1:
        return first
    fields = dict(vars(first))
    for name, value in fields.items():
        if isinstance(value, np.ndarray):
            fields[name] = np.concatenate([getattr(part, name) for part in parts])
        elif isinstance(value, Table):
            fields[name] = join([getattr(part, name) for part in parts])
    return type(first)(**fields)
