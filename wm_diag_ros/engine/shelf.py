"""Keeps the evidence of a long audit in temporary files, so that memory does not follow it."""

from __future__ import annotations

import mmap
import tempfile
import weakref
from collections.abc import Callable
from typing import Any, Literal, TypeVar

import numpy as np

from wm_diag_ros.core.table import Table
from wm_diag_ros.errors import InputError

IN_MEMORY = 140 * 2**20
"""Once so many bytes are held, all that follows goes to disk. An hour of one model is less."""
_FILE = 2**26

T = TypeVar('T')
Keep = Callable[[Any], Any]
_mapped: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()


class Shelf:
    """A file has no name, and goes with the last array that lies in it."""

    def __init__(self) -> None:
        self._held = self._end = self._size = 0
        self._close: Callable[[], object] = lambda: None

    def put(self, given: T) -> T:
        """An equal array or table, which may be mapped from disk."""
        arrays = vars(given).values() if isinstance(given, Table) else [given]
        size = sum(one.nbytes for one in arrays if isinstance(one, np.ndarray))
        if not self._size and self._held + size <= IN_MEMORY:
            if size:
                self._held += size
                weakref.finalize(given, self._let_go, size)
            return given
        if isinstance(given, Table):
            vars(given).update({name: self.put(one) for name, one in vars(given).items()})
        if not isinstance(given, np.ndarray) or given.dtype == object or not given.size:
            return given
        try:
            stored: T = self._store(given)
        except OSError as error:
            raise InputError(
                f'A long audit keeps its scores in {tempfile.gettempdir()}: {error.strerror}. '
                'Set TMPDIR to a folder with room.'
            ) from error
        return stored

    def _let_go(self, size: int) -> None:
        self._held -= size

    def _store(self, array: Any) -> Any:
        if self._end + array.nbytes > self._size:
            self._end, self._size = 0, max(_FILE, array.nbytes)
            self._close()
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            self._close = weakref.finalize(self, self._file.close)
            self._file.truncate(self._size)
            self._map = mmap.mmap(self._file.fileno(), self._size)
            release()
            _mapped.add(self._map)
        # Not through the map: that is slower, and a full disk would end the process with SIGBUS.
        order: Literal['C', 'F'] = 'F' if array.flags.f_contiguous else 'C'
        self._file.seek(self._end)
        self._file.write(array.ravel(order).data)
        self._file.flush()
        stored = np.ndarray(array.shape, array.dtype, self._map, self._end, order=order)
        self._end += -(-array.nbytes // 64) * 64
        return stored


def as_it_is(given: T) -> T:
    """Stands in for `Shelf.put` where all stays in memory."""
    return given


def release() -> None:
    """Gives back the memory of all that was read. It comes back from disk when it is read again."""
    for one in _mapped:
        one.madvise(mmap.MADV_DONTNEED)
