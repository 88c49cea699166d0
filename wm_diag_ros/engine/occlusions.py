"""D3: what a model believed about the target when an occlusion ended."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from itertools import islice

import numpy as np

from wm_diag_ros.core.arrays import NEVER, SECOND, Floats, Ints, nanoseconds
from wm_diag_ros.core.reference import Reference
from wm_diag_ros.core.target import Occlusion
from wm_diag_ros.core.tracks import LONGEST_OCCLUSION, Tracks

_SLOW_DETECTOR = 5 * SECOND


@dataclass(frozen=True)
class Reacquisition:
    stamp: int
    time: float
    """When the target was seen again, in seconds of flight time."""
    duration: float
    error: float
    baseline: float
    frozen: float
    believed_along: float
    line_along: float
    """How far the belief, and the line, moved in the direction in which the target really did."""


class Beliefs:
    """One model's recent target predictions, within one run of the clock."""

    def __init__(self) -> None:
        self._batches: deque[tuple[Ints, Ints, Floats]] = deque()
        self._span = 0
        self._done = 0
        self._first_start = NEVER

    def add(self, start: Ints, lead: Ints, target: Floats) -> None:
        self._batches.append((start, start[:, None] + lead, target))
        self._first_start = min(self._first_start, int(start.min()))
        self._span = max(self._span, int(lead[:, -1].max()))

    def score_due(self, tracks: Tracks, complete_until: int) -> list[Reacquisition | None]:
        """`complete_until`: every prediction that starts before this has been added.

        None stands for an occlusion that could have been scored, had there been a rollout.
        """
        if self._first_start == NEVER:
            return []
        # A rollout on executed commands is published only once its last step has passed.
        due = complete_until - self._span
        forgotten = tracks.log.occlusions - len(tracks.occlusions)
        self._done = max(self._done, forgotten)
        results: list[Reacquisition | None] = []
        for occlusion in islice(tracks.occlusions, self._done - forgotten, None):
            if occlusion.seen_again > due:
                break
            self._done += 1
            results += self._score(tracks, occlusion)
        while self._batches and self._batches[0][1][:, -1].max() < due - _SLOW_DETECTOR:
            self._batches.popleft()
        return results

    def _score(self, tracks: Tracks, occlusion: Occlusion) -> list[Reacquisition | None]:
        end = occlusion.seen_again
        latest_first_step = end - nanoseconds(tracks.settings.target.guard)
        spanning = [
            (int(start[row]), times[row], target[row])
            for start, times, target in self._batches
            for row in np.flatnonzero((times[:, 0] <= latest_first_step) & (times[:, -1] >= end))
        ]
        began = np.array([occlusion.last_seen])
        if end - began[0] > LONGEST_OCCLUSION or tracks.state.reach(began)[0] < end:
            return []
        if not spanning:
            in_flight = tracks.scorable_until(began)[0] >= end and began[0] > self._first_start
            return [None] if in_flight else []
        start, times, target = max(spanning, key=lambda rollout: rollout[0])
        reference = Reference(tracks, np.array([start]))
        truth = reference.target(np.array([[end]]))[0, 0]
        unbroken_until = min(
            reference.unbroken_until[0],
            tracks.scorable_until(np.array([start]))[0],
        )
        if unbroken_until < end or np.isnan(truth).any():
            return []
        belief = np.array([np.interp(0, times - end, axis) for axis in target.T])
        guesses = np.array([belief, occlusion.line, occlusion.frozen])
        errors = np.linalg.norm(guesses - truth, axis=1)
        along = (guesses[:2] - occlusion.frozen) @ (truth - occlusion.frozen) / max(errors[2], 1e-9)
        duration = (end - occlusion.last_seen) / SECOND
        return [
            Reacquisition(
                end, (end - tracks.origin) / SECOND, duration, *errors.tolist(), *along.tolist()
            )
        ]
