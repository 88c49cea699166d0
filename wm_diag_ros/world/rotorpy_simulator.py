"""RotorPy as a simulator: its rigid body, motors and aerodynamics, under our autopilot."""

from __future__ import annotations

import importlib
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.errors import InputError
from wm_diag_ros.settings.schema import Vehicle
from wm_diag_ros.world.quadrotor import GRAVITY, Body, follow
from wm_diag_ros.world.simulator import Scene

STOCK = ('hummingbird', 'crazyflie', 'crazyfliebrushless', 'px4_sihsim_quadx')
_LONGEST_STEP = 0.02


class RotorPy:
    """`frame` is a stock vehicle's name, or its parameters. `custom` commands are rotor speeds.

    RotorPy's own velocity controller holds a heading of 0, so it could not turn a camera.
    """

    def __init__(self, vehicle: Vehicle, frame: str | Mapping[str, Any] = STOCK[0]) -> None:
        if isinstance(frame, str) and frame not in STOCK:
            raise InputError(f"RotorPy has no vehicle '{frame}'. Use one of: {', '.join(STOCK)}.")
        try:
            for needed in ('torch', 'torchdiffeq', 'roma', 'rotorpy.vehicles.multirotor'):
                importlib.import_module(needed)
        except ImportError as error:
            raise InputError("This needs RotorPy: pip install 'rotorpy[batched]'") from error
        if isinstance(frame, str):
            frame = importlib.import_module(f'rotorpy.vehicles.{frame}_params').quad_params
        self._params = {**dict.fromkeys(('k_d', 'k_z', 'k_h', 'k_flap'), 0.0), **dict(frame)}
        self._params['k_w'] = vehicle.rate_gain
        # A thrust of 1 is all four rotors at their top speed.
        most = 4 * self._params['k_eta'] * self._params['rotor_speed_max'] ** 2
        self._vehicle = replace(vehicle, hover_thrust=self._params['mass'] * GRAVITY / most)
        self._drones: Any = None

    def reset(self, scene: Scene) -> None:
        """Puts the vehicles in these states, with their rotors at the speed of a hover."""
        import torch
        from rotorpy.vehicles.multirotor import BatchedMultirotor, BatchedMultirotorParams

        count, params, cpu = len(scene.position), self._params, torch.device('cpu')
        # Its batched code squeezes away an axis of length one.
        self._rows, self._count = np.arange(max(count, 2)) % count, count
        weight = params['mass'] * GRAVITY * scene.mass[:, None]
        arrays = {
            'x': scene.position,
            'v': scene.velocity,
            'q': scene.orientation_xyzw,
            'w': scene.angular_velocity,
            'wind': scene.wind,
            'rotor_speeds': np.sqrt(weight / 4 / params['k_eta']).repeat(4, axis=1),
        }
        self._state = {name: self._tensor(array) for name, array in arrays.items()}
        self._everyone = torch.arange(len(self._rows))  # its default, a list, is far slower
        # Its own way to a batch loops over the vehicles in Python, and ours are all alike.
        batch = BatchedMultirotorParams([params] * 2, 2, cpu)
        for name, value in vars(batch).items():
            if torch.is_tensor(value):
                setattr(batch, name, value[:1].expand(len(self._rows), *value.shape[1:]))
        batch.num_drones = len(self._rows)
        self._drones = BatchedMultirotor(batch, len(self._rows), self._state, cpu, integrator='rk4')
        self._drones.params.mass = self._tensor(weight / GRAVITY)
        self._drones.params.weight = self._tensor(weight * [0, 0, -1])
        self._scene = scene

    def step(self, actions: Floats) -> Body:
        """Flies one step."""
        # The integrator is stable only for steps of up to twice the motors' time constant.
        substeps = math.ceil(self._scene.dt / min(_LONGEST_STEP, 2 * self._params['tau_m']) - 1e-9)
        space, dt = self._scene.action_space, self._scene.dt / substeps
        for _ in range(substeps):
            speeds = actions if space == 'custom' else self._rotor_speeds(actions, space)
            self._drones.control_abstraction = 'cmd_motor_speeds'
            control = {'cmd_motor_speeds': self._tensor(speeds)}
            self._state = self._drones.step(self._state, control, dt, self._everyone)
        return self._body()

    def steer(self, velocity: Floats) -> Floats:
        """The rotor speeds that ask for this velocity."""
        return self._rotor_speeds(np.pad(velocity, ((0, 0), (0, 1))), 'velocity')

    def _rotor_speeds(self, command: Floats, space: Any) -> Floats:
        rates = follow(self._body(), command, space, self._vehicle)
        newtons = rates[:, :1].clip(0, 1) * self._params['mass'] * GRAVITY
        newtons /= self._vehicle.hover_thrust
        control = {'cmd_thrust': self._tensor(newtons), 'cmd_w': self._tensor(rates[:, 1:])}
        self._drones.control_abstraction = 'cmd_ctbr'
        speeds = self._drones.get_cmd_motor_speeds(self._state, control, self._everyone)
        return np.asarray(speeds)[: self._count].clip(0)

    def _body(self) -> Body:
        return Body(*(self._state[name].double().numpy()[: self._count] for name in 'xvqw'))

    def _tensor(self, array: Floats) -> Any:
        import torch

        return torch.tensor(array[self._rows], dtype=torch.float64)
