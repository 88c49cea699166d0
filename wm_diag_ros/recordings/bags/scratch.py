"""Temporary files, for what cannot be read in place without changing the recording."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from wm_diag_ros.errors import InputError

SPARE_BYTES = 128 * 2**20
"""Left free, so that a large bag does not starve everything else that uses the disk."""

_CHECK_EVERY_BYTES = 16 * 2**20


class Scratch:
    """Makes temporary folders that `cleanup` removes."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup

    def folder(self) -> Path:
        """A new one, removed when the recording is closed."""
        try:
            return Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix='wm-diag-')))
        except OSError as error:
            raise no_room('the temporary folder', error.strerror) from error


def write_scratch(target: Path, pieces: Iterable[bytes]) -> None:
    """Writes a temporary file, and stops before the disk is full."""
    unchecked = _CHECK_EVERY_BYTES
    try:
        with target.open('wb', buffering=2**20) as file:
            for piece in pieces:
                unchecked += len(piece)
                if unchecked >= _CHECK_EVERY_BYTES:
                    unchecked = 0
                    check_room(target, len(piece))
                file.write(piece)
    except OSError as error:
        raise no_room(str(target), error.strerror) from error


def check_room(target: Path, size: int) -> None:
    """Refuses to go on if `size` more bytes at `target` would leave too little free."""
    if shutil.disk_usage(target.parent).free < SPARE_BYTES + size:
        raise no_room(str(target), 'the disk is full')


def no_room(target: str, reason: str | None) -> InputError:
    """The error for a temporary file that cannot be written."""
    return InputError(
        f'This bag must be unpacked or copied to be read, and writing {target} failed: {reason}. '
        'Free some space, or set TMPDIR to a folder on a larger disk.'
    )
