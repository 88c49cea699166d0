"""Pairs of starts with opposite velocities. Do their rollouts part as they should?"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.frames import dot, length
from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.models.interface import Query
from wm_diag_ros.models.motions import resting_command
from wm_diag_ros.probes.probe import Asking, Outcome, Setup, level_by
from wm_diag_ros.probes.scenes import ahead, commanded, places, simulated, steady, walls

_PAIRS = 16
_EARLY_S = 0.1
"""Later, the separation tells more of how hard the vehicle brakes than of what the model sees."""
_QUICKEST_S = 0.1
"""No multirotor loses its speed with a shorter time constant."""
_MOVING = 0.3


def ask(setup: Setup) -> Asking[Outcome]:
    """The first half of the starts is paired with the second."""
    subject = setup.subject
    step = min(max(round(_EARLY_S / subject.dt), 1), subject.steps)
    query, path = _flown(setup) or (_made_up(setup), None)
    answer = yield query

    def apart(moves: Floats) -> Floats:
        return moves[:_PAIRS] - moves[_PAIRS:]

    predicted, seconds = apart(answer.moves[:, step - 1]), step * subject.dt
    source = 'recording' if path is not None else 'simulator' if setup.simulator else 'any'
    if source == 'any':
        # Of all that a multirotor could do, from coasting to braking hard, the nearest.
        true = apart(query.velocity[:, -1]) * seconds
        braked = -np.expm1(-seconds / _QUICKEST_S) * _QUICKEST_S / seconds
        least = 1 if subject.action_space == 'none' else braked
        true *= np.clip(dot(predicted, true).sum() / dot(true, true).sum(), least, 1)
    else:
        path = simulated(setup, query).position if path is None else path
        true = apart(path[:, step - 1] - query.position[:, -1])
    ratio = float(dot(predicted, true).sum() / dot(true, true).sum())
    summary = f'starts with opposite velocities end {ratio:.0%} as far apart as they should'
    level = level_by(1 - ratio, 0.4, 0.7)
    findings = [] if level == 'ok' else [Finding.of('velocity_blind', summary, ratio)]
    if ratio > 2:
        level, summary = 'warn', f'{summary}, which is far too much'
    each = {'ratio_error': np.abs(dot(predicted, true) / dot(true, true) - 1).tolist()}
    return Outcome(level, summary, {'ratio': ratio}, findings, each, judged_by=source)


def _flown(setup: Setup) -> tuple[Query, Floats] | None:
    """The real starts that go fastest along each of several directions, and against them."""
    if not (flown := setup.flown):
        return None
    angle = np.linspace(0, np.pi, _PAIRS, endpoint=False)
    along = flown.query.velocity[:, -1, :2] @ np.array([np.cos(angle), np.sin(angle)])
    rows = np.append(along.argmax(axis=0), along.argmin(axis=0))
    velocity = flown.query.velocity[rows, -1]
    if length(velocity[:_PAIRS] - velocity[_PAIRS:]).min() < 2 * _MOVING:
        return None
    return flown.query[rows], flown.position[rows]


def _made_up(setup: Setup) -> Query:
    subject = setup.subject
    position, yaw = places(setup, _PAIRS)
    direction = ahead(subject, yaw)
    velocity = np.resize([0.5, 1.0, 1.5, 2.0], _PAIRS)[:, None] * direction
    query = steady(
        setup, np.tile(position, (2, 1)), np.vstack([velocity, -velocity]), np.tile(yaw, 2)
    )
    if subject.views:  # a camera sees motion only against something
        room = 3 + 2 * subject.dt * subject.history
        query.obstacles = np.tile(walls(position + room * direction, direction), (2, 1, 1))
    # The same commands in both, past ones too, or those would give the velocity away.
    rest = resting_command(query, subject.action_space, setup.settings.vehicle.hover_thrust)
    if subject.action_space == 'custom':
        still = replace(query, velocity=0 * query.velocity)
        rest = commanded(setup, still, still.velocity[:, -1]).actions[:, :1]
    return replace(
        query, actions=rest.repeat(subject.steps, 1), past_actions=rest.repeat(subject.history, 1)
    )
