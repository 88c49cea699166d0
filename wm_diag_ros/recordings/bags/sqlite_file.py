"""A rosbag2 sqlite3 file, of any schema version.

rosbags refuses a file that is cut, and sorts by time across a reset of the recorder's clock.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import numpy as np

from wm_diag_ros.core.arrays import Ints
from wm_diag_ros.recordings.bags.storage import (
    BATCH_BYTES,
    MAX_BLOCK_BYTES,
    Block,
    Channel,
    ChannelIds,
    DamageError,
    Payloads,
    Storage,
    check_size,
    full_type_name,
)

# sqlite's complaint may quote damaged text, which Python then fails to decode.
SQLITE_ERRORS = (sqlite3.Error, UnicodeDecodeError, MemoryError)

_ROWS_A_QUERY = 2**14
_LAST_ID = 2**62
_MAX_FAILED_QUERIES = 10_000
# One text for many rows is parsed far faster than a tuple for each is made.
_LIST_ROWS = """
    SELECT group_concat(id), group_concat(topic), group_concat(received), group_concat(size) FROM (
        SELECT rowid AS id,
            ifnull(CAST(topic_id AS INTEGER), -1) AS topic,
            ifnull(CAST(timestamp AS INTEGER), 0) AS received,
            ifnull(length(data), 0) AS size
        FROM messages WHERE rowid >= ? ORDER BY rowid LIMIT ?)
"""


def survey(path: Path) -> Storage:
    """Lists the file's channels and messages, without loading any payload."""
    storage = Storage('sqlite3')
    try:
        with closing(connect(path)) as database:
            storage.channels = _channels(database)
            for table in _message_tables(database, storage):
                storage.blocks += _blocks(path, *table)
    except SQLITE_ERRORS as error:
        raise DamageError(f'sqlite3 says: {error}') from error
    return storage


def read_only(path: Path) -> str:
    """The file's URI. Without `immutable`, even a reader creates -shm and -wal files beside it."""
    return f'{path.absolute().as_uri()}?mode=ro&immutable=1'


def connect(path: Path) -> sqlite3.Connection:
    """Opens the file for reading, even if it is cut."""
    database = sqlite3.connect(read_only(path), uri=True)
    database.text_factory = partial(bytes.decode, errors='replace')
    # Writes nothing here, but makes sqlite accept a file that is shorter than its header says.
    database.execute('PRAGMA writable_schema = ON')
    return database


def _channels(database: sqlite3.Connection) -> dict[int, Channel]:
    tables = {x for (x,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    if not {'topics', 'messages'} <= tables:
        raise DamageError('it is a database without the tables of a bag')
    definitions = {}
    if 'message_definitions' in tables:
        query = 'SELECT topic_type, encoded_message_definition, encoding FROM message_definitions'
        for type_name, text, encoding in database.execute(query):
            definitions[type_name] = (str(text or ''), encoding == 'ros2idl')
    return {
        number: Channel(
            str(name),
            full_type_name(str(type_name)),
            str(serialization or 'cdr'),
            *definitions.get(type_name, ('', False)),
        )
        for number, name, type_name, serialization in database.execute(
            "SELECT id, name, type, serialization_format FROM topics WHERE typeof(id) = 'integer'"
        )
    }


def _message_tables(database: sqlite3.Connection, storage: Storage) -> Iterator[list[Ints]]:
    """Ids, topic ids, receive times and sizes. Closes in on damage, then steps over it."""
    first, limit, stride, failures = 0, _ROWS_A_QUERY, 1, 0
    while first < _LAST_ID and failures < _MAX_FAILED_QUERIES:
        try:
            columns = database.execute(_LIST_ROWS, (first, limit)).fetchone()
            if columns[0] is None:
                break
            table = [np.fromstring(column, np.int64, sep=',') for column in columns]
            ids = table[0]
            if ids[0] < first or (ids[1:] <= ids[:-1]).any():
                raise sqlite3.DatabaseError('rows are out of order')
        except SQLITE_ERRORS:
            failures += 1
            if limit == 1:
                first, stride = first + stride, stride * 2
            limit = max(limit // 4, 1)
        else:
            yield table
            first, limit, stride = int(ids[-1]) + 1, min(limit * 2, _ROWS_A_QUERY), 1
    if failures:
        recovered = sum(len(block.received) for block in storage.blocks)
        storage.losses.append(f'has damaged pages; {recovered} messages were recovered')


def _blocks(path: Path, ids: Ints, topics: Ints, received: Ints, sizes: Ints) -> Iterator[Block]:
    channels = topics.astype(np.uint32)
    cuts = np.flatnonzero(np.diff(sizes.cumsum() // BATCH_BYTES)) + 1
    for start, end in zip([0, *cuts], [*cuts, len(ids)], strict=True):
        rows = slice(start, end)
        load = partial(_load, path, ids[rows], channels[rows], int(sizes[rows].sum()))
        yield Block(channels[rows], received[rows], load)


def _load(path: Path, ids: Ints, channels: ChannelIds, block_bytes: int, rows: Ints) -> Payloads:
    check_size(block_bytes)
    wanted = np.unique(channels[rows])
    first, last = int(ids[rows[0]]), int(ids[rows[-1]])
    query = (
        'SELECT CAST(data AS BLOB) FROM messages WHERE rowid BETWEEN ? AND ? '
        f'AND topic_id IN ({",".join(map(str, wanted))}) ORDER BY rowid'
    )
    try:
        with closing(connect(path)) as database:
            with suppress(*SQLITE_ERRORS):
                payloads = [data for (data,) in database.execute(query, (first, last))]
                if len(payloads) == len(rows):
                    return Payloads.of(payloads)
            return Payloads.of([_payload(database, number) for number in ids[rows].tolist()])
    except SQLITE_ERRORS as error:
        raise DamageError(f'sqlite3 says: {error}') from error


def _payload(database: sqlite3.Connection, number: int) -> bytes | None:
    query = 'SELECT CAST(data AS BLOB) FROM messages WHERE rowid = ? AND length(data) <= ?'
    with suppress(*SQLITE_ERRORS):
        for (data,) in database.execute(query, (number, MAX_BLOCK_BYTES)):
            return data if isinstance(data, bytes) else None
    return None
