"""An MCAP file without usable indexes, walked record by record."""

from __future__ import annotations

import struct
import zlib
from pathlib import Path
from typing import BinaryIO

from mcap.opcode import Opcode

from wm_diag_ros.recordings.bags.chunks import Message, Scan
from wm_diag_ros.recordings.bags.mcap_records import (
    MAGIC,
    PREFIX,
    Catalogue,
    read_at,
    read_chunk_head,
    split_records,
)
from wm_diag_ros.recordings.bags.storage import BATCH_BYTES, DamageError, Storage

_MESSAGE_HEAD = struct.Struct('<H4xq8x')
_MESSAGE = Opcode.MESSAGE.value
_DEFINITIONS = (Opcode.SCHEMA, Opcode.CHANNEL)
_FIRST_PRIVATE_OPCODE = 0x80
_OPCODES = frozenset([*Opcode, *range(_FIRST_PRIVATE_OPCODE, 0x100)])


def scan_mcap(
    path: Path, file: BinaryIO, file_size: int, summary: Catalogue, *, is_cut: bool
) -> Storage:
    """Lists the messages that can be reached. `summary` may be empty, and is added to."""
    storage = Storage(
        'mcap', declared=summary.statistics.message_count if summary.statistics else 0
    )
    scan = Scan(path, storage)
    _Walk(path, file, file_size, summary, scan, is_cut).run()
    scan.finish(is_cut=is_cut)
    storage.channels = summary.channels()
    return storage


class _Walk:
    def __init__(
        self,
        path: Path,
        file: BinaryIO,
        file_size: int,
        catalogue: Catalogue,
        scan: Scan,
        is_cut: bool,
    ) -> None:
        self._path = path
        self._file = file
        self._file_size = file_size
        self._catalogue = catalogue
        self._scan = scan
        self._is_cut = is_cut
        self._has_unchecked_messages = False
        self._previous_opcode = 0

    def run(self) -> None:
        chunk_starts = sorted(index.chunk_start_offset for index in self._catalogue.chunks)
        position = len(MAGIC)
        while position + PREFIX.size <= self._file_size:
            try:
                position = self._record(position)
            except DamageError as error:
                self._scan.add_damage(position, error)
                # Only the summary can tell where the next sound record starts.
                position = next((x for x in chunk_starts if x > position), self._file_size)
                self._previous_opcode = 0

    def _read(self, start: int, length: int) -> bytes:
        return read_at(self._file, start, length, self._file_size)

    def _record(self, position: int) -> int:
        """Returns the position of the next one."""
        opcode, length = PREFIX.unpack(self._read(position, PREFIX.size))
        start = position + PREFIX.size
        end: int = start + length
        if not self._is_plausible(opcode, start, end):
            raise DamageError('a record is not of the kind that it claims')
        self._previous_opcode = opcode
        if end > self._file_size and not self._is_cut:
            raise DamageError('a record runs past the end of the file')
        if opcode == Opcode.CHUNK:
            self._chunk(start, end)
        elif end > self._file_size:
            pass
        elif opcode == _MESSAGE:
            head = self._read(start, min(length, _MESSAGE_HEAD.size))
            self._scan.add_loose(_message(head, 0, start, length))
            self._has_unchecked_messages = True
        elif opcode in _DEFINITIONS:
            self._catalogue.add(opcode, self._read(start, length))
        elif opcode == Opcode.DATA_END:
            self._check_data_section(position, int.from_bytes(self._read(start, 4), 'little'))
            return self._file_size
        elif opcode == Opcode.FOOTER:
            return self._file_size
        return end

    def _is_plausible(self, opcode: int, start: int, end: int) -> bool:
        """No checksum covers an opcode, and a wrong one would hide a chunk or invent a message."""
        follows_chunk = self._previous_opcode in (Opcode.CHUNK, Opcode.MESSAGE_INDEX)
        if opcode == _MESSAGE:
            if not follows_chunk or end > self._file_size:
                return True
            # A message index has the length of its table here.
            return int.from_bytes(self._read(start + 2, 4), 'little') != end - start - 6
        if opcode == Opcode.CHUNK:
            return True
        if opcode == Opcode.FOOTER:
            # To come this far is to have missed the data's end, which holds their checksum.
            return end + len(MAGIC) >= self._file_size and not self._has_unchecked_messages
        if opcode == Opcode.DATA_END:
            return end - start == 4
        if opcode == Opcode.MESSAGE_INDEX and not follows_chunk:
            return False
        try:
            read_chunk_head(self._path, self._file, start, end, self._file_size)
        except DamageError:
            return opcode in _OPCODES
        return False

    def _chunk(self, start: int, end: int) -> None:
        chunk = read_chunk_head(self._path, self._file, start, end, self._file_size)
        self._has_unchecked_messages |= not chunk.crc
        messages = []
        try:
            data = chunk.read()
            for opcode, first, last in split_records(data, is_cut=chunk.is_cut):
                if opcode == _MESSAGE:
                    messages.append(_message(data, first, first, last - first))
                elif opcode in _DEFINITIONS:
                    self._catalogue.add(opcode, data[first:last])
                elif opcode < _FIRST_PRIVATE_OPCODE:
                    raise DamageError('a chunk holds a record of no known kind')
        except DamageError as error:
            self._scan.add_damage(start - PREFIX.size, error)
        else:
            self._scan.add_chunk(chunk, messages)

    def _check_data_section(self, end: int, declared_crc: int) -> None:
        if declared_crc and self._has_unchecked_messages:
            crc = 0
            for start in range(0, end, BATCH_BYTES):
                crc = zlib.crc32(self._read(start, min(BATCH_BYTES, end - start)), crc)
            if crc != declared_crc:
                raise DamageError('all data before it fails its checksum: any value may be wrong')


def _message(data: bytes, head: int, start: int, length: int) -> Message:
    if length < _MESSAGE_HEAD.size:
        raise DamageError('a message record is too short')
    channel, received = _MESSAGE_HEAD.unpack_from(data, head)
    return Message(channel, received, start + _MESSAGE_HEAD.size, length - _MESSAGE_HEAD.size)
