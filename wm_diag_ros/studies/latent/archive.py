"""The arrays of an .npz file, with their sizes checked before any is loaded."""

from __future__ import annotations

import difflib
import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from wm_diag_ros.errors import InputError

LATENTS = ('latent', 'predicted_latent', 'shuffled_latent')
STATES = ('state', 'current_state', 'previous_state')
_LABELS = ('split', 'episode')
_REQUIRED = (*_LABELS, 'latent', 'predicted_latent', 'state')
_KNOWN = (*_LABELS, *LATENTS, *STATES, 'angle_columns', 'state_names')

MAX_ROWS = 5_000_000
MAX_LATENT_WIDTH = 4096
MAX_STATE_WIDTH = 256
MAX_BYTES = 4 * 2**30

Shape = tuple[int, ...]


def read_arrays(path: Path) -> tuple[dict[str, NDArray[Any]], list[str]]:
    """The known arrays, and the names of the others. Latents and states come as matrices."""
    with _explained(path), zipfile.ZipFile(path) as archive:
        members = {name.removesuffix('.npy'): name for name in archive.namelist()}
        unknown = [name for name in members if name not in _KNOWN]
        _check_names(list(members), unknown)
        known = [name for name in _KNOWN if name in members]
        headers = {}
        for name in known:
            with archive.open(members[name]) as stream:
                headers[name] = _header(name, stream)
        _check_sizes(headers)
        arrays = {}
        for name in known:
            with archive.open(members[name]) as stream:
                arrays[name] = _as_used(name, np.lib.format.read_array(stream, allow_pickle=False))
    return arrays, unknown


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    damage = zipfile.BadZipFile, zlib.error, tokenize.TokenError, SyntaxError, EOFError
    try:
        yield
    except OSError as error:
        raise InputError(f'Cannot read {path}: {error.strerror}. Give an .npz file.') from error
    except (*damage, ValueError, RuntimeError) as error:
        raise InputError(
            f'{path} is not a whole .npz file ({error}). Write it with numpy.savez.'
        ) from error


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


def _header(name: str, stream: IO[bytes]) -> tuple[Shape, int]:
    npy = np.lib.format
    first_version = npy.read_magic(stream) == (1, 0)
    read = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, _, dtype = read(stream)
    if dtype.hasobject:
        raise InputError(
            f'{name} holds Python objects, which are not loaded because that can run code. '
            'Save it as plain numbers or text: .astype(float) or .astype(str).'
        )
    numeric = name in (*LATENTS, *STATES, 'angle_columns')
    if dtype.kind not in ('biuf' if numeric else 'iufSU'):
        raise InputError(
            f'{name} has the type {dtype}. Save it as real numbers{"" if numeric else " or text"}.'
        )
    return shape, dtype.itemsize


def _check_sizes(headers: dict[str, tuple[Shape, int]]) -> None:
    shapes = {name: shape for name, (shape, _) in headers.items()}
    rows = (*shapes['split'], 0)[0]
    for name in (*_LABELS, *LATENTS, *STATES):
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
    # Narrow types are widened on loading.
    size = sum(
        math.prod(shape) * max(itemsize, 4 if name in LATENTS else 8)
        for name, (shape, itemsize) in headers.items()
    )
    if rows > MAX_ROWS or size > MAX_BYTES:
        raise InputError(
            f'The file holds {rows:,} transitions in {size / 2**30:,.1f} GiB. The limits are '
            f'{MAX_ROWS:,} and {MAX_BYTES // 2**30} GiB. Save fewer episodes, or use float32.'
        )


def _as_used(name: str, array: NDArray[Any]) -> NDArray[Any]:
    if name not in (*LATENTS, *STATES):
        return array.ravel()
    with np.errstate(over='ignore'):
        return np.ascontiguousarray(
            array.reshape(len(array), -1), np.float32 if name in LATENTS else np.float64
        )
