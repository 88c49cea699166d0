"""A recording whose useful topics are already arrays."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from wm_diag_ros.messages.columns import Columns
from wm_diag_ros.messages.definition import Definition
from wm_diag_ros.recordings.recording import Episode, Topic


@dataclass
class InMemory:
    """A `Recording` that holds no file open. `batches` does the work of `read`."""

    format: str
    topics: Sequence[Topic]
    duration: float
    notes: Sequence[str]
    losses: Sequence[str]
    batches: Callable[[Collection[str]], Iterator[Mapping[str, Columns] | Episode]]

    def definitions(self, topic: str) -> Sequence[Definition]:
        return []

    def read(self, topics: Collection[str]) -> Iterator[Mapping[str, Columns] | Episode]:
        return self.batches(topics)
