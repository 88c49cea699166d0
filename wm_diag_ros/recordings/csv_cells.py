"""From a CSV's cells to numbers. A cell that is neither a number nor empty stops the reading."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection
from datetime import datetime, timezone
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from wm_diag_ros.core.arrays import Floats, Ints
from wm_diag_ros.errors import InputError
from wm_diag_ros.recordings.csv_names import Heading
from wm_diag_ros.recordings.csv_text import CELL_END, Block

_EMPTY = ('', 'nan', '-nan', 'na', 'n/a', '#n/a', 'null', 'none')
_TRUTHS = {'true': 1.0, 'yes': 1.0, 'false': 0.0, 'no': 0.0}
_WITH_COMMA = re.compile(r'[-+]?\d+,\d+([eE][-+]?\d+)?')
_MAYBE_THOUSANDS = re.compile(r'[-+]?[1-9]\d{0,2},\d{3}')
_SWAP_MARKS = str.maketrans(',.', '.,')
_DATE_TIME = re.compile(r'(\d{4}-\d\d-\d\d[T ]\d\d:\d\d):(\d\d(?:[.,]\d+)?) ?(Z|[-+]\d\d:\d\d)?')

Number = TypeVar('Number', float, Decimal)


class Rows(NamedTuple):
    lines: Ints
    time: Floats
    """Since the first row's, in the file's unit."""
    values: dict[Heading, Floats]


class Cells:
    def __init__(self, time: Heading, wanted: Collection[Heading], flags: Collection[Heading]):
        self.first_time: Decimal | None = None
        self.first_time_text = ''
        self.empty: Counter[Heading] = Counter()
        self._time = time
        self._wanted = wanted
        self._flags = flags
        self._comma_seen = ''
        self._point_seen = False

    @property
    def dated(self) -> bool:
        return bool(_DATE_TIME.fullmatch(self.first_time_text))

    def read(self, block: Block) -> Rows:
        """Rows without a time are left out."""
        text = '\n'.join(block.rows).replace('\N{MINUS SIGN}', '-')
        table = self._table(text)
        if ',' in text and not (self._comma_seen or self._point_seen):
            self._comma_seen = self._find_decimal_comma(table, block)
            table = self._table(text) if self._comma_seen else table
        time = self._times(table[self._time.place].tolist(), block)
        values = {one: self._numbers(table[one.place], one, block) for one in self._wanted}
        self._point_seen = self._point_seen or any(
            (np.modf(column)[0] > 0).any() for column in (time, *values.values())
        )
        for one, column in {**values, self._time: time}.items():
            self.empty[one] += int(np.count_nonzero(~np.isfinite(column)))
        timed = np.isfinite(time)
        values = {one: column[timed] for one, column in values.items()}
        return Rows(np.array(block.lines, np.int64)[timed], time[timed], values)

    def _table(self, text: str) -> Any:
        return pd.read_csv(
            io.BytesIO(text.encode()),
            sep=CELL_END,
            header=None,
            usecols=sorted({one.place for one in (self._time, *self._wanted)}),
            dtype={self._time.place: object},
            decimal=',' if self._comma_seen else '.',
            quoting=csv.QUOTE_NONE,
            keep_default_na=False,
            na_values=['', 'nan', 'NaN'],
            low_memory=False,
        )

    def _find_decimal_comma(self, table: Any, block: Block) -> str:
        for place in table:
            if table[place].dtype.kind not in 'iuf':
                for line, cell in zip(block.lines, table[place].tolist(), strict=True):
                    cell = str(cell).strip()
                    if _WITH_COMMA.fullmatch(cell) and not _MAYBE_THOUSANDS.fullmatch(cell):
                        return f"'{cell}' in line {line}"
        return ''

    def _numbers(self, column: Any, heading: Heading, block: Block) -> Floats:
        if column.dtype.kind in 'iuf':
            return np.asarray(column, np.float64)
        convert = _flag if heading in self._flags else float
        return np.array(self._each(column.tolist(), convert, heading, block))

    def _times(self, cells: list[Any], block: Block) -> Floats:
        """Through decimals, since a float holds a Unix time only to 0.2 microseconds."""
        times = self._each(cells, _time, self._time, block)
        if self.first_time is None:
            first = next((i for i, time in enumerate(times) if time.is_finite()), None)
            if first is None:
                return np.full(len(times), np.nan)
            self.first_time, self.first_time_text = times[first], cells[first].strip()
        return np.array([float(time - self.first_time) for time in times])

    def _each(
        self, cells: list[Any], convert: Callable[[str], Number], heading: Heading, block: Block
    ) -> list[Number]:
        numbers = []
        for line, cell in zip(block.lines, cells, strict=True):
            text = str(cell).translate(_SWAP_MARKS) if self._comma_seen else str(cell)
            try:
                numbers.append(convert(text))
            except (ValueError, ArithmeticError):
                if text.strip().lower() not in _EMPTY:
                    raise self._no_number(str(cell).strip(), heading, line) from None
                numbers.append(convert('nan'))
        return numbers

    def _no_number(self, cell: str, heading: Heading, line: int) -> InputError:
        remedy = 'Write a plain number, or leave the cell empty.'
        if '.' in cell and self._comma_seen:
            remedy = f'With {self._comma_seen}, that mixes decimal marks. Use one, and no grouping.'
        elif ',' in cell:
            remedy = 'Its comma may group thousands. Save with decimal points and no grouping.'
        elif heading == self._time:
            remedy = 'Write a number, or a date and time such as 2026-03-05T15:24:37.911.'
        return InputError(f"line {line}: '{heading.text}' is {cell[:40]!r}. {remedy}")


def _flag(cell: str) -> float:
    word = cell.strip().lower()
    return _TRUTHS[word] if word in _TRUTHS else float(word)


def _time(cell: str) -> Decimal:
    if ':' in cell and (match := _DATE_TIME.fullmatch(cell.strip())):
        return _minute(match[1], match[3]) + Decimal(match[2].replace(',', '.'))
    time = Decimal(cell)
    if time.adjusted() > 20 or time.is_snan():
        raise ValueError(cell)
    return time


@lru_cache(maxsize=4)
def _minute(text: str, zone: str | None) -> int:
    moment = datetime.fromisoformat(text + (zone or '').rstrip('Z'))
    return int(moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp())
