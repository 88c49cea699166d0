"""Rollouts against the truth, a batch at a time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wm_diag_ros.core.arrays import SECOND, Flags, Floats, Ints
from wm_diag_ros.core.flight import Flight
from wm_diag_ros.core.frames import angle_between, length, mean_attitude
from wm_diag_ros.core.inputs import POSITION, Predictions
from wm_diag_ros.core.reference import Reference
from wm_diag_ros.core.table import Table

# The columns of an error that stands beside its baselines.
MODEL, BASELINE, HOLD = range(3)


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
    """The step that D2 reads, from 1."""
    position: Floats
    velocity: Floats | None = None
    attitude: Floats | None = None
    body_rate: Floats | None = None
    target: Floats | None = None
    variance: Floats | None = None
    failure: Floats | None = None
    members: Floats | None = None
    """Each sample's positions, if there are several."""

    @classmethod
    def of(cls, batch: Predictions, clock: Ints, age: Floats, horizon: int) -> Rollouts:
        def mean(samples: Floats) -> Floats:
            return samples[:, 0] if samples.shape[1] == 1 else samples.mean(axis=1)

        def mean_of(samples: Floats | None) -> Floats | None:
            return None if samples is None else mean(samples)

        quaternions, std = batch.orientation_xyzw, batch.position_std
        timing = batch.stamp, clock, age, batch.dt, batch.lead, min(batch.lead.shape[1], horizon)
        return cls(
            *timing,
            position=mean(batch.position),
            velocity=mean_of(batch.velocity),
            attitude=None if quaternions is None else mean_attitude(quaternions, axis=1),
            body_rate=mean_of(batch.angular_velocity),
            target=mean_of(batch.target_position),
            variance=None if std is None else mean(std**2),
            failure=mean_of(batch.failure_probability),
            members=batch.position if batch.position.shape[1] > 1 else None,
        )

    @property
    def shape(self) -> tuple[int | bool, ...]:
        """Rollouts of equal shape can be joined."""
        samples = 1 if self.members is None else self.members.shape[1]
        return self.lead.shape[1], samples, *(array is None for array in vars(self).values())

    def ends(self) -> Rollouts:
        """Only the two steps that the diagnostics read."""
        steps = slice(0, self.last_step, max(self.last_step - 1, 1))
        target = None if self.target is None else self.target[:, :1]
        timing = self.stamp, self.clock, self.age, self.dt, self.lead[:, steps], self.last_step
        return Rollouts(*timing, self.position[:, steps], target=target)


@dataclass
class Errors(Table):
    """A row a scored prediction, in metres. NaN where that part could not be scored."""

    stamp: Ints
    time: Ints
    """The start, in flight time."""
    dt: Floats
    age: Floats
    last_step: Ints
    lead: Ints
    """To the first step and to the last."""
    first: Floats
    """At step 1: MODEL, BASELINE, HOLD."""
    last: Floats
    """At the last step: likewise."""
    joint: Floats
    """Vehicle and target at step 1: MODEL, BASELINE."""
    bias: NDArray[np.float32]
    """(rows, 2, 3): the signed error at step 1, of MODEL and BASELINE."""


class Scored(NamedTuple):
    errors: Errors
    unscored: dict[str, Ints]
    """The flight times of the other rollouts, by reason."""
    by_step: dict[str, Floats]
    """(rows of `errors`, steps) for each curve."""
    rollouts: Rollouts
    truth: Floats
    """Likewise. Past a break, the truth is meaningless."""


def score(flight: Flight, rollouts: Rollouts) -> Scored:
    reference = Reference(flight, rollouts.stamp)
    airborne_until = flight.airborne_until(rollouts.stamp)
    until = np.minimum(reference.unbroken_until, airborne_until)
    first_step = rollouts.stamp + rollouts.lead[:, 0]
    scored = first_step <= until
    unscored = {}
    if not scored.all():
        on_ground = first_step > airborne_until
        outside = (rollouts.stamp < flight.start) | (first_step > flight.truth.newest)
        reasons = {
            'on_ground': on_ground,
            'no_truth': outside & ~on_ground,
            'break': ~(scored | outside | on_ground),
        }
        unscored = {why: rollouts.stamp[rows] - flight.origin for why, rows in reasons.items()}
        rollouts, until = rollouts[scored], until[scored]
        reference = Reference(flight, rollouts.stamp)

    times = rollouts.stamp[:, None] + rollouts.lead
    at = reference.bracket(times)
    truth = reference.position(at)
    by_step = {'position': _distance(rollouts.position, truth)}
    if rollouts.velocity is not None:
        by_step['velocity'] = _distance(rollouts.velocity, reference.velocity(at))
    if rollouts.attitude is not None:
        by_step['attitude'] = angle_between(rollouts.attitude, reference.attitude(at))
    if rollouts.body_rate is not None:
        by_step['body_rate'] = _distance(rollouts.body_rate, reference.body_rate(at))
    cut: Flags = times > until[:, None]
    for error in by_step.values():
        np.putmask(error, cut, np.nan)

    ends = [0, min(rollouts.last_step, times.shape[1]) - 1]
    beside = np.empty((len(rollouts), 2, 3))
    beside[..., MODEL] = by_step['position'][:, ends]
    straight, still = _baselines(flight, rollouts.stamp, times[:, ends], truth[:, ends])
    beside[..., BASELINE], beside[..., HOLD] = length(straight), length(still)
    bias = np.empty((len(rollouts), 2, 3), np.float32)
    bias[:, MODEL], bias[:, BASELINE] = rollouts.position[:, 0] - truth[:, 0], straight[:, 0]
    beside[cut[:, ends]] = np.nan
    errors = Errors(
        stamp=rollouts.stamp,
        time=rollouts.stamp - flight.origin,
        dt=rollouts.dt,
        age=rollouts.age,
        last_step=np.full(len(rollouts), rollouts.last_step),
        lead=rollouts.lead[:, ends],
        first=beside[:, 0],
        last=beside[:, 1],
        joint=_joint(flight, reference, rollouts, beside[:, 0]),
        bias=bias,
    )
    return Scored(errors, unscored, by_step, rollouts, truth)


def _distance(predicted: Floats, truth: Floats) -> Floats:
    """The truth lies in memory an axis at a time; so does the work."""
    by_axis = np.subtract(truth.transpose(2, 0, 1), predicted.transpose(2, 0, 1), order='C')
    by_axis *= by_axis
    distance: Floats = np.sqrt(by_axis[0] + by_axis[1] + by_axis[2])
    return distance


def _baselines(flight: Flight, start: Ints, times: Ints, truth: Floats) -> tuple[Floats, Floats]:
    """The signed errors of constant velocity and hold, from the last sample known at the start."""
    known = flight.state.latest_at(start)
    moved = truth - flight.state.samples(known, POSITION)[:, None]
    seconds = (times - flight.state.stamp[known, None]) / SECOND
    extrapolated = flight.state.velocity_known_at(known)[:, None] * seconds[..., None]
    return extrapolated - moved, -moved


def _joint(flight: Flight, reference: Reference, rollouts: Rollouts, first: Floats) -> Floats:
    joint = np.full((len(rollouts), 2), np.nan)
    if rollouts.target is not None:
        lead = rollouts.lead[:, 0]
        truth = reference.target((rollouts.stamp + lead)[:, None])[:, 0]
        line = flight.target.sighting(rollouts.stamp).line_after(lead / SECOND)
        joint[:, MODEL] = np.hypot(first[:, MODEL], length(rollouts.target[:, 0] - truth))
        joint[:, BASELINE] = np.hypot(first[:, BASELINE], length(line - truth))
    return joint
