"""Fits the signatures of the known faults to a model's residual, all at once."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import Floats, Ints
from wm_diag_ros.core.frames import dot
from wm_diag_ros.engine.residuals import Residuals

TERMS = {
    'frame': slice(0, 3),
    'drift': slice(3, 6),
    'acceleration_bias': slice(6, 9),
    'scale': slice(9, 10),
    'time_offset': slice(10, 11),
}
"""The residual is c + d k + a t^2 / 2 + s (displacement) + tau (velocity), at step k and time t."""
_COUNT = 11


class Term(NamedTuple):
    value: Floats
    error: float
    """The jackknife's, of the value's length."""
    at_first: float
    at_last: float
    """Its mean squared size, at step 1 and at the horizon."""


def fit(rollouts: Residuals, residual: Floats, block: Ints, names: list[str]) -> dict[str, Term]:
    """`block` numbers the stretches of flight that the jackknife leaves out in turn, from 0."""
    time = rollouts.lead
    step = np.broadcast_to(np.arange(1.0, time.shape[1] + 1), time.shape)
    shapes = np.stack([np.ones_like(time), step, time**2 / 2], axis=1)
    moved = rollouts.truth - rollouts.start[:, None]
    motion = moved, _velocity(rollouts, moved)
    # What the model missed is in the true motion too, and would pass for a wrong scale. The
    # starting velocity was known beforehand, so it stands in as the instrument.
    known = rollouts.start_velocity
    weight = 1 / np.maximum(dot(residual, residual).mean(axis=0), 1e-12)
    weighted = shapes * weight
    instruments = np.stack([time, np.ones_like(time)], axis=1) * weight

    system = np.zeros((len(time), _COUNT, _COUNT + 1))
    among_shapes = weighted @ shapes.transpose(0, 2, 1)
    with_shapes = instruments @ shapes.transpose(0, 2, 1)
    for axis in range(3):
        system[:, axis:9:3, axis:9:3] = among_shapes
        system[:, 9:, axis:9:3] = with_shapes * known[:, axis, None, None]
    for column, values in enumerate((*motion, residual), 9):
        system[:, :9, column] = (weighted @ values).reshape(-1, 9)
        system[:, 9:, column] = dot(instruments @ values, known[:, None])

    used = np.concatenate([np.arange(_COUNT)[TERMS[name]] for name in names])
    by_block = np.add.reduceat(system, np.flatnonzero(np.diff(block, prepend=-1)), axis=0)
    whole = by_block.sum(axis=0)
    systems = np.concatenate([whole[None], whole - by_block])[:, used]
    solutions = np.zeros((len(systems), _COUNT))
    scale = np.abs(whole[used, used]) ** -0.5
    inverse = np.linalg.pinv(systems[:, :, used] * scale * scale[:, None])
    solutions[:, used] = dot(inverse, systems[:, None, :, -1] * scale) * scale
    variance = solutions[1:].var(axis=0) * (len(by_block) - 1)

    sizes = [*(shapes[:, i] ** 2 for i in range(3)), *(dot(one, one) for one in motion)]
    terms = {}
    for (name, columns), size in zip(TERMS.items(), sizes, strict=True):
        if name in names:
            value = solutions[0, columns]
            first, last = (value @ value) * size[:, [0, -1]].mean(axis=0)
            terms[name] = Term(value, float(variance[columns].sum()) ** 0.5, first, last)
    return terms


def _velocity(rollouts: Residuals, moved: Floats) -> Floats:
    dt = np.diff(rollouts.lead, axis=1, prepend=0)[..., None]
    velocity: Floats = np.diff(moved, axis=1, prepend=0) / dt
    return velocity


def step_noise(rollouts: Residuals, residual: Floats) -> float:
    """The variance, on one axis, of noise that each step adds and the later ones keep.

    Third differences remove any smooth motion, and leave six times that variance.
    """
    if residual.shape[1] < 4:
        return 0.0
    rough = min(
        float(np.mean(np.diff(x, 3, axis=1) ** 2)) / 6 for x in (rollouts.predicted, residual)
    )
    # Noise that does not add up would otherwise be blamed for more error than there is.
    room = np.mean(residual**2, axis=(0, 2)) / np.arange(1, residual.shape[1] + 1)
    return min(rough, float(room.min()))
