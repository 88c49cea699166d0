"""An MCAP file, read through its indexes where they can be trusted."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from mcap.opcode import Opcode
from mcap.records import ChunkIndex
from numpy.typing import NDArray

from wm_diag_ros.core.arrays import Ints
from wm_diag_ros.messages.raw import rows_at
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
    BATCH_BYTES,
    UNREADABLE,
    Block,
    ChannelIds,
    DamageError,
    Payloads,
    Storage,
    check_size,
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


class _Indexed(NamedTuple):
    """A chunk, and what the indexes say of it."""

    chunk: Chunk
    span: tuple[int, int]
    """The first and the last receive time."""
    tables: list[tuple[int, bytes]]
    """Each channel's id, and the receive time and the place of each of its messages."""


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
    # Recorders write small chunks, and each block costs as many calls as a large one.
    blocks: list[list[_Indexed]] = []
    room = -1
    for index in sorted(summary.chunks, key=lambda index: index.chunk_start_offset):
        if index.message_index_length:
            indexed = _indexed(path, file, file_size, index)
            if (room := room - indexed.chunk.size) < 0:
                blocks.append([])
                room = BATCH_BYTES - indexed.chunk.size
            blocks[-1].append(indexed)
    storage.blocks = [_block(chunks) for chunks in blocks]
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


def _indexed(path: Path, file: BinaryIO, file_size: int, index: ChunkIndex) -> _Indexed:
    chunk_end = index.chunk_start_offset + index.chunk_length
    data = read_at(file, chunk_end, index.message_index_length, file_size)
    chunk = read_chunk_head(
        path, file, index.chunk_start_offset + PREFIX.size, chunk_end, file_size
    )
    check_size(chunk.size)
    tables = []
    for opcode, start, end in split_records(data):
        table = data[start + _INDEX_HEAD_BYTES : end]
        if opcode != Opcode.MESSAGE_INDEX or len(table) % _INDEX_ENTRY_BYTES:
            raise DamageError('a message index is malformed')
        tables.append((int.from_bytes(data[start : start + 2], 'little'), table))
    span = index.message_start_time, index.message_end_time
    if not any(table for _, table in tables) or max(span) >= 2**63:
        raise DamageError('a message index does not fit its chunk')
    return _Indexed(chunk, span, tables)


def _block(indexed: list[_Indexed]) -> Block:
    """Its places are in the unpacked chunks, laid end to end."""
    edges = np.cumsum([0, *(one.chunk.size for one in indexed)])
    about = [
        (channel, low, high, *one.span)
        for one, low, high in zip(indexed, edges.tolist(), edges[1:].tolist(), strict=False)
        for channel, _ in one.tables
    ]
    tables = [table for one in indexed for _, table in one.tables]
    counts = [len(table) // _INDEX_ENTRY_BYTES for table in tables]
    ids, low, high, first, last = np.array(about).T.repeat(counts, axis=1)
    received, starts = np.frombuffer(b''.join(tables), '<i8').reshape(-1, 2).T
    fits = (starts >= 0) & (starts <= high - low - _MESSAGE_HEAD.itemsize)
    fits &= (received >= first) & (received <= last)
    starts = starts + low
    order = starts.argsort(kind='stable')
    channels, received, starts = ids[order].astype(np.uint32), received[order], starts[order]
    if not fits.all() or (starts[1:] == starts[:-1]).any():
        raise DamageError('a message index does not fit its chunk')
    chunks = [one.chunk for one in indexed]
    load = partial(_load, chunks, edges, channels, received, starts.astype(np.uint32))
    return Block(channels, received, load)


def _load(
    chunks: list[Chunk],
    edges: Ints,
    channels: ChannelIds,
    received: Ints,
    starts: NDArray[np.uint32],
    rows: Ints,
) -> Payloads:
    """Damage costs only the chunk that it lies in."""
    buffer, bounds = np.empty(edges[-1], np.uint8), np.append(starts, edges[-1])
    places = bounds[rows]
    firsts = places.searchsorted(edges)
    wanted, failures = np.diff(firsts), {}
    with chunks[0].path.open('rb', buffering=0) as file:
        for i in np.flatnonzero(wanted).tolist():
            try:
                chunks[i].read_into(file, buffer[edges[i] : edges[i + 1]])
            except DamageError as error:
                failures[i] = str(error)
    heads = rows_at(buffer, places, _MESSAGE_HEAD.itemsize).view(_MESSAGE_HEAD)[:, 0]
    offsets = places + _MESSAGE_HEAD.itemsize
    sizes = heads['length'] - (_MESSAGE_HEAD.itemsize - PREFIX.size)
    agrees = (
        (heads['opcode'] == Opcode.MESSAGE.value)
        & (heads['channel'] == channels[rows])
        & (heads['received'] == received[rows])
        & (sizes >= 0)
        & (sizes <= np.minimum(bounds[rows + 1], edges[1:].repeat(wanted)) - offsets)
    )
    for i in set((edges.searchsorted(places[~agrees], 'right') - 1).tolist()):
        failures.setdefault(i, 'a chunk disagrees with its index')
    for i in failures:
        sizes[firsts[i] : firsts[i + 1]] = UNREADABLE
    return Payloads(buffer, offsets, sizes, *list(failures.values())[:1])
