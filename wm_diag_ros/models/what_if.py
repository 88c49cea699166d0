"""Asks a model about states that it has not lived through."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.models.checking import checked_rollout, guarded
from wm_diag_ros.models.interface import Model, Query, Rollout, has_memory

_WARM_UP_STEPS = 10


def rollouts_from_states(model: Model, query: Query) -> Rollout:
    """A model with a memory is reset for each row, and shown a moment of steady flight up to it."""
    query = replace(query.copy(), rng=copy.deepcopy(query.rng))  # the model may change both
    if not has_memory(model):
        return checked_rollout(model, query)
    remembering: Any = model
    parts = []
    for row in range(len(query)):
        one = query[row : row + 1]
        with guarded():
            if hasattr(model, 'reset'):
                remembering.reset()
            for ago in range(_WARM_UP_STEPS, -1, -1):
                remembering.observe(_earlier(one, ago * model.dt).copy())
        parts.append(checked_rollout(model, one))
    return _joined(parts)


def rollouts_from_belief(model: Model, present: Query, actions: Floats, solids: Floats) -> Rollout:
    """`present` is the one start that the model saw last."""
    query = replace(present[np.zeros(len(actions), int)], actions=actions, obstacles=solids)
    if not has_memory(model):
        return checked_rollout(model, query)
    return _joined([checked_rollout(model, query[row : row + 1]) for row in range(len(query))])


def _earlier(query: Query, seconds: float) -> Query:
    target_moved = query.sighting.line_velocity * seconds
    return replace(
        query.without_future(),
        position=query.position - query.velocity[:, -1:] * seconds,
        target_position=query.target_position - target_moved[:, None],
        stamp=query.stamp - round(seconds * 1e9),
        sighting=replace(
            query.sighting,
            position=query.sighting.position - target_moved,
            line_position=query.sighting.line_position - target_moved,
        ),
    )


def _joined(parts: list[Rollout]) -> Rollout:
    names = [name for name in vars(parts[0]) if all(vars(one)[name] is not None for one in parts)]
    return Rollout(**{name: np.concatenate([vars(one)[name] for one in parts]) for name in names})
