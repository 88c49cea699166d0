"""Rows of any table, gathered by episode and handed out as topics."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wm_diag_ros.core.arrays import SECOND, Flags, Floats, Ints
from wm_diag_ros.errors import InputError
from wm_diag_ros.messages.adapters import table
from wm_diag_ros.messages.columns import Columns
from wm_diag_ros.recordings.in_memory import InMemory
from wm_diag_ros.recordings.recording import Episode, Topic

BATCH_ROWS = 32_768

_TYPES = {
    'state': table.STATE,
    'truth': table.STATE,
    'landed': table.LANDED,
    'command': table.COMMAND,
    'target': table.TARGET,
}
_LONGEST_PAUSE = 3600 * SECOND
_WHOLE = re.compile(r'^(\d+)\.0+$')


class Rows:
    """The rows that have a time, one episode after another.

    `topics` holds each topic's fields, as (rows, width). They are kept, not copied. If they are
    `sparse`, a topic has no message in a row where all its values are NaN.
    """

    def __init__(
        self,
        time: NDArray[Any],
        labels: NDArray[Any] | None,
        topics: Mapping[str, Mapping[str, Floats]],
        lines: Ints | None = None,
        *,
        sparse: bool = False,
    ) -> None:
        self._lines = lines
        self._kept = np.flatnonzero(np.isfinite(time))
        self.untimed = len(time) - len(self._kept)
        if len(self._kept) < 2:
            raise InputError('it has fewer than two rows with a time, so it holds no flight.')
        self.episodes: dict[int, Episode] = {}
        """By their first rows. Empty if there are no labels."""
        if labels is not None:
            self._gather(labels[self._kept])
        order = self._kept if self.untimed or (np.diff(self._kept) < 0).any() else slice(None)
        self.time = time[order]
        self.topics = {
            topic: {name: values[order] for name, values in fields.items()}
            for topic, fields in topics.items()
        }
        self._sent = {name: filled(fields) for name, fields in self.topics.items() if sparse}
        self.continues = np.ones(len(self.time), bool)
        """Whether a row is in the episode of the row before."""
        self.continues[[0, *self.episodes]] = False

    def place(self, row: int) -> str:
        """Where the user finds a row."""
        index = self._kept[row]
        return f'row {index} (from 0)' if self._lines is None else f'line {self._lines[index]}'

    def _gather(self, labels: NDArray[Any]) -> None:
        """Episodes come in the order of their first rows."""
        runs = np.flatnonzero(np.append(True, labels[1:] != labels[:-1]))
        numbers: dict[str, int] = {}
        try:
            of_run = [numbers.setdefault(_text(one), len(numbers)) for one in labels[runs].tolist()]
        except UnicodeDecodeError as error:
            raise InputError('a label in episode is not UTF-8. Use numbers or text.') from error
        if '' in numbers:
            raise InputError(
                f'{self.place(runs[of_run.index(numbers[""])])} has no episode. Fill it in on '
                'every row, or set state.columns.episode to none.'
            )
        episode = np.repeat(of_run, np.diff(runs, append=len(labels)))
        self._kept = self._kept[episode.argsort(kind='stable')]
        sizes = np.bincount(episode)
        starts = (sizes.cumsum() - sizes).tolist()
        self.episodes = dict(zip(starts, map(Episode, numbers), strict=True))

    def recording(
        self,
        kind: str,
        stamp: Ints,
        notes: Sequence[str],
        losses: Sequence[str],
        state_type: str = '',
    ) -> InMemory:
        """Receipt runs on where the stamps go back, which keeps each row with its own flight."""
        waited = np.clip(np.diff(stamp, prepend=stamp[0]), 1, _LONGEST_PAUSE)
        received = stamp[0] - 1 + waited.cumsum()
        types = _TYPES | {'state': state_type or table.STATE}
        counts = dict.fromkeys(self.topics, len(stamp))
        counts |= {name: int(sent.sum()) for name, sent in self._sent.items()}
        topics = [Topic(name, types.get(name, table.SIGNAL), n) for name, n in counts.items()]
        duration = int(waited[self.continues].sum()) / SECOND
        read = partial(self._read, stamp[:, None], received)
        return InMemory(kind, topics, duration, notes, losses, read)

    def _read(
        self, stamp: Ints, received: Ints, topics: Collection[str]
    ) -> Iterator[Mapping[str, Columns] | Episode]:
        edges = sorted({*self.episodes, *range(0, len(stamp), BATCH_ROWS), len(stamp)})
        for start, end in pairwise(edges):
            if start in self.episodes:
                yield self.episodes[start]
            batch = {}
            for topic in filter(topics.__contains__, self.topics):
                rows: slice | Ints = slice(start, end)
                if self._sent:
                    rows = start + np.flatnonzero(self._sent[topic][rows])
                fields = {'stamp': stamp, **self.topics[topic]}
                batch[topic] = Columns(received[rows], {k: v[rows] for k, v in fields.items()})
            yield batch


def filled(fields: Mapping[str, Floats]) -> Flags:
    """The rows in which a topic has any value."""
    return np.asarray(~np.isnan(np.hstack(list(fields.values()))).all(axis=1))


def _text(label: object) -> str:
    """The same for 3, 3.0 and '3'. Empty where the label is missing."""
    text = ' '.join((label.decode() if isinstance(label, bytes) else str(label)).split())
    return '' if text in ('nan', 'None') else _WHOLE.sub(r'\1', text)
