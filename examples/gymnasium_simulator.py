"""A vector environment with Gymnasium's spaces, RotorPy's QuadrotorEnv, as our simulator.

pip install 'rotorpy[batched]' stable-baselines3
wm-diag probe --model 'physics(action_space="body_rate")' \
    --simulator examples/gymnasium_simulator.py:Crazyflies
"""

import math
from types import SimpleNamespace

import numpy as np
import torch
from rotorpy.learning.quadrotor_environments import QuadrotorEnv
from rotorpy.vehicles.crazyflie_params import quad_params
from rotorpy.vehicles.multirotor import BatchedMultirotorParams
from rotorpy.world import World


class Crazyflies:
    """An environment for each vehicle of the scene. It takes `body_rate` commands."""

    def reset(self, scene):
        if scene.action_space != 'body_rate':
            raise ValueError(f'it takes body_rate commands, and not {scene.action_space}')
        self.substeps = math.ceil(scene.dt / 0.01 - 1e-9)
        mass = quad_params['mass'] * scene.mass
        hover = np.sqrt(mass * 9.81 / 4 / quad_params['k_eta'])
        arrays = {
            'x': scene.position,
            'v': scene.velocity,
            'q': scene.orientation_xyzw,
            'w': scene.angular_velocity,
            'wind': scene.wind,
            'rotor_speeds': hover[:, None].repeat(4, axis=1),
        }
        state = {name: torch.tensor(array) for name, array in arrays.items()}
        vehicles = [quad_params | {'mass': one} for one in mass]
        # An environment ends its episode at a boundary or a time limit, so both are put far off.
        self.env = QuadrotorEnv(
            len(vehicles),
            state,
            control_mode='cmd_ctbr',
            quad_params=BatchedMultirotorParams(vehicles, len(vehicles), torch.device('cpu')),
            wind_profile=SimpleNamespace(update=lambda t, position: state['wind']),
            sim_rate=self.substeps / scene.dt,
            world=World.empty([-1e4, 1e4] * 3),
            max_time=600,
            reset_options={'initial_states': 'deterministic', 'params': 'fixed'},
        )
        self.env.reset()

    def step(self, actions):
        env = self.env
        # From thrust in 0 to 1 and rates in rad/s, to the environment's box of -1 to 1.
        scale = 0.5, env.max_roll_br, env.max_pitch_br, env.max_yaw_br
        scaled = (actions - [0.5, 0, 0, 0]) / scale
        for _ in range(self.substeps):
            observation, _, done, _ = env.step(scaled)
            if done.any():
                raise RuntimeError('an episode ended, and the environment began another')
        return np.split(observation, [3, 6, 10], axis=1)
