"""Sets rollouts beside what really happened."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Flags, Floats, Ints
from wm_diag_ros.core.baseline import constant_velocity
from wm_diag_ros.core.frames import mean_attitude
from wm_diag_ros.core.inputs import POSITION, VELOCITY, Predictions
from wm_diag_ros.core.reference import Reference
from wm_diag_ros.core.table import Table
from wm_diag_ros.core.track import Bracket
from wm_diag_ros.core.tracks import Tracks
from wm_diag_ros.settings import Settings


@dataclass
class Rollouts(Table):
    """Predictions as they are scored: the mean of their samples, (rollouts, steps, width)."""

    stamp: Ints
    clock: Ints
    """The state's newest stamp when each arrived."""
    age: Floats
    dt: Floats
    lead: Ints
    last_step: int
    """The step at the horizon, from 1."""
    position: Floats
    velocity: Floats | None = None
    attitude: Floats | None = None
    body_rate: Floats | None = None
    target: Floats | None = None
    variance: Floats | None = None
    failure: Floats | None = None
    members: Floats | None = None
    """Each sample's positions, if there are several."""
    scatter: Floats | None = None
    """The variance between those."""

    @classmethod
    def of(cls, batch: Predictions, clock: Ints, age: Floats, horizon: int) -> Rollouts:
        """Averages the samples of these predictions."""

        def mean(samples: Floats) -> Floats:
            return samples[:, 0] if samples.shape[1] == 1 else samples.mean(axis=1)

        def mean_of(samples: Floats | None) -> Floats | None:
            return None if samples is None else mean(samples)

        quaternions, std = batch.orientation_xyzw, batch.position_std
        timing = batch.stamp, clock, age, batch.dt, batch.lead, min(batch.lead.shape[1], horizon)
        position, members, scatter = mean(batch.position), None, None
        if (samples := batch.position.shape[1]) > 1:
            members, off = batch.position, batch.position - position[:, None]
            scatter = np.einsum('rskd,rskd->rkd', off, off) / samples
        return cls(
            *timing,
            position=position,
            velocity=mean_of(batch.velocity),
            attitude=None if quaternions is None else mean_attitude(quaternions, axis=1),
            body_rate=mean_of(batch.angular_velocity),
            target=mean_of(batch.target_position),
            variance=None if std is None else mean(std**2),
            failure=mean_of(batch.failure_probability),
            members=members,
            scatter=scatter,
        )

    @property
    def shape(self) -> tuple[int | bool, ...]:
        """Rollouts of equal shape can be joined."""
        samples = 1 if self.members is None else self.members.shape[1]
        return self.lead.shape[1], samples, *(array is None for array in vars(self).values())

    @property
    def end_steps(self) -> slice:
        """Step 1 and the step at the horizon, which may be one and the same."""
        last = min(self.last_step, self.lead.shape[1])
        return slice(0, last, max(last - 1, 1))

    def ends(self) -> Rollouts:
        """Only the steps that the metrics read."""
        steps, ends = self.end_steps, self[:]
        ends.members = None if self.members is None else self.members[:, :, steps]
        for name, array in vars(self).items():
            if isinstance(array, np.ndarray) and array.ndim in (2, 3):
                setattr(ends, name, array[:, steps])
        return ends


@dataclass
class Matched:
    """Rollouts and their truth, (rollouts, steps, width). The rest is worked out when asked for."""

    rollouts: Rollouts
    truth: Floats
    """The true positions."""
    cut: Flags
    """(rollouts, steps): past a break or a landing, where the truth means nothing."""
    time: Ints
    """Each start, in flight time."""
    start: Floats
    """(rollouts, columns of a state): the last sample that was known at each start."""
    seconds: Floats
    """(rollouts, steps): from that sample to each step."""
    settings: Settings
    tracks: Tracks | None = None
    """None for bare arrays of positions."""

    def ends(self) -> Matched:
        """Only the steps that the metrics read."""
        steps = self.rollouts.end_steps
        if self.cut.shape[1] <= min(self.rollouts.last_step, 2):
            return self
        return replace(
            self,
            rollouts=self.rollouts.ends(),
            truth=self.truth[:, steps],
            cut=self.cut[:, steps],
            seconds=self.seconds[:, steps],
        )

    @cached_property
    def baseline(self) -> Floats:
        """The positions that constant velocity gives."""
        return constant_velocity(self.start[:, POSITION], self.start[:, VELOCITY], self.seconds)

    @cached_property
    def reference(self) -> Reference:
        """The source of the truth, with `at` for each step."""
        assert self.tracks
        return Reference(self.tracks, self.rollouts.stamp)

    @cached_property
    def times(self) -> Ints:
        """The stamp of each step."""
        return self.rollouts.stamp[:, None] + self.rollouts.lead

    @cached_property
    def at(self) -> Bracket:
        """Where each step lies among the true samples."""
        return self.reference.bracket(self.times)

    @cached_property
    def true_velocity(self) -> Floats:
        """NaN where the truth has none."""
        return self.reference.velocity(self.at)

    @cached_property
    def true_target(self) -> Floats:
        """NaN where it is not known."""
        if not self.tracks or not len(self.tracks.target_truth):
            return np.full(self.truth.shape, np.nan)
        return self.reference.target(self.times)

    def signal(self, name: str) -> Floats:
        """(rollouts, width): a further signal at each start. NaN where it is not known."""
        track = self.tracks.signals.get(name) if self.tracks else None
        return track.at(self.rollouts.stamp) if track else np.full((len(self.time), 1), np.nan)


def match(tracks: Tracks, rollouts: Rollouts) -> tuple[Matched, dict[str, Ints]]:
    """The rollouts whose first step can be scored, and the flight times of the rest by reason."""
    reference = Reference(tracks, rollouts.stamp)
    until = np.minimum(reference.unbroken_until, tracks.scorable_until(rollouts.stamp))
    first_step = rollouts.stamp + rollouts.lead[:, 0]
    scored = first_step <= until
    unscored = {}
    if not scored.all():
        on_ground = first_step > tracks.airborne_until(rollouts.stamp)
        invalid = (first_step > tracks.valid.on_until(rollouts.stamp)) & ~on_ground
        outside = (rollouts.stamp < tracks.start) | (first_step > tracks.truth.newest)
        reasons = {
            'on_ground': on_ground,
            'invalid': invalid,
            'no_truth': outside & ~(on_ground | invalid),
            'break': ~(scored | outside | on_ground | invalid),
        }
        unscored = {why: rollouts.stamp[rows] - tracks.origin for why, rows in reasons.items()}
        rollouts, until = rollouts[scored], until[scored]
        reference = Reference(tracks, rollouts.stamp)

    times = rollouts.stamp[:, None] + rollouts.lead
    at = reference.bracket(times)
    known = tracks.state.latest_at(rollouts.stamp)
    matched = Matched(
        rollouts,
        truth=reference.position(at),
        cut=times > until[:, None],
        time=rollouts.stamp - tracks.origin,
        start=tracks.state.known_at(known),
        seconds=(times - tracks.state.stamp[known, None]) / SECOND,
        settings=tracks.settings,
        tracks=tracks,
    )
    matched.reference, matched.times, matched.at = reference, times, at
    return matched, unscored


def distance(a: Floats, b: Floats) -> Floats:
    """Between (rollouts, steps, 3) arrays. The truth lies an axis at a time; so does the work."""
    by_axis = np.subtract(a.transpose(2, 0, 1), b.transpose(2, 0, 1), order='C')
    by_axis *= by_axis
    squared: Floats = by_axis[0] + by_axis[1]
    squared += by_axis[2]
    return np.sqrt(squared, out=squared)
