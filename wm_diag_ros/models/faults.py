"""Known faults, injected around any model, to see what the diagnostics make of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from wm_diag_ros.core.arrays import Flags
from wm_diag_ros.models.checking import checked_rollout
from wm_diag_ros.models.interface import Model, Query, Rollout
from wm_diag_ros.settings.schema import Inject

_MEAN_LENGTH_OF_UNIT_NOISE = (8 / np.pi) ** 0.5


class Fault:
    """Passes for the model that it wraps. Arrays here are (B, samples, H, width)."""

    def __init__(self, model: Model, size: float) -> None:
        self.model = model
        self.size = size
        self.dt, self.history, self.action_space = model.dt, model.history, model.action_space
        for name in ('reset', 'observe'):
            if hasattr(model, name):
                setattr(self, name, getattr(model, name))

    def rollout(self, query: Query) -> Rollout:
        return self.spoil(query, checked_rollout(self.model, query))

    def spoil(self, query: Query, sound: Rollout) -> Rollout:
        raise NotImplementedError


class Drift(Fault):
    """Each step adds `size` metres along z."""

    def spoil(self, query: Query, sound: Rollout) -> Rollout:
        climb = self.size * np.arange(1, sound.position.shape[2] + 1)
        return replace(sound, position=sound.position + np.outer(climb, [0, 0, 1]))


class Jitter(Fault):
    """Each step adds Gaussian noise whose mean length is `size` metres."""

    def spoil(self, query: Query, sound: Rollout) -> Rollout:
        batch, _, steps, _ = sound.position.shape
        noise = query.rng.normal(0, self.size / _MEAN_LENGTH_OF_UNIT_NOISE, (batch, 1, steps, 3))
        return replace(sound, position=sound.position + noise.cumsum(axis=2))


def _hidden_at_the_start(query: Query) -> Flags:
    return np.isnan(query.target_position[:, -1, :1])


class Forget(Fault):
    """A hidden target moves only `1 - size` as far as the model would have it.

    `hidden` gives the steps, (B, H) or (B, 1), on which the target is out of sight.
    """

    def __init__(
        self, model: Model, size: float, hidden: Callable[[Query], Flags] = _hidden_at_the_start
    ) -> None:
        super().__init__(model, size)
        self._hidden = hidden

    def spoil(self, query: Query, sound: Rollout) -> Rollout:
        if sound.target_position is None:
            return sound
        moved = sound.target_position - query.sighting.position[:, None, None]
        lost = np.where(self._hidden(query)[:, None, :, None], self.size * moved, 0)
        return replace(sound, target_position=sound.target_position - lost)


FAULTS: dict[str, Callable[[Model, float], Model]] = {
    'drift': Drift,
    'jitter': Jitter,
    'forget': Forget,
}


def with_faults(model: Model, inject: Inject) -> Model:
    for name, fault in FAULTS.items():
        if size := getattr(inject, name):
            model = fault(model, size)
    return model
