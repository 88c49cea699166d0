"""The recent past of one topic: rising stamps, cut into unbroken segments."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import NEVER, Flags, Floats, Ints
from wm_diag_ros.core.frames import slerp

_MANY = 4096


class Bracket(NamedTuple):
    """The samples on either side of some times. At a sample's own stamp, both are that sample."""

    before: Ints
    after: Ints
    fraction: Floats


class Track:
    """Stored a column a row, so that NumPy's inner loops run along time."""

    def __init__(self, width: int) -> None:
        self._stamp: Ints = np.zeros(256, np.int64)
        self._segment: Ints = np.zeros(256, np.int64)
        self._values: Floats = np.full((width, 256), np.nan)
        self._size = 0
        self._needed_from = -NEVER

    def __len__(self) -> int:
        return self._size

    @property
    def width(self) -> int:
        return len(self._values)

    @property
    def stamp(self) -> Ints:
        return self._stamp[: self._size]

    @property
    def segment(self) -> Ints:
        return self._segment[: self._size]

    @property
    def newest(self) -> int:
        return int(self._stamp[self._size - 1]) if self._size else -NEVER

    def append(self, stamp: Ints, values: Floats, broken: Flags) -> None:
        """`broken` marks the samples that a break comes before."""
        if self._size + len(stamp) > len(self._stamp):
            self._make_room(len(stamp))
        new = slice(self._size, self._size + len(stamp))
        self._stamp[new] = stamp
        self._segment[new] = self._segment[max(self._size - 1, 0)] + broken.cumsum()
        self._values[:, new] = values.T
        self._size = new.stop

    def forget_before(self, time: int) -> None:
        self._needed_from = time

    def _make_room(self, extra: int) -> None:
        kept = slice(max(int(self.stamp.searchsorted(self._needed_from)) - 2, 0), self._size)
        self._size = kept.stop - kept.start
        padding = (0, self._size + 2 * extra)
        self._stamp = np.pad(self._stamp[kept], padding)
        self._segment = np.pad(self._segment[kept], padding)
        self._values = np.pad(self._values[:, kept], ((0, 0), padding))

    def latest_at(self, times: Ints) -> Ints:
        """The index of the last sample not after each time, or -1."""
        return self.stamp.searchsorted(times, 'right') - 1

    def samples(self, index: Ints, columns: slice) -> Floats:
        return _width_last(self._values[columns].take(index, axis=1))

    def bracket(self, times: Ints) -> Bracket:
        """Times outside the track get its nearest end; `reach` tells which those are."""
        after = _first_not_before(self.stamp, times)
        end = self._stamp.take(after)
        before = after - (end > times)
        start = self._stamp.take(np.maximum(before, 0, out=before))
        end -= start
        return Bracket(before, after, (times - start) / np.maximum(end, 1, out=end))

    def interpolate(self, bracket: Bracket, columns: slice) -> Floats:
        rows = self._values[columns]
        start, value = rows.take(bracket.before, axis=1), rows.take(bracket.after, axis=1)
        value -= start
        value *= bracket.fraction
        value += start
        return _width_last(value)

    def interpolate_attitude(self, bracket: Bracket, columns: slice) -> Floats:
        ends = self.samples(bracket.before, columns), self.samples(bracket.after, columns)
        if np.isnan(ends[0]).all():
            return ends[0]
        return slerp(*ends, np.clip(bracket.fraction, 0, 1))

    def reach(self, times: Ints) -> Ints:
        """The last stamp of the segment that holds each time; `-NEVER` where none does."""
        if not self._size:
            return np.full(times.shape, -NEVER)
        latest = self.latest_at(times)
        last = self.segment.searchsorted(self._segment[np.maximum(latest, 0)], 'right') - 1
        end = self._stamp[last]
        return np.where((latest >= 0) & (times <= end), end, -NEVER)

    def segment_start(self, index: Ints) -> Ints:
        """The index of the first sample of each sample's segment."""
        return self.segment.searchsorted(self._segment[index])


def _first_not_before(stamp: Ints, times: Ints) -> Ints:
    """The index of the first stamp that is not before each time, or else of the last stamp."""
    found = _looked_up(stamp, times) if times.size > _MANY else None
    found = stamp.searchsorted(times) if found is None else found
    return np.minimum(found, max(len(stamp) - 1, 0))


def _looked_up(stamp: Ints, times: Ints) -> Ints | None:
    """As `searchsorted`, through slots of time that hold a stamp at most. None if they are many."""
    first, last = stamp.searchsorted([times.min(), times.max()])
    stamp = stamp[first : last + 1]
    if not 1 < len(stamp) < times.size or (bits := int(np.diff(stamp).min()).bit_length() - 1) < 0:
        return None
    if (slots := (stamp - stamp[0]) >> bits)[-1] > times.size:
        return None
    table = np.arange(len(stamp)).repeat(np.diff(slots, prepend=-1))
    found: Ints = table.take((times - stamp[0]) >> bits, mode='clip')
    found += stamp.take(found) < times
    found += first
    return found


def _width_last(array: Floats) -> Floats:
    return array.transpose(*range(1, array.ndim), 0)
