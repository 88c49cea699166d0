"""An MCAP file, read through its indexes where they can be trusted."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
from mcap.opcode import Opcode
from mcap.records import ChunkIndex
from numpy.typing import NDArray

from wm_diag_ros.core.arrays import Ints
from wm_diag_ros.recordings.bags.chunks import Chunk
from wm_diag_ros.recordings.bags.mcap_records import (
    PREFIX,
    Catalogue,
    is_closed,
    read_at,
    read_chunk_head,
    read_summary,
    split_records,
)
from wm_diag_ros.recordings.bags.mcap_scan import scan_mcap
from wm_diag_ros.recordings.bags.storage import (
    Block,
    ChannelIds,
    DamageError,
    Payloads,
    Storage,
    rows_at,
)

_MESSAGE_HEAD = np.dtype(
    [
        ('opcode', 'u1'),
        ('length', '<i8'),
        ('channel', '<u2'),
        ('sequence', '<u4'),
        ('received', '<i8'),
        ('published', '<i8'),
    ]
)
_INDEX_HEAD_BYTES = 6
_INDEX_ENTRY_BYTES = 16


def survey(path: Path) -> Storage:
    """Lists the file's channels and messages, from its indexes or else by walking it."""
    file_size = path.stat().st_size
    with path.open('rb') as file:
        summary = Catalogue()
        closed = is_closed(file, file_size)
        if closed:
            # Indexes only repeat what the data says, so their damage costs time and no message.
            with suppress(DamageError):
                summary = read_summary(file, file_size)
                return _from_indexes(path, file, file_size, summary)
        return scan_mcap(path, file, file_size, summary, is_cut=not closed)


def _from_indexes(path: Path, file: BinaryIO, file_size: int, summary: Catalogue) -> Storage:
    if not summary.statistics or not summary.chunks:
        raise DamageError('no indexes')
    storage = Storage('mcap', summary.channels(), declared=summary.statistics.message_count)
    for index in sorted(summary.chunks, key=lambda index: index.chunk_start_offset):
        if index.message_index_length:
            storage.blocks.append(_indexed_block(path, file, file_size, index))
    counts = storage.counts()
    declared = {key: n for key, n in summary.statistics.channel_message_counts.items() if n}
    if (
        not counts
        or counts != declared
        or sum(counts.values()) != storage.declared
        or not counts.keys() <= storage.channels.keys()
    ):
        raise DamageError('the indexes and the statistics disagree')
    return storage


def _indexed_block(path: Path, file: BinaryIO, file_size: int, index: ChunkIndex) -> Block:
    chunk_end = index.chunk_start_offset + index.chunk_length
    data = read_at(file, chunk_end, index.message_index_length, file_size)
    chunk = read_chunk_head(
        path, file, index.chunk_start_offset + PREFIX.size, chunk_end, file_size
    )
    ids, tables = [], []
    for opcode, start, end in split_records(data):
        table = data[start + _INDEX_HEAD_BYTES : end]
        if opcode != Opcode.MESSAGE_INDEX or len(table) % _INDEX_ENTRY_BYTES:
            raise DamageError('a message index is malformed')
        ids.append(int.from_bytes(data[start : start + 2], 'little'))
        tables.append(table)
    entries = np.frombuffer(b''.join(tables), '<i8').reshape(-1, 2)
    counts = [len(table) // _INDEX_ENTRY_BYTES for table in tables]
    order = entries[:, 1].argsort(kind='stable')
    channels = np.repeat(np.array(ids, np.uint32), counts)[order]
    received, starts = entries[order, 0], entries[order, 1]
    if (
        not len(starts)
        or starts[0] < 0
        or int(starts[-1]) + _MESSAGE_HEAD.itemsize > chunk.size
        or (starts[1:] == starts[:-1]).any()
        or int(received.min()) < index.message_start_time
        or int(received.max()) > index.message_end_time
    ):
        raise DamageError('a message index does not fit its chunk')
    load = partial(_load, chunk, channels, received, starts.astype(np.uint32))
    return Block(channels, received, load)


def _load(
    chunk: Chunk, channels: ChannelIds, received: Ints, starts: NDArray[np.uint32], rows: Ints
) -> Payloads:
    buffer = np.frombuffer(chunk.read(), np.uint8)
    bounds = np.append(starts.astype(np.int64), len(buffer))
    heads = rows_at(buffer, bounds[rows], _MESSAGE_HEAD.itemsize).view(_MESSAGE_HEAD)[:, 0]
    offsets = bounds[rows] + _MESSAGE_HEAD.itemsize
    sizes = heads['length'] - (_MESSAGE_HEAD.itemsize - PREFIX.size)
    if not (
        (heads['opcode'] == Opcode.MESSAGE.value)
        & (heads['channel'] == channels[rows])
        & (heads['received'] == received[rows])
        & (sizes >= 0)
        & (sizes <= bounds[rows + 1] - offsets)
    ).all():
        raise DamageError('a chunk disagrees with its index')
    return Payloads(buffer, offsets, sizes)
