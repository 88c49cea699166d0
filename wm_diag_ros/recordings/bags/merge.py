"""Blocks that may overlap in time, merged into batches that follow one another."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import Ints, rising_order
from wm_diag_ros.messages.raw import Raw, rows_at
from wm_diag_ros.recordings.bags.storage import BATCH_BYTES

_BOOKKEEPING_BYTES = 32
"""Counted for each message, so that a batch of tiny ones is bounded too."""


class Messages(NamedTuple):
    """Of several topics, which `topics` numbers."""

    raw: Raw
    topics: Ints

    def take(self, rows: Ints | slice) -> Messages:
        """Those rows, sharing this buffer."""
        raw = self.raw
        return Messages(
            Raw(raw.buffer, raw.offsets[rows], raw.sizes[rows], raw.received[rows]),
            self.topics[rows],
        )

    def by_time(self) -> Messages:
        """Sorted by receive time. Equal times keep their order."""
        return self.take(rising_order(self.raw.received))


class Pending(NamedTuple):
    """The wanted messages of one block in one run, not yet loaded."""

    earliest: int
    load: Callable[[], Messages | None]


def merge(blocks: Sequence[Pending], names: Sequence[str]) -> Iterator[dict[str, Raw]]:
    """Loads a block only when the merge has come to its earliest message."""
    blocks = sorted(blocks, key=lambda block: block.earliest)
    held: list[Messages] = []
    fresh_bytes = 0
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if messages := block.load():
            messages = _without_ballast(messages).by_time()
            held.append(messages)
            fresh_bytes += int(messages.raw.sizes.sum()) + _BOOKKEEPING_BYTES * len(messages.raw)
        if following is None:
            yield from _batches(held, names)
        elif 2 * fresh_bytes >= BATCH_BYTES:
            due, held = _split(held, following.earliest)
            fresh_bytes = 0
            yield from _batches(due, names)


def _split(held: list[Messages], time: int) -> tuple[list[Messages], list[Messages]]:
    """Those up to and at the time, and those after it."""
    due, later = [], []
    for messages in held:
        count = int(messages.raw.received.searchsorted(time, 'right'))
        if count:
            due.append(messages.take(slice(count)))
        if count < len(messages.raw):
            later.append(messages.take(slice(count, None)))
    return due, later


def _batches(due: list[Messages], names: Sequence[str]) -> Iterator[dict[str, Raw]]:
    if not due:
        return
    messages = _joined(due).by_time()
    # Large chunks, or many that overlap, make more fall due at once than a batch should hold.
    pieces = max(int(messages.raw.sizes.sum()) // BATCH_BYTES, 1)
    for rows in np.array_split(np.arange(len(messages.raw)), min(pieces, len(messages.raw))):
        topics = messages.topics[rows]
        yield {
            names[topic]: messages.take(rows[topics == topic]).raw
            for topic in np.flatnonzero(np.bincount(topics)).tolist()
        }


def _joined(parts: list[Messages]) -> Messages:
    if len(parts) == 1:
        return parts[0]
    buffers, offsets = [], []
    length = 0
    for raw, _ in parts:
        start, end = int(raw.offsets.min()), int((raw.offsets + raw.sizes).max())
        buffers.append(raw.buffer[start:end])
        offsets.append(raw.offsets + (length - start))
        length += end - start
    return Messages(
        Raw(
            np.concatenate(buffers),
            np.concatenate(offsets),
            np.concatenate([part.raw.sizes for part in parts]),
            np.concatenate([part.raw.received for part in parts]),
        ),
        np.concatenate([part.topics for part in parts]),
    )


def _without_ballast(messages: Messages) -> Messages:
    """Copies a few small messages out, rather than keep the images around them in memory."""
    raw = messages.raw
    if 2 * int(raw.sizes.sum()) >= len(raw.buffer):
        return messages
    offsets = raw.sizes.cumsum() - raw.sizes
    buffer = np.empty(int(raw.sizes.sum()), np.uint8)
    for size in set(raw.sizes.tolist()) - {0}:
        rows = raw.sizes == size
        targets = np.lib.stride_tricks.sliding_window_view(buffer, size, writeable=True)
        targets[offsets[rows]] = rows_at(raw.buffer, raw.offsets[rows], size)
    return Messages(Raw(buffer, offsets, raw.sizes, raw.received), messages.topics)
