"""The target's track: its occlusions, and the line that is its baseline."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import NEVER, SECOND, Flags, Floats, Ints, nanoseconds
from wm_diag_ros.core.baseline import constant_velocity
from wm_diag_ros.core.breaks import is_gap
from wm_diag_ros.core.inputs import POSITION, Series
from wm_diag_ros.core.period import Period
from wm_diag_ros.core.table import Table
from wm_diag_ros.core.track import Track
from wm_diag_ros.settings.schema import Target

_LINE_POSITION = slice(3, 6)
_LINE_VELOCITY = slice(6, 9)
_PERIOD = 9
_FIT_CELLS = 500_000


@dataclass
class Sighting(Table):
    """What was last seen of the target at some times. NaN before it was first seen."""

    position: Floats
    line_position: Floats
    """The fitted line at the time of that observation."""
    line_velocity: Floats
    age: Floats
    """Seconds since that observation."""

    def line_after(self, seconds: Floats) -> Floats:
        return self.line_position + self.line_velocity * (self.age + seconds)[..., None]

    def line_over(self, seconds: Floats) -> Floats:
        """(times, steps, 3), for `seconds` by step or by time and step."""
        elapsed = self.age[:, None] + seconds
        return constant_velocity(self.line_position, self.line_velocity, elapsed)


class Occlusion(NamedTuple):
    last_seen: int
    seen_again: int
    observed: Floats
    frozen: Floats
    line: Floats


class PointTrack(Track):
    """A position over time. A NaN sample is no sample."""

    def __init__(self, width: int = 3) -> None:
        super().__init__(width)
        self.period = Period()

    def extend(self, samples: Series) -> None:
        """Stamps must rise."""
        samples = samples[np.isfinite(samples.values.sum(axis=1))]
        if not len(samples):
            return
        first = not len(self)
        interval = np.diff(samples.stamp if first else np.append(self.newest, samples.stamp))
        period = self.period.before_each(interval)
        broken = self._is_cut(interval, period)
        period = np.append(period, self.period.current)[-len(samples) :]
        self._store(samples, np.append(False, broken) if first else broken, period)

    def _is_cut(self, interval: Ints, period: Ints) -> Flags:
        return is_gap(interval, period)

    def _store(self, samples: Series, broken: Flags, period: Ints) -> None:
        self.append(samples.stamp, samples.values, broken)

    def position_at(self, times: Ints) -> Floats:
        position = self.interpolate(self.bracket(times), POSITION)
        return np.where((self.reach(times) > -NEVER)[..., None], position, np.nan)


class ObservedTarget(PointTrack):
    def __init__(self, settings: Target) -> None:
        super().__init__(width=10)
        self.ended: list[Occlusion] = []
        """For the reader to empty."""
        self._min_occlusion = nanoseconds(settings.min_occlusion)
        self._window = nanoseconds(settings.velocity_window)

    @property
    def longest_pause(self) -> int:
        """The longest time between observations that is no occlusion."""
        return max(3 * self.period.current, self._min_occlusion)

    def _is_cut(self, interval: Ints, period: Ints) -> Flags:
        return (interval > 3 * period) & (interval > self._min_occlusion)

    def _store(self, samples: Series, broken: Flags, period: Ints) -> None:
        self.append(samples.stamp, np.column_stack([*[samples.values] * 3, period]), broken)
        new = np.arange(len(self) - len(samples), len(self))
        self._fit_lines(new)
        again = new[broken]
        if not len(again):
            return
        before = self.sighting(self.stamp[again] - 1)
        observed, line = self.samples(again, POSITION), before.line_after(np.array(1 / SECOND))
        for i, index in enumerate(again):
            start, end = self.stamp[index - 1 : index + 1].tolist()
            self.ended.append(Occlusion(start, end, observed[i], before.position[i], line[i]))

    def _fit_lines(self, new: Ints) -> None:
        """Least squares over the window that ends at each new observation; at least two."""
        in_window = self.stamp.searchsorted(self.stamp[new] - self._window)
        counts = new + 1 - np.maximum(np.minimum(in_window, new - 1), 0)
        back = np.arange(counts.max())
        rows = max(_FIT_CELLS // len(back), 1)
        for first in range(0, len(new), rows):
            end, count = new[first : first + rows], counts[first : first + rows, None]
            used = back < count
            index = np.where(used, end[:, None] - back, end[:, None])
            time = (self.stamp[index] - self.stamp[end, None]) / SECOND
            last = self.samples(end, POSITION)
            offset = self.samples(index, POSITION) - last[:, None]
            mean_time = time.sum(axis=1, keepdims=True) / count
            centred = (time - mean_time) * used
            spread = np.maximum((centred**2).sum(axis=1, keepdims=True), 1e-18)
            velocity = np.einsum('nk,nki->ni', centred, offset) / spread
            position = last + offset.sum(axis=1) / count - velocity * mean_time
            self._values[_LINE_POSITION, end] = position.T
            self._values[_LINE_VELOCITY, end] = velocity.T

    def usual_pause_at(self, times: Ints) -> Floats:
        """An observation older than this is no longer the present: frames are being missed."""
        period: Floats = self._values[_PERIOD, np.maximum(self.latest_at(times), 0)]
        return 1.5 * period

    def sighting(self, times: Ints) -> Sighting:
        latest = self.latest_at(times)
        seen, index = latest >= 0, np.maximum(latest, 0)
        values = np.where(seen[..., None], self.samples(index, slice(None)), np.nan)
        age = np.where(seen, (times - self._stamp[index]) / SECOND, np.nan)
        return Sighting(
            values[..., POSITION], values[..., _LINE_POSITION], values[..., _LINE_VELOCITY], age
        )
