"""An .npz file, with the names of `from_arrays`."""

from __future__ import annotations

import zipfile
from pathlib import Path

import numpy as np

from wm_diag_ros.errors import InputError
from wm_diag_ros.recordings.in_memory import InMemory
from wm_diag_ros.recordings.tables.arrays import as_rows, check_size, from_rows, select
from wm_diag_ros.settings import Settings


def load(path: Path, settings: Settings) -> InMemory:
    """Reads the arrays that are used. Nothing is unpickled."""
    notes: list[str] = []
    with path.open('rb') as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                sizes = {
                    one.filename.removesuffix('.npy'): one.file_size for one in archive.filelist
                }
            names = select(sizes, settings, notes)
            check_size(sum(sizes[name] for name in names.values()))
            stream.seek(0)
            with np.load(stream, allow_pickle=False) as stored:
                arrays = {ours: stored[name] for ours, name in names.items()}
        except InputError:
            raise
        except Exception as error:  # zipfile, zlib and NumPy's header each have their own kinds
            raise InputError(
                f'it is not a whole .npz file of plain arrays ({error}). Write it with '
                'numpy.savez, from arrays of numbers or text: Python objects are never loaded.'
            ) from error
    return from_rows('npz', as_rows(arrays), settings, notes)
