"""Transitions that are fit to be judged: finite, and with no leak between the splits."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wm_diag_ros.core.arrays import Floats, Ints
from wm_diag_ros.errors import InputError
from wm_diag_ros.studies.latent.archive import LATENTS, STATES, read_arrays

Latents = NDArray[np.float32]

SPLITS = ('fit', 'validation', 'test')
_SPLIT_SYNONYMS = {'train': 'fit', 'training': 'fit', 'val': 'validation', 'valid': 'validation'}
_LARGEST = 1e15
_BATCH_VALUES = 2**20


@dataclass
class Split:
    """The rows of the file that are for fitting, for validation or for the test."""

    rows: Ints
    episode: Ints
    """For each of `rows`, numbered from 0."""

    @property
    def episodes(self) -> int:
        """How many episodes it holds."""
        return int(self.episode.max()) + 1

    def by_episode(self, values: Floats) -> Floats:
        """Each episode's mean, from a value for each of `rows`."""
        means: Floats = np.bincount(self.episode, values) / np.bincount(self.episode)
        return means

    def mean(self, values: Floats) -> float:
        """Within episodes, then over them."""
        return float(self.by_episode(values).mean())

    def batches(self, width: int) -> list[Ints]:
        """Its rows in parts that take little memory at `width` values a row."""
        size = _BATCH_VALUES // max(width, 512)
        return [self.rows[start : start + size] for start in range(0, len(self.rows), size)]


@dataclass
class Dataset:
    """The file's arrays, a row a transition, and their splits."""

    fit: Split
    validation: Split
    test: Split
    names: list[str]
    angle_columns: list[int]
    unused: list[str]
    latent: Latents
    predicted_latent: Latents
    state: Floats
    shuffled_latent: Latents | None = None
    current_state: Floats | None = None
    previous_state: Floats | None = None


def load_dataset(path: Path) -> Dataset:
    """Reads an .npz file. Raises `InputError` if its values or splits are unfit."""
    arrays, unused = read_arrays(path)
    matrices = {name: arrays[name] for name in (*LATENTS, *STATES) if name in arrays}
    for name, array in arrays.items():
        if array.dtype.kind == 'f' and array.size:
            _check_finite(name, array)
    width = arrays['state'].shape[1]
    splits = _splits(arrays['split'], arrays['episode'])
    _check_copies(splits, arrays)
    return Dataset(
        splits['fit'],
        splits['validation'],
        splits['test'],
        _names(arrays.get('state_names'), width),
        _angle_columns(arrays.get('angle_columns', np.zeros(0)), width),
        unused,
        **matrices,
    )


def _check_finite(name: str, array: NDArray[Any]) -> None:
    if not -_LARGEST < float(array.min()) <= float(array.max()) < _LARGEST:
        place = np.unravel_index((np.abs(array) < np.float32(_LARGEST)).argmin(), array.shape)
        raise InputError(
            f'{name}[{", ".join(map(str, place))}] is {array[place]:g}. Every value must be '
            f'finite and under {_LARGEST:g} in size. Mend what produced it: dropping the rows on '
            'which a model diverged would flatter the model.'
        )


def _text(value: object) -> str:
    try:
        return (value.decode() if isinstance(value, bytes) else str(value)).strip()
    except UnicodeDecodeError as error:
        raise InputError(f'The label {error.object!r} is not UTF-8. Save it as str.') from error


def _splits(labels: NDArray[Any], episode: NDArray[Any]) -> dict[str, Split]:
    spellings, spelling = np.unique(labels, return_inverse=True)
    meanings = [_SPLIT_SYNONYMS.get(word := _text(one).lower(), word) for one in spellings]
    for index, meaning in enumerate(meanings):
        if meaning not in SPLITS:
            raise InputError(
                f'split[{(spelling == index).argmax()}] is {_text(spellings[index])!r}. '
                'Label each row fit, validation or test.'
            )
    splits = {}
    for name in SPLITS:
        rows = np.flatnonzero((np.array(meanings) == name)[spelling])
        if not len(rows):
            raise InputError(
                f'No row has the split {name!r}. The decoder is fitted on fit, stopped on '
                'validation and judged on test: give each its own episodes.'
            )
        splits[name] = Split(rows, np.unique(episode[rows], return_inverse=True)[1])
    for one, other in combinations(SPLITS, 2):
        shared = np.intersect1d(episode[splits[one].rows], episode[splits[other].rows])
        if len(shared):
            raise InputError(
                f'Episode {_text(shared[0])!r} is in both {one} and {other} ({len(shared):,} in '
                'all), so the splits leak. Split by whole episodes, and number the episodes '
                'across the whole file.'
            )
    return splits


def _check_copies(splits: dict[str, Split], arrays: dict[str, NDArray[Any]]) -> None:
    """A renumbered copy leaks too. A few equal rows do not: episodes may start alike."""
    rows = zip(arrays['latent'], arrays['state'], strict=True)
    marks = np.fromiter((hash(z.tobytes() + s.tobytes()) for z, s in rows), np.int64)
    for earlier, later in combinations(SPLITS, 2):
        split = splits[later]
        episode, mark = np.unique(np.stack([split.episode, marks[split.rows]]), axis=1)
        copied = np.bincount(episode, np.isin(mark, marks[splits[earlier].rows]))
        leaking = copied > np.maximum(np.bincount(episode) / 2, 1)
        if leaking.any():
            label = arrays['episode'][split.rows[leaking[split.episode].argmax()]]
            raise InputError(
                f'Most rows of {later} episode {_text(label)!r} are copies of rows in {earlier}, '
                'so the splits leak. Record each split from its own flights or seeds.'
            )


def _names(given: NDArray[Any] | None, width: int) -> list[str]:
    if given is None:
        return [f'state[{column}]' for column in range(width)]
    names = [_text(name) for name in given]
    if not len(names) == len(set(names)) == width or not all(map(str.isprintable, names)):
        raise InputError(
            f'state_names is {names}. Give {width} different printable names, one a column.'
        )
    return names


def _angle_columns(given: NDArray[Any], width: int) -> list[int]:
    is_mask = given.dtype.kind == 'b'
    if is_mask and len(given) == width:
        return [int(column) for column in np.flatnonzero(given)]
    if is_mask or len(set(given)) < len(given) or not np.isin(given, np.arange(width)).all():
        raise InputError(
            f'angle_columns is {given[:20].tolist()}. Give different column numbers from 0 to '
            f'{width - 1}, or {width} booleans.'
        )
    return sorted(map(int, given))
