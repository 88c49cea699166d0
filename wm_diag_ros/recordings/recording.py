"""What every file format offers to the audit."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from wm_diag_ros.messages.columns import Messages
from wm_diag_ros.messages.definition import Definition


@dataclass(frozen=True)
class Topic:
    name: str
    type: str
    """As `package/msg/Name`."""
    count: int
    """Messages that the storage really holds."""


@dataclass(frozen=True)
class Episode:
    """Among a recording's batches: those that follow belong to this episode."""

    label: str


class Recording(Protocol):
    """An open recording. Every failure is an `InputError`."""

    @property
    def format(self) -> str:
        """For people: `mcap`, `sqlite3 (zstd)`."""

    @property
    def topics(self) -> Sequence[Topic]: ...

    @property
    def duration(self) -> float:
        """Seconds from the first receive time to the last; 0 when empty."""

    @property
    def notes(self) -> Sequence[str]:
        """What was odd but cost no message. Reading may add more."""

    @property
    def losses(self) -> Sequence[str]:
        """What could not be read, and what was recovered. Reading may add more."""

    def definitions(self, topic: str) -> Sequence[Definition]:
        """The topic's stored definition or, without one, the known layouts of its type."""

    def read(self, topics: Collection[str]) -> Iterator[Mapping[str, Messages] | Episode]:
        """Batches of a few megabytes, in order of receipt.

        Where the recorder's clock was set back, the runs come as written, and no batch spans two.
        """
