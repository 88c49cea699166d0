"""A ULog through pyulog, with an account of what could not be read."""

from __future__ import annotations

import io
import struct
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray
from pyulog import ULog

from wm_diag_ros.errors import InputError

MAX_BYTES = 8 * 2**30
_FILE_HEADER = 16
_BLOCK = 2**20
_DATA, _SUBSCRIPTION, _FIRST_KIND, _LAST_KIND = b'DAAZ'
_HARMLESS_DROPOUT_MS = 100
"""No longer than the ordinary time between two logged states."""
_MOST_SEEKS, _MOST_RETURNS = 2_000_000, 20

Instance = tuple[str, int]
"""A uORB name, and which of its publishers."""
Fields = Mapping[str, NDArray[Any]]


class Contents(NamedTuple):
    counts: Mapping[Instance, int]
    loaded: Mapping[Instance, Fields]
    losses: list[str]
    notes: list[str]


class _Survey(NamedTuple):
    counts: Counter[Instance]
    damaged: bool
    cut: bool


class _Bounded(io.BufferedReader):
    """Ends the file once pyulog's search for the next sound message leads nowhere.

    That search goes a byte at a time, and from the end of a damaged header it goes in circles.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path))
        self._size = path.stat().st_size
        self._seeks = self._returns = 0

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self._seeks += 1
        self._returns += self.tell() >= self._size
        if self._seeks > _MOST_SEEKS or self._returns > _MOST_RETURNS:
            return super().seek(0, io.SEEK_END)
        return super().seek(offset, whence)


def read_ulog(path: Path, names: Collection[str]) -> Contents:
    """Loads the topics with these names, and counts all."""
    survey = _survey(path)
    with _Bounded(path) as stream, redirect_stdout(io.StringIO()):
        try:
            # Past damage only pyulog finds its way, so it has to do the counting too.
            log = ULog(stream, None if survey.damaged else list(names))
        except MemoryError:
            raise
        except Exception as error:  # its kinds differ between releases, and are mostly built-in
            raise InputError(
                f'{path} cannot be read as a ULog ({error}). Copy it from the vehicle again.'
            ) from error
    loaded = {
        (one.name, one.multi_id): one.data for one in log.data_list if 'timestamp' in one.data
    }
    found = {instance: len(fields['timestamp']) for instance, fields in loaded.items()}
    counts = {key: n for key, n in survey.counts.items() if key[0] not in names} | found
    fewer = any(found.get(key, 0) < n for key, n in survey.counts.items() if key[0] in names)

    losses: list[str] = []
    notes: list[str] = []
    if survey.damaged or log.file_corruption or fewer:
        cause = 'ends in a crash dump' if log.has_data_appended else 'is corrupt'
        losses.append(
            f'{path.name} {cause}: {sum(counts.values())} messages were recovered, others are '
            'missing, and values near the damage may be wrong.'
        )
    elif survey.cut:
        losses.append(
            f'{path.name} is cut short: its {sum(counts.values())} whole messages are read.'
        )
    if log.dropouts:
        seconds = sum(one.duration for one in log.dropouts) / 1000
        harmless = max(one.duration for one in log.dropouts) <= _HARMLESS_DROPOUT_MS
        (notes if harmless else losses).append(
            f'The logger could not keep up: {len(log.dropouts)} dropout(s), {seconds:g} s in all.'
        )
    wanted = {key: one for key, one in loaded.items() if key[0] in names}
    return Contents(counts, wanted, losses, notes)


def _survey(path: Path) -> _Survey:
    """Steps over the messages, since pyulog neither counts what it skips nor reports a cut."""
    instances: dict[int, Instance] = {}
    by_id = [0] * 2**16
    unpack, rest, damaged = struct.Struct('<HBH').unpack_from, b'', False
    with path.open('rb') as stream:
        if not stream.read(_FILE_HEADER).startswith(ULog.HEADER_BYTES):
            raise InputError(f'{path} is not a ULog. Give the .ulg file that PX4 wrote, decrypted.')
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f'{path} is over the limit of {MAX_BYTES >> 30} GiB for a ULog.')
        while not damaged and (block := stream.read(_BLOCK)):
            block, at = rest + block, 0
            end = len(block)
            while at + 5 <= end:
                size, kind, message_id = unpack(block, at)
                if kind != _DATA and not _FIRST_KIND <= kind <= _LAST_KIND:
                    damaged = True
                    break
                if (following := at + 3 + size) > end:
                    break
                if kind == _DATA:
                    by_id[message_id] += 1
                elif kind == _SUBSCRIPTION and size > 3:
                    instance, message_id = struct.unpack_from('<BH', block, at + 3)
                    name = block[at + 6 : following].decode(errors='ignore')
                    instances[message_id] = name, instance
                at = following
            rest = block[at:]
    counts = Counter({key: by_id[index] for index, key in instances.items() if by_id[index]})
    return _Survey(counts, damaged, cut=bool(rest))
