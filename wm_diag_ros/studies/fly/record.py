"""What happened in a batch of episodes so far, and what a model may know of it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Floats, Ints, nanoseconds
from wm_diag_ros.core.cameras import Depth
from wm_diag_ros.core.inputs import Series
from wm_diag_ros.core.table import Named
from wm_diag_ros.core.target import ObservedTarget, Sighting
from wm_diag_ros.models.interface import Query, Signal
from wm_diag_ros.settings import Settings
from wm_diag_ros.studies.fly.tasks import TASKS, Episodes, hidden
from wm_diag_ros.world.depth import render
from wm_diag_ros.world.quadrotor import Body

FIRST_STAMP = 10 * SECOND


class Record:
    """Arrays are (episodes, steps, width). Step k's command is the one that led to it."""

    def __init__(self, flown: Episodes, dt: float, settings: Settings) -> None:
        self.episodes, self.dt = flown, dt
        count, steps = len(flown), math.ceil(TASKS[flown.task] / dt - 1e-9) + 1
        self.state = Body(*(one[:, None].repeat(steps, axis=1) for one in flown.body()))
        self.actions: Floats = np.zeros((count, steps, 4))
        self.sensed: dict[str, Any] = {}
        """The simulator's signals, by name."""
        self.end: Ints = np.full(count, steps - 1)
        """The step at which each ended."""
        self.outcome = np.full(count, '', object)
        self.target = np.full((count, steps, 3), np.nan)
        """As it was seen."""
        self.sighting = Sighting(self.target, self.target, self.target, self.target[..., 0])
        if flown.task == 'chase':
            self._watch(dt * np.arange(-math.ceil(1 / dt), steps, dtype=np.float64), settings)

    def _watch(self, seconds: Floats, settings: Settings) -> None:
        """The target goes its own way, so all its sightings are known beforehand."""
        stamp, seen = FIRST_STAMP + np.rint(seconds * SECOND).astype(np.int64), []
        positions = np.where(hidden(seconds)[:, None], np.nan, self.episodes.target_at(seconds))
        steps = slice(-self.target.shape[1], None)
        for position in positions:
            (track := ObservedTarget(settings.target)).extend(Series(stamp, stamp, position))
            seen.append(vars(track.sighting(stamp[steps])).values())
        self.target = positions[:, steps]
        self.sighting = Sighting(*map(np.array, zip(*seen, strict=True)))

    def put(self, step: int, state: Body, actions: Floats, sensed: Mapping[str, Any]) -> None:
        """Notes one step of all the episodes."""
        for whole, now in zip((*self.state, self.actions), (*state, actions), strict=True):
            whole[:, step] = now
        for name, now in sensed.items():
            if name not in self.sensed:
                self.sensed[name] = np.zeros((*self.actions.shape[:2], *now.shape[1:]), now.dtype)
            self.sensed[name][:, step] = now

    def query(self, rows: Ints, step: Ints | int, history: int, width: int, rng: Any) -> Query:
        """These episodes at these steps, with no commands yet, and with depth still to render."""
        now = np.broadcast_to(step, rows.shape)
        past = rows[:, None], np.maximum(now[:, None] + np.arange(1 - history, 1), 0)
        position, velocity, attitude, rate = (one[past] for one in self.state)
        return Query(
            position=position,
            velocity=velocity,
            orientation_xyzw=attitude,
            angular_velocity=rate,
            past_actions=self.actions[past][..., :width],
            target_position=self.target[past],
            actions=np.empty((len(rows), 0, width)),
            obstacles=self.episodes.obstacles[rows],
            rng=rng,
            stamp=FIRST_STAMP + nanoseconds(self.dt) * now,
            sighting=self.sighting[rows, now],
            signals=Named({name: values[past] for name, values in self.sensed.items()}),
        )

    def arrays(self, row: int, signals: Mapping[str, Signal]) -> dict[str, Any]:
        """One episode, with the names of `Flight.from_arrays` and of an `.npz` file."""
        steps = slice(self.end[row] + 1)
        names = 'position', 'velocity', 'orientation_xyzw', 'angular_velocity'
        found: dict[str, Any] = {
            name: one[row, steps] for name, one in zip(names, self.state, strict=True)
        }
        found['t'] = self.dt * np.arange(steps.stop)
        found['actions'] = self.actions[row, np.minimum(np.arange(steps.stop) + 1, self.end[row])]
        found['target_position'] = self.target[row, steps]
        for name, declared in signals.items():
            if isinstance(declared, Depth):
                solids = self.episodes.obstacles[[row] * steps.stop]
                seen = render(declared, found['position'], found['orientation_xyzw'], solids)
            found[f'signals/{name}'] = (
                self.sensed[name][row, steps] if name in self.sensed else seen
            )
        return found
