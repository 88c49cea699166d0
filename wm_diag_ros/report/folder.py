"""The folder that `--out` names."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

from wm_diag_ros.diagnosis.result import plain
from wm_diag_ros.errors import InputError
from wm_diag_ros.report.html.files import page_name

Writer = Callable[[TextIO], object]

_UNFINISHED = '.unfinished-'


def as_json(result: Any) -> str:
    """Strict JSON."""
    return json.dumps(plain(result), allow_nan=False, indent=1) + '\n'


def check_folder(
    folder: Path,
    names: Iterable[str],
    recordings: Iterable[Path] = (),
    *,
    force: bool,
    page: str = '',
) -> None:
    """Refuses a folder that these files, and the page of that command, may not be written to."""
    names = [*names, page_name(folder, page)] if page else names
    if folder.exists() and not folder.is_dir():
        raise InputError(f'{folder} is a file, and not a folder. Choose another path.')
    for recording in recordings:
        if folder.resolve().is_relative_to(recording.resolve()):
            raise InputError(f'{folder} is inside the recording. Give --out a folder elsewhere.')
    present = [name for name in names if (folder / name).exists()]
    if taken := [name for name in present if (folder / name).is_dir()]:
        raise InputError(f'{folder / taken[0]} is a folder. Move it, or choose another --out.')
    if present and not force:
        raise InputError(f'{folder} already holds {present[0]}. Add --force to replace it.')


def check_file(file: Path, recordings: Sequence[Path], *, force: bool) -> None:
    """As `check_folder`, for an `--out` that is one file."""
    if file.is_dir() or file.resolve() in [path.resolve() for path in recordings]:
        raise InputError(f'{file} is a folder or a recording. Name a new file.')
    check_folder(file.parent, [file.name], recordings, force=force)


def write_folder(
    folder: Path,
    files: Mapping[str, Writer],
    *,
    force: bool,
    page: tuple[str, Writer] | None = None,
) -> None:
    """Nothing is replaced until all is written, so a full disk or a kill spares earlier results."""
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with _alone_in(folder), tempfile.TemporaryDirectory('', _UNFINISHED, folder) as scratch:
            # Only now, under the lock: another run may have come first.
            files = {**files, page_name(folder, page[0]): page[1]} if page else files
            check_folder(folder, files, force=force)
            for name, write in files.items():
                with Path(scratch, name).open('w', encoding='utf-8', newline='') as stream:
                    write(stream)
                    stream.flush()
                    os.fsync(stream.fileno())
            try:
                _move_all(Path(scratch), folder)
            except KeyboardInterrupt:
                # Stopping half way would leave the files of two runs.
                _move_all(Path(scratch), folder)
                raise


@contextlib.contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Turns a failure to write into a message."""
    try:
        yield
    except OSError as error:
        raise InputError(f'Cannot write to {folder}: {error.strerror}.') from error


def _move_all(scratch: Path, folder: Path) -> None:
    for file in sorted(scratch.iterdir()):
        file.replace(folder / file.name)


@contextlib.contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Runs take turns. So whatever is unfinished is from one that was killed, and is removed."""
    with contextlib.ExitStack() as cleanup:
        if sys.platform != 'win32':
            import fcntl

            with contextlib.suppress(OSError):  # a network file system may have no locks
                handle = os.open(folder, os.O_RDONLY)
                cleanup.callback(os.close, handle)
                fcntl.flock(handle, fcntl.LOCK_EX)
                for left in folder.glob(f'{_UNFINISHED}*'):
                    shutil.rmtree(left)
        yield
