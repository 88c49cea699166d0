"""Made-up moments of flight, and what the reference quadrotor does in them."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.frames import from_yaw, turned, yaw_of
from wm_diag_ros.core.target import Sighting
from wm_diag_ros.models.interface import Query
from wm_diag_ros.models.physics import present_body
from wm_diag_ros.probes.probe import Setup, Subject, spread_rows
from wm_diag_ros.settings import Settings
from wm_diag_ros.world.quadrotor import (
    LONGEST_STEP,
    POSITION_GAIN,
    Body,
    fly,
    follow_velocity,
    step,
)

FORWARD: Floats = np.array([1.0, 0, 0])
_ORDINARY_STARTS = 32


def places(setup: Setup, count: int) -> tuple[Floats, Floats]:
    """Positions and headings from the starts, high enough that the ground plays no part."""
    body = present_body(spread_rows(setup.starts, count))
    position = body.position.copy()
    position[:, 2] = np.maximum(position[:, 2], safe_height(setup.subject))
    return position, yaw_of(body.attitude)


def safe_height(subject: Subject) -> float:
    return 1.5 + (5 * subject.lead**2 if subject.action_space == 'body_rate' else subject.lead)


def steady(
    subject: Subject, settings: Settings, position: Floats, velocity: Floats, yaw: Floats
) -> Query:
    """Level flight at this velocity, as far back as the model looks, and told to go on."""
    count, history = len(position), subject.history
    ago = subject.dt * np.arange(1 - history, 1)[:, None]
    nothing = np.full((count, 3), np.nan)
    query = Query(
        position=position[:, None] + velocity[:, None] * ago,
        velocity=velocity[:, None].repeat(history, axis=1),
        orientation_xyzw=from_yaw(yaw)[:, None].repeat(history, axis=1),
        angular_velocity=np.zeros((count, history, 3)),
        past_actions=np.empty((count, history, 0)),
        target_position=nothing[:, None].repeat(history, axis=1),
        actions=np.empty((count, subject.steps, 0)),
        obstacles=np.empty((count, 0, 7)),
        rng=np.random.default_rng(0),
        stamp=np.zeros(count, np.int64),
        sighting=Sighting(nothing, nothing, nothing, nothing[:, 0]),
    )
    query = commanded(subject, settings, query, velocity)
    query.past_actions = query.actions[:, :1].repeat(history, axis=1)
    if subject.action_space == 'position':
        query.past_actions[..., :3] += velocity[:, None] * (ago - subject.dt)
    if subject.action_space == 'body_rate':
        query.past_actions[:] = settings.vehicle.hover_thrust, 0, 0, 0
    return query


def commanded(subject: Subject, settings: Settings, query: Query, velocity: Floats) -> Query:
    """With the commands, in the model's action space, that ask for this velocity."""
    if not subject.takes_known_commands:
        return query
    wanted = np.pad(velocity, ((0, 0), (0, 1)))
    if subject.action_space == 'velocity':
        return replace(query, actions=wanted[:, None].repeat(subject.steps, axis=1))
    body, vehicle = present_body(query), settings.vehicle
    yaw, substeps = yaw_of(body.attitude), math.ceil(subject.dt / LONGEST_STEP - 1e-9)
    actions = np.zeros((len(query), subject.steps, 4))
    for action in actions.transpose(1, 0, 2):
        for _ in range(substeps):
            rates = follow_velocity(body, wanted, vehicle)
            setpoint = np.column_stack([body.position + velocity / POSITION_GAIN, yaw])
            action += (setpoint if subject.action_space == 'position' else rates) / substeps
            body = step(body, rates, subject.dt / substeps, vehicle)
    return replace(query, actions=actions)


def reference(setup: Setup, query: Query, start: Body | None = None) -> Body:
    """What happens in empty space. A model that takes no commands is held to coasting."""
    subject, start = setup.subject, start or present_body(query)
    if subject.takes_known_commands:
        return fly(start, query.actions, subject.action_space, subject.dt, setup.settings.vehicle)
    coasting = Body(*(array[:, None].repeat(subject.steps, axis=1) for array in start))
    time = subject.dt * np.arange(1, subject.steps + 1)[:, None]
    return coasting._replace(position=coasting.position + coasting.velocity * time)


def ordinary_starts(subject: Subject, settings: Settings, around: Floats | None = None) -> Query:
    """For want of a recording: slow flight in all directions, told to change course."""
    rng = np.random.default_rng(0)
    position = rng.uniform(-3, 3, (_ORDINARY_STARTS, 3)) * [1, 1, 0]
    position += 0 if around is None else around
    position[:, 2] = np.maximum(position[:, 2], safe_height(subject))
    yaw = rng.uniform(-np.pi, np.pi, _ORDINARY_STARTS)
    velocity = turned(rng.uniform(0.3, 2, (_ORDINARY_STARTS, 1)) * FORWARD, yaw)
    change = rng.normal(0, [0.8, 0.8, 0.2], (_ORDINARY_STARTS, 3))
    query = steady(subject, settings, position, velocity, yaw)
    return commanded(subject, settings, query, velocity + change)
