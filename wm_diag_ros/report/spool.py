"""A list that is kept on disk, so that memory does not grow with a fleet."""

from __future__ import annotations

import contextlib
import os
import pickle
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wm_diag_ros.report.folder import writing_to


class Spool(Sequence[Any]):
    """Its file has no name, so nothing is left however the run ends.

    It lies on the disk of `folder`, since the temporary folder is often memory itself.
    """

    def __init__(self, folder: Path, length: int, absent: Any) -> None:
        self._folder, self._absent = folder, absent
        self._offsets: list[int | None] = [None] * length
        with writing_to(folder):
            existing = next(one for one in (folder, *folder.absolute().parents) if one.is_dir())
            self._file = tempfile.TemporaryFile(dir=existing)  # noqa: SIM115

    def __setitem__(self, index: int, item: Any) -> None:
        with writing_to(self._folder):
            self._offsets[index] = self._file.seek(0, os.SEEK_END)
            pickle.dump(item, self._file)
            self._file.flush()

    def __getitem__(self, index: Any) -> Any:
        if (offset := self._offsets[index]) is None:
            return self._absent
        self._file.seek(offset)
        return pickle.load(self._file)

    def __len__(self) -> int:
        return len(self._offsets)

    def close(self) -> None:
        with contextlib.suppress(OSError):  # on a full disk, which has been reported
            self._file.close()
