"""The arrays of an .npz file, checked for their names, types and sizes."""

from __future__ import annotations

import difflib
import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wm_diag_ros.errors import InputError

LATENTS = ('latent', 'predicted_latent', 'shuffled_latent')
STATES = ('state', 'current_state', 'previous_state')
_MATRICES = (*LATENTS, *STATES)
_LABELS = ('split', 'episode')
_REQUIRED = (*_LABELS, 'latent', 'predicted_latent', 'state')
_KNOWN = (*_LABELS, *_MATRICES, 'angle_columns', 'state_names')

MAX_ROWS = 5_000_000
MAX_LATENT_WIDTH = 4096
MAX_STATE_WIDTH = 256
MAX_BYTES = 4 * 2**30


def read_arrays(path: Path) -> tuple[dict[str, NDArray[Any]], list[str]]:
    """The known arrays, and the names of the others. Latents and states come as matrices."""
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = {one.filename.removesuffix('.npy'): one.file_size for one in archive.filelist}
    except OSError as error:
        raise InputError(f'Cannot read {path}: {error.strerror}. Give an .npz file.') from error
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise InputError(
            f'{path} is not a whole .npz file ({error}). Write it with numpy.savez.'
        ) from error
    unknown = [name for name in sizes if name not in _KNOWN]
    _check_names(list(sizes), unknown)
    sizes = {name: sizes[name] for name in _KNOWN if name in sizes}
    _check_bytes(sum(sizes.values()))
    arrays = {}
    for name in sizes:
        # Each is converted before the next is loaded, so that only one is ever held twice.
        arrays[name] = _load(path, name)
        sizes[name] = arrays[name].size * max(arrays[name].itemsize, 4 if name in LATENTS else 8)
        _check_bytes(sum(sizes.values()))
        if name in _MATRICES:
            with np.errstate(over='ignore'):
                kind = np.float32 if name in LATENTS else np.float64
                arrays[name] = np.asarray(arrays[name], kind, order='C')
    _check_shapes({name: array.shape for name, array in arrays.items()})
    return {
        name: array.reshape(len(array), -1) if name in _MATRICES else array.ravel()
        for name, array in arrays.items()
    }, unknown


def _load(path: Path, name: str) -> NDArray[Any]:
    try:
        with np.load(path, allow_pickle=False) as stored:
            array = np.asarray(stored[name])
    except Exception as error:  # zipfile and NumPy raise a dozen kinds on a damaged file
        raise InputError(
            f'{path} is not a whole .npz file of plain arrays ({name}: {error}). Write it with '
            'numpy.savez. Python objects are not loaded, because that can run code: save them '
            'with .astype(float) or .astype(str).'
        ) from error
    numeric = name in (*_MATRICES, 'angle_columns')
    if array.dtype.kind not in ('biuf' if numeric else 'iufSU'):
        raise InputError(
            f'{name} has the type {array.dtype}. '
            f'Save it as real numbers{"" if numeric else " or text"}.'
        )
    return array


def _check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f'The arrays take at least {size / 2**30:,.1f} GiB, and the limit is '
            f'{MAX_BYTES // 2**30} GiB. Save fewer episodes, or use float32.'
        )


def _check_names(present: list[str], unknown: list[str]) -> None:
    for name in _REQUIRED:
        if name not in present:
            near = difflib.get_close_matches(name, unknown, 1)
            raise InputError(
                f'The file has no array {name!r}{f" (it has {near[0]!r})" if near else ""}. '
                f'Save it with numpy.savez and the keywords {", ".join(_REQUIRED)}.'
            )
    if 'previous_state' in present and 'current_state' not in present:
        raise InputError('previous_state is of use only with current_state. Save both.')


def _check_shapes(shapes: dict[str, tuple[int, ...]]) -> None:
    rows = (*shapes['split'], 0)[0]
    if rows > MAX_ROWS:
        raise InputError(
            f'The file holds {rows:,} transitions, and the limit is {MAX_ROWS:,}. '
            'Save fewer episodes.'
        )
    for name in (*_LABELS, *_MATRICES):
        shape = shapes.get(name, (rows,))
        if shape[:1] != (rows,) or 0 in shape or (name in _LABELS and math.prod(shape) != rows):
            raise InputError(
                f'{name} has the shape {shape}, and split has {rows:,} rows. '
                'Every array needs one row a transition; split and episode, one value a row.'
            )
    for (first, *others), limit in ((LATENTS, MAX_LATENT_WIDTH), (STATES, MAX_STATE_WIDTH)):
        for name in others:
            if shapes.get(name, shapes[first]) != shapes[first]:
                raise InputError(
                    f'{name} has the shape {shapes[name]} and {first} {shapes[first]}. '
                    'Save them in the same shape.'
                )
        if (width := math.prod(shapes[first][1:])) > limit:
            raise InputError(
                f'{first} has {width:,} dimensions, and the limit is {limit:,}. '
                'Pool or project it to fewer.'
            )
