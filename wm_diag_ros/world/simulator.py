"""What a simulator must offer to the probes and to `fly`, and the built-in one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.commands import STANDARD_SPACES, ActionSpace
from wm_diag_ros.errors import InputError
from wm_diag_ros.settings.schema import Vehicle
from wm_diag_ros.world.quadrotor import Body, fly


@dataclass
class Scene:
    """B vehicles, each alone in a world of its own. SI units, world ENU, body FLU."""

    position: Floats
    """(B, 3)."""
    velocity: Floats
    """(B, 3)."""
    orientation_xyzw: Floats
    """(B, 4)."""
    angular_velocity: Floats
    """(B, 3)."""
    obstacles: Floats
    """(B, N, 7): boxes of centre, size and yaw. They matter only to `sense`."""
    wind: Floats
    """(B, 3), in m/s."""
    mass: Floats
    """(B,): times the vehicle's usual mass."""
    action_space: ActionSpace
    dt: float
    """The seconds that each `step` takes."""


class Simulator(Protocol):
    """It only flies. Collisions are judged outside it, and depth is rendered outside it too.

    It may also have these methods:

    - `sense(name, declared)` gives a `Vector` or an `Image` signal in the present state, (B, ...).
    - `steer(velocity)` gives the `custom` commands, (B, width), that ask for a (B, 3) velocity.
    """

    def reset(self, scene: Scene) -> None:
        """Puts the vehicles in these states."""

    def step(self, actions: Floats) -> Sequence[Any]:
        """Flies (B, width) commands. Returns position, velocity, orientation_xyzw and body rate."""


class BuiltIn:
    """The package's own quadrotor, as the settings `vehicle.*` describe it."""

    def __init__(self, vehicle: Vehicle) -> None:
        self._vehicle = vehicle

    def reset(self, scene: Scene) -> None:
        """Puts the vehicles in these states."""
        if scene.action_space not in STANDARD_SPACES:
            raise InputError(f'The built-in simulator takes: {", ".join(STANDARD_SPACES)}.')
        self._scene = scene
        self._body = Body(
            scene.position, scene.velocity, scene.orientation_xyzw, scene.angular_velocity
        )

    def step(self, actions: Floats) -> Body:
        """Flies one step."""
        scene = self._scene
        how = scene.action_space, scene.dt, self._vehicle, scene.wind, scene.mass
        self._body = Body(*(array[:, 0] for array in fly(self._body, actions[:, None], *how)))
        return self._body
