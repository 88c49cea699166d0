"""Audits that are long, wide or many: their memory must not follow the work."""

import numpy as np
from harness import WM_DIAG, bag, cost

from wm_diag_ros.models import Rollout
from wm_diag_ros.models.baselines import ConstantVelocity


class Straight(ConstantVelocity):
    """One of many, which differ only in their names."""

    def __init__(self, number):
        super().__init__(0.02)


class Remembering:
    """Constant velocity, asked a start at a time as any model with a memory is."""

    dt, history, action_space = 0.02, 1, 'none'

    def __init__(self):
        self.ahead = self.dt * np.arange(1, 501)[:, None]

    def observe(self, observation):
        self.velocity = observation.velocity[:, -1:]

    def rollout(self, query):
        return Rollout(query.position[:, -1:] + self.velocity * self.ahead[: query.steps])


class Sampling:
    """Constant velocity, from 256 slightly different velocities."""

    dt, history, action_space = 0.02, 1, 'none'

    def rollout(self, query):
        velocity = query.velocity[:, -1:] + query.rng.normal(0, 0.1, (len(query), 256, 3))
        ahead = self.dt * np.arange(1, query.steps + 1)[:, None]
        return Rollout(query.position[:, -1:, None] + velocity[:, :, None] * ahead)


def measure():
    straight, many = ['--model', 'constant-velocity'], range(32)
    cases = {
        'one hour': (3600, *straight),
        'ten hours': (36_000, *straight),
        'an hour of 32 models': (3600, *(f'--model={__file__}:Straight({n})' for n in many)),
        'an hour of a model with a memory': (3600, f'--model={__file__}:Remembering'),
        'a minute of 256 samples x 500 steps': (
            60, f'--model={__file__}:Sampling', '--set=horizon=500'
        ),
    }  # fmt: skip
    found = {}
    for name, (seconds, *options) in cases.items():
        took = cost(*WM_DIAG, 'audit', bag(seconds, kind=None), '--json', *options, repeats=1)
        found |= {f'{name}, s': took.seconds, f'{name}, MB': took.megabytes}
    return found
