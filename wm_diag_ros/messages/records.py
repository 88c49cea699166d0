"""What adapters read: many messages of one shape, a field at a time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

from wm_diag_ros.core.arrays import Ints

Texts = tuple[list[str], Ints]
"""The distinct values of a string, and which of them each message has."""


class UnusableError(Exception):
    """The messages decode, but cannot serve. The text completes "cannot be used: ..."."""


class Records(Protocol):
    @property
    def received(self) -> Ints: ...

    @property
    def order(self) -> Ints:
        """Each message's place in its batch."""

    def has(self, path: str) -> bool: ...

    def numbers(self, path: str) -> NDArray[Any]:
        """(messages, elements). For a nested message, all its numbers in order."""

    def texts(self, path: str) -> Texts: ...

    def each_text(self, path: str) -> list[Texts]:
        """Of a string inside a sequence: one for each time that it occurs."""

    def lengths(self, path: str) -> list[int]:
        """Of a sequence, each time that it occurs."""

    def select(self, rows: Ints) -> Records:
        """Only these messages."""


@dataclass
class Decoded:
    groups: list[Records]
    failures: int = 0
    why: str = ''
