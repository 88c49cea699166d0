"""The folder that `--out` names."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TextIO

from wm_diag_ros.diagnosis.result import plain
from wm_diag_ros.errors import InputError

Writer = Callable[[TextIO], object]


def as_json(result: Any) -> str:
    return json.dumps(plain(result), allow_nan=False, indent=1) + '\n'


def check_folder(
    folder: Path, names: Iterable[str], recordings: Iterable[Path] = (), *, force: bool
) -> None:
    """Called before the work, so that a refusal costs no time."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f'{folder} is a file. --out takes a folder.')
    for recording in recordings:
        if folder.resolve().is_relative_to(recording.resolve()):
            raise InputError(f'{folder} is inside the recording. Give --out a folder elsewhere.')
    present = [name for name in names if (folder / name).exists()]
    if present and not force:
        raise InputError(f'{folder} already holds {present[0]}. Add --force to replace it.')


def write_folder(folder: Path, files: Mapping[str, Writer]) -> None:
    """Nothing is replaced until all is written, so a full disk or a kill spares earlier results."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix='.unfinished-', dir=folder) as scratch:
            for name, write in files.items():
                with Path(scratch, name).open('w', encoding='utf-8', newline='') as stream:
                    write(stream)
                    stream.flush()
                    os.fsync(stream.fileno())
            for name in files:
                Path(scratch, name).replace(folder / name)
    except OSError as error:
        raise InputError(f'Cannot write to {folder}: {error.strerror}.') from error
