"""Whole rollouts beside their truth: a sample, for the analyses that need more than distances."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Floats, Ints, rising_order
from wm_diag_ros.core.frames import length, up_axis, yaw_of
from wm_diag_ros.core.inputs import HAS_TILT, ORIENTATION, POSITION, VELOCITY
from wm_diag_ros.core.table import Table, join
from wm_diag_ros.engine.matching import Matched
from wm_diag_ros.engine.sample import Sieve
from wm_diag_ros.engine.shelf import Keep, as_it_is

MAX_CELLS = 100_000
_SHORTEST_WINDOW = 30 * SECOND
"""Faults are told apart by the vehicle's turns, and those take their time."""


@dataclass
class Residuals(Table):
    """Arrays are (rollouts, steps, width), up to the horizon. What a model omits is None."""

    time: Ints
    lead: Floats
    """(rollouts, steps), in seconds."""
    start: Floats
    start_velocity: Floats
    heading: Floats
    up: Floats
    """The body's z at each start. NaN where the tilt is not known."""
    predicted: Floats
    baseline: Floats
    truth: Floats
    velocity: Floats | None
    true_slip: Floats
    """(rollouts,): by how many m/s the truth's positions and velocities disagree."""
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


class ResidualSample:
    """Keeps the commonest shape of rollout. With a window, only what lies within it."""

    def __init__(self, window: int | None) -> None:
        self._window = window and max(window, _SHORTEST_WINDOW)
        self._sieve = Sieve()
        self._parts: dict[object, list[Residuals]] = {}

    def add(self, matched: Matched, now: int, keep: Keep = as_it_is) -> None:
        """Keeps some of the rollouts that were scored to their horizon."""
        rollouts = matched.rollouts
        chosen = ~matched.cut[:, rollouts.last_step - 1] & self._sieve.passes(matched.time)
        if len(rows := np.flatnonzero(chosen)):
            self._parts.setdefault(rollouts.shape, []).append(keep(_residuals(matched, rows)))
        if self._window is not None:
            since = now - self._window
            for parts in self._parts.values():
                while parts and parts[0].time.max(initial=since) <= since:
                    del parts[0]
        while sum(one.lead.size for parts in self._parts.values() for one in parts) > MAX_CELLS:
            self._sieve.halve()
            for shape, parts in self._parts.items():
                left = [one[np.flatnonzero(self._sieve.passes(one.time))] for one in parts]
                self._parts[shape] = [keep(join(left))] if left else []

    @property
    def has_samples(self) -> bool:
        """Whether the model draws several rollouts from a start."""
        return any(parts[0].samples > 1 for parts in self._parts.values() if parts)

    def all(self) -> Residuals | None:
        """In order of time."""
        parts = max(self._parts.values(), key=lambda one: sum(map(len, one)), default=[])
        if not sum(map(len, parts)):
            return None
        joined = join(parts)
        return joined[rising_order(joined.time)]


def _residuals(matched: Matched, rows: Ints) -> Residuals:
    rollouts, steps = matched.rollouts[rows], slice(matched.rollouts.last_step)
    truth, baseline = (
        np.ascontiguousarray(one[rows, steps]) for one in (matched.truth, matched.baseline)
    )

    def part(array: Floats | None) -> Floats | None:
        return None if array is None else np.ascontiguousarray(array[:, steps])

    spread, best, samples = part(rollouts.variance), None, 1
    if rollouts.members is not None and (between := part(rollouts.scatter)) is not None:
        members, samples = rollouts.members[:, :, steps], rollouts.members.shape[1]
        best = length(members[:, :, -1] - truth[:, None, -1]).min(axis=1)
        # Stated, the samples are a mixture. Otherwise they and the truth are draws alike.
        spread = between * (samples + 1) / (samples - 1) if spread is None else spread + between
    target_range = np.full(len(truth), np.nan)
    if (failure := part(rollouts.failure)) is not None:
        target_range = np.fmax.reduce(length(matched.true_target[rows, steps] - truth), axis=1)
    known, true_slip = matched.start[rows], np.zeros(len(truth))
    start = known[:, POSITION].copy()
    if matched.tracks:
        state = matched.tracks.state
        start = state.interpolate(state.bracket(rollouts.stamp), POSITION)
        if rollouts.velocity is not None and truth.shape[1] > 1:
            # Over the whole rollout, since a slip lasts while the noise of the positions cancels.
            dt = np.diff(rollouts.lead[:, steps]) / SECOND
            summed = np.einsum('nk,nki->ni', dt, matched.true_velocity[rows, 1 : steps.stop])
            true_slip = np.fmax(length(truth[:, -1] - truth[:, 0] - summed) / dt.sum(axis=1), 0)
    return Residuals(
        time=matched.time[rows],
        lead=rollouts.lead[:, steps] / SECOND,
        start=start,
        start_velocity=known[:, VELOCITY].copy(),
        heading=yaw_of(known[:, ORIENTATION]),
        up=up_axis(known[:, ORIENTATION]) * known[:, HAS_TILT],
        predicted=np.ascontiguousarray(rollouts.position[:, steps]),
        baseline=baseline,
        truth=truth,
        velocity=part(rollouts.velocity),
        true_slip=true_slip,
        attitude=part(rollouts.attitude),
        samples=samples,
        spread=None if spread is None else np.sqrt(spread),
        spread_is_stated=rollouts.variance is not None,
        best_of_samples=best,
        failure_probability=None if failure is None else failure[..., 0].max(axis=1),
        target_range=target_range,
    )
