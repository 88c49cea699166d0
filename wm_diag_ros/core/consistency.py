"""Tests each input against the vehicle's motion, which is the one thing that they all describe.

Five times a second of flight, each test casts a vote on its suspicion, or abstains where the motion
cannot tell. So a few wild samples decide nothing, and neither does a long hover.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from wm_diag_ros.core.arrays import NEVER, SECOND, Flags, Floats, Ints
from wm_diag_ros.core.frames import attitude_from_ned, inverse, length, rotate, up_axis, yaw_of
from wm_diag_ros.core.inputs import HAS_TILT, ORIENTATION, POSITION, VELOCITY
from wm_diag_ros.core.track import Bracket, Track

if TYPE_CHECKING:
    from wm_diag_ros.core.tracks import Tracks

_EVERY = SECOND // 5
_AROUND = _EVERY * np.arange(-2, 3)
"""The times, from a vote's, at which the motion is read."""
_LONGEST_DELAY = SECOND
DELAYS = np.linspace(-1, 1, 41) * _LONGEST_DELAY / SECOND
"""Those that are tried for the truth, in seconds."""
_COMMAND_PAST = SECOND // 10 * np.arange(31)
_ABSURD_SPEED = 200.0
_BETWEEN_UPDATES = 5 * SECOND
_MEMORY = 3
"""Live, the windows in which a vote fades by e. It is long, as a topic keeps its meaning."""
_UP: Floats = np.array([0.0, 0, 1])
_GRAVITY = 9.81

Votes = tuple[str, Flags, Floats]
"""A test's name, the times at which it can tell, and (times, any width) numbers to average."""


class Consistency:
    """The tests' results, over the whole flight and lately."""

    def __init__(self) -> None:
        self._sums: dict[str, Floats] = {}
        """By test: a row of all votes, and a row in which they fade. Their count comes first."""
        self._tracks: Tracks | None = None
        self._done = -NEVER
        self._time = 0

    def poll(self, name: str, *, lately: bool) -> Floats | None:
        """The means of a test's numbers, or None if it could tell for less than four seconds.

        Those of a suspicion are the share of the votes for it, and then its size.
        """
        if name not in self._sums:
            return None
        sums = self._sums[name][int(lately)]
        return sums[1:] / sums[0] if sums[0] * _EVERY >= 4 * SECOND else None

    def update(self, tracks: Tracks, *, final: bool) -> None:
        """Votes on the times that have settled. `final`: these tracks will get no more."""
        if not len(tracks.state):
            return
        if tracks is not self._tracks:
            self._tracks, self._done = tracks, -NEVER
        ahead = _AROUND[-1] + _LONGEST_DELAY * (tracks.truth is not tracks.state)
        until = tracks.head if final else tracks.settled - ahead
        if not final and until < max(self._done, tracks.start) + _BETWEEN_UPDATES:
            return
        # At samples, not on a grid, which a clock that leaps by years would make endless.
        first, end = tracks.state.stamp.searchsorted([self._done, until], 'right')
        stamp = tracks.state.stamp[max(first - 1, 0) : end]
        times, self._done = stamp[1:][np.diff((stamp - tracks.start) // _EVERY) > 0], until
        since = times + _AROUND[0]
        whole = np.minimum(tracks.state.reach(since), tracks.scorable_until(since))
        times = times[whole >= times + _AROUND[-1]]
        if not len(times):
            return
        fading, now = tracks.settings.window * SECOND * _MEMORY, int(times[-1]) - tracks.origin
        for sums in self._sums.values():
            sums[1] *= np.exp((self._time - now) / fading)
        self._time = now
        weights = np.array([np.ones(len(times)), np.exp((times - times[-1]) / fading)])
        for name, telling, numbers in _tests(tracks, times):
            if telling.any():
                rows = np.column_stack([np.ones(len(times)), numbers])[telling]
                self._sums[name] = self._sums.get(name, 0) + weights[:, telling] @ rows


def _tests(tracks: Tracks, times: Ints) -> Iterator[Votes]:
    state = tracks.state
    around = state.bracket(times[:, None] + _AROUND)
    slopes = np.diff(state.interpolate(around, POSITION), axis=1) * (SECOND / _EVERY)
    motion = (slopes[:, 1] + slopes[:, 2]) / 2
    at = Bracket._make(part[:, 1:4] for part in around)
    attitude = state.interpolate_attitude(at, ORIENTATION)
    if not np.isnan(velocity := state.interpolate(at, VELOCITY)).all():
        yield from _velocity_tests(velocity, attitude, motion)
    tilted = attitude * state.samples(at.after, HAS_TILT)
    # A vehicle that crashed may well lie on its back.
    tilted[length(slopes).min(axis=1) < 0.1] = np.nan
    if not np.isnan(tilted).all():
        thrust = np.diff(slopes, axis=1) * (SECOND / _EVERY) + _GRAVITY * _UP
        yield from _order_tests(tilted, thrust, ned=tracks.settings.state.frame == 'ned')
    if len(tracks.commands.track):
        yield _command_test(tracks, times, motion)
        yield _command_pace(tracks, times)
    if tracks.truth is not state and len(tracks.truth):
        yield _truth_delays(tracks, times)


def _rather(
    name: str, given: Floats, other: Floats, true: Floats, apart: float, nearer: float = 2
) -> Votes:
    """For the `other` reading, where it is `apart` from the `given` and so many times `nearer`."""
    miss = length(given - true)
    numbers = np.column_stack([nearer * length(other - true) < miss, miss])
    return name, length(given - other) > apart, numbers


def _velocity_tests(velocity: Floats, attitude: Floats, motion: Floats) -> Iterator[Votes]:
    simpson = np.array([1, 4, 1]) / 6
    given = simpson @ velocity
    if not np.isnan(attitude).all():
        for frame, turn in ('world', inverse(attitude)), ('body', attitude):
            other = simpson @ rotate(turn, velocity)
            yield _rather(f'velocity in {frame}', given, other, motion, 0.05, nearer=1.3)
    miss, speed = length(given - motion), np.maximum(length(given), length(motion))
    yield 'velocity astray', speed > 0.5, np.column_stack([miss > 0.3 + speed / 4, miss])


def _order_tests(attitude: Floats, thrust: Floats, *, ned: bool) -> Iterator[Votes]:
    """A multirotor leans into its acceleration. Drag and the mounting add a steady tilt to that."""
    given, change = up_axis(attitude), np.array([-1, 0, 1])
    true = thrust / np.maximum(length(thrust), 1e-9)[..., None]
    for order, shift in ('w first', -1), ('w last', 1):
        reordered = np.roll(attitude_from_ned(attitude) if ned else attitude, shift, axis=-1)
        other = up_axis(attitude_from_ned(reordered) if ned else reordered)
        _, gross, by_tilt = _rather(order, given[:, 1], other[:, 1], true[:, 1], 0.8)
        _, slight, by_change = _rather(order, change @ given, change @ other, change @ true, 0.05)
        yield order, gross | slight, np.where(gross[:, None], by_tilt, by_change)


def _command_test(tracks: Tracks, times: Ints, motion: Floats) -> Votes:
    """However sluggish, a vehicle that follows velocities stays among those of the last 3 s."""
    past, state = times[:, None] - _COMMAND_PAST, tracks.state
    yaw = np.zeros(past.shape)
    if tracks.commands.any_in_body:
        yaw = yaw_of(state.samples(state.bracket(past).before, ORIENTATION))
    given, present = tracks.commands.in_force(past, 'velocity', yaw)
    low, high = np.fmin.reduce(given[..., :3], axis=1), np.fmax.reduce(given[..., :3], axis=1)
    nearest = np.clip(motion, low, high)
    miss, speed, asked = length(nearest - motion), length(motion), length(nearest)
    # A vehicle that hardly moves may be drifting, or pushing against a wall.
    telling = ((speed > 0.5) | (asked > _ABSURD_SPEED)) & (present.mean(axis=1) > 0.9)
    astray = miss > np.maximum(0.5, np.maximum(speed, asked) / 2)
    return 'commands astray', telling & present[:, 0], np.column_stack([astray, miss])


def _command_pace(tracks: Tracks, times: Ints) -> Votes:
    """Whether the command in force differs from the one before, and how much later it came."""
    track = tracks.commands.track
    latest = track.latest_at(times)
    pair = np.maximum(latest[:, None] - [1, 0], 0)
    seconds = np.diff(track.stamp[pair])[:, 0] / SECOND
    change = np.diff(track.samples(pair, slice(None)), axis=1)[:, 0]
    timeout = tracks.settings.command.timeout
    fresh = np.maximum(seconds, (times - track.stamp[pair[:, 1]]) / SECOND) <= timeout
    telling = (latest > 0) & fresh & (tracks.commands.obeyed.on_until(times) > -NEVER)
    return 'command pace', telling, np.column_stack([(abs(change) > 0).any(axis=1), seconds])


def _truth_delays(tracks: Tracks, times: Ints) -> Votes:
    """For each of `DELAYS`, how far the two speeds are apart, squared. Headings do not matter."""
    later = times[:, None] + np.rint(DELAYS * SECOND).astype(np.int64)
    own = _speeds(tracks.state, times[:, None])
    misses = np.minimum(length(_speeds(tracks.truth, later) - own) ** 2, 1)
    whole = tracks.truth.reach(later[:, 0] - _EVERY) >= later[:, -1] + _EVERY
    return 'truth delay', whole & (length(own[:, 0]) > 0.1), misses


def _speeds(track: Track, times: Ints) -> Floats:
    """The horizontal speed and the climb."""
    start, end = track.interpolate(
        track.bracket(np.array([times - _EVERY, times + _EVERY])), POSITION
    )
    velocity = (end - start) * (SECOND / _EVERY / 2)
    return np.stack([length(velocity[..., :2]), velocity[..., 2]], axis=-1)
