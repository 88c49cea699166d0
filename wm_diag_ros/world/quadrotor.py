"""A rigid quadrotor with twelve states, under an autopilot.

The arithmetic is written by component, so that it runs on arrays for a batch and on plain floats
for a few vehicles, where NumPy's cost a call would outweigh the work.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.commands import ActionSpace
from wm_diag_ros.core.frames import from_rotation_vector, wrapped, yaw_of
from wm_diag_ros.settings.schema import Vehicle

GRAVITY = 9.81
LONGEST_STEP = 0.02

_FEW = 12
_ON_FLOATS = SimpleNamespace(
    sqrt=math.sqrt, sin=math.sin, cos=math.cos, arctan2=math.atan2, minimum=min, maximum=max
)
Numbers = Sequence[Any] | Floats
"""Components, each a float or an array over the batch."""


class Body(NamedTuple):
    """A vehicle's state. Leading axes are a batch."""

    position: Floats
    velocity: Floats
    attitude: Floats
    body_rate: Floats

    @classmethod
    def at_rest(cls, position: Floats) -> Body:
        """Level, and facing along x."""
        still = np.zeros_like(position)
        return cls(position, still, from_rotation_vector(still), still)


def fly(
    body: Body,
    actions: Floats,
    space: ActionSpace,
    dt: float,
    vehicle: Vehicle,
    wind: Floats | None = None,
    mass: Floats | None = None,
) -> Body:
    """Through empty space, on (batch, steps, 4) commands. Returns (batch, steps, width) arrays.

    `wind` is (batch, 3), and `mass` is (batch,) times what the autopilot assumes.
    """
    count, substeps = len(actions), math.ceil(dt / LONGEST_STEP - 1e-9)
    air = np.zeros((count, 3)) if wind is None else wind
    given = np.column_stack([*body, air, np.ones(count) if mass is None else mass])

    def path(start: Numbers, commands: Any, xp: Any) -> list[Numbers]:
        state, load, states = start[:13], start[13:], []
        for command in commands:
            for _ in range(substeps):
                rates = _follow(state, command, space, vehicle, xp)
                state = _advance(state, rates, dt / substeps, vehicle, load, xp)
            states.append(state)
        return states

    if 0 < count <= _FEW:
        rows = zip(given.tolist(), actions.tolist(), strict=True)
        flown = np.array([path(start, commands, _ON_FLOATS) for start, commands in rows])
    else:
        by_step = path(given.T.copy(), actions.transpose(1, 2, 0).copy(), np)
        flown = np.ascontiguousarray(np.transpose(by_step, (2, 0, 1)))
    return Body(flown[..., :3], flown[..., 3:6], flown[..., 6:10], flown[..., 10:])


def follow(body: Body, command: Floats, space: ActionSpace, vehicle: Vehicle) -> Floats:
    """(batch, 4): the thrust and rates that the autopilot makes of these commands."""
    return np.array(_follow(np.column_stack(body).T, command.T, space, vehicle, np)).T


def commands_for(
    body: Body, wanted: Floats, space: ActionSpace, dt: float, vehicle: Vehicle
) -> Floats:
    """The commands of this action space that ask for (batch, steps, 4) velocities and yaw rates."""
    if space == 'velocity':
        return wanted
    parts = math.ceil(dt / LONGEST_STEP - 1e-9)
    fine = wanted.repeat(parts, axis=1)
    later = fly(body, fine, 'velocity', dt / parts, vehicle)
    now = Body(*(np.hstack([a[:, None], b[:, :-1]]) for a, b in zip(body, later, strict=True)))
    if space == 'position':
        place = now.position + fine[..., :3] / vehicle.position_gain
        heading = np.unwrap(yaw_of(now.attitude)) + fine[..., 3] / vehicle.heading_gain
        commands = np.dstack([place, heading])
    else:
        rows = Body(*(one.reshape(-1, one.shape[2]) for one in now))
        commands = follow(rows, fine.reshape(-1, 4), 'velocity', vehicle)
    mean: Floats = commands.reshape(len(wanted), -1, parts, 4).mean(axis=2)
    if space == 'position':
        mean[..., 3] = wrapped(mean[..., 3])
    return mean


def _advance(
    state: Numbers, rates: Numbers, dt: float, vehicle: Vehicle, load: Numbers, xp: Any
) -> Numbers:
    """`rates` is thrust, from 0 to 1, and three body rates. `load` is the wind and the mass."""
    px, py, pz, vx, vy, vz, x, y, z, w, p, q, r = state
    lag = math.exp(-vehicle.rate_gain * dt)
    p2, q2, r2 = (rates[i] + (now - rates[i]) * lag for i, now in ((1, p), (2, q), (3, r)))
    a, b, c = (p + p2) * (dt / 4), (q + q2) * (dt / 4), (r + r2) * (dt / 4)
    half = xp.sqrt(a * a + b * b + c * c + 1e-24)
    sinc, d = xp.sin(half) / half, xp.cos(half)
    a, b, c = a * sinc, b * sinc, c * sinc
    x, y, z, w = (
        w * a + x * d + y * c - z * b,
        w * b + y * d + z * a - x * c,
        w * c + z * d + x * b - y * a,
        w * d - x * a - y * b - z * c,
    )
    norm = xp.sqrt(x * x + y * y + z * z + w * w + 1e-30)
    x, y, z, w = x / norm, y / norm, z / norm, w / norm
    push = xp.minimum(xp.maximum(rates[0], 0), 1) / load[3]
    push *= 2 * dt * GRAVITY / vehicle.hover_thrust
    drag = vehicle.drag * dt
    ux = vx + push * (x * z + w * y) - drag * (vx - load[0])
    uy = vy + push * (y * z - w * x) - drag * (vy - load[1])
    uz = vz + push * (0.5 - x * x - y * y) - drag * (vz - load[2]) - GRAVITY * dt
    moved = px + (vx + ux) * (dt / 2), py + (vy + uy) * (dt / 2), pz + (vz + uz) * (dt / 2)
    return (*moved, ux, uy, uz, x, y, z, w, p2, q2, r2)


def _follow(
    state: Numbers, command: Numbers, space: ActionSpace, vehicle: Vehicle, xp: Any
) -> Numbers:
    if space == 'body_rate':
        return command
    px, py, pz, vx, vy, vz, x, y, z, w = state[:10]
    cx, cy, cz, turn = command
    if space == 'position':
        heading = xp.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
        turn = vehicle.heading_gain * ((turn - heading + math.pi) % math.tau - math.pi)
        cx, cy, cz = (vehicle.position_gain * gap for gap in (cx - px, cy - py, cz - pz))

    def share(squared: Any, limit: Any) -> Any:
        return xp.minimum(limit / xp.sqrt(squared + 1e-18), 1)

    allowed = share(cx * cx + cy * cy + cz * cz, vehicle.max_speed)
    across, upward = allowed * vehicle.speed_scale, allowed * vehicle.climb_scale
    ax = vehicle.speed_gain * (across * cx - vx) + vehicle.drag * vx
    ay = vehicle.speed_gain * (across * cy - vy) + vehicle.drag * vy
    az = vehicle.climb_gain * (upward * cz - vz) + vehicle.drag * vz
    # Below the limits, so that overshoot stays within them.
    sideways = ax * ax + ay * ay
    most = vehicle.acceleration_limit or 0.8 * vehicle.max_acceleration
    allowed = share(sideways + az * az, most)
    lift = xp.maximum(az * allowed + GRAVITY, 0.2 * GRAVITY)
    allowed *= share(sideways * allowed**2, lift * math.tan(min(0.8 * vehicle.max_tilt, 1.2)))
    ax, ay = ax * allowed, ay * allowed

    # The wanted force along the body's x and y tells how far to turn about its y and x.
    gain = 2 * vehicle.attitude_gain / xp.sqrt(ax * ax + ay * ay + lift * lift)
    xz, yz, zz = x * z - w * y, y * z + w * x, 1 - 2 * (x * x + y * y)
    forward = (0.5 - y * y - z * z) * ax + (x * y + w * z) * ay + xz * lift
    left = (x * y - w * z) * ax + (0.5 - x * x - z * z) * ay + yz * lift
    thrust = lift / xp.maximum(zz, 0.3) * (vehicle.hover_thrust / GRAVITY)
    return thrust, 2 * turn * xz - gain * left, 2 * turn * yz + gain * forward, turn * zz
