"""A recurrent latent model in a torch training loop, audited after each epoch.

python examples/recurrent_latent.py
"""

import numpy as np
import torch
from torch import nn

import wm_diag_ros as wm
from wm_diag_ros.models import Rollout
from wm_diag_ros.settings.schema import Vehicle
from wm_diag_ros.world.quadrotor import Body, fly

DT, STEPS, WIDTH = 0.05, 12, 32


class Latent(nn.Module):
    """It never sees its tilt. The latent must gather that from the velocities and commands."""

    dt, history, action_space = DT, 1, 'velocity'

    def __init__(self):
        super().__init__()
        self.encoder = nn.GRU(7, WIDTH, batch_first=True)
        self.dynamics = nn.GRU(4, WIDTH, batch_first=True)
        self.decoder = nn.Linear(WIDTH, 3)
        self.latent = None

    def forward(self, latent, velocity, commands):
        """The move from the start, at each step of the commands."""
        imagined, _ = self.dynamics(commands, latent)
        return DT * (velocity[:, None] + self.decoder(imagined).cumsum(1) / 4).cumsum(1)

    def reset(self):
        """Called at the first start, and after each break."""
        self.latent = None

    def observe(self, query):
        """Called at every start, in order."""
        # No command led to an episode's first row, and a NaN would stay in the latent for good.
        seen = np.concatenate([query.velocity, np.nan_to_num(query.past_actions)], axis=2)
        _, self.latent = self.encoder(_tensor(seen), self.latent)

    def rollout(self, query):
        """Imagines ahead, and leaves the latent as it is."""
        moves = self(self.latent, _tensor(query.velocity[:, -1]), _tensor(query.actions))
        return Rollout(position=query.position + moves.numpy())


def _tensor(array):
    return torch.tensor(array, dtype=torch.float32)


def episodes(count, seed):
    """Stands in for your data: flights of 5 s. Row i of `actions` is in force from t[i] on."""
    actions = np.random.default_rng(seed).normal(0, [1, 1, 0.4, 0], (count, 10, 4)).repeat(10, 1)
    path = fly(Body.at_rest(np.tile([0.0, 0, 10], (count, 1))), actions, 'velocity', DT, Vehicle())
    state = {'position': path.position[:, :-1], 'velocity': path.velocity[:, :-1]}
    return {'t': DT * np.arange(99), **state, 'actions': actions[:, 1:]}


def train(epochs=4):
    """Yields the audit's figures after each epoch."""
    torch.manual_seed(0)
    data, held_out = episodes(512, seed=0), wm.Flight.from_arrays(**episodes(4, seed=1))
    position, velocity, actions = (_tensor(data[x]) for x in ('position', 'velocity', 'actions'))
    seen = torch.cat([velocity, nn.functional.pad(actions, (0, 0, 1, -1))], 2)
    model = Latent()
    optimiser = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(epochs):
        for rows in torch.randperm(len(seen)).split(16):
            now = torch.randint(40, ()).item()
            later = slice(now + 1, now + 1 + STEPS)
            _, latent = model.encoder(seen[rows, : now + 1])
            moves = model(latent, velocity[rows, now], actions[rows, now : now + STEPS])
            loss = (moves - position[rows, later] + position[rows, now, None]).abs().mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        yield wm.audit(held_out, model, {'horizon': STEPS}).scalars()


if __name__ == '__main__':
    for epoch, figures in enumerate(train(), 1):
        line = 'D2 {Latent/d2:.3f} m, skill {Latent/skill:.2f}, trust {Latent/trust:g} s'
        print(f'epoch {epoch}: {line.format_map(figures)}')
