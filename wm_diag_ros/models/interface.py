"""What a model is asked, and what it answers. SI units, world ENU, body FLU."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from wm_diag_ros.core.arrays import Floats, Ints
from wm_diag_ros.core.commands import ActionSpace
from wm_diag_ros.core.table import Table
from wm_diag_ros.core.target import Sighting


@dataclass
class Query(Table):
    """A batch of B starts. Histories are (B, history, width), a `dt` apart, the present last."""

    position: Floats
    velocity: Floats
    orientation_xyzw: Floats
    angular_velocity: Floats
    past_actions: Floats
    target_position: Floats
    """NaN while hidden."""
    actions: Floats
    """(B, H, width). Its second axis tells how many steps are wanted, even at width 0."""
    obstacles: Floats
    """(B, N, 7): boxes of centre, size and yaw."""
    rng: np.random.Generator
    stamp: Ints
    """(B,): each start, in nanoseconds."""
    sighting: Sighting
    """Where and how long ago the target was last seen, however short the history."""

    @property
    def steps(self) -> int:
        return int(self.actions.shape[1])

    def without_future(self) -> Query:
        return replace(self, actions=self.actions[:, :0])


@dataclass
class Rollout:
    """Each array is (B, H, width) or (B, samples, H, width), NumPy or torch."""

    position: Any
    velocity: Any = None
    orientation_xyzw: Any = None
    angular_velocity: Any = None
    position_std: Any = None
    target_position: Any = None
    failure_probability: Any = None


class Model(Protocol):
    @property
    def dt(self) -> float:
        """Seconds a step."""

    @property
    def history(self) -> int:
        """Past steps wanted, the present included."""

    @property
    def action_space(self) -> ActionSpace: ...

    def rollout(self, query: Query) -> Rollout: ...


def has_memory(model: Model) -> bool:
    """Such a model is shown each start in turn, by `observe(query)`, and `reset()` at a break."""
    return callable(getattr(model, 'observe', None))
