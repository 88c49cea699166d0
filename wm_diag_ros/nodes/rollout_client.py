"""The prober's side of srv/Rollout: one run of the probes, a call at a time, never blocking."""

from __future__ import annotations

import time
from collections.abc import Generator
from dataclasses import replace
from typing import Any

import numpy as np

from wm_diag_ros.core.arrays import Ints
from wm_diag_ros.core.clock import MAX_AGE, WAIT
from wm_diag_ros.core.commands import COLUMNS
from wm_diag_ros.core.frames import yaw_of
from wm_diag_ros.core.tracks import Follower, Tracks
from wm_diag_ros.errors import InputError
from wm_diag_ros.models.checking import MAX_HISTORY
from wm_diag_ros.models.interface import Query
from wm_diag_ros.models.physics import present_body
from wm_diag_ros.models.queries import Shape, examples_at, query_at
from wm_diag_ros.nodes.listener import Listener
from wm_diag_ros.nodes.rollouts import request_for, rollout_in
from wm_diag_ros.probes.probe import FEWEST_CASES, Answer, Setup, Subject, spread
from wm_diag_ros.probes.scenes import commanded, steady
from wm_diag_ros.probes.suite import Probed, interview
from wm_diag_ros.settings.schema import MAX_SPAN, MAX_STEPS, MIN_DT
from wm_diag_ros.srv import Rollout

_STARTS = 300
_RECENT = 2 * MAX_AGE // 3
"""The model node keeps its frames for `MAX_AGE`, and the probes take their time."""


class NoAnswerError(InputError):
    """As against an answer that makes no sense."""


def probe_through(client: Any, listener: Listener[Follower]) -> Generator[None, None, Probed]:
    """Yields while it waits. Whatever goes wrong with the service is an `InputError`."""
    settings = listener.follower.tracks.settings
    subject = _subject((yield from _call(client, Rollout.Request(), settings.probe.timeout)))
    listener.want(subject.action_space, {})
    questions = interview(_setup(subject, listener.follower.tracks))
    try:
        query = next(questions)
        while True:
            request = request_for(query, with_states=subject.accepts_states)
            response = yield from _call(client, request, settings.probe.timeout)
            try:
                rollout, stamp = rollout_in(response, query, settings)
                start = (
                    query if subject.accepts_states else _states_at(stamp, listener.follower.tracks)
                )
            except InputError as error:
                raise InputError(f'the answer of {client.srv_name} is garbled: {error}') from error
            query = questions.send(Answer(rollout, present_body(start)))
            yield
    except StopIteration as done:
        probed: Probed = done.value
        return probed


def _call(client: Any, request: Any, timeout: float) -> Generator[None, None, Any]:
    future, deadline = client.call_async(request), time.monotonic() + timeout
    try:
        while not future.done():
            if not client.service_is_ready():
                raise NoAnswerError(f'{client.srv_name} went away before it answered')
            if time.monotonic() > deadline:
                raise NoAnswerError(
                    f'{client.srv_name} did not answer in {timeout:g} s (probe.timeout)'
                )
            yield
    finally:
        client.remove_pending_request(future)
    if error := future.result().error:
        raise InputError(f'{client.srv_name} says: {error[:500]}')
    return future.result()


def _subject(said: Any) -> Subject:
    sound = (
        said.action_space in COLUMNS
        and 1 <= said.steps <= MAX_STEPS
        and MIN_DT <= said.dt <= MAX_SPAN / said.steps
        and said.history <= MAX_HISTORY
        and not len(said.cameras) % 4
    )
    if not sound:
        raise InputError(
            f"the model's description is garbled: action_space '{said.action_space[:40]}', "
            f'{said.steps} steps of {said.dt:g} s, history {said.history}'
        )
    name, history = said.model[:200] or 'model', max(said.history, 1)
    views = tuple(map(tuple, np.reshape(said.cameras, (-1, 4)).tolist()))
    how = said.dt, history, said.steps, said.action_space, said.accepts_states, views
    return Subject(name, *how)


def _known_at(index: Ints, tracks: Tracks, dt: float = 1.0, history: int = 1) -> Query:
    return query_at(tracks, index, Shape(dt, history, 'none'), 'planned', np.random.default_rng(0))[
        0
    ]


def _setup(subject: Subject, tracks: Tracks) -> Setup:
    """With the last moments of the flight, if they have commands; else with just the present."""
    state, setup = tracks.state, Setup(subject, tracks.settings, live=True)
    if (
        subject.accepts_states
        and (recent := np.flatnonzero(state.stamp > tracks.head - _RECENT)).size
    ):
        starts = np.unique(recent[spread(len(recent), _STARTS)])
        shape = Shape(subject.dt, subject.history, subject.action_space)
        if len(flown := examples_at(tracks, starts, shape, subject.steps)) >= 4 * FEWEST_CASES:
            return setup._replace(starts=flown.query, flown=flown)
    query = _known_at(np.array([len(state) - 1]), tracks, subject.dt, subject.history)
    body = present_body(query)
    going_on = steady(setup, body.position, body.velocity, yaw_of(body.attitude))
    query = replace(query, past_actions=going_on.past_actions, actions=going_on.actions)
    return setup._replace(starts=commanded(setup, query, body.velocity))


def _states_at(stamp: Ints, tracks: Tracks) -> Query:
    index, behind = tracks.state.latest_at(stamp), tracks.head - stamp
    if (index < 0).any() or (behind < -WAIT).any() or (behind > MAX_AGE).any():
        raise InputError('its predictions are not stamped as the state that they start from')
    return _known_at(index, tracks)
