"""One model on one recording, and which of these on two sides are the same flight."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Floats, Ints, nanoseconds
from wm_diag_ros.core.frames import length
from wm_diag_ros.core.statistics import quantile
from wm_diag_ros.diagnosis.issues import Level
from wm_diag_ros.studies.compare.figures import FIGURES

_SAME_PLACE_M = 1e-5
_FASTEST_M_S = 50
_INTERPOLATED_M, _HARDEST_M_S2 = 0.01, 5


class Column(NamedTuple):
    """The errors that one figure summarises, in time order."""

    stamp: Ints
    values: Floats
    baseline: Floats | None = None
    time: Floats | None = None
    """In seconds. None for occlusions, which are taken as independent."""


@dataclass
class Run:
    """One model's scored predictions on one recording."""

    recording: str
    conditioning: str
    dt: float
    lead: float
    seconds: float
    """In the air, where that is known."""
    received: int
    broken: int
    """Predictions that were malformed or not finite."""
    occlusions: int
    stamp: Ints
    outcome: Floats
    columns: dict[str, Column] = field(default_factory=dict)
    figures: frozenset[str] = frozenset(FIGURES)
    """Those that its files could hold. An earlier release wrote fewer."""
    raised: dict[str, Level] | None = None
    """The level of each rule that it breaks, by code. None if its files do not say."""
    faults: tuple[str, ...] = ()
    """Its named faults, the largest first."""

    @property
    def slack(self) -> int:
        """How far apart two starts may be, and still be a pair."""
        return nanoseconds(0.75 * self.dt)


def same_starts(ours: Ints, theirs: Ints, slack: int = 0) -> tuple[Ints, Ints]:
    """The rows of each that share a stamp, in our order; or else that lie within `slack`.

    Where the clock went back and a stamp recurs, its first use meets the other side's first.
    """
    mine, other = (np.argsort(side, kind='stable') for side in (ours, theirs))
    a, b = ours[mine], theirs[other]
    repeat = np.arange(len(a)) - a.searchsorted(a)
    at = b.searchsorted(a) + repeat
    found = at < b.searchsorted(a, 'right')
    if slack and len(b) and not found.all() and np.diff(b).all():
        # Models that take commands start in step with them, and others do not.
        at = (b[:-1] + np.diff(b) // 2).searchsorted(a)
        found = np.abs(b[at] - a) <= slack
    order = np.argsort(mine[found])
    return mine[found][order], other[at[found]][order]


def is_same_flight(one: Run, other: Run) -> bool:
    """Stamps alone do not tell: every simulated flight may start at 0."""
    ours, theirs = same_starts(one.stamp, other.stamp, other.slack)
    if 2 * len(ours) < min(len(one.stamp), len(other.stamp)):
        return False
    outcome, room = other.outcome[theirs], _SAME_PLACE_M + _FASTEST_M_S * abs(one.lead - other.lead)
    if (later := one.stamp[ours] - other.stamp[theirs]).any():
        velocity = np.gradient(other.outcome, (other.stamp - other.stamp[0]) / SECOND, axis=0)
        outcome = outcome + velocity[theirs] * later[:, None] / SECOND
        room += _INTERPOLATED_M + _HARDEST_M_S2 * other.dt**2 / 2
    apart = length(one.outcome[ours] - outcome)
    return quantile(apart[~np.isnan(apart)], 0.95) <= room


def same_flights(before: Sequence[Run], after: Sequence[Run]) -> list[tuple[Run, Run]]:
    """The pairs that are of one flight, by their data and not by their paths."""
    pairs, free = [], list(after)
    for old in before:
        for index, new in enumerate(free):
            if is_same_flight(old, new):
                pairs.append((old, free.pop(index)))
                break
    return pairs


def without_copies(flights: Sequence[Run]) -> list[Run]:
    """A copy of a recording is no new evidence, and would narrow the intervals."""
    distinct = {}
    for one in flights:
        content = one.stamp, one.outcome, *(column.values for column in one.columns.values())
        distinct[hash(tuple(array.tobytes() for array in content))] = one
    return list(distinct.values())
