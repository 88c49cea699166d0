"""Fits the signatures of the known faults to a model's residual, all at once."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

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
    'drag': slice(11, 12),
}
"""The residual is c + d k + a t^2 / 2 + s (displacement) + tau (velocity), at step k and time t.

Drag adds g (starting velocity) t^2 / 2. It is too like a scale for both to be fitted at once.
"""
_COUNT = 12
_MISFIT = 0.1


class Term(NamedTuple):
    """One fault's fitted value: a vector, or a single number."""

    value: Floats
    error: float
    """The jackknife's, of the value's length."""

    @property
    def size(self) -> float:
        """The value's length."""
        return float(np.linalg.norm(self.value))


def fit(rollouts: Residuals, residual: Floats, block: Ints, names: list[str]) -> dict[str, Term]:
    """`block` numbers the stretches of flight that the jackknife leaves out in turn, from 0."""
    time = rollouts.lead
    step = np.broadcast_to(np.arange(1.0, time.shape[1] + 1), time.shape)
    shapes = np.stack([np.ones_like(time), step, time**2 / 2], axis=1)
    moved = rollouts.truth - rollouts.start[:, None]
    known = rollouts.start_velocity
    motion = moved, _velocity(rollouts, moved), known[:, None] * shapes[:, 2, :, None]
    # What the model missed is in the true motion too, and would pass for a wrong scale. The
    # starting velocity was known beforehand, so it stands in as the instrument.
    weight = 1 / np.maximum(dot(residual, residual).mean(axis=0), 1e-12)
    weighted = shapes * weight
    instruments = np.stack([time, np.ones_like(time), time**2 / 2], axis=1) * weight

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

    return {
        name: Term(solutions[0, TERMS[name]], float(variance[TERMS[name]].sum()) ** 0.5)
        for name in names
    }


def undone(rollouts: Residuals, terms: Mapping[str, Term], step: int) -> Floats:
    """(rollouts, 2, 3): the error at step 1 and at this step, with these faults taken out."""
    ends, start = [0, step - 1], rollouts.start[:, None]
    time, truth = rollouts.lead[:, ends, None], rollouts.truth[:, ends]
    shapes: dict[str, Any] = {
        'frame': 1,
        'drift': np.array([[1], [step]]),
        'acceleration_bias': time**2 / 2,
        'drag': rollouts.start_velocity[:, None] * time**2 / 2,
    }
    if 'time_offset' in terms:
        earlier = np.stack([rollouts.start, rollouts.truth[:, step - 2]], axis=1)
        shapes['time_offset'] = (truth - earlier) / (
            time - rollouts.lead[:, [0, step - 2], None] * [[0], [1]]
        )
    moved = rollouts.predicted[:, ends] - start
    for name in shapes.keys() & terms.keys():
        moved -= terms[name].value * shapes[name]
    left: Floats = start + moved / (1 + terms['scale'].value if 'scale' in terms else 1) - truth
    return left


def misshapen(rollouts: Residuals, residual: Floats, terms: Mapping[str, Term]) -> set[str]:
    """The terms that the fit has only bent to an error of some other shape."""
    # A wrong origin or time is there before the first step. A fast early growth only looks so.
    shapes = {'frame': np.ones_like(rollouts.start), 'time_offset': rollouts.start_velocity}
    parts = {name: shapes[name] * one.value for name, one in terms.items() if name in shapes}
    left = np.array([3.0, -3, 1]) @ residual[:, :3] - sum(parts.values())
    found = {name for name, one in parts.items() if np.sum((left + one / 2) * one) < 0}
    # The one-sided faults together are a parabola in time.
    bias, powers = residual.mean(axis=0), np.vander(rollouts.lead.mean(axis=0), 3)
    weight = np.maximum(dot(residual, residual).mean(axis=0), 1e-12)[:, None] ** -0.5
    parabola = powers @ np.linalg.lstsq(weight * powers, weight * bias, rcond=None)[0]
    if np.linalg.norm(bias - parabola) > _MISFIT * np.linalg.norm(bias):
        found |= {'frame', 'drift', 'acceleration_bias'}
    return found & terms.keys()


def scaled_from_the_start(rollouts: Residuals, scale: float) -> bool:
    """A wrong scale is there in the first steps. That of a diverging model only builds up."""
    predicted, true = (one[:, 2] - one[:, 0] for one in (rollouts.predicted, rollouts.truth))
    known = rollouts.start_velocity - rollouts.start_velocity.mean(axis=0)
    return bool(scale * np.sum((predicted - true * (1 + scale / 2)) * known) > 0)


def own_residual(rollouts: Residuals, residual: Floats) -> Floats:
    """Less the part of the baseline's error that the model shares with it, step by step.

    That part is measured on what no fault could cause: neither constant, nor along the velocity.
    """
    inherited = rollouts.baseline - rollouts.truth
    free, known = (one - one.mean(axis=0) for one in (inherited, rollouts.start_velocity))
    along = np.einsum('nki,ni->k', free, known) / max(float(np.vdot(known, known)), 1e-12)
    free -= along[:, None] * known[:, None]
    size = np.einsum('nki,nki->k', free, free)
    shared = np.einsum('nki,nki->k', residual, free) / np.maximum(size, 1e-18)
    own: Floats = residual - np.clip(shared, 0, 1)[:, None] * inherited
    return own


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
