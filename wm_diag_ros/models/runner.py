"""Runs a model on a flight, giving it nothing later than each start but commands."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Flags, Floats, Ints, nanoseconds
from wm_diag_ros.core.inputs import Conditioning, Predictions, Skipped, Source, even_leads
from wm_diag_ros.core.table import Table
from wm_diag_ros.core.tracks import Tracks
from wm_diag_ros.errors import InputError
from wm_diag_ros.models.checking import ModelError, check_span, checked_rollout, guarded
from wm_diag_ros.models.faults import with_faults
from wm_diag_ros.models.interface import Model, Query, Rollout, has_memory, signals_of
from wm_diag_ros.models.loading import load_model
from wm_diag_ros.models.process import seed_generators
from wm_diag_ros.models.queries import query_at, sees
from wm_diag_ros.models.starts import Starts
from wm_diag_ros.models.views import rows_a_call, with_pixels
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.schema import MAX_SAMPLES

_CELLS_A_BATCH = 2**15
_DRAWS_A_BATCH = 2**20
"""Of starts x samples x steps."""


@dataclass
class _Given(Table):
    """What is needed of a query afterwards. It is taken first, as the model may write into it."""

    stamp: Ints
    seen: Flags
    actions: Floats
    lacking: Ints

    @classmethod
    def of(cls, query: Query) -> _Given:
        seen = ~np.isnan(query.sighting.age)
        return cls(query.stamp.copy(), seen, query.actions.copy(), _lacking(query))


class Runner:
    """Starts a model once a step, as the flight unfolds.

    With the conditioning `planned`, the model is told that the present command goes on. With
    `executed`, it is run once the commands that were really flown are known.
    """

    def __init__(self, name: str, model: Model, conditioning: Conditioning = 'executed') -> None:
        self.model = self._sound = model
        self.source = Source('', name, conditioning)
        self.rng = np.random.default_rng(0)
        self.rollouts, self.seconds = 0, 0.0
        """So many it has made, in so much time."""
        self.steps: int | None = None
        """As many as the model last predicted."""
        self.remembered: Query | None = None
        """What a model with a memory was last shown."""
        self._starts: Starts | None = None
        self._samples = MAX_SAMPLES  # until it has answered
        self._copes_without: set[int] = set()
        self._remembered_segment: int | None = None

    def inject(self, settings: Settings) -> None:
        """Wraps the model in the faults that `inject.*` asks for, in place of earlier ones."""
        self.model = with_faults(self._sound, settings)

    def look_back(self, horizon: int) -> int:
        """How long before the newest known stamp a start's history can begin."""
        return nanoseconds(self.model.dt * (self.model.history + horizon)) + SECOND

    def predict(
        self, tracks: Tracks, until: int, most: int | None = None, *, ended: bool = False
    ) -> Iterator[Predictions | Skipped]:
        """`until`: the flight is known up to this stamp. Of over `most` starts, the oldest go.

        `ended`: only rollouts that end by then, so that none has to be held for its outcome.
        """
        horizon, dt = tracks.settings.horizon, self.model.dt
        check_span(horizon, dt)
        if ended:
            until -= nanoseconds(dt) * horizon
        elif self.source.conditioning == 'executed' and self.model.action_space != 'none':
            until -= nanoseconds(dt) * (horizon - 1)
        if not self._starts or tracks is not self._starts.tracks:
            self._starts = Starts(tracks, nanoseconds(dt), self.model.action_space != 'none')
            self._remembered_segment = None
        starts = self._starts.take(until)
        if most and len(starts) > most:
            late, starts = starts[:-most], starts[-most:]
            yield Skipped(self.source, dt, tracks.state.stamp[late], 'too_slow')
        rows = max(_CELLS_A_BATCH // max(horizon, self.model.history), 1)
        rows = min(rows, rows_a_call(signals_of(self.model), self.model.history))
        try:
            while len(starts):
                fit = min(rows, max(_DRAWS_A_BATCH // (self._samples * horizon), 1))
                yield from self.run(tracks, starts[:fit])
                starts = starts[fit:]
        except ModelError as error:
            raise InputError(f"The model '{self.source.model}' {error}.") from error

    def run(self, tracks: Tracks, starts: Ints) -> Iterator[Predictions | Skipped]:
        """The rollouts from these samples of the state."""
        query, commanded = query_at(tracks, starts, self.model, self.source.conditioning, self.rng)
        if not commanded.all():
            yield Skipped(self.source, self.model.dt, query.stamp[~commanded])
        if query.signals and not (seeing := sees(query)).all():
            yield Skipped(self.source, self.model.dt, query.stamp[commanded & ~seeing], 'no_frame')
            query, commanded, starts = query[seeing], commanded[seeing], starts[seeing]
        if has_memory(self.model) and len(starts):
            yield from self._one_by_one(query, commanded, tracks.state.segment[starts])
        elif commanded.any():
            asked = with_pixels(query[commanded], signals_of(self.model))
            yield from self._predictions(_Given.of(asked), self._rollout(asked))

    def _one_by_one(
        self, query: Query, commanded: Flags, segments: Ints
    ) -> Iterator[Predictions | Skipped]:
        model: Any = self.model
        # Each call has its own copy, in case the model writes into its query.
        asked = with_pixels(query, signals_of(model)).copy()
        observed = asked.without_future().copy()
        given, answers = _Given.of(asked)[commanded], []
        for row, segment in enumerate(segments.tolist()):
            with guarded():
                if segment != self._remembered_segment and hasattr(model, 'reset'):
                    model.reset()
                self._remembered_segment = segment
                model.observe(observed[row : row + 1])
            if commanded[row]:
                answers.append(vars(self._rollout(asked[row : row + 1])))
        self.remembered = query[-1:]
        for _, group in groupby(answers, lambda one: [x is None or x.shape for x in one.values()]):
            alike = list(group)
            arrays = {
                name: np.concatenate([one[name] for one in alike])
                for name, first in alike[0].items()
                if first is not None
            }
            yield from self._predictions(given[: len(alike)], Rollout(**arrays))
            given = given[len(alike) :]

    def _rollout(self, query: Query) -> Rollout:
        began = time.perf_counter()
        rollout = checked_rollout(self.model, query)
        self.seconds += time.perf_counter() - began
        return rollout

    def _predictions(self, given: _Given, rollout: Rollout) -> Iterator[Predictions | Skipped]:
        stamp, seen, actions, lacking = vars(given).values()
        self.rollouts += len(stamp)
        self._samples = max(one.shape[1] for one in vars(rollout).values() if one is not None)
        dt = np.full(len(stamp), float(self.model.dt))
        self.steps = rollout.position.shape[2]
        lead = even_leads(dt, self.steps)
        batch = Predictions(self.source, stamp, stamp, dt, lead, **vars(rollout))
        batch.actions = actions[:, : lead.shape[1]]
        # Knowing nothing of a target that was never seen is no failure.
        unknown = np.zeros(len(stamp), bool)
        if rollout.target_position is not None:
            unknown = ~seen & np.isnan(rollout.target_position[:, 0, 0, 0])
        excused = self._excused(rollout, lacking) if lacking.any() else np.zeros(len(stamp), bool)
        if excused.any():
            yield Skipped(self.source, self.model.dt, stamp[excused], 'no_input')
        if (rows := unknown & ~excused).any():
            without = batch[rows]
            without.target_position = None
            yield without
        if (rows := ~unknown & ~excused).any():
            yield batch[rows]

    def _excused(self, rollout: Rollout, lacking: Ints) -> Flags:
        """NaN out for NaN in is not the model's fault, unless it has done without that before."""
        arrays = (one for name, one in vars(rollout).items() if name != 'target_position')
        failed = np.isnan(sum(one.sum(axis=(1, 2, 3)) for one in arrays if one is not None))
        excused: Flags = failed & (lacking > 0)
        for kind in set(lacking.tolist()):
            rows = lacking == kind
            coped = np.maximum.accumulate(rows & ~failed) | (kind in self._copes_without)
            excused &= ~(rows & coped)
            self._copes_without |= {kind} if coped[-1] else set()
        return excused


def _lacking(query: Query) -> Ints:
    """For each start, a bit for each input that the flight does not have there."""
    inputs = [query.orientation_xyzw, query.angular_velocity]
    inputs += [one for one in vars(query.signals).values() if one.ndim == 3]
    if query.actions.shape[2]:
        inputs += [query.past_actions, query.actions]
    lacking = np.zeros(len(query.stamp), np.int64)
    for bit, values in enumerate(inputs):
        lacking |= np.isnan(values.sum(axis=(1, 2))).astype(np.int64) << bit % 62
    return lacking


def make_runners(
    models: Mapping[str, Any], settings: Settings, conditioning: Conditioning = 'executed'
) -> list[Runner]:
    """Loads and seeds these models anew, so that it cannot matter what the process ran before."""
    had_torch, home, runners = 'torch' in sys.modules, Path.cwd(), []
    seed_generators()
    for name, given in models.items():
        os.chdir(home)  # the model before may have left it
        runners.append(Runner(name, load_model(given, settings, name), conditioning))
        runners[-1].inject(settings)
    if had_torch or 'torch' not in sys.modules:
        return runners
    # Seeding torch only now would leave the weights unseeded, and undo a seed of the model's own.
    os.chdir(home)
    return make_runners(models, settings, conditioning)
