"""Stretches of a file that hold records, as MCAP and ROS 1 bags both have them."""

from __future__ import annotations

import zlib
from functools import partial
from io import FileIO
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import Bytes, Ints
from wm_diag_ros.recordings.bags.compression import unpack
from wm_diag_ros.recordings.bags.storage import (
    BATCH_BYTES,
    Block,
    DamageError,
    Payloads,
    Storage,
    check_size,
)


class Chunk(NamedTuple):
    """Where some records lie in a file, and how they are packed."""

    path: Path
    start: int
    length: int
    """In the file."""
    size: int
    """Unpacked."""
    compression: str = ''
    crc: int = 0
    is_cut: bool = False

    def read(self) -> bytes:
        """The unpacked records. Raises `DamageError`."""
        check_size(self.length)
        with self.path.open('rb') as file:
            file.seek(self.start)
            data = file.read(self.length)
        self._check_length(len(data))
        if self.compression:
            data = unpack(self.compression, data, self.size, is_cut=self.is_cut)
        self._check_sum(data)
        return data

    def read_into(self, file: FileIO, buffer: Bytes) -> None:
        """The same, from its open file and with no copy. It must be whole."""
        if self.compression:
            buffer.data[:] = self.read()
        else:
            file.seek(self.start)
            self._check_length(file.readinto(buffer.data) or 0)
            self._check_sum(buffer.data)

    def _check_length(self, length: int) -> None:
        if length < self.length:
            raise DamageError('the file shrank while it was read')

    def _check_sum(self, data: bytes | memoryview) -> None:
        if self.crc and not self.is_cut and zlib.crc32(data) != self.crc:
            raise DamageError('a chunk fails its checksum')


class Message(NamedTuple):
    """A message's channel and receive time, and where its payload lies."""

    channel: int
    received: int
    offset: int
    size: int


class Scan:
    """Gathers blocks and damage while a file is walked record by record."""

    def __init__(self, path: Path, storage: Storage) -> None:
        self._path = path
        self._storage = storage
        self._loose: list[Message] = []
        self._damage: list[tuple[int, DamageError]] = []

    def add_chunk(self, chunk: Chunk, messages: list[Message]) -> None:
        """A chunk and its messages, whose offsets are in the unpacked chunk."""
        self._close_loose()
        self._add_block(chunk, messages, 0)

    def add_loose(self, message: Message) -> None:
        """A message outside any chunk. Its offset is in the file."""
        if self._loose and message.offset + message.size - self._loose[0].offset > BATCH_BYTES:
            self._close_loose()
        self._loose.append(message)

    def add_damage(self, position: int, error: DamageError) -> None:
        """Remembers that the file could not be read at this byte."""
        self._damage.append((position, error))

    def finish(self, *, is_cut: bool) -> None:
        """Adds the last block to the storage, and words its losses."""
        self._close_loose()
        recovered = sum(len(block.received) for block in self._storage.blocks)
        if self._damage:
            position, error = self._damage[0]
            self._storage.losses.append(
                f'is damaged in {len(self._damage)} place(s), first at byte {position} ({error}); '
                f'{recovered} messages were recovered'
            )
        if is_cut:
            self._storage.losses.append(
                f'is cut short or was never closed; {recovered} messages were recovered'
            )

    def _close_loose(self) -> None:
        if self._loose:
            start = self._loose[0].offset
            length = self._loose[-1].offset + self._loose[-1].size - start
            self._add_block(Chunk(self._path, start, length, length), self._loose, start)
            self._loose = []

    def _add_block(self, chunk: Chunk, messages: list[Message], origin: int) -> None:
        if messages:
            channels, received, offsets, sizes = (
                np.array(column, np.int64) for column in zip(*messages, strict=True)
            )
            load = partial(_load, chunk, offsets - origin, sizes)
            self._storage.blocks.append(Block(channels.astype(np.uint32), received, load))


def _load(chunk: Chunk, offsets: Ints, sizes: Ints, rows: Ints) -> Payloads:
    buffer = np.frombuffer(chunk.read(), np.uint8)
    if offsets[-1] + sizes[-1] > len(buffer):
        raise DamageError('the file changed while it was read')
    return Payloads(buffer, offsets[rows], sizes[rows])
