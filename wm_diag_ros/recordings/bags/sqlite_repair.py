"""A sound copy of a sqlite3 file that was cut short, or that its recorder did not close."""

from __future__ import annotations

import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from wm_diag_ros.recordings.bags.scratch import Scratch, check_room, no_room, write_scratch
from wm_diag_ros.recordings.bags.sqlite_file import SQLITE_ERRORS, connect, read_only
from wm_diag_ros.recordings.bags.storage import BATCH_BYTES, MAX_BLOCK_BYTES

_JOURNAL_SUFFIXES = ('-wal', '-journal')
_HEADER_BYTES = 100
# The first byte of a page in a table's tree.
_BRANCH, _LEAF = 5, 13
_LEAVES_A_BRANCH = 64
"""So many fit in the smallest page."""
# The types tell a message from a row of the bag's other tables.
_MESSAGES = f"""
    SELECT rowid, topic_id, timestamp, data FROM messages NOT INDEXED
    WHERE typeof(topic_id) = 'integer' AND typeof(data) = 'blob'
        AND length(data) <= {MAX_BLOCK_BYTES}
"""


def repaired(path: Path, scratch: Scratch, losses: list[str]) -> Path:
    """The file to read, which is `path` itself if that is sound. Adds to `losses`."""
    real = path.resolve()
    journals = [real.with_name(real.name + suffix) for suffix in _JOURNAL_SUFFIXES]
    journals = [journal for journal in journals if journal.is_file() and journal.stat().st_size]
    if journals:
        path, loss = _with_journals(real, journals, scratch)
        losses.append(f'was never closed, so its last messages may be missing; {loss}')
    with path.open('rb') as file:
        header = file.read(_HEADER_BYTES)
    page_bytes = int.from_bytes(header[16:18], 'big')
    page_bytes = 2**16 if page_bytes <= 1 else page_bytes
    declared = page_bytes * int.from_bytes(header[28:32], 'big')
    size = path.stat().st_size
    if size < declared:
        losses.append(f'is cut short, at {size} of {declared} bytes')
        # sqlite would fill the rest of the last page with zeros and hand them out as data.
        path = _copy(path, scratch.folder(), size - size % page_bytes)
        # If not even its tables can be listed, reading the copy will say so.
        with suppress(*SQLITE_ERRORS):
            path = _rebuilt(path, page_bytes, scratch.folder() / path.name)
    return path


def _with_journals(path: Path, journals: list[Path], scratch: Scratch) -> tuple[Path, str]:
    folder = scratch.folder()
    copy, *_ = [_copy(file, folder, file.stat().st_size) for file in (path, *journals)]
    names = ' and '.join(journal.name for journal in journals)
    try:
        with closing(sqlite3.connect(copy)) as database:
            database.execute('PRAGMA wal_checkpoint(TRUNCATE)').fetchall()
    except SQLITE_ERRORS as error:
        return path, f'{names} could not be applied ({error})'
    return copy, f'what {names} holds intact was recovered'


def _rebuilt(cut: Path, page_bytes: int, target: Path) -> Path:
    """A new bag with the messages of every leaf page in `cut`, a copy that this uses up.

    sqlite adds a branch of a table's tree after the leaves below it, so a cut that takes the branch
    hides them, and may hide all.
    """
    with closing(connect(cut)) as source:
        roots = dict(source.execute('SELECT name, rootpage FROM sqlite_master'))
    with cut.open('rb') as file:
        pages = iter(partial(file.read, page_bytes), b'')
        kinds = {number: page[0] for number, page in enumerate(pages, 1)}
    if kinds.get(roots.get('messages', 0)) != _BRANCH:
        return cut
    leaves = [number for number, kind in kinds.items() if kind == _LEAF]
    check_room(target, cut.stat().st_size)
    with closing(sqlite3.connect(target, uri=True)) as database:
        database.execute('PRAGMA writable_schema = ON')
        database.execute('ATTACH ? AS cut', (read_only(cut),))
        for table in roots.keys() & {'topics', 'message_definitions'}:
            database.execute(f'CREATE TABLE main.{table} AS SELECT * FROM cut.{table}')
        database.execute('DETACH cut')
        database.execute('CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id, timestamp, data)')
        try:
            for start in range(0, len(leaves), _LEAVES_A_BRANCH):
                some = leaves[start : start + _LEAVES_A_BRANCH]
                rows = _rows(cut, (roots['messages'] - 1) * page_bytes, some)
                database.executemany('INSERT OR IGNORE INTO messages VALUES (?, ?, ?, ?)', rows)
            database.commit()
        except sqlite3.OperationalError as error:
            raise no_room(str(target), str(error)) from error
    cut.unlink()
    return target


def _rows(cut: Path, root_offset: int, leaves: list[int]) -> Iterator[Any]:
    """Hangs the leaves from the table's root, and lets sqlite read them. Rows may come twice."""
    count = len(leaves)
    cells = range(12 + 2 * count, 12 + 7 * count, 5)
    with cut.open('r+b') as file:
        file.seek(root_offset)
        # A branch has a header that ends in its last child, the places of its cells, and the cells.
        # Each is a child and a key, which a scan does not look at.
        file.write(
            struct.pack(f'>BHHHBI{count}H', _BRANCH, 0, count, cells[0], 0, leaves[-1], *cells)
        )
        file.writelines(struct.pack('>IB', leaf, 0) for leaf in leaves)
    try:
        with closing(connect(cut)) as database:
            yield from database.execute(_MESSAGES)
    except SQLITE_ERRORS:
        if count > 1:
            for leaf in leaves:
                yield from _rows(cut, root_offset, [leaf])


def _copy(source: Path, folder: Path, length: int) -> Path:
    def pieces() -> Iterator[bytes]:
        with source.open('rb') as file:
            for start in range(0, length, BATCH_BYTES):
                yield file.read(min(BATCH_BYTES, length - start))

    write_scratch(folder / source.name, pieces())
    return folder / source.name
