"""The arrays of .npz files or of the caller, checked for their names, types and sizes."""

from __future__ import annotations

import difflib
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wm_diag_ros.errors import InputError

Arrays = dict[str, NDArray[Any]]
Source = Path | Mapping[str, Any]

LATENTS = ('latent', 'predicted_latent', 'shuffled_latent')
STATES = ('state', 'current_state', 'previous_state')
ROLLOUTS = ('rollout', 'shuffled_rollout')
_TEXTS = ('split', 'episode', 'state_names')
_COLUMNS = ('angle_columns', 'state_names')
_OF_TRANSITIONS = ('split', 'episode', *LATENTS, *STATES, *_COLUMNS)
_OF_EPISODES = ('split', 'episode', 'latent', *ROLLOUTS, 'state', 'history', 'start', *_COLUMNS)
NAMES = tuple(dict.fromkeys((*_OF_EPISODES, *_OF_TRANSITIONS)))

MAX_BYTES = 4 * 2**30
_LARGEST = 1e15


def read_arrays(sources: Sequence[Source]) -> tuple[Arrays, list[str]]:
    """The arrays that are of use, in the types that they are used in, and the others' names."""
    holders: dict[str, Source] = {}
    stored: dict[str, int] = {}
    for source in sources:
        sizes = _unpacked_sizes(source) if isinstance(source, Path) else dict.fromkeys(source, 0)
        if twice := sorted(sizes.keys() & holders.keys() & {*NAMES}):
            raise InputError(
                f'The array {twice[0]!r} is given twice. Several files must hold different '
                'arrays of one model; judge each model by itself.'
            )
        holders |= dict.fromkeys(sizes, source)
        stored |= sizes
    used = _used(list(holders))
    sizes = {name: stored[name] for name in used}
    _check_bytes(sum(sizes.values()))
    arrays = {}
    for name in used:
        # Each is converted before the next is loaded, so that only one is ever held twice.
        holder, narrow = holders[name], name in (*LATENTS, *ROLLOUTS)
        array = _load(holder, name) if isinstance(holder, Path) else _taken(name, holder[name])
        if array.dtype.kind not in ('iufSU' if name in _TEXTS else 'biuf'):
            raise InputError(
                f'{name} has the type {array.dtype}. '
                f'Give it as real numbers{" or text" if name in _TEXTS else ""}.'
            )
        sizes[name] = array.size * max(array.itemsize, 4 if narrow else 8)
        _check_bytes(sum(sizes.values()))
        if narrow or name in STATES:
            with np.errstate(over='ignore'):
                array = np.asarray(array, np.float32 if narrow else np.float64, order='C')
        arrays[name] = array
    return arrays, [name for name in holders if name not in used]


def check_finite(name: str, array: NDArray[Any], used: NDArray[np.bool_] | None = None) -> None:
    """`used` spans the leading axes, and is False where the array is only padding."""
    if array.dtype.kind != 'f' or not array.size:
        return
    if -_LARGEST < float(array.min()) <= float(array.max()) < _LARGEST:
        return
    bad = ~((array > -np.float32(_LARGEST)) & (array < np.float32(_LARGEST)))
    if used is not None:
        bad[~used] = False
    if bad.any():
        place = np.unravel_index(bad.argmax(), array.shape)
        raise InputError(
            f'{name}[{", ".join(map(str, place))}] is {array[place]:g}. Every value must be '
            f'finite and under {_LARGEST:g} in size. Mend what produced it: dropping the rows on '
            'which a model diverged would flatter the model.'
        )


def _unpacked_sizes(path: Path) -> dict[str, int]:
    try:
        with zipfile.ZipFile(path) as archive:
            return {one.filename.removesuffix('.npy'): one.file_size for one in archive.filelist}
    except OSError as error:
        raise InputError(f'Cannot read {path}: {error.strerror}. Give an .npz file.') from error
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise InputError(
            f'{path} is not a whole .npz file ({error}). Write it with numpy.savez.'
        ) from error


def _load(path: Path, name: str) -> NDArray[Any]:
    try:
        with np.load(path, allow_pickle=False) as stored:
            return np.asarray(stored[name])
    except Exception as error:  # zipfile and NumPy raise a dozen kinds on a damaged file
        raise InputError(
            f'{path} is not a whole .npz file of plain arrays ({name}: {error}). Write it with '
            'numpy.savez. Python objects are not loaded, because that can run code: save them '
            'with .astype(float) or .astype(str).'
        ) from error


def _taken(name: str, value: Any) -> NDArray[Any]:
    if np.ma.is_masked(value):
        raise InputError(f'{name} has masked values. Fill them: NaN will do for padding.')
    try:
        if isinstance(value, list | tuple) and value and hasattr(value[0], 'shape'):
            return np.stack([_taken(name, one) for one in value])
        if hasattr(type(value), 'detach'):
            value = value.detach().cpu()
            value = (value.float() if 'bfloat' in str(value.dtype) else value).numpy()
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f'{name} is not an array ({error}). Join episodes of different lengths, and label '
            'their rows in episode.'
        ) from error
    # That is how pandas holds text.
    is_text = array.dtype.kind == 'O' and all(isinstance(one, str) for one in array.flat)
    return array.astype(str) if is_text else array


def _check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f'The arrays take at least {size / 2**30:,.1f} GiB, and the limit is '
            f'{MAX_BYTES // 2**30} GiB. Give fewer episodes or rollouts, or use float32.'
        )


def _used(present: list[str]) -> list[str]:
    is_episodes = 'predicted_latent' not in present and {'rollout', 'history'} & {*present}
    known = _OF_EPISODES if is_episodes else _OF_TRANSITIONS
    needed = ('rollout', 'history') if is_episodes else ('episode', 'predicted_latent')
    for name in ('split', 'latent', 'state', *needed):
        if name not in present:
            unknown = [str(one) for one in present if one not in known]
            near = difflib.get_close_matches(name, unknown, 1)
            raise InputError(
                f'The input has no array {name!r}{f" (it has {near[0]!r})" if near else ""}. Give '
                'split, state and latent. For whole episodes add rollout, and history: the number '
                'of frames that the encoder sees. For transitions add episode and predicted_latent.'
            )
    if not is_episodes and 'previous_state' in present and 'current_state' not in present:
        raise InputError('previous_state is of use only with current_state. Give both.')
    return [name for name in known if name in present]
