"""A sound copy of a sqlite3 file that its recorder did not close."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from wm_diag_ros.recordings.bags.scratch import Scratch, write_scratch
from wm_diag_ros.recordings.bags.sqlite_file import SQLITE_ERRORS
from wm_diag_ros.recordings.bags.storage import BATCH_BYTES

_JOURNAL_SUFFIXES = ('-wal', '-journal')
_HEADER_BYTES = 100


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
        if size % page_bytes:
            # sqlite would fill the rest of the last page with zeros and hand them out as data.
            path = _copy(path, scratch.folder(), size - size % page_bytes)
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


def _copy(source: Path, folder: Path, length: int) -> Path:
    def pieces() -> Iterator[bytes]:
        with source.open('rb') as file:
            for start in range(0, length, BATCH_BYTES):
                yield file.read(min(BATCH_BYTES, length - start))

    write_scratch(folder / source.name, pieces())
    return folder / source.name
