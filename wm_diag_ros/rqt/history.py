"""What the dashboard remembers of one monitor. Every store is bounded."""

from __future__ import annotations

from collections import deque
from typing import Any

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.engine.metrics import METRICS

LONGEST_SPAN_S = 600
PATIENCE_S = 3.0
"""After so long without a message, what a node last said no longer holds."""
FIELDS = ('value', 'baseline', 'warn', 'error')
_ROWS = 2 * LONGEST_SPAN_S + 60
_EVENTS = 400
_TRAIL_S = 10.0


class ModelHistory:
    def __init__(self) -> None:
        self.time: Floats = np.full(_ROWS, np.nan)
        self.readings: Floats = np.full((_ROWS, len(METRICS), len(FIELDS)), np.nan)
        self.rollouts: deque[tuple[float, Any]] = deque(maxlen=round(2 * _TRAIL_S))

    def add(self, time: float, readings: Any) -> None:
        # While flight time stands still, the past must not be pushed out.
        if not (time == self.time[-1] == self.time[-2]):
            self.time[:-1], self.readings[:-1] = self.time[1:], self.readings[1:]
        self.time[-1], self.readings[-1] = time, np.nan
        named = {one.name: one for one in readings}
        for row, name in enumerate(METRICS):
            if name in named:
                self.readings[-1, row] = [getattr(named[name], field) for field in FIELDS]


class History:
    def __init__(self) -> None:
        self.latest: Any = None
        """The last Details message."""
        self.heard_at = 0.0
        self.began = 0.0
        """The flight time of the first."""
        self.models: dict[str, ModelHistory] = {}
        self.breaks: dict[float, str] = {}
        self.occlusions: dict[float, float] = {}

    def add(self, details: Any, now: float) -> None:
        if self.latest is None or details.time < self.latest.time:
            # Flight time goes back only where the monitor starts afresh.
            self.began = details.time
            self.models, self.breaks, self.occlusions = {}, {}, {}
        # In the order first heard, so that a newcomer changes nobody's colour.
        names = [model.name for model in details.models]
        self.models = {
            name: self.models.get(name) or ModelHistory()
            for name in dict.fromkeys([*self.models, *names])
            if name in names
        }
        for model in details.models:
            past = self.models[model.name]
            if past.rollouts and self.is_silent(now):
                past.add(details.time, [])  # no line is drawn across what was not heard
            past.add(details.time, model.readings)
            past.rollouts.append((details.time, model.predicted))
        self.breaks.update(zip(details.break_times, details.break_kinds, strict=False))
        self.occlusions.update(zip(details.occlusions[::2], details.occlusions[1::2], strict=False))
        for events in (self.breaks, self.occlusions):
            for oldest in list(events)[:-_EVENTS]:
                del events[oldest]
        self.latest, self.heard_at = details, now

    @property
    def has_target(self) -> bool:
        """False until the monitor says so."""
        return self.latest is not None and bool(self.latest.has_target)

    def is_silent(self, now: float) -> bool:
        return self.latest is None or now - self.heard_at > PATIENCE_S

    def rollouts(self, name: str) -> Floats:
        """The recent ones, as (points, 3) with NaN between. A break may have moved the frame."""
        since = max([self.latest.time - _TRAIL_S, *self.breaks])
        paths = [path for time, path in self.models[name].rollouts if time > since]
        return np.concatenate([[], *(np.append(one, [np.nan] * 3) for one in paths)]).reshape(-1, 3)
