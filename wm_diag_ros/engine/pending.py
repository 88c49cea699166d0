"""One model's predictions, from their arrival until their truth is settled."""

from __future__ import annotations

from collections import Counter, deque

import numpy as np

from wm_diag_ros.core.arrays import NEVER, SECOND, Flags, Ints
from wm_diag_ros.core.clock import MAX_AGE, WAIT
from wm_diag_ros.core.frames import dot
from wm_diag_ros.core.inputs import Predictions, Source
from wm_diag_ros.core.table import join
from wm_diag_ros.core.tracks import Tracks
from wm_diag_ros.engine.evidence import Evidence, EvidenceStore
from wm_diag_ros.engine.matching import Rollouts, match
from wm_diag_ros.engine.occlusions import Beliefs, Reacquisition
from wm_diag_ros.engine.scores import metric_scores, rule_columns, stacked, step_errors

CELLS_IN_CACHE = 2**17
_LARGEST_SQUARE = 1e30
_FAR_FROM_UNIT = 0.75


def _leading(rows: Flags) -> Flags | slice:
    """The wanted rows nearly always come first, and then a view will do."""
    count = int(np.count_nonzero(rows))
    return slice(count) if rows[:count].all() else rows


def unusable(batch: Predictions) -> dict[str, Flags]:
    """The predictions that hold values which cannot be, by reason."""
    flat = {name: array.reshape(len(batch), -1) for name, array in batch.arrays().items()}
    # Squares that overflow are as unusable as inf itself.
    finite: Flags = np.sum([dot(array, array) for array in flat.values()], 0) < _LARGEST_SQUARE
    wrong = np.zeros(len(batch), bool)
    for name, most in ('position_std', np.inf), ('failure_probability', 1 + 1e-6):
        if name in flat:
            wrong |= ((flat[name] < 0) | (flat[name] > most)).any(axis=1)
    if (attitude := batch.orientation_xyzw) is not None:
        wrong |= (np.abs(dot(attitude, attitude) - 1) > _FAR_FROM_UNIT).any(axis=(1, 2))
    return {'non_finite': ~finite, 'out_of_range': wrong & finite}


class Pending:
    """Refuses what cannot be scored, and holds the rest until `store` can have it."""

    def __init__(self, source: Source, dt: float, store: EvidenceStore) -> None:
        self.source = source
        self.dt = dt
        self.store = store
        self.arrivals = self.heard_at = 0
        self._clock_offset = 0.0
        self._predicts_target = False
        self._pending: dict[tuple[int | bool, ...], list[Rollouts]] = {}
        self._ends: dict[tuple[int | bool, ...], tuple[int, list[Rollouts]]] = {}
        """Of so many pending parts, joined: whole rollouts are too heavy to join on each tick."""
        self.restart()

    def restart(self) -> None:
        self._beliefs = Beliefs()
        self._starts: deque[Ints] = deque()
        self._newest_start = -NEVER

    @property
    def oldest_pending(self) -> int:
        starts = (int(part.stamp.min()) for parts in self._pending.values() for part in parts)
        return min(starts, default=NEVER)

    def add(self, tracks: Tracks, batch: Predictions) -> None:
        rows = len(batch)
        self.arrivals += rows
        self.heard_at = tracks.time
        keep = np.ones(rows, bool)
        clock, age = batch.stamp, np.full(rows, np.nan)
        refusals = unusable(batch)
        if not tracks.started:
            refusals['no_truth'] = keep.copy()
        elif self.source.topic:
            clock, since = tracks.clock.at(batch.received)
            behind, silent = clock - batch.stamp, since > WAIT // 2
            age = (behind + np.where(silent, 0, since)) / SECOND
            refusals['no_truth'] = (behind < -WAIT) & silent
            refusals['other_clock'] = (behind < -WAIT) | (behind > MAX_AGE + batch.lead[:, -1])
            if refusals['other_clock'][-1]:
                self._clock_offset = -float(age[-1])
            if tracks.rewound_from is not None:
                refusals['break'] = clock < tracks.start + WAIT  # it may be from before it
        for reason, refused in refusals.items():
            if refused.any():
                time = clock - tracks.origin if tracks.started else np.full(rows, tracks.time)
                self.store.unscored.add(reason, time[refused & keep])
                keep &= ~refused
        keep[keep] = self._first_of_their_start(tracks, batch.stamp[keep])
        if keep.any():
            rollouts = Rollouts.of(batch[keep], clock[keep], age[keep], tracks.settings.horizon)
            self._pending.setdefault(rollouts.shape, []).append(rollouts)
            if rollouts.target is not None:
                self._predicts_target = True
                self._beliefs.add(rollouts.stamp, rollouts.lead, rollouts.target)

    def skip(self, tracks: Tracks, stamp: Ints, reason: str) -> None:
        """Counts starts on which the model was not run."""
        on_ground = tracks.airborne_until(stamp) == -NEVER
        self.store.unscored.add('on_ground', stamp[on_ground] - tracks.origin)
        self.store.unscored.add(reason, stamp[~on_ground] - tracks.origin)

    def _first_of_their_start(self, tracks: Tracks, stamp: Ints) -> Flags:
        fresh = np.ones(len(stamp), bool)
        if not len(stamp):
            return fresh
        if stamp[0] <= self._newest_start or (stamp[1:] <= stamp[:-1]).any():
            fresh[:] = False
            fresh[np.unique(stamp, return_index=True)[1]] = True
            if self._starts:
                fresh &= ~np.isin(stamp, np.concatenate(self._starts))
            self.store.unscored.add('duplicate', stamp[~fresh] - tracks.origin)
        while self._starts and self._starts[0].max() < self._newest_start - 2 * MAX_AGE:
            self._starts.popleft()
        if fresh.any():
            self._starts.append(stamp[fresh])
            self._newest_start = max(self._newest_start, int(stamp.max()))
        return fresh

    def settle(self, tracks: Tracks, *, rewound: bool = False) -> None:
        """Scores, for good, the rollouts whose truth can no longer change."""
        self._ends.clear()
        for shape, parts in list(self._pending.items()):
            waiting = []
            small = sum(part.lead.size for part in parts) <= CELLS_IN_CACHE
            for rollouts in [join(parts)] if small else parts:
                if rewound and self.source.topic:
                    doubtful = rollouts.clock > tracks.head - WAIT  # it may be from after it
                    self.store.unscored.add('break', rollouts.clock[doubtful] - tracks.origin)
                    rollouts = rollouts[~doubtful]
                last = np.maximum(rollouts.stamp + rollouts.lead[:, -1], rollouts.clock)
                due = last <= tracks.settled
                self._score(tracks, rollouts[_leading(due)])
                if not due.all():
                    waiting.append(rollouts[~due])
            if waiting:
                self._pending[shape] = [join(waiting)]
            else:
                del self._pending[shape]

    def _score(self, tracks: Tracks, rollouts: Rollouts) -> None:
        rows = max(CELLS_IN_CACHE // rollouts.lead.shape[1], 1)
        for start in range(0, len(rollouts), rows):
            matched, unscored = match(tracks, rollouts[start : start + rows])
            self.store.add(matched, tracks.time)
            for reason, times in unscored.items():
                self.store.unscored.add(reason, times)

    def score_occlusions(self, tracks: Tracks, complete_until: int) -> list[Reacquisition]:
        results = self._beliefs.score_due(tracks, complete_until)
        self.store.reacquisitions.extend(results)
        return [result for result in results if result]

    def evidence(self, tracks: Tracks, *, whole: bool = False) -> Evidence:
        """What is settled, and the rest as it looks now, so that live numbers need not wait.

        Of that rest only the metrics are worked out, unless the `whole` table is asked for.
        """
        store, parts, early = self.store, [], Counter[str]()
        for shape, waiting in self._pending.items():
            done, earlier = self._ends.get(shape, (0, []))
            ends = join([*earlier, *(part.ends() for part in waiting[done:])])
            self._ends[shape] = len(waiting), [ends]
            begun = ends.stamp + ends.lead[:, 0] <= tracks.truth.newest
            if whole:
                over = [one.stamp + one.lead[:, -1] <= tracks.truth.newest for one in waiting]
                begun &= ~np.concatenate(over)
                complete = join([one[rows] for one, rows in zip(waiting, over, strict=True)])
                matched, unscored = match(tracks, complete)
                if len(matched.time):
                    parts.append(metric_scores(matched))
                    vars(parts[-1]).update(rule_columns(matched, step_errors(matched)))
                early.update({reason: len(times) for reason, times in unscored.items()})
            matched, unscored = match(tracks, ends[_leading(begun)])
            parts.append(metric_scores(matched))
            early.update({reason: len(times) for reason, times in unscored.items()})
        names = [] if whole else list(dict.fromkeys(name for part in parts for name in vars(part)))
        return Evidence(
            source=self.source,
            dt=self.dt,
            scores=stacked([store.scores(), *parts], names),
            unscored=store.unscored.lately(tracks.time) + early,
            ever_unscored=store.unscored.total + early,
            arrivals=self.arrivals,
            clock_offset=self._clock_offset,
            predicts_target=self._predicts_target,
            reacquisitions=[one for one in store.reacquisitions if one],
            unpredicted=store.reacquisitions.count(None),
            curves=store.curves(tracks.time),
            residuals=store.residuals,
            flight_curve=store.flight_curve,
            failed_at=store.unscored.times(),
        )
