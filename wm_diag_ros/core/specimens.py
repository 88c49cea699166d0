"""Whole rollouts beside their truth: a sample, for the analyses that need more than distances."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Floats, Ints
from wm_diag_ros.core.flight import Flight
from wm_diag_ros.core.frames import length
from wm_diag_ros.core.inputs import POSITION
from wm_diag_ros.core.reference import Reference
from wm_diag_ros.core.sample import Sieve
from wm_diag_ros.core.scoring import Rollouts, Scored
from wm_diag_ros.core.table import Table, join

MAX_CELLS = 100_000
_SHORTEST_WINDOW = 10 * SECOND
"""No fault can be told from less."""


@dataclass
class Specimens(Table):
    """Arrays are (rollouts, steps, width), up to the horizon. What a model omits is None."""

    time: Ints
    lead: Floats
    """(rollouts, steps), in seconds."""
    start: Floats
    start_velocity: Floats
    predicted: Floats
    truth: Floats
    velocity: Floats | None
    attitude: Floats | None
    samples: int
    spread: Floats | None
    """The standard deviation that the model claims for its error, by axis."""
    spread_is_stated: bool
    best_of_samples: Floats | None
    """(rollouts,): the error of the best sample, at the horizon."""
    failure_probability: Floats | None
    """(rollouts,): of a failure by the horizon."""
    target_range: Floats
    """(rollouts,): the farthest that the target really was; NaN if that is not known."""


class SpecimenBox:
    """Keeps the commonest shape of rollout. With a window, only what lies within it."""

    def __init__(self, window: int | None) -> None:
        self._window = window and max(window, _SHORTEST_WINDOW)
        self._sieve = Sieve()
        self._parts: dict[object, list[Specimens]] = {}

    def add(self, flight: Flight, scored: Scored) -> None:
        errors = scored.errors
        chosen = ~np.isnan(errors.last[:, 0]) & self._sieve.passes(errors.time)
        if chosen.any():
            rollouts = scored.rollouts[chosen]
            new = _specimens(flight, rollouts, scored.truth[chosen, : rollouts.last_step])
            self._parts.setdefault(rollouts.shape, []).append(new)
        if self._window is not None:
            since = flight.time - self._window
            for parts in self._parts.values():
                while parts and parts[0].time.max(initial=since) <= since:
                    del parts[0]
        while sum(one.lead.size for parts in self._parts.values() for one in parts) > MAX_CELLS:
            self._sieve.halve()
            for shape, parts in self._parts.items():
                if parts:
                    joined = join(parts)
                    self._parts[shape] = [joined[np.flatnonzero(self._sieve.passes(joined.time))]]

    def all(self) -> Specimens | None:
        parts = max(self._parts.values(), key=lambda one: sum(map(len, one)), default=[])
        if not sum(map(len, parts)):
            return None
        joined = join(parts)
        return joined[np.argsort(joined.time)]


def _specimens(flight: Flight, rollouts: Rollouts, truth: Floats) -> Specimens:
    steps, state = slice(rollouts.last_step), flight.state

    def part(array: Floats | None) -> Floats | None:
        return None if array is None else array[:, steps].copy()

    spread, best, samples = part(rollouts.variance), None, 1
    if rollouts.members is not None:
        members, samples = rollouts.members[:, :, steps], rollouts.members.shape[1]
        best = length(members[:, :, -1] - truth[:, None, -1]).min(axis=1)
        # Stated, the samples are a mixture. Otherwise they and the truth are draws alike.
        between = members.var(axis=1)
        spread = between * (samples + 1) / (samples - 1) if spread is None else spread + between
    target_range = np.full(len(truth), np.nan)
    if (failure := part(rollouts.failure)) is not None and len(flight.target_truth):
        times = rollouts.stamp[:, None] + rollouts.lead[:, steps]
        ranges = length(Reference(flight, rollouts.stamp).target(times) - truth)
        target_range = np.fmax.reduce(ranges, axis=1)
    return Specimens(
        time=rollouts.stamp - flight.origin,
        lead=rollouts.lead[:, steps] / SECOND,
        start=state.interpolate(state.bracket(rollouts.stamp), POSITION),
        start_velocity=state.velocity_known_at(state.latest_at(rollouts.stamp)),
        predicted=rollouts.position[:, steps].copy(),
        truth=np.array(truth, order='C'),
        velocity=part(rollouts.velocity),
        attitude=part(rollouts.attitude),
        samples=samples,
        spread=None if spread is None else np.sqrt(spread),
        spread_is_stated=rollouts.variance is not None,
        best_of_samples=best,
        failure_probability=None if failure is None else failure[..., 0].max(axis=1),
        target_range=target_range,
    )
