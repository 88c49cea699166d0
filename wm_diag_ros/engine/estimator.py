"""The estimator's own error, where there is a truth topic to tell it by."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wm_diag_ros.core.arrays import NEVER, Floats, Ints, nanoseconds
from wm_diag_ros.core.frames import length
from wm_diag_ros.core.inputs import POSITION
from wm_diag_ros.core.reference import Reference
from wm_diag_ros.core.table import Table, join
from wm_diag_ros.core.tracks import Tracks

_CLEAR_MOVE = 0.2


@dataclass
class EstimatorErrors(Table):
    stamp: Ints
    """In flight time."""
    over_lead: Floats
    """How far its displacement over the lead is from the truth's."""
    drift: Floats
    """How far it is from the truth, since the two were aligned."""
    moves: Floats
    """Over the lead, horizontally: the state's x and y, then the truth's."""


class EstimatorCheck:
    """The two are aligned at the start, and again after each break in either."""

    def __init__(self, lead: float, window: int | None) -> None:
        self.lead = lead
        self._window = window
        self._parts = [
            EstimatorErrors(np.empty(0, np.int64), np.empty(0), np.empty(0), np.empty((0, 4)))
        ]
        self._tracks: Tracks | None = None
        self._done = -NEVER
        self._aligned: tuple[tuple[int, int], Reference] | None = None

    def update(self, tracks: Tracks) -> None:
        if tracks is not self._tracks:
            self._tracks, self._done, self._aligned = tracks, -NEVER, None
        state, lead = tracks.state, nanoseconds(self.lead)
        first, end = state.stamp.searchsorted([self._done, tracks.settled - lead], 'right')
        if first >= end:
            return
        stamp, self._done = state.stamp[first:end], int(state.stamp[end - 1])
        index = first + np.flatnonzero(tracks.truth.reach(stamp) > -NEVER)
        stamp = state.stamp[index]
        segments = np.stack(
            [state.segment[index], tracks.truth.segment[tracks.truth.latest_at(stamp)]]
        )
        changes = 1 + np.flatnonzero(np.diff(segments).any(axis=0))
        for rows in np.split(np.arange(len(index)), changes):
            if len(rows):
                key = int(segments[0, rows[0]]), int(segments[1, rows[0]])
                if self._aligned is None or self._aligned[0] != key:
                    self._aligned = key, Reference(tracks, stamp[rows[:1]])
                self._parts.append(self._errors(tracks, self._aligned[1], stamp[rows], lead))
        if self._window is not None:
            kept = self.errors()
            self._parts = [kept[kept.stamp > tracks.time - self._window]]

    def _errors(
        self, tracks: Tracks, aligned: Reference, stamp: Ints, lead: int
    ) -> EstimatorErrors:
        def both(reference: Reference, times: Ints) -> tuple[Floats, Floats]:
            estimate = tracks.state.interpolate(tracks.state.bracket(times), POSITION)
            return estimate, reference.position(reference.bracket(times[:, None]))[:, 0]

        each, later = Reference(tracks, stamp), stamp + lead
        airborne_until = tracks.airborne_until(stamp)
        until = np.min([each.unbroken_until, tracks.state.reach(stamp), airborne_until], axis=0)
        (start, true_start), (end, true_end) = both(aligned, stamp), both(each, later)
        end[later > until] = np.nan
        moves = np.hstack([(end - start)[:, :2], (true_end - start)[:, :2]])
        errors = EstimatorErrors(
            stamp - tracks.origin, length(end - true_end), length(start - true_start), moves
        )
        return errors[airborne_until > -NEVER]

    def turn(self) -> float:
        """The angle from the truth's moves to the state's, if they agree but for one; else 0."""
        moves = self.errors().moves
        state, truth = moves[~np.isnan(moves[:, 0])].view(np.complex128).T
        product, sizes = np.vdot(truth, state), np.vdot(state, state) * np.vdot(truth, truth)
        moving = sizes.real > (_CLEAR_MOVE**2 * len(state)) ** 2
        return float(np.angle(product)) if moving and abs(product) ** 2 > 0.9 * sizes.real else 0.0

    def errors(self) -> EstimatorErrors:
        self._parts = [join(self._parts)]
        return self._parts[0]
