"""Fits the learned model, on whole rollouts."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.commands import ActionSpace
from wm_diag_ros.core.frames import length, turned
from wm_diag_ros.errors import InputError
from wm_diag_ros.models.checking import checked_rollout
from wm_diag_ros.models.interface import Query
from wm_diag_ros.models.learned import MEMBERS, Learned, features, one_thread, weight_shapes

_FEWEST = 200
_UPDATES, _BATCH = 900, 48
_BLOCK = 100


@one_thread()
def train(
    query: Query,
    outcome: Floats,
    dt: float,
    space: ActionSpace,
    seed: int,
    progress: Callable[[int, int], None],
) -> tuple[Learned, float]:
    """Returns the model, and its mean error at the horizon on these examples."""
    if len(query) < _FEWEST:
        raise InputError(
            f'There are {len(query)} usable starts, and fitting takes {_FEWEST}. Fly longer.'
        )
    yaw, past, past_actions, actions = features(query, space)
    moved = turned(outcome - query.position[:, -1:], -yaw[:, None])
    data = [
        torch.from_numpy(one.astype(np.float32)) for one in (past, past_actions, actions, moved)
    ]
    generator = torch.Generator().manual_seed(seed)
    model = Learned(dt, space, _first_weights(actions, space, generator))
    learned = [one.requires_grad_() for name, one in model.weights.items() if one.ndim == 3]
    optimiser = torch.optim.AdamW(learned, lr=1.0, weight_decay=0.02)
    rows = _resampled(len(query), generator)
    # Each step counts by its error relative to the time that it lies ahead.
    weight = 1 / (dt * torch.arange(1, query.steps + 1) + 0.1)
    for update in range(_UPDATES):
        warmth = min((update + 1) / 30, (1 + math.cos(math.pi * update / _UPDATES)) / 2)
        optimiser.param_groups[0]['lr'] = 0.006 * warmth
        batch = rows.gather(1, torch.randint(rows.shape[1], (MEMBERS, _BATCH), generator=generator))
        *inputs, truth = _varied([one[batch] for one in data], space, generator)
        miss = model.forward(*inputs)[0] - truth
        loss = ((miss.square().sum(dim=-1) + 1e-6).sqrt() * weight).mean()
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(learned, 1.0)
        optimiser.step()
        progress(update + 1, _UPDATES)
    model.weights = {name: one.detach() for name, one in model.weights.items()}
    some = slice(None, None, max(len(query) // 2000, 1))
    end = checked_rollout(model, query[some]).position.mean(axis=1)[:, -1]
    error = float(length(end - outcome[some, -1]).mean())
    if not math.isfinite(error):
        raise InputError('Training diverged. Check the flight with `wm-diag info`, and model.dt.')
    return model, error


def _first_weights(actions: Floats, space: ActionSpace, generator: Any) -> dict[str, Any]:
    """Near constant velocity, with a hidden state that fades."""
    shapes = weight_shapes(actions.shape[2])
    weights = {
        name: 0.03 * torch.randn(shape, generator=generator) for name, shape in shapes.items()
    }
    size = weights['from_state'].shape[1]
    weights['from_state'][:, :, :size] = 0.3 * weights['from_state'][:, :, :size] - torch.diag(
        torch.tensor([0.0] * 3 + [0.3] * (size - 3))
    )
    mean, scale = actions.mean(axis=(0, 1)), actions.std(axis=(0, 1))
    if space in ('velocity', 'position'):
        mean, scale = np.zeros(4), np.ones(4)
    weights['command_mean'] = torch.tensor(mean, dtype=torch.float32)
    weights['command_scale'] = torch.tensor(np.where(scale > 1e-6, scale, 1), dtype=torch.float32)
    # A command that never varied teaches nothing, and must then do nothing.
    unused = torch.from_numpy(np.ptp(actions, axis=(0, 1)) < 1e-6)
    weights['command_scale'][unused] = 1e9
    return weights


def _resampled(count: int, generator: Any) -> Any:
    """Each member draws its own stretches of the flight, so they differ where it is thin."""
    first = torch.randint(count, (MEMBERS, 3 * (count // _BLOCK + 1), 1), generator=generator)
    return ((first + torch.arange(_BLOCK)) % count).flatten(1)


def _varied(batch: list[Any], space: ActionSpace, generator: Any) -> list[Any]:
    """Turned at random where the commands allow it, and now and then without the attitude."""
    past, past_actions, actions, moved = batch
    past[:, :, -2:] *= torch.rand((MEMBERS, _BATCH, 1, 1), generator=generator) > 0.1
    if space not in ('velocity', 'position', 'none'):
        return batch
    angle = 2 * np.pi * torch.rand((MEMBERS, _BATCH, 1), generator=generator).numpy()
    turn = torch.from_numpy(turned(np.eye(3), angle).astype(np.float32))
    for vectors in (past, moved, *((past_actions, actions) if space != 'none' else ())):
        vectors[..., :3] = vectors[..., :3] @ turn
    return batch
