"""Message definitions, in one form whether they come from a bag or from a generated class."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

SCALAR = 0
SEQUENCE = -1


class Field(NamedTuple):
    name: str
    type: str
    """A primitive as .msg files spell it (`float64`, `string`), or `package/msg/Name`."""
    length: int
    """`SCALAR`, `SEQUENCE` (bounded or not), or the length of a fixed array."""


@dataclass(frozen=True)
class Definition:
    type: str
    fields: Mapping[str, tuple[Field, ...]]
    """The fields of `type` and of every message type nested in it."""
    encoding: Literal['cdr', 'ros1'] = 'cdr'
