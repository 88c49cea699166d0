"""Models as users write them."""

import numpy as np

from wm_diag_ros.models import Rollout


class Lag:
    dt, history, action_space = 0.02, 1, 'velocity'

    def __init__(self, tau=0.5):
        self.gain = self.dt / tau

    def rollout(self, query):
        now, steps = query.velocity[:, -1], []
        for k in range(query.steps):
            now = now + self.gain * (query.actions[:, k, :3] - now)
            steps.append(now)
        velocity = np.stack(steps, axis=1)
        return Rollout(query.position[:, -1:] + self.dt * velocity.cumsum(axis=1), velocity)


class Straight:
    """Constant velocity, which `spoil(rollout, query, part)` may change. `part` runs 0 to 1."""

    history, action_space = 1, 'none'

    def __init__(self, spoil=None, dt=0.02):
        self.spoil, self.dt = spoil, dt

    def rollout(self, query):
        ahead = self.dt * np.arange(1, query.steps + 1)[:, None]
        out = Rollout(query.position[:, -1:] + query.velocity[:, -1:] * ahead)
        if self.spoil:
            self.spoil(out, query, np.linspace(0, 1, query.steps)[:, None])
        return out
