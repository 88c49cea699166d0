"""One file of a bag, known by its first bytes and not by its name."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from wm_diag_ros.errors import InputError
from wm_diag_ros.recordings.bags.compression import ZSTD_MAGIC, unpacked_pieces
from wm_diag_ros.recordings.bags.scratch import Scratch, write_scratch
from wm_diag_ros.recordings.bags.storage import DamageError, Storage

MAX_EXPANSION = 1000
ALWAYS_UNPACKED_BYTES = 8 * 2**30
"""A zstd file may unpack to this plus `MAX_EXPANSION` times its own size."""


def survey_part(path: Path, scratch: Scratch) -> Storage:
    """Raises `DamageError` if nothing in the file can be read."""
    losses: list[str] = []
    is_packed = _first_bytes(path).startswith(ZSTD_MAGIC)
    if is_packed:
        unpacked = scratch.folder() / path.stem
        write_scratch(unpacked, _content(path, losses))
        path = unpacked
    try:
        storage = _survey_plain(path, scratch, losses)
    except DamageError as error:
        raise DamageError('; '.join([*(f'it {loss}' for loss in losses), str(error)])) from error
    storage.losses[:0] = losses
    storage.is_packed = is_packed
    counts = storage.counts()
    orphans = sum(count for number, count in counts.items() if number not in storage.channels)
    if orphans:
        storage.losses.append(f'holds {orphans} messages whose topic is lost; they were skipped')
    if sum(counts.values()) < storage.declared:
        storage.losses.append(
            f'declares {storage.declared} messages, and {sum(counts.values())} were found'
        )
    return storage


def _first_bytes(path: Path) -> bytes:
    with path.open('rb') as file:
        return file.read(16)


def _survey_plain(path: Path, scratch: Scratch, losses: list[str]) -> Storage:
    start = _first_bytes(path)
    if start.startswith(b'\x89MCAP0\r\n'):
        from wm_diag_ros.recordings.bags import mcap_file

        return mcap_file.survey(path)
    if start.startswith(b'SQLite format 3\0'):
        from wm_diag_ros.recordings.bags import sqlite_file, sqlite_repair

        return sqlite_file.survey(sqlite_repair.repaired(path, scratch, losses))
    if start.startswith(b'#ROSBAG V2.0\n'):
        from wm_diag_ros.recordings.bags import ros1_file

        return ros1_file.survey(path)
    raise DamageError('it is not an MCAP, sqlite3 or ROS 1 bag' if start else 'it holds no data')


def _content(path: Path, losses: list[str]) -> Iterator[bytes]:
    limit = ALWAYS_UNPACKED_BYTES + MAX_EXPANSION * path.stat().st_size
    total = 0
    with path.open('rb') as file:
        try:
            for piece in unpacked_pieces('zstd', file):
                total += len(piece)
                if total > limit:
                    raise InputError(
                        f'{path} unpacks to over {limit} bytes, which is implausible for its '
                        'size. If it is sound, unpack it with `zstd -d` and give the result.'
                    )
                yield piece
        except DamageError as error:
            losses.append(
                f'is damaged ({error}); {total} bytes were unpacked, and any value may be wrong'
            )
