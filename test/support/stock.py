"""RotorPy's stock vehicles as models, under RotorPy's own controllers, and a flight of one."""

import importlib

import numpy as np
import torch
from rotorpy.controllers.quadrotor_control import SE3Control
from rotorpy.vehicles.multirotor import BatchedMultirotor, BatchedMultirotorParams

from wm_diag_ros.models import Rollout
from wm_diag_ros.world.obstacles import distance, with_ground

CONTROLLERS = {'velocity': 'cmd_vel', 'body_rate': 'cmd_ctbr', 'custom': 'cmd_motor_speeds'}
CPU, RADIUS = torch.device('cpu'), 0.25


class Stock:
    """It stops where it touches a solid. `order` is that in which it reads the motors' commands."""

    dt, history = 0.02, 1

    def __init__(self, name, action_space, order=(0, 1, 2, 3)):
        self.params = importlib.import_module(f'rotorpy.vehicles.{name}_params').quad_params
        self.action_space, self.order = action_space, list(order)
        self.hover = np.sqrt(self.params['mass'] * 9.81 / 4 / self.params['k_eta'])
        self.full_thrust = 4 * self.params['k_eta'] * self.params['rotor_speed_max'] ** 2

    def rollout(self, query):
        now = query.position, query.velocity, query.orientation_xyzw, query.angular_velocity
        rotors = query.past_actions[:, -1, self.order] if self.action_space == 'custom' else None
        drones, state = self.start(*(one[:, -1] for one in now), rotors)
        solids, hit, steps = with_ground(query.obstacles), np.zeros(drones.num_drones, bool), []
        for command in query.actions.transpose(1, 0, 2):
            before, state = state, self.step(drones, state, command)
            for key in 'xq':
                state[key][hit] = before[key][hit]
            hit |= distance(state['x'].numpy(), solids) < RADIUS
            state['v'][hit] = state['w'][hit] = 0
            steps.append([state[key].numpy().copy() for key in 'xvqw'])
        return Rollout(*(np.stack(arrays, axis=1) for arrays in zip(*steps, strict=True)))

    def start(self, x, v, q, w, rotors=None):
        rotors = np.full_like(q, self.hover) if rotors is None else rotors
        arrays = {'x': x, 'v': v, 'q': q, 'w': w, 'wind': 0 * x, 'rotor_speeds': rotors}
        state = {key: torch.tensor(array) for key, array in arrays.items()}
        batch = BatchedMultirotorParams([self.params] * len(x), len(x), CPU)
        controller = CONTROLLERS[self.action_space]
        return BatchedMultirotor(batch, len(x), state, CPU, controller, integrator='rk4'), state

    def step(self, drones, state, command):
        command = torch.tensor(command)
        control = {
            'cmd_v': command[:, :3],
            'cmd_thrust': self.full_thrust * command[:, :1],
            'cmd_w': command[:, 1:],
            'cmd_motor_speeds': command[:, self.order],
        }
        substeps = 2 if self.params['tau_m'] < self.dt else 1
        for _ in range(substeps):
            state = drones.step(state, control, self.dt / substeps, torch.arange(len(command)))
        return state


def motor_flight(name, seconds):
    """Arrays of a flight along sines under RotorPy's SE3 controller, with its motor commands."""
    model, t = Stock(name, 'custom'), Stock.dt * np.arange(round(seconds / Stock.dt))
    pilot, size, rate = SE3Control(model.params), np.array([3, 2, 0.8]), np.array([0.8, 1.1, 0.9])
    start = [0, 0, 3.0], [0.0] * 3, [0, 0, 0, 1.0], [0.0] * 3
    drones, state = model.start(*(np.array([one]) for one in start))
    rows = []
    for now in t:
        goal = {
            'x': start[0] + size * (1 - np.cos(rate * now)),
            'x_dot': size * rate * np.sin(rate * now),
            'x_ddot': size * rate**2 * np.cos(rate * now),
            'yaw': 0.0,
            'yaw_dot': 0.0,
        }
        first = {key: state[key][0].numpy() for key in 'xvqw'}
        command = pilot.update(now, first, goal)['cmd_motor_speeds']
        command = command.clip(0, model.params['rotor_speed_max'])
        rows.append([*first.values(), command])
        state = model.step(drones, state, command[None])
    names = 'position', 'velocity', 'orientation_xyzw', 'angular_velocity', 'actions'
    return {'t': t, **dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))}
