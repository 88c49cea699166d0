"""Whether the values bear out the alignment that the arrays' shapes state."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.errors import InputError
from wm_diag_ros.studies.latent.dataset import SPLITS, Dataset, latent_distance
from wm_diag_ros.studies.latent.layouts import Frames
from wm_diag_ros.studies.latent.linear_probe import probe_errors
from wm_diag_ros.studies.latent.normalisation import LatentScale, Normalisation
from wm_diag_ros.studies.latent.result import Alignment

_FAR = 4
_CLEARLY = 2
_SLIGHTLY = 1.25
_SAME = 1e-3
"""Of one step's motion: more than half precision leaves of a copy."""
_EXACT = 1e-7
"""A probe's error below this is rounding."""


def check_alignment(data: Dataset, frames: Frames, normalisation: Normalisation) -> Alignment:
    """Tries the neighbouring frames. Refuses rollouts that begin with their own start."""
    alignment = Alignment(None, None, [])
    _try_rollouts(data, frames, alignment)
    _try_encodings(data, frames, normalisation, alignment)
    return alignment


def _try_rollouts(data: Dataset, frames: Frames, alignment: Alignment) -> None:
    rollouts = data.rollouts
    chosen = np.flatnonzero(rollouts.reach)
    chosen = chosen[frames.after[rollouts.first[chosen]] > 0]
    if not len(chosen):
        return
    split = data.test.part(rollouts.first[chosen])
    before, stated, after = (
        split.mean(latent_distance(rollouts.predicted[:, 0], chosen, data.latent, split.rows + by))
        for by in (-1, 0, 1)
    )
    alignment.rollout = [before, stated, after]
    if before < _SAME * stated and rollouts.predicted.shape[1] > 1:
        second = latent_distance(rollouts.predicted[:, 1], chosen, data.latent, split.rows - 1)
        if split.mean(second) > stated / 10:
            raise InputError(
                'Each rollout begins with the encoding of its own start, so it is off by one. '
                'Drop that step: the first must be the prediction of the frame after start.'
            )
    if _SLIGHTLY * before < stated:
        alignment.doubts.append(
            'Step 1 is nearer to the encoding of its start than to that of the next frame. Either '
            'start is too late, or the model foresees under half of the change in a step.'
        )
    elif _SLIGHTLY * after < stated:
        alignment.doubts.append(
            'Step 1 is nearer to the encoding two frames after its start than to that of the next '
            'frame. Either start is too early, or the model overshoots.'
        )


def _try_encodings(
    data: Dataset, frames: Frames, normalisation: Normalisation, alignment: Alignment
) -> None:
    inner = (frames.before >= frames.history) & (frames.after > 0)
    rows = {name: getattr(data, name).rows for name in SPLITS}
    if not all(inner[some].any() for some in rows.values()):
        return
    parts = {name: getattr(data, name).part(some[inner[some]]) for name, some in rows.items()}
    data, state = replace(data, **parts), normalisation.apply(frames.state)
    # The encoder's frames run from `1 - history` to 0, and it should know those best.
    shifts = -frames.history, 1 - frames.history, -1, 0, 1
    targets = np.hstack([state.take(frames.index + by, axis=0, mode='clip') for by in shifts])
    errors = probe_errors(data, LatentScale(data), targets)
    means = np.reshape([data.test.mean(column) for column in errors.T], (len(shifts), -1))
    alignment.latent = means[-3:].mean(axis=1).tolist()
    unseen, oldest, previous, stated, following = np.maximum(means, _EXACT)
    # A stack of frames that is one ahead still holds the stated frame, but lacks its oldest.
    rival = np.where(following <= stated, np.maximum(stated, oldest), stated)
    if _beats(following, rival):
        alignment.doubts.append(
            'The encodings tell more of the next frame than of those that the encoder is said to '
            'see. Check history, and that each is paired with the state of its last frame.'
        )
    # Several frames may rightly tell more of the frame before, but not in every feature.
    elif _beats(unseen, stated) or (_FAR * previous < stated).all():
        alignment.doubts.append(
            'The encodings tell more of an earlier frame than of their own. Either they are '
            'paired with too late a state, or the encoder lags.'
        )


def _beats(one: Floats, other: Floats) -> bool:
    """By feature, since one that the encoder loses would drown the rest in a mean."""
    return bool((_CLEARLY * one < other).any() and (one < _SLIGHTLY * other).all())
