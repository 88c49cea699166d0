"""What all injected faults share."""

from __future__ import annotations

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.models.checking import checked_rollout
from wm_diag_ros.models.interface import Model, Query, Rollout
from wm_diag_ros.settings.schema import Vehicle

STOCK = Vehicle()


class Fault:
    """Passes for the model that it wraps, and changes what that is asked, or what it answers."""

    def __init__(self, model: Model, size: float, vehicle: Vehicle = STOCK) -> None:
        self.model = model
        self.size = size
        self.vehicle = vehicle
        self.dt, self.history, self.action_space = model.dt, model.history, model.action_space
        for name in ('reset', 'accepts_states', 'signals'):
            if hasattr(model, name):
                setattr(self, name, getattr(model, name))
        if observe := getattr(model, 'observe', None):
            self.observe = lambda query: observe(self.mislead(query))

    def rollout(self, query: Query) -> Rollout:
        return self.spoil(query, checked_rollout(self.model, self.mislead(query.copy())))

    def mislead(self, query: Query) -> Query:
        return query

    def spoil(self, query: Query, sound: Rollout) -> Rollout:
        """Its arrays are (B, samples, H, width)."""
        return sound


def start_of(query: Query) -> Floats:
    return query.position[:, None, -1:]
