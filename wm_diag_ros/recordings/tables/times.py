"""Whether a table's time can serve, and its unit."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wm_diag_ros.core.arrays import NEVER, SECOND, Ints
from wm_diag_ros.core.frames import length
from wm_diag_ros.errors import InputError
from wm_diag_ros.recordings.tables.names import NANOSECONDS
from wm_diag_ros.recordings.tables.rows import Rows

_USUAL_PERIODS = 0.0005, 2.0
_UNIX_TIMES = 1e9, 4e9
_LONGEST_UNIX_PERIOD = 60.0
_MOVING_SPEED, _MOVING_ROWS = 0.3, 20
_MOST_REPEATED, _MOST_FALLING = 0.2, 0.1
_COARSEST = 0.02
"""Of a step: what a narrow float may round a time by."""


class Clock:
    """Refuses a time that does not rise. Steps from one episode to the next do not count."""

    def __init__(self, rows: Rows, name: str) -> None:
        self._rows, self._name, time = rows, name, rows.time
        exact = _exact(time)
        self.first = float(exact[0])
        self._steps = np.where(rows.continues[1:], np.diff(exact).astype(float), np.nan)
        self._metres = length(np.diff(rows.topics['state']['position'], axis=0))
        rising = np.sort(self._steps[self._steps > 0])
        self.step = float(rising[len(rising) // 2]) if len(rising) else 0.0
        """The usual one, in the table's unit."""
        narrow = time.dtype.kind == 'f' and time.itemsize < 8
        if narrow and (grain := np.spacing(np.abs(time).max())) > _COARSEST * self.step:
            raise InputError(
                f"'{name}' is {time.dtype}, which at {np.abs(time).max():g} holds only steps of "
                f'{grain:g}. Make it float64 from the start, or count it from zero.'
            )
        self._check_rising()

    def _check_rising(self) -> None:
        if not (count := np.count_nonzero(self._rows.continues)):
            raise InputError('each episode has one row. Give its rows one label, or use no labels.')
        falling, still = self._steps < 0, self._steps == 0
        if (share := np.count_nonzero(falling) / count) > _MOST_FALLING:
            raise InputError(
                f"'{self._name}' falls in {share:.0%} of the rows, first in "
                f'{self._rows.place(int(falling.argmax()) + 1)}. Sort the rows by time, and tell '
                'flights apart by an episode column.'
            )
        # A row that is repeated whole costs nothing; one that moves in no time has lost its stamp.
        if np.count_nonzero(still & (self._metres > 0)) > _MOST_REPEATED * count or not self.step:
            raise InputError(
                f"'{self._name}' repeats in {still.sum() / count:.0%} of the rows, first in "
                f'{self._rows.place(int(still.argmax()) + 1)}; it starts at {self.first:.15g}. '
                'Either it was rounded, as spreadsheets do, or the rows are of several vehicles. '
                'Export it with every digit, and tell vehicles apart by an episode column.'
            )

    def possible_units(self) -> set[str]:
        """Those that the rate, the velocity and the size of the stamps all allow."""
        units = _within(self.step, *_USUAL_PERIODS)
        # Half an hour since boot, in microseconds, is as large as a Unix time in seconds.
        if unix := _within(self.first, *_UNIX_TIMES) & _within(self.step, 0, _LONGEST_UNIX_PERIOD):
            units &= unix
        if (velocity := self._rows.topics['state'].get('velocity')) is not None:
            speed, steps = length(velocity[1:]), self._steps
            moving = (speed > _MOVING_SPEED) & (steps > 0) & (steps < 5 * self.step)
            moving &= np.isfinite(self._metres + speed)
            if moving.sum() >= _MOVING_ROWS and (metres := self._metres[moving].sum()):
                units &= _within((speed * steps)[moving].sum() / metres, 0.5, 2) or units
        return units

    def evident_unit(self) -> str:
        """The only possible unit."""
        if len(units := self.possible_units()) != 1:
            raise InputError(
                f"the unit of '{self._name}' cannot be told: it starts at {self.first:g} and rises "
                f'by {self.step:g} a row. Give it with --set state.time_unit=s, or ms, us or ns.'
            )
        return units.pop()


def stamps(rows: Rows, unit: str) -> Ints:
    """The time of each row, in nanoseconds."""
    exact = _exact(rows.time) * NANOSECONDS[unit]
    if (beyond := np.abs(exact) >= 0.9 * NEVER).any():
        raise InputError(
            f'{rows.place(int(beyond.argmax()))}: the time is over 130 years from zero. '
            'Mend it, or set state.time_unit to a smaller unit.'
        )
    whole: Ints = np.rint(exact).astype(np.int64)
    return whole


def _exact(time: NDArray[Any]) -> NDArray[np.longdouble]:
    """Dates and durations become seconds."""
    if time.dtype.kind in 'mM':
        time = time.astype(f'{time.dtype.kind}8[ns]').view(np.int64) / np.longdouble(SECOND)
    return time.astype(np.longdouble, copy=False)


def _within(value: float, low: float, high: float) -> set[str]:
    return {unit for unit, size in NANOSECONDS.items() if low <= value * (size / SECOND) <= high}
