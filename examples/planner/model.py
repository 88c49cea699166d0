"""A small world model. The example spoils it in two ways."""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.frames import length, turned
from wm_diag_ros.models import Query, Rollout

RESPONSE_S = 0.45


class Lag:
    """The velocity approaches the command, and the target circles the origin."""

    dt = 0.1
    history = 1
    action_space = 'velocity'

    def rollout(self, query: Query) -> Rollout:
        kept = np.exp(-self.dt / RESPONSE_S)
        position, velocity, path = query.position[:, -1], query.velocity[:, -1], []
        for command in query.actions[..., :3].transpose(1, 0, 2):
            excess = velocity - command
            position = position + command * self.dt + excess * RESPONSE_S * (1 - kept)
            velocity = command + excess * kept
            path.append(position)
        seen = query.sighting
        turn_rate = length(seen.line_velocity[:, :2]) / length(seen.position[:, :2])
        unseen_for = seen.age[:, None] + self.dt * np.arange(1, query.steps + 1)
        last = seen.position[:, None].repeat(query.steps, axis=1)
        target = turned(last, turn_rate[:, None] * unseen_for)
        return Rollout(position=np.stack(path, axis=1), target_position=target)
