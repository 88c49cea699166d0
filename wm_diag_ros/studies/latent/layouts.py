"""Transitions and whole episodes, each turned into the same rows. All alignment happens here."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wm_diag_ros.core.arrays import Floats, Ints
from wm_diag_ros.errors import InputError
from wm_diag_ros.studies.latent.archive import LATENTS, ROLLOUTS, STATES, Arrays, check_finite

Latents = NDArray[np.float32]

MAX_ROWS = 5_000_000
MAX_LATENT_WIDTH = 4096
MAX_STATE_WIDTH = 256


@dataclass
class Rollouts:
    """Predicted latents, as (rollouts, steps, width). Step k predicts the row `first + k - 1`."""

    predicted: Latents
    shuffled: Latents | None
    first: Ints
    reach: Ints
    """How many of its steps are scored."""


@dataclass
class Frames:
    """Where each row lies in its episode. The first `history - 1` frames have no row."""

    history: int
    state: Floats
    """Of all frames."""
    index: Ints
    """Of each row in `state`."""
    before: Ints
    after: Ints
    """How many frames its episode has before each row, and after it."""


def transition_rows(arrays: Arrays) -> Arrays:
    """The arrays that have a row for each transition, with further axes flattened."""
    names = [name for name in ('split', 'episode', *LATENTS, *STATES) if name in arrays]
    count = (*arrays['split'].shape, 0)[0]
    for name in names:
        shape, is_label = arrays[name].shape, name in ('split', 'episode')
        if shape[:1] != (count,) or 0 in shape or (is_label and math.prod(shape) != count):
            raise InputError(
                f'{name} has the shape {shape}, and split has {count:,} rows. Every array needs '
                'one row a transition; split and episode, one value a row. For an encoder of '
                'several frames, give whole episodes with rollout and history.'
            )
    for first, *others in (LATENTS, STATES):
        for name in others:
            if name in arrays and arrays[name].shape != arrays[first].shape:
                raise InputError(
                    f'{name} has the shape {arrays[name].shape} and {first} {arrays[first].shape}. '
                    'Give them in the same shape. Predictions of several steps go in rollout.'
                )
    rows: Arrays = {name: arrays[name].reshape(count, -1) for name in names}
    rows |= {name: arrays[name].ravel() for name in ('split', 'episode')}
    _check_sizes(rows)
    for name, array in rows.items():
        check_finite(name, array)
    return rows


def episode_rows(arrays: Arrays) -> tuple[Arrays, Frames]:
    """A row for each frame that has an encoding, as if it were the end of a transition."""
    history = _whole_numbers('history', arrays).ravel()
    if history.size != 1 or history[0] < 1:
        raise InputError('history must be one number, 1 or more: the frames that the encoder sees.')
    lacking = int(history[0]) - 1
    split, episode, state = _frame_rows(arrays)
    begins = np.flatnonzero(np.append(True, episode[1:] != episode[:-1]))
    if len(np.unique(episode[begins])) < len(begins):
        raise InputError(
            'A label in episode comes back after another. Keep the frames of each episode '
            'together and in order of time, and number the episodes across all splits.'
        )
    lengths = np.diff(begins, append=len(episode))
    before = np.arange(len(episode)) - begins.repeat(lengths)
    after = lengths.repeat(lengths) - 1 - before
    index = np.flatnonzero(before >= lacking)
    if not len(index):
        raise InputError(
            f'history is {lacking + 1}, and no episode has that many frames. Give longer episodes.'
        )
    rows = {
        'split': split[index],
        'episode': episode[index],
        'latent': _encodings(arrays, before >= lacking, lacking + 1),
        # At an episode's beginning the first frame stands in for earlier ones.
        **{name: state[index - np.minimum(before[index], age)] for age, name in enumerate(STATES)},
    }
    _check_sizes(rows)
    return rows, Frames(lacking + 1, state, index, before[index], after[index])


def _frame_rows(arrays: Arrays) -> tuple[NDArray[np.generic], NDArray[np.generic], Floats]:
    split, state, episode = arrays['split'], arrays['state'], arrays.get('episode')
    labels = [split] if episode is None else [split, episode]
    shaped = state.ndim == (3 if episode is None else 2) and state.size
    if not shaped or any(one.shape != state.shape[:1] for one in labels):
        raise InputError(
            f'state has the shape {state.shape}, and split {split.shape}. Give state as (episodes, '
            'frames, columns) with a split for each episode and no array episode, or as (frames, '
            'columns) with a split and an episode for each frame.'
        )
    check_finite('state', state)
    if episode is not None:
        check_finite('episode', episode)
        return split, episode, state
    episode = np.arange(len(state)).repeat(state.shape[1])
    return split[episode], episode, state.reshape(len(episode), -1)


def _encodings(arrays: Arrays, encoded: NDArray[np.bool_], history: int) -> Latents:
    latent, padded = arrays['latent'], arrays['state'].shape[:-1]
    count = int(encoded.sum())
    exact = (*padded[:-1], count // math.prod(padded[:-1]))
    lead = latent.shape[: len(padded)]
    if lead not in (exact, padded) or not latent.size:
        padding = f', or {padded} with padding before that frame' if history > 1 else ''
        raise InputError(
            f'latent has the shape {latent.shape}, and state {arrays["state"].shape}. With history '
            f'{history} every frame from frame {history - 1} on has an encoding, counting from 0, '
            f'so the shape must begin with {exact}{padding}. Correct history, or the slicing.'
        )
    check_finite('latent', latent, None if lead == exact else encoded.reshape(padded))
    latent = latent.reshape(math.prod(lead), -1)
    return latent if lead == exact else latent[encoded]


def episode_rollouts(arrays: Arrays, frames: Frames, test: Ints) -> tuple[Rollouts, int]:
    """Each is scored up to its episode's end, if it starts in one of the `test` rows.

    Also counts those that are left out because constant velocity cannot start with them.
    """
    start = _starts(arrays, frames, test)
    rollout, width = arrays['rollout'], arrays['latent'].shape[arrays['state'].ndim - 1 :]
    steps = (*rollout.shape[start.ndim :], 1)[0]
    for name in ROLLOUTS:
        shape = arrays.get(name, rollout).shape
        if shape != (*start.shape, steps, *width) or 0 in shape:
            source = 'start' if 'start' in arrays else 'a start at every encoded frame'
            raise InputError(
                f'{name} has the shape {shape}. To go with {source}, give '
                f'({", ".join(map(str, (*start.shape, "steps", *width)))}). Otherwise list in '
                'start the frame that each rollout starts from: the last that the model saw.'
            )
    row = frames.index.searchsorted(start)
    reach = np.minimum(frames.after[row], steps) * np.isin(row, test)
    if not reach.any():
        raise InputError(
            'No rollout starts in a test episode before its last frame, so there is nothing to '
            'score. Check start and split.'
        )
    for name in ROLLOUTS:
        if name in arrays:
            check_finite(name, arrays[name], np.arange(steps) < reach[..., None])
    left_out = (frames.before[row] == 0) & (reach > 0) & reach[frames.before[row] > 0].any()
    shuffled = arrays.get('shuffled_rollout')
    rollouts = Rollouts(
        rollout.reshape(start.size, steps, -1),
        None if shuffled is None else shuffled.reshape(start.size, steps, -1),
        row.ravel() + 1,
        np.where(left_out, 0, reach).ravel(),
    )
    return rollouts, int(left_out.sum())


def _starts(arrays: Arrays, frames: Frames, test: Ints) -> Ints:
    """In `frames.state`, and in the shape that `rollout` must begin with."""
    *episodes, length, _ = arrays['state'].shape
    start = np.arange(frames.history - 1, length) if episodes else frames.index
    if 'start' in arrays:
        encoded, start = start, _whole_numbers('start', arrays)
        if start.ndim != 1 or not start.size:
            raise InputError(f'start has the shape {start.shape}. Give one list of frames.')
        if not (known := np.isin(start, encoded)).all():
            raise InputError(
                f'start[{known.argmin()}] is {start[known.argmin()]}, which is not a frame with an '
                "encoding. It counts the frames of state from 0, and an episode's first encoding "
                f'is that of its frame {frames.history - 1}.'
            )
    if not episodes:
        return start
    tested = np.unique(frames.index[test] // length)
    only_tested = arrays['rollout'].shape[:1] == tested.shape
    starts: Ints = length * (tested if only_tested else np.arange(episodes[0]))[:, None] + start
    return starts


def _whole_numbers(name: str, arrays: Arrays) -> Ints:
    array = arrays[name]
    check_finite(name, array)
    if array.dtype.kind == 'b' or (array % 1).any():
        raise InputError(f'{name} counts frames. Give it in whole numbers.')
    return array.astype(np.int64)


def _check_sizes(rows: Arrays) -> None:
    if (count := len(rows['split'])) > MAX_ROWS:
        raise InputError(
            f'The input holds {count:,} transitions, and the limit is {MAX_ROWS:,}. '
            'Give fewer episodes.'
        )
    for name, limit in (('latent', MAX_LATENT_WIDTH), ('state', MAX_STATE_WIDTH)):
        if (width := rows[name].shape[1]) > limit:
            raise InputError(
                f'{name} has {width:,} dimensions, and the limit is {limit:,}. '
                'Pool or project it to fewer.'
            )
