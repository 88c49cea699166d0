"""One model's predictions, from their arrival until their truth is settled."""

from __future__ import annotations

from collections import Counter, deque

import numpy as np

from wm_diag_ros.core.arrays import NEVER, SECOND, Flags, Ints
from wm_diag_ros.core.clock import MAX_AGE, WAIT
from wm_diag_ros.core.flight import Flight
from wm_diag_ros.core.inputs import Predictions, Source
from wm_diag_ros.core.ledger import Evidence, Ledger
from wm_diag_ros.core.occlusions import Beliefs, Reacquisition
from wm_diag_ros.core.scoring import Rollouts, score
from wm_diag_ros.core.table import join

_CELLS_IN_CACHE = 2**15
_LARGEST_SQUARE = 1e30


def _leading(rows: Flags) -> Flags | slice:
    """The wanted rows nearly always come first, and then a view will do."""
    count = int(np.count_nonzero(rows))
    return slice(count) if rows[:count].all() else rows


def _out_of_range(batch: Predictions) -> Flags:
    wrong = np.zeros(len(batch), bool)
    for values, most in (batch.position_std, np.inf), (batch.failure_probability, 1 + 1e-6):
        if values is not None:
            wrong |= ((values < 0) | (values > most)).reshape(len(batch), -1).max(axis=1)
    return wrong


class ModelScorer:
    def __init__(self, source: Source, dt: float, ledger: Ledger) -> None:
        self.source = source
        self.dt = dt
        self.ledger = ledger
        self.arrivals = self.heard_at = 0
        self.clock_offset = 0.0
        """Seconds by which the latest prediction on another clock was ahead of the state."""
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

    def add(self, flight: Flight, batch: Predictions) -> None:
        rows = len(batch)
        self.arrivals += rows
        self.heard_at = flight.time
        flat = (array.reshape(rows, -1) for array in batch.arrays().values())
        # Squares that overflow are as unusable as inf itself.
        finite = sum(np.einsum('ij,ij->i', array, array) for array in flat) < _LARGEST_SQUARE
        keep = np.ones(rows, bool)
        clock, age = batch.stamp, np.full(rows, np.nan)
        refusals: dict[str, Flags] = {'non_finite': ~np.asarray(finite)}
        if batch.position_std is not None or batch.failure_probability is not None:
            refusals['out_of_range'] = _out_of_range(batch)
        if not flight.started:
            refusals['no_truth'] = keep.copy()
        elif self.source.topic:
            clock, since = flight.clock.at(batch.received)
            behind, silent = clock - batch.stamp, since > WAIT // 2
            age = (behind + np.where(silent, 0, since)) / SECOND
            refusals['no_truth'] = (behind < -WAIT) & silent
            refusals['other_clock'] = (behind < -WAIT) | (behind > MAX_AGE + batch.lead[:, -1])
            if refusals['other_clock'][-1]:
                self.clock_offset = -float(age[-1])
            if flight.follows_rewind:
                refusals['break'] = clock < flight.start + WAIT  # it may be from before it
        for reason, refused in refusals.items():
            if refused.any():
                time = clock - flight.origin if flight.started else np.full(rows, flight.time)
                self.ledger.unscored.add(reason, time[refused & keep])
                keep &= ~refused
        keep[keep] = self._first_of_their_start(flight, batch.stamp[keep])
        if keep.any():
            rollouts = Rollouts.of(batch[keep], clock[keep], age[keep], flight.settings.horizon)
            self._pending.setdefault(rollouts.shape, []).append(rollouts)
            if rollouts.target is not None:
                self._predicts_target = True
                self._beliefs.add(rollouts.stamp, rollouts.lead, rollouts.target)

    def skip(self, flight: Flight, stamp: Ints) -> None:
        on_ground = flight.airborne_until(stamp) == -NEVER
        self.ledger.unscored.add('on_ground', stamp[on_ground] - flight.origin)
        self.ledger.unscored.add('no_command', stamp[~on_ground] - flight.origin)

    def _first_of_their_start(self, flight: Flight, stamp: Ints) -> Flags:
        fresh = np.ones(len(stamp), bool)
        if not len(stamp):
            return fresh
        if stamp[0] <= self._newest_start or (stamp[1:] <= stamp[:-1]).any():
            fresh[:] = False
            fresh[np.unique(stamp, return_index=True)[1]] = True
            if self._starts:
                fresh &= ~np.isin(stamp, np.concatenate(self._starts))
            self.ledger.unscored.add('duplicate', stamp[~fresh] - flight.origin)
        while self._starts and self._starts[0].max() < self._newest_start - 2 * MAX_AGE:
            self._starts.popleft()
        if fresh.any():
            self._starts.append(stamp[fresh])
            self._newest_start = max(self._newest_start, int(stamp.max()))
        return fresh

    def settle(self, flight: Flight, *, rewound: bool = False) -> None:
        """Scores, for good, the rollouts whose truth can no longer change."""
        self._ends.clear()
        for shape, parts in list(self._pending.items()):
            waiting = []
            small = sum(part.lead.size for part in parts) <= _CELLS_IN_CACHE
            for rollouts in [join(parts)] if small else parts:
                if rewound and self.source.topic:
                    doubtful = rollouts.clock > flight.head - WAIT  # it may be from after it
                    self.ledger.unscored.add('break', rollouts.clock[doubtful] - flight.origin)
                    rollouts = rollouts[~doubtful]
                last = np.maximum(rollouts.stamp + rollouts.lead[:, -1], rollouts.clock)
                due = last <= flight.settled
                self._score(flight, rollouts[_leading(due)])
                if not due.all():
                    waiting.append(rollouts[~due])
            if waiting:
                self._pending[shape] = [join(waiting)]
            else:
                del self._pending[shape]

    def _score(self, flight: Flight, rollouts: Rollouts) -> None:
        rows = max(_CELLS_IN_CACHE // rollouts.lead.shape[1], 1)
        for start in range(0, len(rollouts), rows):
            self.ledger.add(score(flight, rollouts[start : start + rows]), flight)

    def score_occlusions(self, flight: Flight, complete_until: int) -> list[Reacquisition]:
        results = self._beliefs.score_due(flight, complete_until)
        self.ledger.reacquisitions.extend(results)
        return [result for result in results if result]

    def evidence(self, flight: Flight) -> Evidence:
        """What is settled, and the rest as it looks now, so that live numbers need not wait."""
        ledger = self.ledger
        parts, early = [ledger.errors()], Counter[str]()
        for shape, waiting in self._pending.items():
            done, earlier = self._ends.get(shape, (0, []))
            ends = join([*earlier, *(part.ends() for part in waiting[done:])])
            self._ends[shape] = len(waiting), [ends]
            begun = ends.stamp + ends.lead[:, 0] <= flight.truth.newest
            scored = score(flight, ends[_leading(begun)])
            parts.append(scored.errors)
            early.update({reason: len(times) for reason, times in scored.unscored.items()})
        return Evidence(
            source=self.source,
            dt=self.dt,
            errors=join(parts),
            unscored=ledger.unscored.lately(flight.time) + early,
            ever_unscored=ledger.unscored.total + early,
            arrivals=self.arrivals,
            predicts_target=self._predicts_target,
            reacquisitions=[one for one in ledger.reacquisitions if one],
            unpredicted=ledger.reacquisitions.count(None),
            curves=ledger.curves,
            outcomes=ledger.outcomes(),
            specimens=ledger.specimens,
        )
