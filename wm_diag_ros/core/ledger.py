"""What has been scored for one model, and what has not."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from wm_diag_ros.core.arrays import Floats, Ints
from wm_diag_ros.core.commands import STANDARD_SPACES
from wm_diag_ros.core.curves import Curve
from wm_diag_ros.core.flight import Flight
from wm_diag_ros.core.frames import yaw_of
from wm_diag_ros.core.inputs import ORIENTATION, Source
from wm_diag_ros.core.occlusions import Reacquisition
from wm_diag_ros.core.scoring import Errors, Scored
from wm_diag_ros.core.specimens import SpecimenBox
from wm_diag_ros.core.table import Table, join

LIVE_OCCLUSIONS = 10
_SLOTS = 50


def no_errors() -> Errors:
    whole, real = np.empty(0, np.int64), np.empty(0)
    beside = np.empty((0, 3))
    pairs = whole.reshape(0, 2), beside, beside, beside[:, :2], np.empty((0, 2, 3), np.float32)
    return Errors(whole, whole, real, real, whole, *pairs)


@dataclass
class Outcomes(Table):
    """The last step of each row of `Errors`, in more detail."""

    stamp: Ints
    command: Floats
    """In force at the start: the columns of the three standard action spaces."""
    predicted: Floats
    outcome: Floats
    velocity_error: Floats
    attitude_error: Floats


@dataclass
class Evidence:
    """One model's part of a recording, or of the live window."""

    source: Source
    dt: float
    errors: Errors
    unscored: Counter[str]
    ever_unscored: Counter[str]
    arrivals: int = 0
    """Predictions so far, those still waiting for their truth included."""
    why_malformed: str = ''
    predicts_target: bool = False
    reacquisitions: list[Reacquisition] = field(default_factory=list)
    unpredicted: int = 0
    curves: Mapping[str, Curve] = field(default_factory=dict)
    outcomes: Outcomes | None = None
    specimens: SpecimenBox = field(default_factory=lambda: SpecimenBox(None))


class Tally:
    """Unscored predictions by reason: in all, and, where there is a window, lately."""

    def __init__(self, window: int | None) -> None:
        self.total: Counter[str] = Counter()
        self._window = window
        self._slots: dict[tuple[int, str], int] = {}

    def add(self, reason: str, times: Ints) -> None:
        if not len(times):
            return
        self.total[reason] += len(times)
        if self._window is not None:
            for slot in (times // (self._window // _SLOTS)).tolist():
                self._slots[slot, reason] = self._slots.get((slot, reason), 0) + 1

    def lately(self, now: int) -> Counter[str]:
        if self._window is None:
            return self.total.copy()
        oldest = (now - self._window) // (self._window // _SLOTS)
        self._slots = {key: count for key, count in self._slots.items() if key[0] >= oldest}
        counts: Counter[str] = Counter()
        for (_, reason), count in self._slots.items():
            counts[reason] += count
        return counts


class Ledger:
    """With a window it keeps only the rows that the window can still hold."""

    def __init__(self, window: int | None, *, keep_outcomes: bool) -> None:
        self.unscored = Tally(window)
        self.curves: dict[str, Curve] = {}
        self.reacquisitions: deque[Reacquisition | None] = deque(
            maxlen=None if window is None else LIVE_OCCLUSIONS
        )
        self.specimens = SpecimenBox(window)
        self._window = window
        self._errors = [no_errors()]
        self._outcomes: list[Outcomes] | None = [] if keep_outcomes else None

    def add(self, scored: Scored, flight: Flight) -> None:
        for reason, times in scored.unscored.items():
            self.unscored.add(reason, times)
        errors = scored.errors
        if not len(errors):
            return
        self._errors.append(errors)
        self.specimens.add(flight, scored)
        if self._window is not None:
            kept = self.errors()
            self._errors = [kept[kept.time + kept.lead[:, 1] > flight.time - self._window]]
            return
        for name, by_step in scored.by_step.items():
            self.curves.setdefault(name, Curve()).add(errors.time, by_step)
        if self._outcomes is not None:
            velocity, attitude = (
                scored.by_step[name][:, errors.last_step[0] - 1].copy()
                if name in scored.by_step
                else np.full(len(errors), np.nan)
                for name in ('velocity', 'attitude')
            )
            last = errors.last_step[0] - 1
            outcome = np.where(np.isnan(errors.last[:, :1]), np.nan, scored.truth[:, last])
            positions = scored.rollouts.position[:, last].copy(), outcome
            self._outcomes.append(
                Outcomes(
                    errors.stamp, _commands(flight, errors.stamp), *positions, velocity, attitude
                )
            )

    def errors(self) -> Errors:
        self._errors = [join(self._errors)]
        return self._errors[0]

    def outcomes(self) -> Outcomes | None:
        return join(self._outcomes) if self._outcomes else None


def _commands(flight: Flight, stamp: Ints) -> Floats:
    yaw = yaw_of(flight.state.samples(flight.state.latest_at(stamp), ORIENTATION))
    return np.hstack([flight.commands.in_force(stamp, space, yaw)[0] for space in STANDARD_SPACES])
