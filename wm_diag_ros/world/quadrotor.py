"""A rigid quadrotor with twelve states, under an autopilot. Leading axes are a batch."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.commands import ActionSpace
from wm_diag_ros.core.frames import (
    cross,
    dot,
    from_rotation_vector,
    inverse,
    length,
    multiply,
    rotate,
    unit,
    wrapped,
    yaw_of,
)
from wm_diag_ros.settings.schema import Vehicle

GRAVITY = 9.81
LONGEST_STEP = 0.02
UP = np.array([0.0, 0, 1])

# Gains and rates are in 1/s, and near those of a stock PX4 multicopter.
_DRAG = 0.15
_RATE_LOOP = 30.0
_ATTITUDE_GAIN = 8.0
_VELOCITY_GAIN = 2.5
POSITION_GAIN = 1.0
_HEADING_GAIN = 2.5


class Body(NamedTuple):
    position: Floats
    velocity: Floats
    attitude: Floats
    body_rate: Floats

    @classmethod
    def at_rest(cls, position: Floats) -> Body:
        still = np.zeros_like(position)
        return cls(position, still, from_rotation_vector(still), still)


def step(body: Body, command: Floats, dt: float, vehicle: Vehicle) -> Body:
    """`command` is thrust, from 0 to 1, and three body rates."""
    lag = np.exp(-_RATE_LOOP * dt)
    body_rate = command[..., 1:] + (body.body_rate - command[..., 1:]) * lag
    turn = from_rotation_vector((body.body_rate + body_rate) / 2 * dt)
    attitude = unit(multiply(body.attitude, turn))
    lift = np.clip(command[..., :1], 0, 1) * GRAVITY / vehicle.hover_thrust
    acceleration = lift * rotate(attitude, UP) - GRAVITY * UP - _DRAG * body.velocity
    velocity = body.velocity + acceleration * dt
    return Body(body.position + (body.velocity + velocity) / 2 * dt, velocity, attitude, body_rate)


def follow_velocity(body: Body, command: Floats, vehicle: Vehicle) -> Floats:
    """The thrust and rates that track a world velocity and a yaw rate."""
    wanted = _at_most(command[..., :3], vehicle.max_speed)
    acceleration = _VELOCITY_GAIN * (wanted - body.velocity) + _DRAG * body.velocity
    # Below the limits, so that overshoot stays within them.
    acceleration = _at_most(acceleration, 0.8 * vehicle.max_acceleration)
    lift = np.maximum(acceleration[..., 2:] + GRAVITY, 0.2 * GRAVITY)
    sideways = _at_most(acceleration[..., :2], lift * np.tan(min(0.8 * vehicle.max_tilt, 1.2)))
    force = np.concatenate([sideways, lift], axis=-1)
    axis = rotate(body.attitude, UP)
    turn = _ATTITUDE_GAIN * cross(axis, unit(force)) + command[..., 3:] * UP
    thrust = lift / np.maximum(dot(axis, UP), 0.3)[..., None] * vehicle.hover_thrust / GRAVITY
    return np.concatenate([thrust, rotate(inverse(body.attitude), turn)], axis=-1)


def follow(body: Body, command: Floats, space: ActionSpace, vehicle: Vehicle) -> Floats:
    """The thrust and rates for a command of any standard action space."""
    if space == 'body_rate':
        return command
    if space == 'position':
        turn = _HEADING_GAIN * wrapped(command[..., 3] - yaw_of(body.attitude))
        towards = POSITION_GAIN * (command[..., :3] - body.position)
        command = np.concatenate([towards, turn[..., None]], axis=-1)
    return follow_velocity(body, command, vehicle)


def fly(body: Body, actions: Floats, space: ActionSpace, dt: float, vehicle: Vehicle) -> Body:
    """Through empty space, on (batch, steps, 4) commands. Returns (batch, steps, width) arrays."""
    substeps = math.ceil(dt / LONGEST_STEP - 1e-9)
    path = []
    for command in actions.transpose(1, 0, 2):
        for _ in range(substeps):
            body = step(body, follow(body, command, space, vehicle), dt / substeps, vehicle)
        path.append(body)
    return Body(*(np.stack(arrays, axis=1) for arrays in zip(*path, strict=True)))


def _at_most(vector: Floats, limit: float | Floats) -> Floats:
    return vector * np.minimum(1, limit / np.maximum(length(vector)[..., None], 1e-9))
