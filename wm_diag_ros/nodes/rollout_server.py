"""The model node's side of srv/Rollout."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from wm_diag_ros.core.commands import STANDARD_SPACES
from wm_diag_ros.core.inputs import Predictions, even_leads
from wm_diag_ros.core.tracks import Tracks
from wm_diag_ros.errors import InputError
from wm_diag_ros.models.checking import ModelError
from wm_diag_ros.models.interface import Query, has_memory, signals_of
from wm_diag_ros.models.motions import resting_command
from wm_diag_ros.models.queries import query_at
from wm_diag_ros.models.runner import Runner
from wm_diag_ros.models.what_if import rollouts_from_belief, rollouts_from_states
from wm_diag_ros.nodes.rollouts import prediction_messages, query_in, shaped
from wm_diag_ros.settings.schema import MAX_OBSTACLES, MAX_STEPS

MAX_CELLS = 1_000_000
"""Rollouts times steps, in one request."""


def serve(runner: Runner, tracks: Tracks, frame: str, request: Any, response: Any) -> Any:
    model = runner.model
    response.model, response.action_space = runner.source.model, model.action_space
    response.dt, response.history = float(model.dt), int(model.history)
    response.steps = runner.steps or tracks.settings.horizon
    # Made-up states would overwrite the memory that it flies by.
    response.accepts_states = getattr(model, 'accepts_states', True) and not has_memory(model)
    if request.rollouts:
        try:
            batch = _answer(runner, tracks, request, response.accepts_states)
            response.predictions = list(prediction_messages(batch, frame))
        except InputError as error:
            response.error = f'the model {error}' if isinstance(error, ModelError) else str(error)
    return response


def _answer(runner: Runner, tracks: Tracks, request: Any, accepts_states: bool) -> Predictions:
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
        if not accepts_states:
            raise InputError('this model answers only from its own belief')
        query = query_in(request, padded, solids, model.history, max(tracks.head, 0))
        if signals_of(model):  # a made-up start has those of the present
            query.signals = _present(runner, tracks).signals[np.zeros(len(query), int)]
        rollout = rollouts_from_states(model, query)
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
