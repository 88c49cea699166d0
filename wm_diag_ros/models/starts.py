"""Which samples of the state a model is started from."""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.arrays import NEVER, Floats, Ints
from wm_diag_ros.core.tracks import Tracks

_CHANGES, _FEWEST, _AGREEMENT = 8, 3, 0.8
_A_WHOLE_STEP = 0.9


class Starts:
    """The first real sample in each `dt`. Where the clock began makes no difference.

    The steps are counted from the first state. Where the commands change in step with `dt`, they
    are counted from those changes: a model that starts between two would be given each too late.
    """

    def __init__(self, tracks: Tracks, dt: int, follow_commands: bool) -> None:
        self.tracks = tracks
        self._dt = dt
        self._follow_commands = follow_commands
        self._used_until = -NEVER
        self._slot = -NEVER
        self._phase = 0.0
        self._changes: Ints = np.empty(0, np.int64)
        self._commands_until = -NEVER

    def take(self, until: int) -> Ints:
        """The indices of the starts up to this stamp that have not been taken yet."""
        dt, all_stamps = self._dt, self.tracks.state.stamp
        first, end = all_stamps.searchsorted([self._used_until, until], 'right')
        if first >= end:
            return np.empty(0, np.int64)
        stamp = all_stamps[first:end]
        whole, part = np.divmod(stamp - self.tracks.start, dt)
        # The sixteenth keeps round stamps away from the edges of the slots.
        phase = np.full(len(stamp), -1 / 16)
        if self._follow_commands:
            found = self._phase_of_commands(stamp)
            phase = np.unwrap(
                np.append(self._phase, np.where(np.isnan(found), phase, found)), period=1
            )[1:]
            self._phase = float(phase[-1])
        slot = np.append(self._slot, whole + np.floor(part / dt - phase).astype(np.int64))
        slot = np.maximum.accumulate(slot)
        after_a_step = np.diff(stamp, prepend=self._used_until) >= _A_WHOLE_STEP * dt
        self._used_until, self._slot = int(stamp[-1]), int(slot[-1])
        starts: Ints = first + np.flatnonzero((slot[1:] > slot[:-1]) | after_a_step)
        return starts

    def _phase_of_commands(self, stamp: Ints) -> Floats:
        """In steps: by when the last few changes had taken effect. NaN if they keep no rhythm."""
        track, delay = self.tracks.commands.track, round(self.tracks.settings.command.delay * 1e9)
        first, end = track.stamp.searchsorted([self._commands_until, stamp[-1] - delay], 'right')
        self._commands_until = int(stamp[-1]) - delay
        index = np.arange(max(first - 1, 0), end)
        values = np.nan_to_num(track.samples(index, slice(None)))
        new = track.stamp[index[1:][(values[1:] != values[:-1]).any(axis=1)]] + delay
        changes = np.append(self._changes, new)
        self._changes = changes[-_CHANGES:]
        if len(changes) < _FEWEST:
            return np.full(len(stamp), np.nan)

        # For each change, the mean of the unit vectors at the phases of the last few.
        turns = np.exp(2j * np.pi * ((changes - self.tracks.start) % self._dt) / self._dt)
        count = np.minimum(np.arange(1, len(changes) + 1), _CHANGES)
        mean = np.convolve(turns, np.ones(_CHANGES))[: len(changes)] / count
        span = changes - changes[np.arange(len(changes)) + 1 - count]
        in_step = (count >= _FEWEST) & (abs(mean) > _AGREEMENT)
        in_step &= span > _A_WHOLE_STEP * self._dt * (count - 1)
        scatter = np.sqrt(-2 * np.log(np.clip(abs(mean), _AGREEMENT, 1)))
        phase = np.round((np.angle(mean) + 2 * scatter) / (2 * np.pi), 5) - 2e-5
        known: Floats = np.append(np.nan, np.where(in_step, phase, np.nan))
        return known[changes.searchsorted(stamp, 'right')]
