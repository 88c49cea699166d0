"""From what the user typed, or handed over, to a simulator whose answers are checked."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.cameras import Camera
from wm_diag_ros.core.commands import ActionSpace
from wm_diag_ros.errors import InputError
from wm_diag_ros.models.checking import ModelError, as_numpy, describe_failure
from wm_diag_ros.models.interface import Signal
from wm_diag_ros.models.loading import imported, name_of, parsed
from wm_diag_ros.settings import Settings
from wm_diag_ros.world.quadrotor import Body
from wm_diag_ros.world.rotorpy_simulator import RotorPy
from wm_diag_ros.world.simulator import BuiltIn, Scene

_BUILT_IN: dict[str, Callable[..., Any]] = {'builtin': BuiltIn, 'rotorpy': RotorPy}
THRUSTS = np.geomspace(0.03, 0.97, 24)


def hover_thrust(climb: Floats, otherwise: float) -> float:
    """From how much a vehicle rises on each of `THRUSTS`."""
    found = np.interp(0, np.maximum.accumulate(climb), THRUSTS) if climb[0] < 0 < climb[-1] else 0
    return float(found) or otherwise


class Simulation:
    """One simulator. `given` is the text of `--simulator`, a class, or an object to copy."""

    def __init__(self, given: Any, settings: Settings) -> None:
        is_text = isinstance(given, str | Path)
        self.name = name_of(given)
        with self._guarded():
            made = _from_text(str(given), settings) if is_text else given
            self._own = (
                made() if isinstance(made, type) else made if is_text else copy.deepcopy(made)
            )
        if not all(map(self.has, ('reset', 'step'))):
            raise InputError(f"The simulator '{self.name}' needs reset(scene) and step(actions).")
        self._count = 0

    def tells_all(self, space: ActionSpace) -> bool:
        """False where only the airframe is the user's: RotorPy flies under our autopilot."""
        return space == 'custom' or not isinstance(self._own, RotorPy)

    def hover_thrust(self, otherwise: float) -> float:
        """Found by trying."""
        actions = THRUSTS[:, None, None].repeat(10, axis=1) * [1, 0, 0, 0]
        start = Body.at_rest(np.tile([0.0, 0, 100], (len(THRUSTS), 1)))
        return hover_thrust(
            self.fly(start, actions, 'body_rate', 0.04).velocity[:, -1, 2], otherwise
        )

    def has(self, method: str) -> bool:
        """Whether it offers `sense` or `steer`."""
        return callable(getattr(self._own, method, None))

    def reset(
        self,
        start: Body,
        space: ActionSpace,
        dt: float,
        obstacles: Floats | None = None,
        wind: Floats | None = None,
        mass: Floats | None = None,
    ) -> None:
        """By default in empty space and still air, at the usual mass."""
        count = self._count = len(start.position)
        arrays = (
            *start,
            np.empty((count, 0, 7)) if obstacles is None else obstacles,
            np.zeros((count, 3)) if wind is None else wind,
            np.ones(count) if mass is None else mass,
        )
        with self._guarded():
            self._own.reset(Scene(*(np.array(one) for one in arrays), space, dt))  # type: ignore[call-arg, arg-type]

    def step(self, actions: Floats) -> Body:
        """The state one step later."""
        with self._guarded():
            state = [as_numpy('a state', one) for one in self._own.step(actions.copy())]
        if [one.shape for one in state] != [(self._count, width) for width in (3, 3, 4, 3)]:
            raise InputError(
                f"The simulator '{self.name}' must return position, velocity, orientation_xyzw "
                f'and angular_velocity for {self._count} vehicles, not {[x.shape for x in state]}.'
            )
        if not all(np.isfinite(one).all() for one in state):
            raise InputError(f"The simulator '{self.name}' returned NaN or inf.")
        return Body(*state)

    def fly(self, start: Body, actions: Floats, space: ActionSpace, dt: float) -> Body:
        """Through empty space, on (batch, steps, width) commands."""
        self.reset(start, space, dt)
        path = [self.step(one) for one in actions.transpose(1, 0, 2)]
        return Body(*(np.stack(arrays, axis=1) for arrays in zip(*path, strict=True)))

    def steer(self, velocity: Floats) -> Floats:
        """Its own commands for this velocity, in the present state."""
        with self._guarded():
            return as_numpy('commands', self._own.steer(velocity.copy())).reshape(self._count, -1)

    def sense(self, name: str, declared: Signal) -> Any:
        """A signal in the present state."""
        is_camera = isinstance(declared, Camera)
        shape = (declared.height, declared.width, 3) if is_camera else (declared.width,)  # type: ignore[union-attr]
        with self._guarded():
            values = np.array(self._own.sense(name, declared))
        if values.shape != (self._count, *shape) or (is_camera and values.dtype != np.uint8):
            raise InputError(
                f"The simulator '{self.name}' gives {name} as {values.dtype} {values.shape}, "
                f'where {"uint8 " * is_camera}{(self._count, *shape)} is expected.'
            )
        return values if is_camera else values.astype(np.float64)

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except ModelError as error:
            raise InputError(f"The simulator '{self.name}' {error}.") from error
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            text = f"The simulator '{self.name}' raised {describe_failure(error)}."
            raise InputError(text) from error


def _from_text(text: str, settings: Settings) -> Any:
    name, arguments, keywords = parsed(text)
    if built_in := _BUILT_IN.get(name.lower().replace('-', '')):
        return built_in(settings.vehicle, *arguments, **keywords)
    where, colon, attribute = name.rpartition(':')
    if not colon:
        raise InputError(f"There is no simulator '{text}'. Use builtin, rotorpy or file.py:Name.")
    return getattr(imported(where), attribute)(*arguments, **keywords)
