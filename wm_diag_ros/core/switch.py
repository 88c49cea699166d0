"""A signal that is on or off: the vehicle is airborne; the autopilot obeys."""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.arrays import NEVER, SECOND, Flags, Ints

FIRST_WORD = 2 * SECOND
"""Autopilots repeat these signals each second. One that comes this soon holds from the start."""


class Switch:
    """It counts as on without a signal, and before a late one."""

    def __init__(self) -> None:
        self._newest: int | None = None
        self._changes: Ints = np.empty(0, np.int64)  # off, on, off...

    def extend(self, stamp: Ints, on: Flags, start: int) -> None:
        is_first = self._newest is None
        stamp = np.maximum.accumulate(np.maximum(stamp, self._newest or -NEVER))
        self._newest = int(stamp[-1])
        if is_first and stamp[0] <= start + FIRST_WORD:
            stamp[0] = -NEVER
        was_on = np.concatenate([[self.is_on], on[:-1]])
        self._changes = np.concatenate([self._changes, stamp[on != was_on]])

    def on_until(self, times: Ints) -> Ints:
        """The last instant before it next goes off; `-NEVER` for a time at which it is off."""
        if not len(self._changes):
            return np.full(times.shape, NEVER - 1)
        passed = self._changes.searchsorted(times, 'right')
        off = np.append(self._changes, NEVER)[passed]
        return np.where(passed % 2 == 0, off - 1, -NEVER)

    @property
    def is_on(self) -> bool:
        """As of the latest signal."""
        return len(self._changes) % 2 == 0

    @property
    def came_on(self) -> int:
        """When it last did; `-NEVER` if it has been on from the start."""
        return int(self._changes[1::2].max(initial=-NEVER))

    def seconds_off_while(self, other: Switch, start: int, end: int) -> float:
        """For how long it was off while the other was on."""
        edges = np.clip(np.append(self._changes, NEVER), start, end).tolist()
        return sum(other.seconds_on(a, b) for a, b in zip(edges[::2], edges[1::2], strict=False))

    def seconds_on(self, start: int, end: int) -> float:
        edges = np.clip([start, *self._changes, end], start, end)
        return float(np.diff(edges)[::2].sum()) / SECOND
