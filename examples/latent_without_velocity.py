"""An encoder that sees one frame knows where the drone is, and not how fast it moves.

    python examples/latent_without_velocity.py one_frame.npz
    wm-diag latent one_frame.npz

Its latent drift is small, so the model looks sound until the state is decoded. With --two-frames
the encoder also sees the frame before, and the finding goes away.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np

DT = 0.1
RESPONSE = 0.3
"""The share of the way to the commanded velocity that the drone goes in a step."""
EPISODES = {'fit': 60, 'validation': 15, 'test': 25}
STEPS = 20
LATENT_WIDTH = 24


def fly(rng: np.random.Generator, episodes: int) -> tuple[np.ndarray, np.ndarray]:
    """States (position, velocity, yaw), and the commands (velocity, yaw rate) between them."""
    commands = rng.normal(size=(episodes, 1, 4)) + rng.normal(size=(episodes, STEPS + 1, 4))
    states = np.zeros((episodes, STEPS + 2, 7))
    states[:, 0, :3] = rng.uniform(-5, 5, (episodes, 3))
    states[:, 0, 6] = rng.uniform(-np.pi, np.pi, episodes)
    for step in range(STEPS + 1):
        position, velocity, yaw = np.split(states[:, step], [3, 6], axis=1)
        velocity = velocity + RESPONSE * (commands[:, step, :3] - velocity)
        yaw = (yaw + DT * commands[:, step, 3:] + np.pi) % (2 * np.pi) - np.pi
        states[:, step + 1] = np.hstack([position + DT * velocity, velocity, yaw])
    return states, commands


def encode(states: np.ndarray, rng: np.random.Generator, *, two_frames: bool) -> np.ndarray:
    position, yaw = states[..., :3], states[..., 6:]
    seen = [position / 3, np.sin(yaw), np.cos(yaw)]
    if two_frames:
        seen.append(np.diff(position, axis=1, prepend=position[:, :1]) / DT)
    inputs = np.concatenate(seen, axis=-1)
    return np.tanh(inputs @ rng.normal(scale=0.15, size=(inputs.shape[-1], LATENT_WIDTH)))


def build(*, two_frames: bool) -> dict[str, np.ndarray]:
    def rows(array: np.ndarray) -> np.ndarray:
        return array.reshape(-1, array.shape[-1])

    rng = np.random.default_rng(0)
    episodes = sum(EPISODES.values())
    states, commands = fly(rng, episodes)
    latents = encode(states, rng, two_frames=two_frames)
    split = np.repeat(list(EPISODES), [STEPS * count for count in EPISODES.values()])
    now, following, actions = rows(latents[:, 1:-1]), rows(latents[:, 2:]), rows(commands[:, 1:])

    # The world model: a linear map from latent and action to the next latent.
    inputs, fit = np.hstack([now, actions]), split == 'fit'
    weights = np.linalg.lstsq(inputs[fit], following[fit], rcond=None)[0]
    return {
        'split': split,
        'episode': np.repeat(np.arange(episodes), STEPS),
        'latent': following,
        'predicted_latent': inputs @ weights,
        'shuffled_latent': np.hstack([now, rng.permutation(actions)]) @ weights,
        'state': rows(states[:, 2:]),
        'current_state': rows(states[:, 1:-1]),
        'previous_state': rows(states[:, :-2]),
        'angle_columns': np.array([6]),
        'state_names': np.array(['x', 'y', 'z', 'vx', 'vy', 'vz', 'yaw']),
    }


if __name__ == '__main__':
    parser = argparse.ArgumentParser(description='Write a dataset for `wm-diag latent`.')
    parser.add_argument('file', type=Path, help='the .npz file to write')
    parser.add_argument('--two-frames', action='store_true', help='let the encoder see motion')
    arguments = parser.parse_args()
    np.savez(arguments.file, **build(two_frames=arguments.two_frames))
