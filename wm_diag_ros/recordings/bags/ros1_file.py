"""A ROS 1 bag of format 2.0, walked record by record so that it needs no index.

rosbags refuses a bag without its index, and sorts by time across a reset of the recorder's clock.
"""

from __future__ import annotations

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple

from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.errors import InputError
from wm_diag_ros.recordings.bags.chunks import Chunk, Message, Scan
from wm_diag_ros.recordings.bags.storage import (
    Channel,
    DamageError,
    Storage,
    check_size,
    full_type_name,
)

_MAGIC = b'#ROSBAG V2.0\n'
_MESSAGE, _BAG_HEADER, _INDEX, _CHUNK, _CHUNK_INFO, _CONNECTION = range(2, 8)


class _Fields(dict[bytes, bytes]):
    @classmethod
    def parse(cls, data: bytes) -> _Fields:
        fields = cls()
        end = 0
        while end < len(data):
            start = end + 4
            end = start + _number(data[end:start])
            name, equals, value = data[start:end].partition(b'=')
            if end > len(data) or not equals:
                raise DamageError('a record header is malformed')
            fields[name] = value
        return fields

    def __missing__(self, name: bytes) -> bytes:
        raise DamageError(f'a record lacks its field {name.decode()}')

    def number(self, name: bytes) -> int:
        return _number(self[name][:4])

    def text(self, name: bytes) -> str:
        return self[name].decode(errors='replace')


class _Record(NamedTuple):
    op: int
    fields: _Fields
    start: int
    size: int

    def data(self, file: BinaryIO) -> bytes:
        check_size(self.size)
        file.seek(self.start)
        return file.read(self.size)

    def message(self) -> Message:
        received = self.fields.number(b'time') * SECOND + _number(self.fields[b'time'][4:8])
        return Message(self.fields.number(b'conn'), received, self.start, self.size)


def survey(path: Path) -> Storage:
    """Lists the bag's channels and messages, as far as they can be reached."""
    storage = Storage('ros1')
    scan = Scan(path, storage)
    file_size = path.stat().st_size
    missing_chunk_infos = None
    position = len(_MAGIC)
    with path.open('rb') as file:
        try:
            for record in _records(file, position, file_size):
                position = record.start + record.size
                if record.op == _CHUNK:
                    _scan_chunk(_chunk(path, record, file_size), storage, scan)
                elif position > file_size:
                    break
                elif record.op == _BAG_HEADER:
                    missing_chunk_infos = _declared_chunks(path, record.fields)
                elif record.op == _MESSAGE:
                    # The chunk that was open at a power cut declares no data, and these follow it.
                    scan.add_loose(record.message())
                elif record.op == _CONNECTION:
                    _add_channel(storage, record, file)
                elif record.op == _CHUNK_INFO and missing_chunk_infos:
                    missing_chunk_infos -= 1
                    data = record.data(file)
                    storage.declared += sum(
                        _number(data[i : i + 4]) for i in range(4, len(data), 8)
                    )
        except DamageError as error:
            scan.add_damage(position, error)
            missing_chunk_infos = 0
    scan.finish(is_cut=missing_chunk_infos != 0 or position > file_size)
    return storage


def _number(data: bytes) -> int:
    return int.from_bytes(data, 'little')


def _records(file: BinaryIO, position: int, end: int) -> Iterator[_Record]:
    """Stops at a cut header. The last record's data may run past the end."""
    while position < end:
        file.seek(position)
        header_size = _number(file.read(4))
        start = position + 4 + header_size + 4
        if start > end:
            return
        check_size(header_size)
        fields = _Fields.parse(file.read(header_size))
        record = _Record(fields.number(b'op'), fields, start, _number(file.read(4)))
        if not _MESSAGE <= record.op <= _CONNECTION:
            raise DamageError('a record is of no known kind')
        yield record
        position = start + record.size


def _declared_chunks(path: Path, header: _Fields) -> int | None:
    """None for a bag that was never closed."""
    if header.get(b'encryptor'):
        raise InputError(f'{path} is encrypted. Run `rosbag decrypt` on a copy.')
    return header.number(b'chunk_count') if any(header[b'index_pos']) else None


def _add_channel(storage: Storage, record: _Record, file: BinaryIO) -> None:
    fields = _Fields.parse(record.data(file))
    storage.channels[record.fields.number(b'conn')] = Channel(
        record.fields.text(b'topic'),
        full_type_name(fields.text(b'type')),
        'ros1',
        fields.text(b'message_definition'),
    )


def _chunk(path: Path, record: _Record, file_size: int) -> Chunk:
    compression = record.fields.text(b'compression')
    length = min(record.size, file_size - record.start)
    return Chunk(
        path,
        record.start,
        length,
        record.fields.number(b'size'),
        '' if compression == 'none' else compression,
        is_cut=length < record.size or not length,
    )


def _scan_chunk(chunk: Chunk, storage: Storage, scan: Scan) -> None:
    messages = []
    try:
        data = chunk.read()
        file = BytesIO(data)
        end = 0
        for record in _records(file, 0, len(data)):
            end = record.start + record.size
            if end > len(data):
                break
            if record.op == _CONNECTION:
                _add_channel(storage, record, file)
            else:
                messages.append(record.message())
        if end != len(data) and not chunk.is_cut:
            raise DamageError('a record has an impossible length')
    except DamageError as error:
        scan.add_damage(chunk.start, error)
    else:
        scan.add_chunk(chunk, messages)
