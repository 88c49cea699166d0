"""A small world model that sees through a depth camera, trained with and without crashes.

    python examples/depth_model.py FOLDER
    wm-diag probe --model 'examples/depth_model.py:DepthModel("FOLDER/safe.pt")'
    wm-diag probe --model 'examples/depth_model.py:DepthModel("FOLDER/crashes.pt")'

Both predict ordinary flight equally well. Only the probes tell them apart.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import nn

from wm_diag_ros.models import Depth, Rollout, swept_distance, with_ground
from wm_diag_ros.settings.schema import Vehicle
from wm_diag_ros.world.depth import render
from wm_diag_ros.world.quadrotor import Body, fly

CAMERA = Depth(width=32, height=24, fov=1.5, max_range=8.0)
DT, STEPS = 0.05, 40


class DepthModel(nn.Module):
    """A GRU predicts free flight. A second network looks up that path in the depth frame."""

    dt, history, action_space = DT, 1, 'velocity'
    signals = {'front': CAMERA}  # noqa: RUF012

    def __init__(self, weights=None):
        super().__init__()
        self.encoder = nn.Linear(9, 32)
        self.dynamics = nn.GRU(3, 32, batch_first=True)
        self.acceleration = nn.Linear(32, 3)
        self.contact = nn.Sequential(nn.Linear(6, 32), nn.ReLU(), nn.Linear(32, 1))
        if weights:
            self.load_state_dict(torch.load(weights, weights_only=True))

    def forward(self, height, velocity, rotation, rates, depth, commands):
        """Returns the move from the start, the velocity, and the logit of a crash at each step."""
        turning = (rotation @ rates[..., None])[..., 0]
        state = self.encoder(torch.cat([velocity / 3, 2 * rotation[..., 2], turning / 2], 1))
        hidden, _ = self.dynamics(commands[..., :3] / 3, state[None])
        free = velocity[:, None] + 5 * DT * self.acceleration(hidden).cumsum(1)
        logit = self.contact(look_up(integrated(velocity, free).detach(), height, rotation, depth))
        logit = logit.cummax(1).values
        velocities = free * (1 - logit.sigmoid().detach())
        return integrated(velocity, velocities), velocities, logit

    def rollout(self, query):
        now = query.position[:, -1], query.velocity[:, -1], query.orientation_xyzw[:, -1]
        seen = query.angular_velocity[:, -1], query.signals['front'][:, -1], query.actions
        moves, velocities, logit = self(*_inputs(*now, *seen))
        return Rollout(
            position=query.position[:, -1:] + moves.numpy(),
            velocity=velocities,
            failure_probability=logit.sigmoid(),
            target_position=query.sighting.line_over(DT * np.arange(1, query.steps + 1)),
        )


def _inputs(position, velocity, orientation_xyzw, rates, depth, commands):
    rotation = Rotation.from_quat(orientation_xyzw).as_matrix()
    arrays = position[:, 2:], velocity, rotation, rates, depth, commands
    return [torch.tensor(array, dtype=torch.float32) for array in arrays]


def integrated(start_velocity, velocities):
    return DT * (velocities.cumsum(1) + (start_velocity[:, None] - velocities) / 2)


def look_up(moves, height, rotation, depth):
    """How far each point of the path is in front of what the camera sees there, and around it."""
    ahead, left, up = (moves @ rotation).unbind(2)
    scale = ahead.clamp(min=0.05) * np.tan(CAMERA.fov / 2)
    place = torch.stack([-left / scale, -up / scale * CAMERA.width / CAMERA.height], 2)
    nearest = [-nn.functional.max_pool2d(-depth[:, None], n, 1, n // 2) for n in (1, 3, 7)]
    surface = nn.functional.grid_sample(
        torch.cat(nearest, 1), place[:, None], 'nearest', 'border', align_corners=False
    )[:, :, 0].transpose(1, 2)
    gaps = torch.where(surface < CAMERA.max_range, surface - ahead[..., None], 5).tanh()
    outside = (place.abs().amax(2) - 1).clamp(0, 1)
    return torch.cat(
        [gaps, torch.stack([outside, ahead / 4, (height + moves[..., 2]).tanh()], 2)], 2
    )


def flights(count, seed=0):
    """Random commands among random boxes: the inputs, the true moves, and the steps in a crash."""
    rng, vehicle = np.random.default_rng(seed), Vehicle()
    commands = rng.normal([1.2, 0, 0, 0], [1.4, 0.7, 0.6, 0.2], (count, 3, 4))
    commands[: count // 2, 1:] = commands[: count // 2, :1] + 0.2 * commands[: count // 2, 1:]
    commands = commands.repeat([20, 20, STEPS - 20], axis=1)
    start = Body.at_rest(np.zeros((count, 3)))
    path = fly(start._replace(velocity=commands[:, 0, :3]), commands, 'velocity', DT, vehicle)
    # Each example begins at a random moment, at a random height and heading.
    first, rows = rng.integers(20, size=count), np.arange(count)
    now = Body(*(array[rows, first] for array in path))
    later = rows[:, None], first[:, None] + 1 + np.arange(STEPS)
    turn = Rotation.from_euler('z', rng.uniform(-np.pi, np.pi, (count, 1)))

    def turned(vectors):
        return vectors @ turn.as_matrix().transpose(0, 2, 1)

    position = rng.uniform(0.5, 5, (count, 1)) * [0, 0, 1]
    attitude = (turn * Rotation.from_quat(now.attitude)).as_quat()
    moves = turned(path.position[later] - now.position[:, None])
    velocity = turned(now.velocity[:, None])[:, 0]
    commands = np.concatenate([turned(commands[later][..., :3]), commands[later][..., 3:]], 2)
    centre = position + turned(rng.uniform([1, -2, 0], [8, 2, 0], (count, 1, 3)))[:, 0]
    size = np.column_stack(
        [rng.uniform(0.3, 0.8, count), rng.choice([1, 2, 40], count), 40 + 0 * rows]
    )
    yaw = turn.as_euler('zyx')[:, 0] + rng.normal(0, 0.3, count)
    boxes = np.column_stack([centre, size, yaw])[:, None]

    gap = swept_distance(position, position[:, None] + moves, with_ground(boxes))
    crashed = np.maximum.accumulate(gap < vehicle.radius, axis=1)
    stopped = np.minimum(np.arange(STEPS), (~crashed).sum(axis=1, keepdims=True) - 1).clip(0)
    depth = render(CAMERA, position, attitude, boxes)
    inputs = _inputs(position, velocity, attitude, now.body_rate, depth, commands)
    return inputs, torch.tensor(moves[rows[:, None], stopped]).float(), torch.tensor(crashed)


def train(*, crashes, updates=1500, seed=0):
    """Without `crashes`, it learns as from a careful pilot's logs."""
    torch.manual_seed(seed)
    inputs, moves, crashed = flights(12_000, seed)
    rows = torch.nonzero(~crashed[:, 0 if crashes else -1])[:, 0]
    model = DepthModel()
    optimiser = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=updates)
    for _ in range(updates):
        batch = rows[torch.randint(len(rows), (64,))]
        predicted, _, logit = model(*(one[batch] for one in inputs))
        hit = crashed[batch, :, None].float()
        error = (
            (predicted - moves[batch]).abs() * (1 - hit) / torch.arange(5, STEPS + 5)[:, None]
        ).mean()
        loss = 30 * error + nn.functional.binary_cross_entropy_with_logits(logit, hit)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        schedule.step()
    return model


if __name__ == '__main__':
    torch.set_num_threads(1)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name in ('safe', 'crashes'):
        torch.save(train(crashes=name == 'crashes').state_dict(), folder / f'{name}.pt')
