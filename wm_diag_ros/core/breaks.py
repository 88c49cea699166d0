"""The vehicle's track, cut wherever interpolating across it would invent motion."""

from __future__ import annotations

from collections import Counter, deque
from dataclasses import dataclass

import numpy as np

from wm_diag_ros.core.arrays import NEVER, SECOND, Flags, Floats, Ints
from wm_diag_ros.core.frames import angle_between, length
from wm_diag_ros.core.inputs import (
    BODY_RATE,
    HAS_TILT,
    ORIENTATION,
    POSITION,
    RESET_COUNT,
    STATE_WIDTH,
    VELOCITY,
    Series,
)
from wm_diag_ros.core.period import Period
from wm_diag_ros.core.signals import HeldTrack
from wm_diag_ros.core.table import join
from wm_diag_ros.core.track import Bracket, Track
from wm_diag_ros.core.velocity import estimated_velocity

MAX_LISTED = 1000
_KINDS = ('invalid', 'reset', 'clock_jump', 'gap', 'pause', 'position_jump')
_UNKNOWN_SPEED = 30.0
_VELOCITY_HELD = SECOND // 20
_CHORD = SECOND // 10
_STAMP_SLACK = 0.03
"""Seconds by which a bare pose may be off its stamp: it is repeated, or stamped on arrival."""
_FASTEST_TURN = 20.0
"""rad/s. A body rate above this is believed only if the attitudes bear it out."""
_SLOWEST_SIMULATION = 50
"""Times slower than real. Samples that arrive still further apart were paused."""


@dataclass(frozen=True)
class Break:
    kind: str
    stamp: int
    """Of the last sample before it."""
    time: float
    """Seconds since the first state."""
    seconds: float
    """From that sample to the next; negative where the clock went back."""
    metres: float
    stream: str = 'state'


class BreakLog:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.invalid: Counter[str] = Counter()
        """Samples with no position, by stream."""
        self.agreement = dict.fromkeys(('state', 'state_truth'), 0j)
        """Of the horizontal velocity with the motion: their complex product, over time."""
        self.activity = dict.fromkeys(('state', 'state_truth'), 0.0)
        """The same with itself. The ratio is 1, unless the velocity is turned or scaled."""
        self.latest: deque[Break] = deque(maxlen=MAX_LISTED)

    def add(self, entry: Break) -> None:
        self.counts[entry.kind] += 1
        self.latest.append(entry)


def is_gap(interval: Ints, period: Ints) -> Flags:
    return (interval > 5 * period) & (interval > SECOND // 10)


def _forget_false_rates(chain: Series) -> None:
    """Gazebo, for one, reports over 100 rad/s for a moment when its quaternion changes sign."""
    rate = length(chain.values[1:, BODY_RATE])
    if len(rows := np.flatnonzero(rate > _FASTEST_TURN)):
        turn = angle_between(chain.values[rows, ORIENTATION], chain.values[rows + 1, ORIENTATION])
        claimed = rate[rows] * np.diff(chain.stamp)[rows] / SECOND
        chain.values[1 + rows[turn < np.minimum(claimed, 1) / 4], BODY_RATE] = np.nan


class VehicleTrack(Track):
    """`trust_jumps`: a position that jumps is the estimator's error, not a break."""

    def __init__(self, stream: str, log: BreakLog, *, trust_jumps: bool = False) -> None:
        super().__init__(STATE_WIDTH)
        self.period = Period()
        self._stream = stream
        self._log = log
        self._trust_jumps = trust_jumps
        self._previous: Series | None = None
        self._whole_since = -NEVER
        self._after_invalid = False
        self._after_break = False

    def extend(self, samples: Series, origin: int) -> None:
        """Stamps must rise. `origin` is the stamp that breaks are timed from."""
        valid = np.isfinite(samples.values[:, POSITION].sum(axis=1))
        after_invalid = np.concatenate([[self._after_invalid], ~valid])
        self._after_invalid = bool(after_invalid[-1])
        self._log.invalid[self._stream] += len(valid) - int(np.count_nonzero(valid))
        samples, after_invalid = samples[valid], after_invalid[:-1][valid]
        if self._previous is None and len(samples):
            self._previous, self._whole_since = samples[:1], int(samples.stamp[0])
            self.append(samples.stamp[:1], samples.values[:1], np.zeros(1, bool))
            samples, after_invalid = samples[1:], after_invalid[1:]
        if self._previous is not None and len(samples):
            chain = join([self._previous, samples])
            broken = self._find_breaks(chain, after_invalid, origin)
            _forget_false_rates(chain)
            self.append(samples.stamp, chain.values[1:], broken)
            self._previous = samples[-1:]

    def _find_breaks(self, chain: Series, after_invalid: Flags, origin: int) -> Flags:
        interval = chain.stamp[1:] - chain.stamp[:-1]
        change = chain.values[1:] - chain.values[:-1]
        dt = interval / SECOND
        reset = change[:, RESET_COUNT] != 0
        gap = is_gap(interval, self.period.before_each(interval))

        waited = chain.received[1:] - chain.received[:-1]
        paused = waited > SECOND + _SLOWEST_SIMULATION * np.minimum(interval, SECOND)
        cut = after_invalid | reset | gap | paused

        velocity = chain.values[:-1, VELOCITY] + change[:, VELOCITY] / 2
        stated = velocity[:, 0] + 1j * velocity[:, 1]
        tolerance = 0.1 + dt
        if np.isnan(velocity).any():
            bare = np.isnan(velocity).any(axis=1)
            velocity = np.where(np.isnan(velocity), self._chords(chain, cut), velocity)
            speed = length(velocity)
            unknown = _UNKNOWN_SPEED * np.maximum(dt, _STAMP_SLACK / 2)
            tolerance += bare * np.where(np.isnan(speed), unknown, speed * _STAMP_SLACK)
            velocity, stated = np.nan_to_num(velocity), np.nan_to_num(stated)
        miss = length(change[:, POSITION] - velocity * dt[:, None])
        jump = (miss > tolerance + length(velocity) / 2 * dt) & (not self._trust_jumps)

        stated[cut | (miss > 1)] = 0
        broken: Flags = cut | jump
        if broken.any():
            self._whole_since = int(chain.stamp[1:][cut].max(initial=self._whole_since))
            arrived_on_time = 2 * waited < interval
            kind = np.argmax(
                [after_invalid, reset, gap & arrived_on_time, gap, paused, jump], axis=0
            )
            # A jump right after a break is the same event: the break spoiled the slope.
            echo = np.concatenate([[self._after_break], broken[:-1]]) & (kind == len(_KINDS) - 1)
            metres = length(change[:, POSITION])
            for i in np.flatnonzero(broken & ~echo):
                stamp = int(chain.stamp[i])
                time = (stamp - origin) / SECOND
                self._log.add(
                    Break(
                        _KINDS[kind[i]], stamp, time, float(dt[i]), float(metres[i]), self._stream
                    )
                )
        self._after_break = bool(broken[-1])
        # All speeds over 1 m/s weigh alike, so that a few wild samples decide nothing.
        weighted = stated / np.maximum(abs(stated) ** 2, 1)
        moved = change[:, 0] + 1j * change[:, 1]
        self._log.agreement[self._stream] += complex(np.vdot(weighted, moved))
        self._log.activity[self._stream] += np.vdot(weighted, stated * dt).real
        return broken

    def _chords(self, chain: Series, cut: Flags) -> Floats:
        """The mean velocity over the 0.1 s before each interval. NaN where a cut lies in them."""
        since = np.where(cut, chain.stamp[1:], self._whole_since)[:-1]
        since = np.maximum.accumulate(np.append(self._whole_since, since))
        end = chain.stamp[:-1]
        past = np.arange(max(int(self.latest_at(end[:1] - _CHORD)[0]), 0), len(self) - 1)
        stamp = np.concatenate([self.stamp[past], end])
        position = np.concatenate([self.samples(past, POSITION), chain.values[:-1, POSITION]])
        start = np.maximum(stamp.searchsorted(end - _CHORD, 'right') - 1, 0)
        seconds = np.where(end - _CHORD >= since, (end - stamp[start]) / SECOND, np.nan)
        chords: Floats = (position[len(past) :] - position[start]) / seconds[:, None]
        return chords

    def take_velocity(self, source: HeldTrack, since: int) -> None:
        """The samples from `since` on get the velocity of another topic, where that is fresh."""
        rows = slice(self.stamp.searchsorted(since), len(self))
        velocity = source.at(self.stamp[rows], _VELOCITY_HELD).T
        np.copyto(self._values[VELOCITY, rows], velocity, where=~np.isnan(velocity))

    def full_attitude(self, at: Bracket) -> Floats:
        """NaN where only the heading is known."""
        return self.interpolate_attitude(at, ORIENTATION) * self.samples(at.after, HAS_TILT)

    def known_at(self, index: Ints) -> Floats:
        """These samples, whole, with a velocity where they lack one."""
        samples = self.samples(index, slice(None))
        if np.isnan(samples[..., VELOCITY]).any():
            samples[..., VELOCITY] = self.velocity_known_at(index)
        return samples

    def velocity_known_at(self, index: Ints) -> Floats:
        """The samples' own velocity; where they lack it, one estimated from the past."""
        velocity = self.samples(index, VELOCITY)
        if (lacking := np.isnan(velocity).any(axis=-1)).any():
            own, estimate = velocity[lacking], estimated_velocity(self, index[lacking])
            velocity[lacking] = np.where(np.isnan(own), estimate, own)
        return velocity
