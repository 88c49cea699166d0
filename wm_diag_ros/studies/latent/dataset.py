"""Encodings and rollouts that are fit to be judged: finite, and with no leak between the splits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wm_diag_ros.core.arrays import Floats, Ints
from wm_diag_ros.errors import InputError
from wm_diag_ros.studies.latent.archive import STATES, Source, read_arrays
from wm_diag_ros.studies.latent.layouts import (
    Frames,
    Latents,
    Rollouts,
    episode_rollouts,
    episode_rows,
    transition_rows,
)

SPLITS = ('fit', 'validation', 'test')
_SPLIT_SYNONYMS = {'train': 'fit', 'training': 'fit', 'val': 'validation', 'valid': 'validation'}
_BATCH_VALUES = 2**20


@dataclass
class Split:
    """The rows that are for fitting, for validation or for the test."""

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

    def part(self, rows: Ints) -> Split:
        """These of its rows, which may come in any order and more than once."""
        episode = self.episode[self.rows.searchsorted(rows)]
        return Split(rows, np.unique(episode, return_inverse=True)[1])

    def batches(self, width: int) -> list[Ints]:
        """Its rows in parts that take little memory at `width` values a row."""
        return [self.rows[part] for part in slices(len(self.rows), width)]


def slices(count: int, width: int) -> list[slice]:
    """Parts of `count` rows that take little memory at `width` values a row."""
    size = _BATCH_VALUES // max(width, 512)
    return [slice(start, start + size) for start in range(0, count, size)]


def latent_distance(one: Latents, rows: Ints, other: Latents, others: Ints) -> Floats:
    """The mean squared difference between each of these rows and its counterpart."""
    distances = [
        np.square(one[rows[part]] - other[others[part]], dtype=np.float64).mean(axis=1)
        for part in slices(len(rows), one.shape[1])
    ]
    return np.concatenate(distances)


@dataclass
class Dataset:
    """A row for each real encoding, the rows' splits, and the rollouts that predict them."""

    name: str
    fit: Split
    validation: Split
    test: Split
    names: list[str]
    angle_columns: list[int]
    notes: list[str]
    """What of the input is not used, or may not be read as it was meant."""
    rollouts: Rollouts
    frames: Frames | None
    """None for transitions, whose order is not known."""
    latent: Latents
    state: Floats
    current_state: Floats | None = None
    previous_state: Floats | None = None


def load_dataset(sources: Sequence[Source]) -> Dataset:
    """From .npz files and arrays. Raises `InputError` if the values or splits are unfit."""
    arrays, unused = read_arrays(sources)
    rows, frames = episode_rows(arrays) if 'rollout' in arrays else (transition_rows(arrays), None)
    splits = _splits(rows['split'], rows['episode'], arrays['split'].ravel())
    _check_copies(splits, rows)
    notes = [f'Arrays not used: {", ".join(map(repr, unused))}.'] if unused else []
    test, width = splits['test'].rows, rows['state'].shape[1]
    if frames:
        rollouts, left_out = episode_rollouts(arrays, frames, test)
        if left_out:
            notes.append(
                f'{left_out:,} rollouts from frame 0 are left out, since the constant-velocity '
                'baseline needs the frame before.'
            )
    else:
        every, shuffled = np.arange(len(rows['state'])), rows.get('shuffled_latent')
        rollouts = Rollouts(
            rows['predicted_latent'][:, None],
            None if shuffled is None else shuffled[:, None],
            every,
            np.isin(every, test).astype(np.int64),
        )
        if arrays['state'].squeeze().ndim > 2:
            notes.append(
                f'state has the shape {arrays["state"].shape}, and is read as {width} columns. If '
                'its second axis is time, give rollout and history in place of predicted_latent.'
            )
    return Dataset(
        ', '.join(str(one) for one in sources if isinstance(one, Path)) or 'arrays',
        splits['fit'],
        splits['validation'],
        splits['test'],
        _names(arrays.get('state_names'), width),
        _angle_columns(arrays.get('angle_columns', np.zeros(0)).ravel(), width),
        notes,
        rollouts,
        frames,
        **{name: rows[name] for name in ('latent', *STATES) if name in rows},
    )


def _text(value: object) -> str:
    try:
        return (value.decode() if isinstance(value, bytes) else str(value)).strip()
    except UnicodeDecodeError as error:
        raise InputError(f'The label {error.object!r} is not UTF-8. Save it as str.') from error


def _splits(labels: NDArray[Any], episode: NDArray[Any], given: NDArray[Any]) -> dict[str, Split]:
    spellings, spelling = np.unique(labels, return_inverse=True)
    meanings = [_SPLIT_SYNONYMS.get(word := _text(one).lower(), word) for one in spellings]
    for index, meaning in enumerate(meanings):
        if meaning not in SPLITS:
            raise InputError(
                f'split[{(given == spellings[index]).argmax()}] is {_text(spellings[index])!r}. '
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
                'across all splits.'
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
    names = [_text(name) for name in given.ravel()]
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
