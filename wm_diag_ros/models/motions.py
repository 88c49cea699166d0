"""The same query, or rollout, at another place and heading."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.commands import ActionSpace
from wm_diag_ros.core.frames import from_yaw, multiply, turned, wrapped, yaw_of
from wm_diag_ros.core.target import Sighting
from wm_diag_ros.models.interface import Query


def moved(query: Query, space: ActionSpace, shift: Floats, yaw: float = 0.0) -> Query:
    """Turned about the origin, then shifted: all alike, or each start by its own row."""
    shift = np.broadcast_to(shift, (len(query), 3))

    def point(values: Floats) -> Floats:
        return turned(values, yaw) + (shift[:, None] if values.ndim == 3 else shift)

    def command(values: Floats) -> Floats:
        if space == 'velocity':
            return np.concatenate([turned(values[..., :3], yaw), values[..., 3:]], axis=-1)
        if space == 'position':
            return np.concatenate([point(values[..., :3]), wrapped(values[..., 3:] + yaw)], axis=-1)
        return values

    seen, solids = query.sighting, query.obstacles
    return replace(
        query,
        position=point(query.position),
        velocity=turned(query.velocity, yaw),
        orientation_xyzw=multiply(from_yaw(np.array(yaw)), query.orientation_xyzw),
        past_actions=command(query.past_actions),
        actions=command(query.actions),
        target_position=point(query.target_position),
        obstacles=np.concatenate(
            [point(solids[..., :3]), solids[..., 3:6], solids[..., 6:] + yaw], -1
        ),
        sighting=Sighting(
            point(seen.position),
            point(seen.line_position),
            turned(seen.line_velocity, yaw),
            seen.age,
        ),
    )


def resting_command(query: Query, space: ActionSpace, hover_thrust: float) -> Floats:
    """(B, 1, width): the command to stay put."""
    command = np.zeros((len(query), 1, query.actions.shape[2]))
    if space == 'position':
        command[..., :3] = query.position[:, -1:]
        command[..., 3] = np.nan_to_num(yaw_of(query.orientation_xyzw[:, -1:]))
    if space == 'body_rate':
        command[..., 0] = hover_thrust
    return command
