"""Whether a CSV's time column can serve, and its unit."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Floats, Ints
from wm_diag_ros.core.frames import length
from wm_diag_ros.errors import InputError
from wm_diag_ros.recordings.csv_names import NANOSECONDS, Heading

_SECONDS = {unit: size / SECOND for unit, size in NANOSECONDS.items()}
_USUAL_PERIODS = 0.0005, 2.0
_UNIX_TIMES = 1e9, 4e9
_LONGEST_UNIX_PERIOD = 60.0
_MOVING_SPEED, _MOVING_ROWS = 0.3, 20
_MOST_REPEATED, _MOST_FALLING = 0.2, 0.1


class Steps(NamedTuple):
    """From each row to the next."""

    line: Ints
    time: Floats
    metres: Floats
    speed: Floats


def steps_of(lines: Ints, time: Floats, position: Floats, velocity: Floats | None) -> Steps:
    speed = np.full(len(time), np.nan) if velocity is None else length(velocity)
    return Steps(lines[1:], np.diff(time), length(np.diff(position, axis=0)), speed[1:])


def joined(parts: Sequence[Steps]) -> Steps:
    return Steps(*map(np.concatenate, zip(*parts, strict=True)))


def check_rising(steps: Steps, column: Heading, first: str) -> None:
    # A row that is repeated whole costs nothing; one that moves in no time has lost its stamp.
    repeated, falling = (steps.time == 0) & (steps.metres > 0), steps.time < 0
    if falling.mean() > _MOST_FALLING:
        raise InputError(
            f"'{column.text}' falls in {falling.mean():.0%} of the rows, first in line "
            f'{steps.line[falling.argmax()]}. Sort the rows by time, one flight after another.'
        )
    if repeated.mean() > _MOST_REPEATED or not (steps.time > 0).any():
        raise InputError(
            f"'{column.text}' repeats in {(steps.time == 0).mean():.0%} of the rows, first in line "
            f"{steps.line[(steps.time == 0).argmax()]}; it starts at '{first}'. Either it was "
            'rounded, as spreadsheets do, or the rows are of several vehicles. Use the original '
            'file, or export it with every digit and one vehicle.'
        )


def stated_unit(column: Heading, setting: str, *, dated: bool) -> str | None:
    if dated:
        return 's'
    if setting == 'auto' and column.unit and column.unit not in NANOSECONDS:
        raise InputError(
            f"the unit in '{column.text}' is not understood. "
            'Set state.time_unit to s, ms, us or ns, or convert the column to one of them.'
        )
    if setting != 'auto' and column.unit in NANOSECONDS and column.unit != setting:
        raise InputError(
            f"state.time_unit is {setting}, but the time is '{column.text}'. Mend one."
        )
    return (column.unit or None) if setting == 'auto' else setting


def evident_unit(steps: Steps, column: Heading, first: float) -> str:
    """The only unit that the rate, the velocity and the size of the stamps all allow."""
    step = float(np.median(steps.time[steps.time > 0]))
    units = _within(step, *_USUAL_PERIODS)
    # Half an hour since boot, in microseconds, is as large as a Unix time in seconds.
    if unix := _within(first, *_UNIX_TIMES) & _within(step, 0, _LONGEST_UNIX_PERIOD):
        units &= unix
    moving = (steps.speed > _MOVING_SPEED) & (steps.time > 0) & (steps.time < 5 * step)
    moving &= np.isfinite(steps.metres + steps.speed)
    if np.count_nonzero(moving) >= _MOVING_ROWS and (metres := steps.metres[moving].sum()):
        units &= _within((steps.speed * steps.time)[moving].sum() / metres, 0.5, 2) or units
    if len(units) != 1:
        raise InputError(
            f"the unit of '{column.text}' cannot be told: it starts at {first:g} and rises by "
            f'{step:g} a row. Give it with --set state.time_unit=s, or ms, us or ns.'
        )
    return units.pop()


def _within(value: float, low: float, high: float) -> set[str]:
    return {unit for unit, seconds in _SECONDS.items() if low <= value * seconds <= high}
