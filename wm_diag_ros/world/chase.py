"""A quadrotor that chases a target which it sees only part of the time."""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.arrays import Flags, Floats
from wm_diag_ros.core.frames import turned, wrapped, yaw_of
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.schema import Obstacle, Sim
from wm_diag_ros.world.obstacles import GROUND, boxes, distance
from wm_diag_ros.world.quadrotor import Body, fly

DT = 0.01
STEPS_A_FRAME = 4
_RADIUS = 10.0
_SPEED = 2.0
_STANDOFF = 2.5
WALL = Obstacle(center=(0.0, 11.5, 2.0), size=(8.0, 0.4, 4.0))
"""Just outside the target's circle. Obstacles in the settings replace it."""


def target_at(time: Floats) -> Floats:
    angle = _SPEED / _RADIUS * time
    height = 1.5 + 0.3 * np.sin(0.5 * time)
    return np.stack([_RADIUS * np.cos(angle), _RADIUS * np.sin(angle), height], axis=-1)


def hidden_at(time: Floats, sim: Sim) -> Flags:
    return time % sim.occlusion_period > sim.occlusion_period - sim.occlusion_length


class Chase:
    def __init__(self, settings: Settings) -> None:
        self.steps = 0
        self.body = Body.at_rest(np.array([_RADIUS, -_STANDOFF, 1.5]))
        self.command: Floats = np.zeros(4)
        """World velocity and yaw rate, in force from now."""
        self.observation: Floats | None = None
        """The detector's output on this step, if it has one."""
        self.crashed = False
        self.obstacles = boxes(settings.obstacles or {'wall': WALL})
        self._solids = np.vstack([self.obstacles, GROUND])
        self._settings = settings
        self._rng = np.random.default_rng(settings.sim.seed)
        self._belief, self._belief_velocity = self.target, np.zeros(3)
        self._last_seen = 0.0

    @property
    def time(self) -> float:
        return self.steps * DT

    @property
    def target(self) -> Floats:
        return target_at(np.array(self.time))

    @property
    def hidden(self) -> bool:
        return bool(hidden_at(np.array(self.time), self._settings.sim))

    def advance(self) -> None:
        vehicle = self._settings.vehicle
        start = Body(*(array[None] for array in self.body))
        path = fly(start, self.command[None, None], 'velocity', DT, vehicle)
        moved = Body(*(array[0, 0] for array in path))
        self.crashed |= bool(distance(moved.position, self._solids) < vehicle.radius)
        self.body = self.body._replace(velocity=np.zeros(3)) if self.crashed else moved
        self.steps += 1
        self._belief = self._belief + self._belief_velocity * DT
        self.observation = None
        if self.steps % STEPS_A_FRAME == 0:
            if not self.hidden:
                self._observe()
            self._steer()

    def _observe(self) -> None:
        self.observation = self.target + self._rng.normal(0, self._settings.sim.detector_noise, 3)
        surprise = self.observation - self._belief
        self._belief = self._belief + 0.5 * surprise
        self._belief_velocity += 0.15 * surprise / (self.time - self._last_seen)
        self._last_seen = self.time

    def _steer(self) -> None:
        towards = self._belief - self.body.position
        # Behind it on its own circle, which keeps the vehicle off the wall.
        behind = -_STANDOFF / _RADIUS
        velocity = (
            turned(self._belief_velocity, behind)
            + turned(self._belief, behind)
            - self.body.position
        )
        turn = wrapped(np.arctan2(towards[1], towards[0]) - yaw_of(self.body.attitude))
        self.command = np.append(velocity, np.clip(2 * turn, -1.5, 1.5))
