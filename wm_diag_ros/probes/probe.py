"""What probes share.

A probe only builds one question and judges its answer. Whoever runs it does the asking, by a call
or through a service, so the same code serves the command line and the node.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import Flags, Floats
from wm_diag_ros.core.commands import STANDARD_SPACES, ActionSpace
from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.diagnosis.issues import Level
from wm_diag_ros.models.interface import Query, Rollout
from wm_diag_ros.settings import Settings
from wm_diag_ros.world.quadrotor import Body


class NotApplicableError(Exception):
    """The probe cannot ask this model its question. The text says why."""


@dataclass(frozen=True)
class Subject:
    """The model, as far as a probe must know it."""

    name: str
    dt: float
    history: int
    steps: int
    action_space: ActionSpace
    accepts_states: bool = True
    """False: it answers only from its own present belief."""

    @property
    def lead(self) -> float:
        return self.steps * self.dt

    @property
    def takes_known_commands(self) -> bool:
        return self.action_space in STANDARD_SPACES


class Setup(NamedTuple):
    subject: Subject
    settings: Settings
    starts: Query
    """Ordinary moments of flight, with their commands. Live, there is one: the present."""


class Answer(NamedTuple):
    rollout: Rollout
    """NumPy, (B, samples, H, width)."""
    start: Body
    """Where each rollout really began. A belief moves on while the question travels."""

    @property
    def position(self) -> Floats:
        mean: Floats = self.rollout.position.mean(axis=1)
        return mean


@dataclass
class Outcome:
    level: Level
    summary: str
    figures: dict[str, float]
    findings: list[Finding] = field(default_factory=list)
    cases: dict[str, list[float]] = field(default_factory=dict)
    """A value for each case, so that two models can be compared pair by pair. Lower is better."""
    shown: Shown | None = None


class Shown(NamedTuple):
    """A failure probe's cases, for viewers."""

    path: Floats
    doomed: Flags
    predicted_failure: Floats
    obstacles: Floats


class Question(NamedTuple):
    query: Query
    judge: Callable[[Answer], Outcome]


Probe = Callable[[Setup], Question]


def require_made_up_states(subject: Subject) -> None:
    if not subject.accepts_states:
        raise NotApplicableError('the model answers only from its own belief')


def require_known_commands(subject: Subject) -> None:
    if subject.action_space == 'custom':
        raise NotApplicableError('what its custom commands do is not known')


def level_by(value: float, warn: float, error: float) -> Level:
    return 'error' if value > error else 'warn' if value > warn else 'ok'


def spread_rows(query: Query, count: int) -> Query:
    return query[np.arange(count) * len(query) // count]
