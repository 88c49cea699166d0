"""The study's small models: three kinds, each trained soundly and with seven usual defects."""

import runpy
from pathlib import Path

import numpy as np
import torch
from torch import nn

from wm_diag_ros.core.frames import from_yaw, rotate, turned
from wm_diag_ros.models import Rollout
from wm_diag_ros.world.depth import render
from wm_diag_ros.world.obstacles import swept_distance, with_ground
from wm_diag_ros.world.quadrotor import Body

EXAMPLE = runpy.run_path(Path(__file__).parents[1] / 'examples' / 'depth_model.py')
CAMERA, DT, STEPS, PAST = EXAMPLE['CAMERA'], 0.05, 40, 8
KINDS = ('feed-forward', 'recurrent', 'depth')
DEFECTS = (
    'none',
    'little data',
    'early stopping',
    'one-step loss',
    'no crashes',
    'a missing input',
    'wrong normalisation',
    'another vehicle',
)
MISSING = {'feed-forward': 'velocity', 'recurrent': 'commands', 'depth': 'tilt'}


class Net(nn.Module):
    """Free flight, and a head that tells where on that path it crashes."""

    dt, history, action_space = DT, 1, 'velocity'

    def __init__(self, kind, missing=''):
        super().__init__()
        self.kind, self.missing = kind, missing
        self.register_buffer('command_scale', torch.tensor(3.0))
        self.signals = {'front': CAMERA} if kind == 'depth' else {}
        self.step = nn.Sequential(nn.Linear(12, 48), nn.Tanh(), nn.Linear(48, 9))
        self.encoder = nn.GRU(9, 32, batch_first=True)
        self.dynamics = nn.GRU(3, 32, batch_first=True)
        self.acceleration = nn.Linear(32, 3)
        self.contact = nn.Sequential(
            nn.Linear(6 if kind == 'depth' else 2, 32), nn.ReLU(), nn.Linear(32, 1)
        )

    def observed(self, velocity, rotation, rates):
        turning = (rotation @ rates[..., None])[..., 0]
        sees = float(self.missing != 'velocity'), float(self.missing != 'tilt')
        return torch.cat(
            [sees[0] * velocity / 3, sees[1] * 2 * rotation[..., 2], sees[1] * turning / 2], -1
        )

    def free_flight(self, seen, velocity, commands, memory=None):
        commands = commands[..., :3] / self.command_scale * float(self.missing != 'commands')
        velocity = velocity * float(self.missing != 'velocity')
        if self.kind == 'feed-forward':
            states = [seen[:, -1]]
            for command in commands.unbind(1):
                states.append(states[-1] + 0.2 * self.step(torch.cat([states[-1], command], 1)))
            return 3 * torch.stack(states[1:], 1)[..., :3], torch.stack(states[1:], 1)
        if memory is None:
            memory = self.encoder(seen if self.kind == 'recurrent' else seen[:, -1:])[1]
        hidden, _ = self.dynamics(commands, memory.expand(1, len(commands), -1).contiguous())
        return velocity[:, None] + 5 * DT * self.acceleration(hidden).cumsum(1), None

    def crashes(self, moves, position, rotation, scene):
        """`scene` is a depth frame, or else the boxes."""
        if self.kind == 'depth':
            features = EXAMPLE['look_up'](moves, position[:, 2:], rotation, scene)
        else:
            path = (position[:, None] + moves).double().numpy()
            gap = swept_distance(position.double().numpy(), path, scene.double().numpy())
            features = torch.tensor(np.tanh(np.dstack([gap, path[..., 2]]))).float()
        return self.contact(features).cummax(1).values

    def inputs(self, query):
        rotation = np.swapaxes(rotate(query.orientation_xyzw[..., None, :], np.eye(3)), -1, -2)
        scene = query.signals['front'][:, -1] if self.kind == 'depth' else query.obstacles
        arrays = (
            query.position,
            query.velocity,
            rotation,
            query.angular_velocity,
            query.actions,
            scene,
        )
        return [torch.tensor(one).float() for one in arrays]

    def rollout(self, query):
        position, velocity, rotation, rates, commands, scene = self.inputs(query)
        seen = self.observed(velocity, rotation, rates)
        free, _ = self.free_flight(seen, velocity[:, -1], commands, getattr(self, 'memory', None))
        start = velocity[:, -1] * float(self.missing != 'velocity')
        risk = self.crashes(
            EXAMPLE['integrated'](start, free), position[:, -1], rotation[:, -1], scene
        ).sigmoid()
        moves = EXAMPLE['integrated'](start, free * (1 - risk)).numpy()
        return Rollout(query.position[:, -1:] + moves, free * (1 - risk), failure_probability=risk)


class Recurrent(Net):
    forks = True

    def reset(self):
        self.memory = None

    def observe(self, query):
        _, velocity, rotation, rates, _, _ = self.inputs(query)
        self.memory = self.encoder(self.observed(velocity, rotation, rates), self.memory)[1]


def make(kind, defect, weights=None):
    model = (Recurrent if kind == 'recurrent' else Net)(
        kind, MISSING[kind] * (defect == 'a missing input')
    )
    if weights:
        model.load_state_dict(torch.load(weights, weights_only=True))
    return model


def data(simulation, count, seed):
    """Random commands among random boxes, flown in that simulator."""
    rng = np.random.default_rng(seed)
    yaw = rng.uniform(-np.pi, np.pi, count)
    plans = rng.normal([1.0, 0, 0, 0], [1.5, 0.9, 0.6, 0.4], (count, 3, 4))
    plans[: count // 2, 1:] = plans[: count // 2, :1] + 0.3 * (
        plans[: count // 2, 1:] - [1, 0, 0, 0]
    )
    plans[..., :3] = turned(plans[..., :3], yaw[:, None])
    commands = plans.repeat([20, 24, 28], axis=1)
    start = Body(np.zeros((count, 3)), plans[:, 0, :3], from_yaw(yaw), np.zeros((count, 3)))
    path = simulation.fly(start, commands, 'velocity', DT)
    first, rows = rng.integers(PAST, 32, count)[:, None], np.arange(count)[:, None]
    past, later = (rows, first + np.arange(1 - PAST, 1)), (rows, first + 1 + np.arange(STEPS))
    position = rng.uniform(0.5, 5, (count, 1)) * [0, 0, 1]
    moves = path.position[later] - path.position[past][:, -1:]
    centre = position + turned(rng.uniform([1, -2, 0], [8, 2, 0], (count, 3)), yaw)
    size = np.c_[rng.uniform(0.3, 0.8, count), rng.choice([1, 2, 40], count), np.full(count, 40)]
    boxes = np.c_[centre, size, yaw + rng.normal(0, 0.3, count)][:, None]
    gap = swept_distance(position, position[:, None] + moves, with_ground(boxes))
    rotation = np.swapaxes(rotate(path.attitude[..., None, :], np.eye(3)), -1, -2)
    arrays = {
        'position': position,
        'past': (path.velocity[past], rotation[past], path.body_rate[past]),
        'later': (path.velocity[later], rotation[later], path.body_rate[later]),
        'commands': commands[later],
        'moves': moves,
        'boxes': boxes,
        'depth': render(CAMERA, position, path.attitude[past][:, -1], boxes),
        'crashed': np.maximum.accumulate(gap < 0.25, axis=1)[..., None],
    }
    tensor = lambda x: tuple(map(tensor, x)) if isinstance(x, tuple) else torch.tensor(x).float()  # noqa: E731
    return {name: tensor(one) for name, one in arrays.items()}


def train(kind, defect, flights, seed):
    torch.manual_seed(seed)
    model, updates = make(kind, defect), 40 if defect == 'early stopping' else 600
    rows = torch.nonzero(flights['crashed'][:, -1 if defect == 'no crashes' else 0, 0] == 0)[:, 0]
    rows = rows[:24] if defect == 'little data' else rows
    optimiser = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=updates)
    for _ in range(updates):
        batch = rows[torch.randint(len(rows), (64,))]
        velocity, rotation, rates = (one[batch] for one in flights['past'])
        hit, commands = flights['crashed'][batch], flights['commands'][batch]
        free, states = model.free_flight(
            model.observed(velocity, rotation, rates), velocity[:, -1], commands
        )
        moves = EXAMPLE['integrated'](velocity[:, -1] * float(model.missing != 'velocity'), free)
        scene = flights['depth' if kind == 'depth' else 'boxes'][batch]
        logit = model.crashes(moves.detach(), flights['position'][batch], rotation[:, -1], scene)
        later = [one[batch] for one in flights['later']]
        error = (moves - flights['moves'][batch]).abs() * 30 / torch.arange(5, STEPS + 5)[:, None]
        error = (error + (free - later[0]).abs()).mean(2, keepdim=True)
        if states is not None:
            error = error + (states - model.observed(*later)).abs().mean(2, keepdim=True)
        error = 10 * error[:, :1] if defect == 'one-step loss' else error * (1 - hit)
        optimiser.zero_grad()
        (error.mean() + nn.functional.binary_cross_entropy_with_logits(logit, hit)).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        schedule.step()
    if defect == 'wrong normalisation':  # deployed with the statistics of a gentler data set
        model.command_scale.fill_(1.5)
    return model
