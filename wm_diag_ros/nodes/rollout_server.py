"""The model node's side of srv/Rollout."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from wm_diag_ros.core.cameras import Image
from wm_diag_ros.core.commands import STANDARD_SPACES
from wm_diag_ros.core.inputs import Predictions, even_leads
from wm_diag_ros.core.table import Named
from wm_diag_ros.core.tracks import Tracks
from wm_diag_ros.errors import InputError
from wm_diag_ros.models.checking import ModelError
from wm_diag_ros.models.interface import Model, Query, has_memory, signals_of
from wm_diag_ros.models.motions import resting_command
from wm_diag_ros.models.queries import Shape, query_at
from wm_diag_ros.models.runner import Runner
from wm_diag_ros.models.views import Frames, views_of
from wm_diag_ros.models.what_if import history_needed, rollouts_from_belief, rollouts_from_states
from wm_diag_ros.nodes.rollouts import prediction_messages, query_in, shaped
from wm_diag_ros.settings.schema import MAX_OBSTACLES, MAX_STEPS

MAX_CELLS = 1_000_000
"""Rollouts times steps, in one request."""


def serve(
    runner: Runner,
    spare: Callable[[], Model],
    tracks: Tracks,
    frame: str,
    request: Any,
    response: Any,
) -> Any:
    """`spare` gives a second copy of the model, whose memory may be overwritten."""
    model, signals = runner.model, signals_of(runner.model)
    response.model, response.action_space = runner.source.model, model.action_space
    response.dt, response.steps = float(model.dt), runner.steps or tracks.settings.horizon
    response.history = int(history_needed(model, tracks.settings.probe.replay))
    response.cameras = [number for view in views_of(signals) for number in map(float, view)]
    has_colour = any(isinstance(one, Image) for one in signals.values())
    response.accepts_states = getattr(model, 'accepts_states', True) and not has_colour
    if request.rollouts:
        try:
            batch = _answer(runner, spare, tracks, request, response)
            response.predictions = list(prediction_messages(batch, frame))
        except InputError as error:
            response.error = f'the model {error}' if isinstance(error, ModelError) else str(error)
    return response


def _answer(
    runner: Runner, spare: Callable[[], Model], tracks: Tracks, request: Any, said: Any
) -> Predictions:
    model, steps = runner.model, request.steps
    if not 0 < steps <= MAX_STEPS or steps * request.rollouts > MAX_CELLS:
        raise InputError(f'ask for 1 to {MAX_STEPS} steps, and at most {MAX_CELLS:,} in all')
    width = (
        4 if model.action_space in STANDARD_SPACES else 0 if model.action_space == 'none' else -1
    )
    actions, solids = shaped(request, 'actions', steps, width), shaped(request, 'obstacles', -1, 7)
    if solids.shape[1] > MAX_OBSTACLES:
        raise InputError(f'give at most {MAX_OBSTACLES} obstacles')
    # It gets no fewer commands than in flight, in case it counts on that.
    padded = np.pad(actions, ((0, 0), (0, max(tracks.settings.horizon - steps, 0)), (0, 0)), 'edge')
    if len(request.position):
        if not said.accepts_states:
            raise InputError('this model answers only from its own belief')
        query = query_in(request, padded, solids, said.history)
        if signals_of(model):
            query.signals = _signals(model, tracks, query)
        rollout = rollouts_from_states(spare() if has_memory(model) else model, query)
    else:
        query = _present(runner, tracks)
        rollout = rollouts_from_belief(model, query, padded, solids)
    arrays = {name: one[:, :, :steps] for name, one in vars(rollout).items() if one is not None}
    if np.isnan(query.sighting.age).all() and np.isnan(arrays.get('target_position', 0)).all():
        del arrays['target_position']
    stamp, dt = np.resize(query.stamp, len(actions)), np.full(len(actions), float(model.dt))
    lead = even_leads(dt, arrays['position'].shape[2])
    return Predictions(
        runner.source._replace(conditioning='planned'), stamp, stamp, dt, lead, **arrays
    )


def _signals(model: Model, tracks: Tracks, query: Query) -> Named:
    """Those of each start's real moment. A made-up one has the present numbers, and no frames."""
    if not len(tracks.state):
        raise InputError('there is no state yet to start from')
    shape = Shape(model.dt, query.position.shape[1], 'none', signals_of(model))
    index = np.append(tracks.state.latest_at(query.stamp).clip(0), len(tracks.state) - 1)
    known = query_at(tracks, index, shape, 'planned', query.rng)[0].signals
    signals = {}
    for name, values in vars(known).items():
        if not isinstance(values, Frames):
            lacking = np.isnan(values[:-1]) | (query.stamp == 0)[:, None, None]
            signals[name] = np.where(lacking, values[-1], values[:-1])
        elif query.stamp.all():
            signals[name] = values[:-1]
    return Named(signals)


def _present(runner: Runner, tracks: Tracks) -> Query:
    query = runner.remembered
    if not has_memory(runner.model) and len(tracks.state):
        newest = np.array([len(tracks.state) - 1])
        query = query_at(tracks, newest, runner.model, 'planned', runner.rng)[0]
    if query is None:
        raise InputError('there is no state yet to start from')
    rest = resting_command(query, runner.model.action_space, tracks.settings.vehicle.hover_thrust)
    return replace(
        query, past_actions=np.where(np.isnan(query.past_actions), rest, query.past_actions)
    )
