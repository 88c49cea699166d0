"""What probes share.

A probe only yields questions and judges their answers. Whoever runs it does the asking, by a call
or through a service, so the same code serves the command line and the node.
"""

from __future__ import annotations

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np

from wm_diag_ros.core.arrays import Flags, Floats, Ints
from wm_diag_ros.core.commands import STANDARD_SPACES, ActionSpace
from wm_diag_ros.core.table import Table
from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.diagnosis.issues import Level
from wm_diag_ros.models.interface import Query, Rollout
from wm_diag_ros.models.queries import Examples
from wm_diag_ros.models.simulators import Simulation
from wm_diag_ros.settings import Settings
from wm_diag_ros.world.quadrotor import Body

FEWEST_CASES = 8


class NotApplicableError(Exception):
    """The probe cannot ask this model its question. The text says why."""


@dataclass(frozen=True)
class Subject:
    """The model, as far as a probe must know it."""

    name: str
    dt: float
    history: int
    """The rows of the past in a question: its own, and those that a memory is shown."""
    steps: int
    action_space: ActionSpace
    accepts_states: bool = True
    """False: it answers only about moments that really happened, as they happened."""
    views: tuple[tuple[float, ...], ...] = ()
    """For each camera: its axis in the body frame, and its field of view."""

    @property
    def lead(self) -> float:
        """The seconds to its last step."""
        return self.steps * self.dt

    @property
    def takes_known_commands(self) -> bool:
        """Whether we know what its commands mean."""
        return self.action_space in STANDARD_SPACES


class Setup(NamedTuple):
    """What the probes have to work with."""

    subject: Subject
    settings: Settings
    starts: Query | None = None
    """Real moments, with commands: those of `flown`, or else the present."""
    flown: Examples | None = None
    simulator: Simulation | None = None
    live: bool = False
    """Then `flown` is only the last moments, and says little of what the model has seen."""
    unfit: str = ''
    """Why made-up starts tell nothing of this model, if that is so."""
    hovers: bool = False
    """Even so, it copes with a made-up hover."""

    @property
    def knows_autopilot(self) -> bool:
        """Whether the simulator shows how this very vehicle answers its commands."""
        return bool(self.simulator and self.simulator.tells_all(self.subject.action_space))


class Answer(NamedTuple):
    """The model's rollouts for one question."""

    rollout: Rollout
    """NumPy, (B, samples, H, width)."""
    start: Body
    """Where each rollout really began. A belief moves on while the question travels."""

    @property
    def position(self) -> Floats:
        """The mean of the samples."""
        mean: Floats = self.rollout.position.mean(axis=1)
        return mean

    @property
    def moves(self) -> Floats:
        """(B, H, 3): from each start."""
        return self.position - self.start.position[:, None]


@dataclass
class Shown(Table):
    """A failure probe's cases, for viewers."""

    start: Floats
    path: Floats
    doomed: Flags
    predicted_failure: Floats
    obstacles: Floats
    target: Floats | None = None
    """(cases, 2, steps, 3): where it really goes, and where the model has it."""


@dataclass
class Outcome:
    """One probe's result. The summary gives the reason for the level."""

    level: Level
    summary: str
    figures: dict[str, float]
    findings: list[Finding] = field(default_factory=list)
    cases: dict[str, list[float]] = field(default_factory=dict)
    """A value for each case, so that two models can be compared pair by pair. Lower is better."""
    shown: Shown | None = None
    judged_by: str = ''
    """Where the right answers came from: a key of `SOURCES`."""


SOURCES = {
    'recording': 'the paths that were flown',
    'simulator': 'the simulator',
    'itself': "the model's own paths",
    'any': 'what any multirotor can do',
}

T = TypeVar('T')
Asking = Generator[Query, Answer, T]
Probe = Callable[[Setup], Asking[Outcome]]


def level_by(value: float, warn: float, error: float) -> Level:
    """`ok` up to `warn`."""
    return 'error' if value > error else 'warn' if value > warn else 'ok'


def spread(length: int, count: int) -> Ints:
    """So many rows, evenly among `length`."""
    return np.arange(count) * length // count
