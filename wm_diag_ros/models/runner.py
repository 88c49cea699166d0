"""Runs a model on a flight, giving it nothing later than each start but commands."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from wm_diag_ros.core.arrays import NEVER, Flags, Ints, nanoseconds
from wm_diag_ros.core.flight import Flight
from wm_diag_ros.core.inputs import Conditioning, Predictions, Skipped, Source, even_leads
from wm_diag_ros.errors import InputError
from wm_diag_ros.models.checking import ModelError, check_span, checked_rollout, guarded
from wm_diag_ros.models.interface import Model, Query, has_memory
from wm_diag_ros.models.queries import query_at

_CELLS_A_BATCH = 2**15


class Runner:
    """`planned` holds the present command. `executed` waits for those that were really flown."""

    def __init__(self, name: str, model: Model, conditioning: Conditioning = 'executed') -> None:
        self.model = model
        self.source = Source('', name, conditioning)
        self.rng = np.random.default_rng(0)
        self.steps: int | None = None
        """As many as the model last predicted."""
        self.remembered: Query | None = None
        """What a model with a memory was last shown."""
        self._flight: Flight | None = None
        self._used_until = -NEVER
        self._remembered_segment: int | None = None

    def predict(self, flight: Flight, until: int) -> Iterator[Predictions | Skipped]:
        """`until`: the flight is known up to this stamp."""
        horizon, dt = flight.settings.horizon, self.model.dt
        check_span(horizon, dt)
        if self.source.conditioning == 'executed' and self.model.action_space != 'none':
            until -= nanoseconds(dt) * (horizon - 1)
        starts = self._new_starts(flight, until)
        rows = max(_CELLS_A_BATCH // max(horizon, self.model.history), 1)
        try:
            for first in range(0, len(starts), rows):
                yield from self.run(flight, starts[first : first + rows])
        except ModelError as error:
            raise InputError(f"The model '{self.source.model}' {error}.") from error

    def _new_starts(self, flight: Flight, until: int) -> Ints:
        """The first real sample in each `dt` of the clock, whenever we began to listen."""
        if flight is not self._flight:
            self._flight, self._used_until, self._remembered_segment = flight, -NEVER, None
        stamp, dt = flight.state.stamp, nanoseconds(self.model.dt)
        first, end = stamp.searchsorted([self._used_until, until], 'right')
        if first >= end:
            return np.empty(0, np.int64)
        # The shift keeps round stamps, and their jitter, away from the edges of the slots.
        slot = (np.append(self._used_until, stamp[first:end]) + dt // 4) // dt
        self._used_until = int(stamp[end - 1])
        starts: Ints = first + np.flatnonzero(slot[1:] != slot[:-1])
        return starts

    def run(self, flight: Flight, starts: Ints) -> Iterator[Predictions | Skipped]:
        query, commanded = query_at(flight, starts, self.model, self.source.conditioning, self.rng)
        if not commanded.all():
            yield Skipped(self.source, self.model.dt, query.stamp[~commanded])
        if has_memory(self.model):
            yield from self._one_by_one(query, commanded, flight.state.segment[starts])
        elif commanded.any():
            yield from self._predictions(query[commanded])

    def _one_by_one(self, query: Query, commanded: Flags, segments: Ints) -> Iterator[Predictions]:
        model: Any = self.model
        for row, segment in enumerate(segments.tolist()):
            one = query[row : row + 1]
            with guarded():
                if segment != self._remembered_segment and hasattr(model, 'reset'):
                    model.reset()
                self._remembered_segment = segment
                model.observe(one.without_future())
            self.remembered = one
            if commanded[row]:
                yield from self._predictions(one)

    def _predictions(self, query: Query) -> Iterator[Predictions]:
        # Taken first, in case the model writes into its query.
        stamp, seen = query.stamp.copy(), ~np.isnan(query.sighting.age)
        rollout = checked_rollout(self.model, query)
        dt = np.full(len(stamp), float(self.model.dt))
        self.steps = rollout.position.shape[2]
        lead = even_leads(dt, self.steps)
        batch = Predictions(self.source, stamp, stamp, dt, lead, **vars(rollout))
        batch.actions = query.actions[:, : lead.shape[1]]
        # Knowing nothing of a target that was never seen is no failure.
        unknown = np.zeros(len(stamp), bool)
        if rollout.target_position is not None:
            unknown = ~seen & np.isnan(rollout.target_position[:, 0, 0, 0])
        if unknown.any():
            without = batch[unknown]
            without.target_position = None
            yield without
        if not unknown.all():
            yield batch[~unknown]
