"""Asks a model about moments that it is not living through."""

from __future__ import annotations

import copy
import math
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from wm_diag_ros.core.arrays import Floats, nanoseconds
from wm_diag_ros.core.table import Named
from wm_diag_ros.models.checking import MAX_HISTORY, checked_rollout, guarded
from wm_diag_ros.models.interface import Model, Query, Rollout, has_memory, signals_of
from wm_diag_ros.models.views import rows_a_call, with_pixels

_PAST = 'position', 'velocity', 'orientation_xyzw', 'angular_velocity', 'past_actions'


def history_needed(model: Model, replay: float) -> int:
    """The rows of the past that a question must hold. A memory is given `replay` seconds more."""
    return min(model.history + has_memory(model) * math.ceil(replay / model.dt), MAX_HISTORY)


def rollouts_from_states(model: Model, query: Query) -> Rollout:
    """A model with a memory is reset for each start, and shown that start's past, step by step."""
    query = replace(query.copy(), rng=copy.deepcopy(query.rng))  # the model may change both
    signals = signals_of(model)
    if not has_memory(model):
        rows = rows_a_call(signals, model.history)
        parts = (query[first : first + rows] for first in range(0, len(query), rows))
        return joined([checked_rollout(model, with_pixels(x, signals, draw=True)) for x in parts])
    # Questions that differ only in their commands share one replay.
    pasts, answers = defaultdict(list), {}
    known = [getattr(query, name) for name in (*_PAST, 'target_position', 'obstacles', 'stamp')]
    for row in range(len(query)):
        pasts[b''.join(array[row].tobytes() for array in known)].append(row)
    for same in pasts.values():
        present = _replayed(model, with_pixels(query[same[:1]], signals, draw=True))
        for row in same:
            asked = replace(present, actions=query.actions[row : row + 1]).copy()
            answers[row] = checked_rollout(model, asked)
    return joined([answers[row] for row in range(len(query))])


def rollouts_from_belief(model: Model, present: Query, actions: Floats, solids: Floats) -> Rollout:
    """`present` is the one start that the model saw last."""
    rows = 1 if has_memory(model) else rows_a_call(signals_of(model), model.history)
    query = replace(present[np.zeros(len(actions), int)], actions=actions, obstacles=solids)
    parts = (query[first : first + rows] for first in range(0, len(query), rows))
    return joined([checked_rollout(model, with_pixels(x, signals_of(model))) for x in parts])


def _replayed(model: Any, query: Query) -> Query:
    """Shows the model each window of this one start's past, and returns the last."""
    length = query.position.shape[1]
    with guarded():
        if hasattr(model, 'reset'):
            model.reset()
        for end in range(model.history, length + 1):
            earlier = _window(query, slice(end - model.history, end), (length - end) * model.dt)
            model.observe(earlier.without_future().copy())
    return earlier


def _window(query: Query, rows: slice, ago: float) -> Query:
    seen, moved = query.sighting, query.sighting.line_velocity * ago
    return replace(
        query,
        **{name: getattr(query, name)[:, rows] for name in (*_PAST, 'target_position')},
        stamp=query.stamp - nanoseconds(ago),
        sighting=replace(
            seen, position=seen.position - moved, line_position=seen.line_position - moved
        ),
        signals=Named({name: query.signals[name][:, rows] for name in query.signals}),
    )


def joined(parts: list[Rollout]) -> Rollout:
    """The rows of all of them."""
    if len(parts) == 1:
        return parts[0]
    names = [name for name in vars(parts[0]) if all(vars(one)[name] is not None for one in parts)]
    return Rollout(**{name: np.concatenate([vars(one)[name] for one in parts]) for name in names})
