"""All that has been scored for one model, and what has not."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Floats, Ints
from wm_diag_ros.core.inputs import Source
from wm_diag_ros.engine.conditions import conditions
from wm_diag_ros.engine.curves import Curve
from wm_diag_ros.engine.matching import Matched
from wm_diag_ros.engine.metrics import END, LAST, OCCLUSION, Metric
from wm_diag_ros.engine.occlusions import Reacquisition
from wm_diag_ros.engine.residuals import ResidualSample
from wm_diag_ros.engine.scores import (
    Scores,
    Worst,
    metric_scores,
    outcome_columns,
    rule_columns,
    stacked,
    step_errors,
)
from wm_diag_ros.engine.shelf import Keep, as_it_is

BROKEN = ('non_finite', 'out_of_range', 'malformed')
"""The reasons for an unscored prediction that are the model's own failure."""
LIVE_OCCLUSIONS = 10
_SLOTS = 50
_SPARE = 3 * SECOND
"""Rows outlast the window by this, since the rules look at windows that ended a moment ago."""


@dataclass
class Evidence:
    """One model's part of a recording, or of the live window."""

    source: Source
    dt: float
    scores: Scores
    unscored: Counter[str]
    ever_unscored: Counter[str]
    arrivals: int = 0
    """Predictions so far, those still waiting for their truth included."""
    why_malformed: str = ''
    clock_offset: float = 0.0
    """Seconds by which the latest prediction on another clock was ahead of the state."""
    predicts_target: bool = False
    reacquisitions: list[Reacquisition] = field(default_factory=list)
    unpredicted: int = 0
    curves: Mapping[str, Curve] = field(default_factory=dict)
    residuals: ResidualSample = field(default_factory=lambda: ResidualSample(None))
    flight_curve: Curve = field(default_factory=Curve)
    """Live: the position's error since the take-off."""
    in_order: bool = True
    """Whether its rows are those of a flight, so that a window over them means something."""
    failed_at: Mapping[str, Ints] = field(default_factory=dict)
    """In an audit, by reason: roughly when predictions were unusable, in flight time."""

    @cached_property
    def horizon(self) -> int:
        """The commonest step at the horizon; the longer of two that are as common."""
        counts = np.bincount(self.scores.last_step, minlength=1)
        return len(counts) - 1 - int(counts[::-1].argmax())

    def errors(self, metric: Metric) -> Floats | None:
        """The metric's column, with a row for each prediction or else for each occlusion."""
        if metric.step == OCCLUSION:
            rows = [(one.error, one.baseline, one.frozen) for one in self.reacquisitions]
            return np.array(rows) if rows else None
        column: Floats | None = self.scores.column(metric.columns[0])
        # Errors at different leads do not mix: only rollouts of the commonest length count.
        if column is not None and metric.step == LAST:
            other = self.scores.last_step != self.horizon
            return np.where(other[:, None], np.nan, column) if other.any() else column
        return column


class Tally:
    """Unscored predictions by reason: in all, and, where there is a window, lately."""

    def __init__(self, window: int | None) -> None:
        self.total: Counter[str] = Counter()
        self._window = window
        self._slot = (window or 10 * SECOND) // _SLOTS
        self._slots: dict[tuple[int, str], int] = {}

    def add(self, reason: str, times: Ints) -> None:
        """Counts a prediction at each of these flight times."""
        if not len(times):
            return
        self.total[reason] += len(times)
        if self._window is not None or reason in BROKEN:
            for slot in (times // self._slot).tolist():
                self._slots[slot, reason] = self._slots.get((slot, reason), 0) + 1

    def times(self) -> dict[str, Ints]:
        """Without a window: for each of `BROKEN`, the times at which it occurred, to 0.2 s."""
        slots = {why: sorted(slot for slot, its in self._slots if its == why) for why in BROKEN}
        found = {why: self._slot * np.array(one) for why, one in slots.items() if one}
        return found if self._window is None else {}

    def lately(self, now: int) -> Counter[str]:
        """The counts in the window that ends now; without a window, all."""
        if self._window is None:
            return self.total.copy()
        oldest = (now - self._window) // self._slot
        self._slots = {key: count for key, count in self._slots.items() if key[0] >= oldest}
        counts: Counter[str] = Counter()
        for (_, reason), count in self._slots.items():
            counts[reason] += count
        return counts


class EvidenceStore:
    """Gathers one model's evidence. With a window it keeps only what the window can still hold."""

    def __init__(
        self, window: int | None = None, *, keep_outcomes: bool = False, keep: Keep = as_it_is
    ) -> None:
        self.unscored = Tally(window)
        self.reacquisitions: deque[Reacquisition | None] = deque(
            maxlen=None if window is None else LIVE_OCCLUSIONS
        )
        self.residuals = ResidualSample(window)
        self.flight_curve = Curve(most=2**17)
        self._flight_began = 0
        self._window = window
        self._keep_outcomes, self._keep = keep_outcomes, keep
        self._worst: Worst = {}
        self._parts: list[Scores] = []
        self._curves: dict[str, Curve] = {}
        self._recent: deque[tuple[int, Ints, Floats]] = deque()

    def add(self, matched: Matched, now: int) -> None:
        """Scores these rollouts for good. `now` is the flight time."""
        if not len(matched.time):
            return
        scores, by_step = metric_scores(matched), step_errors(matched)
        vars(scores).update(rule_columns(matched, by_step))
        for one in conditions(matched.settings) if self._window is None else ():
            vars(scores)[f'at_{one.name}'] = one.measure(matched).astype(np.float32)
        if self._keep_outcomes:
            vars(scores).update(outcome_columns(matched, by_step, self._worst))
        self._parts.append(self._keep(scores))
        self.residuals.add(matched, now, self._keep)
        if self._window is None:
            for name, errors in by_step.items():
                self._curves.setdefault(name, Curve()).add(matched.time, errors, self._keep)
            return
        kept = self.scores()
        self._parts = [kept[kept.due(END) > now - self._window - _SPARE]]
        self._recent.append((now, matched.time, by_step['position']))
        self._curves = {}
        if matched.tracks and (took_off := matched.tracks.airborne.came_on) != self._flight_began:
            self.flight_curve, self._flight_began = Curve(most=2**17), took_off
        self.flight_curve.add(matched.time, by_step['position'])

    def curves(self, now: int) -> dict[str, Curve]:
        """By quantity. Live there is only the position's, of about a window."""
        while self._recent and self._recent[0][0] <= now - (self._window or 0):
            self._recent.popleft()
            self._curves = {}
        if self._recent and not self._curves:
            self._curves = {'position': Curve()}
            for _, time, errors in self._recent:
                self._curves['position'].add(time, errors)
        return self._curves

    def scores(self) -> Scores:
        """The table so far."""
        self._parts = [stacked(self._parts, keep=self._keep)]
        return self._parts[0]
