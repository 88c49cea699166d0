"""A list that is kept on disk, so that memory does not grow with a fleet."""

from __future__ import annotations

import contextlib
import os
import pickle
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

from wm_diag_ros.report.folder import writing_to


class Spool(Sequence[Any]):
    """Its file has no name, so nothing is left however the run ends.

    It can lie on the disk of `folder`, since the temporary folder is often memory itself.
    """

    def __init__(self, folder: Path | None, absent: Any) -> None:
        self.order: list[int] = []
        """The keys of its items. One that was never put is `absent`."""
        self._folder, self._absent = folder or Path(tempfile.gettempdir()), absent
        self._offsets: dict[int, int] = {}
        with writing_to(self._folder):
            existing = (one for one in (self._folder / 'x').absolute().parents if one.is_dir())
            self._file = tempfile.TemporaryFile(dir=next(existing))  # noqa: SIM115
        weakref.finalize(self, _close, self._file)

    def put(self, key: int, item: Any) -> None:
        """Writes the item out."""
        with writing_to(self._folder):
            self._offsets[key] = self._file.seek(0, os.SEEK_END)
            pickle.dump(item, self._file)
            self._file.flush()

    def __getitem__(self, index: Any) -> Any:
        if (offset := self._offsets.get(self.order[index])) is None:
            return self._absent
        self._file.seek(offset)
        return pickle.load(self._file)

    def __len__(self) -> int:
        return len(self.order)


def _close(file: IO[bytes]) -> None:
    with contextlib.suppress(OSError):  # on a full disk, which has been reported
        file.close()
