"""The records of an MCAP file, and the summary at its end."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode

from wm_diag_ros.recordings.bags.chunks import Chunk
from wm_diag_ros.recordings.bags.storage import Channel, DamageError, check_size, full_type_name

MAGIC = b'\x89MCAP0\r\n'
PREFIX = struct.Struct('<BQ')
"""Every record starts with its opcode and the length of the rest."""

_FOOTER = struct.Struct('<BQQQI8s')
_FOOTER_LENGTH = 20
_FOOTER_CHECKED_BYTES = 25
_CHUNK_HEAD = struct.Struct('<16xQII')
_CHUNK_HEAD_MAX_BYTES = 64


@dataclass
class Catalogue:
    """What the records other than messages and chunks say."""

    schemas: dict[int, records.Schema] = field(default_factory=dict)
    channel_records: dict[int, records.Channel] = field(default_factory=dict)
    chunks: list[records.ChunkIndex] = field(default_factory=list)
    statistics: records.Statistics | None = None

    def add(self, opcode: int, body: bytes) -> None:
        """Takes in one record, if it is of a kind that is kept here."""
        stream = ReadDataStream(BytesIO(body))
        try:
            if opcode == Opcode.SCHEMA:
                schema = records.Schema.read(stream)
                self.schemas.setdefault(schema.id, schema)
            elif opcode == Opcode.CHANNEL:
                channel = records.Channel.read(stream)
                self.channel_records.setdefault(channel.id, channel)
            elif opcode == Opcode.CHUNK_INDEX:
                self.chunks.append(records.ChunkIndex.read(stream))
            elif opcode == Opcode.STATISTICS:
                self.statistics = records.Statistics.read(stream)
        except (McapError, struct.error, UnicodeDecodeError) as error:
            raise DamageError(f'a {Opcode(opcode).name.lower()} record is malformed') from error

    def channels(self) -> dict[int, Channel]:
        """Leaves out those whose schema is lost. Schema 0 means that there never was one."""
        schemas = {0: records.Schema(id=0, name='', encoding='', data=b''), **self.schemas}
        return {
            number: Channel(
                channel.topic,
                full_type_name(schema.name),
                channel.message_encoding,
                schema.data.decode(errors='replace'),
                is_idl=schema.encoding in ('ros2idl', 'omgidl'),
            )
            for number, channel in self.channel_records.items()
            if (schema := schemas.get(channel.schema_id))
        }


def read_at(file: BinaryIO, start: int, length: int, file_size: int) -> bytes:
    """Those bytes of the file. Raises `DamageError` if they lie outside it or are too many."""
    if not 0 <= start <= start + length <= file_size:
        raise DamageError('a record points outside the file')
    check_size(length)
    file.seek(start)
    return file.read(length)


def split_records(data: bytes, *, is_cut: bool = False) -> Iterator[tuple[int, int, int]]:
    """The opcode of each record, and the start and end of its body."""
    end = 0
    while end + PREFIX.size <= len(data):
        opcode, length = PREFIX.unpack_from(data, end)
        start = end + PREFIX.size
        if not opcode or start + length > len(data):
            break
        end = start + length
        yield opcode, start, end
    if end < len(data) and not is_cut:
        raise DamageError('a record has an impossible length')


def is_closed(file: BinaryIO, file_size: int) -> bool:
    """Whether the file ends in a footer, which a writer adds last."""
    if file_size < len(MAGIC) + _FOOTER.size:
        return False
    opcode, length, *_, magic = _FOOTER.unpack(_footer(file, file_size))
    return (opcode, length, magic) == (Opcode.FOOTER, _FOOTER_LENGTH, MAGIC)


def _footer(file: BinaryIO, file_size: int) -> bytes:
    return read_at(file, file_size - _FOOTER.size, _FOOTER.size, file_size)


def read_summary(file: BinaryIO, file_size: int) -> Catalogue:
    """Of a closed file. Empty if the writer left it out."""
    footer = _footer(file, file_size)
    _, _, summary_start, _, crc, _ = _FOOTER.unpack(footer)
    catalogue = Catalogue()
    if summary_start:
        data = read_at(file, summary_start, file_size - _FOOTER.size - summary_start, file_size)
        if crc and zlib.crc32(footer[:_FOOTER_CHECKED_BYTES], zlib.crc32(data)) != crc:
            raise DamageError('the summary fails its checksum')
        for opcode, start, end in split_records(data):
            catalogue.add(opcode, data[start:end])
    return catalogue


def read_chunk_head(path: Path, file: BinaryIO, start: int, end: int, file_size: int) -> Chunk:
    """`start` and `end` bound the record's body, which a cut file holds only in part."""
    head = read_at(file, start, min(_CHUNK_HEAD_MAX_BYTES, file_size - start), file_size)
    try:
        size, crc, name_length = _CHUNK_HEAD.unpack_from(head)
        name_end = _CHUNK_HEAD.size + name_length
        (length,) = struct.unpack_from('<Q', head, name_end)
    except struct.error as error:
        raise DamageError('a chunk header is malformed') from error
    compression = head[_CHUNK_HEAD.size : name_end].decode(errors='replace')
    start += name_end + 8
    if start + length != end or (not compression and length != size):
        raise DamageError('a chunk header is malformed')
    return Chunk(
        path, start, min(length, file_size - start), size, compression, crc, end > file_size
    )
