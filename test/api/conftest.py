import numpy as np
import pytest


@pytest.fixture
def fly():
    """Arrays of a vehicle whose velocity approaches its command with a lag of 0.5 s."""

    def fly(seconds, seed=0):
        rng, rows = np.random.default_rng(seed), round(seconds * 50)
        actions = (rng.normal(size=(rows // 25 + 1, 4)) * [2, 2, 0.5, 0]).repeat(25, axis=0)[:rows]
        velocity = np.zeros((rows, 3))
        for row in range(1, rows):
            velocity[row] = velocity[row - 1] + 0.04 * (actions[row - 1, :3] - velocity[row - 1])
        position = [0, 0, 50] + 0.02 * velocity.cumsum(axis=0)
        t = 0.02 * np.arange(rows)
        return {'t': t, 'position': position, 'velocity': velocity, 'actions': actions}

    return fly
