"""The streaming engine. The monitor feeds it small batches and a window; an audit, large ones."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from wm_diag_ros.core.arrays import NEVER, SECOND, nanoseconds
from wm_diag_ros.core.inputs import Inputs, Malformed, Predictions, Skipped, Source
from wm_diag_ros.core.tracks import KEPT, KEPT_FOR_MODELS, Follower, InputLog, Tracks
from wm_diag_ros.engine.estimator import EstimatorCheck
from wm_diag_ros.engine.evidence import Evidence, EvidenceStore, Tally
from wm_diag_ros.engine.occlusions import Reacquisition
from wm_diag_ros.engine.pending import Pending
from wm_diag_ros.engine.scores import Scores
from wm_diag_ros.engine.shelf import Keep, Shelf, as_it_is
from wm_diag_ros.settings import Settings

MAX_MODELS = 32
_FEWEST_TO_STAY = 10
_BETWEEN_SETTLINGS = 3 * SECOND // 2

Key = tuple[Source, float]
"""Predictions are pooled only if they share their source and, to two digits, their step."""


class Predictor(Protocol):
    """A model that is run on the flight as it unfolds."""

    def predict(
        self, tracks: Tracks, until: int, *, ended: bool
    ) -> Iterator[Predictions | Skipped]:
        """Rollouts from the new starts up to `until`; with `ended`, those that end by then."""

    def look_back(self, horizon: int) -> int:
        """How long before `until` the history of a later start can begin."""


class Engine:
    """Scores the predictions that it is fed, and those of `predictors`.

    `live` keeps only a window. `keep_outcomes` adds the columns that files and pages show.
    """

    def __init__(
        self,
        settings: Settings,
        predictors: Sequence[Predictor] = (),
        *,
        live: bool = False,
        keep_outcomes: bool = False,
    ) -> None:
        self.settings = settings
        self.window = nanoseconds(settings.window) if live else None
        self.models: dict[Key, Pending] = {}
        self.refused = 0
        """Predictions of models past `MAX_MODELS`."""
        self.refused_at = -NEVER
        self.seconds_airborne = 0.0
        """In the runs of the clock that have ended."""
        self.estimator = EstimatorCheck(settings.horizon * settings.model.dt, self.window)
        self._follower = Follower(settings)
        self.predictors = predictors
        self._keep_outcomes = keep_outcomes
        self._keep: Keep = as_it_is if live else Shelf().put
        self._malformed: dict[tuple[str, str | None], tuple[Tally, str]] = {}
        self._settled_at = self._faded_at = -NEVER

    @property
    def tracks(self) -> Tracks:
        return self._follower.tracks

    @property
    def log(self) -> InputLog:
        return self._follower.log

    def feed(self, inputs: Inputs, *, final: bool = False) -> list[tuple[Key, Reacquisition]]:
        """Returns the occlusions that this batch settled. `final`: no more will come."""
        ended = []
        for part, rewound in self._follower.feed(inputs, final=final):
            for malformed in part.malformed:
                self._count_malformed(malformed)
            for batch in part.predictions:
                self._add(batch)
            # Scoring costs mostly by the call, so small batches are left to gather.
            if rewound or (not final and self.tracks.time >= self._settled_at + _BETWEEN_SETTLINGS):
                ended += self._settle(rewound=rewound)
        if final:
            self.tracks.end()
            ended += self._settle(rewound=False)
        return ended

    def start_episode(self, label: str) -> None:
        """What follows shares nothing with what came before, which must have been final."""
        self._follower.start_episode(label)

    def _add(self, batch: Predictions) -> list[Pending]:
        steps = [float(batch.dt[0])] if (batch.dt == batch.dt[0]).all() else batch.dt.tolist()
        rounded = np.array([0.0] if batch.dt_may_vary else [_two_digits(dt) for dt in steps])
        models = []
        for dt in dict.fromkeys(rounded.tolist()):
            part = batch[rounded == dt] if len(rounded) > 1 else batch
            if model := self._model(batch.source, dt):
                model.add(self.tracks, part)
                models.append(model)
            else:
                self.refused, self.refused_at = self.refused + len(part), self.tracks.time
        return models

    def _model(self, source: Source, dt: float) -> Pending | None:
        if (source, dt) not in self.models and len(self.models) < MAX_MODELS:
            store = EvidenceStore(self.window, keep_outcomes=self._keep_outcomes, keep=self._keep)
            self.models[source, dt] = Pending(source, dt, store)
        return self.models.get((source, dt))

    def _count_malformed(self, malformed: Malformed) -> None:
        key = malformed.topic, malformed.model
        if key not in self._malformed and len(self._malformed) >= MAX_MODELS:
            key = malformed.topic, None
        tally = self._malformed[key][0] if key in self._malformed else Tally(self.window)
        tally.add('malformed', np.full(malformed.count, self.tracks.time))
        self._malformed[key] = tally, malformed.why

    def _settle(self, *, rewound: bool) -> list[tuple[Key, Reacquisition]]:
        tracks = self.tracks
        if not tracks.started:
            return []
        self._settled_at = tracks.time
        for predictor in self.predictors:
            for batch in predictor.predict(tracks, tracks.settled, ended=True):
                if not isinstance(batch, Skipped):
                    for model in self._add(batch):
                        model.settle(tracks)
                elif skipping := self._model(batch.source, _two_digits(batch.dt)):
                    skipping.skip(tracks, batch.stamp, batch.reason)
        if tracks.truth is not tracks.state:
            self.estimator.update(tracks)
        ended = []
        look_back = max((x.look_back(self.settings.horizon) for x in self.predictors), default=0)
        complete = tracks.settled - look_back
        needed_from = tracks.head - (KEPT_FOR_MODELS if self.predictors else KEPT)
        for key, model in self.models.items():
            model.settle(tracks, rewound=rewound)
            ended += [(key, one) for one in model.score_occlusions(tracks, complete)]
            needed_from = min(needed_from, model.oldest_pending)
            if tracks.ended:
                model.restart()
        tracks.forget_before(needed_from, frames=complete)
        if self.window and tracks.time >= self._faded_at + self.window // 2:
            self._faded_at = tracks.time
            self.log.fade()
            self._drop_passers_by(tracks.time - self.window)
        if tracks.ended:
            self.seconds_airborne += tracks.airborne.seconds_on(tracks.start, tracks.head)
        return ended

    def _drop_passers_by(self, since: int) -> None:
        """Names that were hardly used give up their places. A model that died stays, as stale."""
        for key, model in list(self.models.items()):
            passing = model.arrivals < _FEWEST_TO_STAY or len(self.models) >= MAX_MODELS
            if passing and model.heard_at < since and model.oldest_pending == NEVER:
                del self.models[key]
        if len(self._malformed) >= MAX_MODELS:
            now = self.tracks.time
            self._malformed = {k: one for k, one in self._malformed.items() if one[0].lately(now)}

    def evidence(self, *, whole: bool = False) -> list[Evidence]:
        """For each model, in an order that does not depend on their arrival."""
        order = sorted(self.models, key=lambda k: (*k[0][:2], k[0].conditioning != 'planned', k[1]))
        found = [self.models[key].evidence(self.tracks, whole=whole) for key in order]
        for (topic, name), (tally, why) in sorted(self._malformed.items(), key=_named_first):
            on_topic = [one for one in found if one.source.topic == topic]
            owners = [one for one in on_topic if one.source.model == name]
            if name is None and len({one.source.model for one in on_topic}) == 1:
                owners = on_topic
            if not owners:
                source = Source(topic, name or topic, 'planned')
                owners = [Evidence(source, np.nan, Scores.empty(), Counter(), Counter())]
                found += owners
            owners[0].unscored += tally.lately(self.tracks.time)
            owners[0].ever_unscored += tally.total
            owners[0].arrivals += tally.total.total()
            owners[0].why_malformed = why
            owners[0].failed_at = {**owners[0].failed_at, **tally.times()}
        return found


def _two_digits(dt: float) -> float:
    return float(f'{dt:.2g}')


def _named_first(item: tuple[tuple[str, str | None], object]) -> tuple[bool, str, str]:
    topic, name = item[0]
    return name is None, topic, name or ''
