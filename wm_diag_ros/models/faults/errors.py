"""Faults that show as error on an ordinary flight."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from wm_diag_ros.core.arrays import Flags
from wm_diag_ros.core.frames import enu_from_ned
from wm_diag_ros.core.statistics import MEAN_LENGTH_OF_UNIT_NOISE
from wm_diag_ros.models.faults.fault import STOCK, Fault, start_of
from wm_diag_ros.models.interface import Model, Query, Rollout
from wm_diag_ros.settings.schema import Vehicle


class Drift(Fault):
    """Each step adds `size` metres along z."""

    def spoil(self, query: Query, sound: Rollout) -> Rollout:
        climb = self.size * np.arange(1, sound.position.shape[2] + 1)
        return replace(sound, position=sound.position + np.outer(climb, [0, 0, 1]))


class Jitter(Fault):
    """Each step adds Gaussian noise whose mean length is `size` metres."""

    def spoil(self, query: Query, sound: Rollout) -> Rollout:
        batch, _, steps, _ = sound.position.shape
        noise = query.rng.normal(0, self.size / MEAN_LENGTH_OF_UNIT_NOISE, (batch, 1, steps, 3))
        return replace(sound, position=sound.position + noise.cumsum(axis=2))


class AccelerationBias(Fault):
    """An extra `size` m/s^2 along z, as from a wrong mass."""

    def spoil(self, query: Query, sound: Rollout) -> Rollout:
        time = np.outer(self.dt * np.arange(1, sound.position.shape[2] + 1), [0, 0, 1])
        velocity = None if sound.velocity is None else sound.velocity + self.size * time
        return replace(sound, position=sound.position + self.size / 2 * time**2, velocity=velocity)


class Scale(Fault):
    """It moves `1 + size` times as far."""

    def spoil(self, query: Query, sound: Rollout) -> Rollout:
        moved = sound.position - start_of(query)
        velocity = None if sound.velocity is None else sound.velocity * (1 + self.size)
        return replace(sound, position=sound.position + self.size * moved, velocity=velocity)


class TimeOffset(Fault):
    """Each step shows the vehicle as it is `size` seconds later."""

    def spoil(self, query: Query, sound: Rollout) -> Rollout:
        start = np.broadcast_to(start_of(query), sound.position[:, :, :1].shape)
        velocity = sound.velocity
        if velocity is None:
            velocity = np.diff(sound.position, axis=2, prepend=start) / self.dt
        return replace(sound, position=sound.position + self.size * velocity)


class Frame(Fault):
    """It answers in NED, and does not say so."""

    def spoil(self, query: Query, sound: Rollout) -> Rollout:
        velocity = None if sound.velocity is None else enu_from_ned(sound.velocity)
        return replace(sound, position=enu_from_ned(sound.position), velocity=velocity)


def _hidden_at_the_start(query: Query) -> Flags:
    return np.isnan(query.target_position[:, -1, :1])


class Forget(Fault):
    """A hidden target moves only `1 - size` as far as the model would have it.

    `hidden` gives the steps, (B, H) or (B, 1), on which the target is out of sight.
    """

    def __init__(
        self,
        model: Model,
        size: float,
        vehicle: Vehicle = STOCK,
        hidden: Callable[[Query], Flags] = _hidden_at_the_start,
    ) -> None:
        super().__init__(model, size, vehicle)
        self._hidden = hidden

    def spoil(self, query: Query, sound: Rollout) -> Rollout:
        if sound.target_position is None:
            return sound
        moved = sound.target_position - query.sighting.position[:, None, None]
        lost = np.where(self._hidden(query)[:, None, :, None], self.size * moved, 0)
        return replace(sound, target_position=sound.target_position - lost)
