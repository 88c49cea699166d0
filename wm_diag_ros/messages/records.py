"""What adapters read: many messages of one shape, a field at a time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

from wm_diag_ros.core.arrays import Ints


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

    def texts(self, path: str) -> tuple[list[str], Ints]:
        """The distinct values of a string, and which of them each message has."""


@dataclass
class Decoded:
    groups: list[Records]
    failures: int = 0
    why: str = ''
