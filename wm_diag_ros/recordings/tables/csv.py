"""A CSV, through pandas. A cell that is neither a number nor empty stops the reading."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime, timezone
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wm_diag_ros.errors import InputError
from wm_diag_ros.recordings.in_memory import InMemory
from wm_diag_ros.recordings.tables.layout import Layout, expected_names, lay_out
from wm_diag_ros.recordings.tables.names import Heading, heading
from wm_diag_ros.recordings.tables.table import check_size, from_columns
from wm_diag_ros.recordings.tables.text import CELL_END, COMMENT_MARKS, Text
from wm_diag_ros.settings import Settings

BLOCK_CELLS = 2**18

_TUM = ('timestamp', 'tx', 'ty', 'tz', 'qx', 'qy', 'qz', 'qw')
_NUMBERS = re.compile(r'[-+.\deE\s,;|]+')
_NO_HEADER = (
    'it has no header, and is no TUM trajectory (time, position and a unit quaternion, between '
    'spaces). Add a first line that names the columns, such as t,x,y,z.'
)
_EMPTY = dict.fromkeys(('', 'na', 'n/a', '#n/a', 'null', 'none'), 'nan')
_TRUTHS = {'true': '1', 'yes': '1', 'false': '0', 'no': '0'}
_DECIMAL_COMMA = re.compile(r'\s*[-+]?(?![1-9]\d{0,2},\d{3}\s*$)\d+,\d+([eE][-+]?\d+)?\s*')
"""Not `1,234`, whose comma may group thousands."""
_DECIMAL_POINT = re.compile(r'\.(?!\d{3}(?!\d))|(?<!\d)0?\.|\d{4}\.')
"""Not `1.234`, whose point may group thousands where commas separate no cells."""
_SWAP_MARKS = str.maketrans(',.', '.,')
_DATE_TIME = re.compile(r'(\d{4}-\d\d-\d\d[T ]\d\d:\d\d):(\d\d(?:[.,]\d+)?) ?(Z|[-+]\d\d:\d\d)?')


def load(path: Path, settings: Settings) -> InMemory:
    """Reads the columns that are used, a block of rows at a time."""
    with path.open(encoding='utf-8-sig') as stream:
        text = Text(stream, expected := expected_names(settings))
        is_tum = _name_columns(text, expected)
        _drop_unfilled(text, expected)
        parser = _Parser(layout := lay_out(text.headings, settings), text.separator)
        rows, size = text.rows(layout.time), BLOCK_CELLS // len(text.headings) + 1
        lines, blocks = [np.empty(0, np.int64)], []
        while block := dict(islice(rows, size)):
            numbers = list(block)
            check_size(numbers[-1])
            lines.append(np.array(numbers))
            blocks.append(parser.parse(numbers, '\n'.join(block.values())))
    columns = {
        one: np.concatenate([block.pop(one) for block in blocks] or lines) for one in layout.used
    }
    if is_tum:
        norm = sum(values**2 for one, values in columns.items() if one.place >= 4)
        if np.mean(np.abs(norm - 1) > 0.1) > 0.5:
            raise InputError(_NO_HEADER)
    layout.notes += text.notes
    return from_columns(
        'CSV', layout, columns, settings, np.concatenate(lines), text.losses, dated=parser.dated
    )


def _name_columns(text: Text, expected: Collection[str]) -> bool:
    """Of the files with no header, only a TUM trajectory says what its columns are."""
    known = sum(one.name in expected for one in text.headings)
    first = next((line for _, line in text.opening if line.strip()[:1] not in COMMENT_MARKS), '')
    if known >= 3 or not _NUMBERS.fullmatch(first):
        return False
    if len(first.split()) == len(_TUM) and ', ' not in first:
        text.start, text.separator = 0, ' '
        text.headings = [heading(*named) for named in enumerate(_TUM)]
        text.notes.append(f'It has no header, and is read as TUM: {" ".join(_TUM)}.')
        return True
    if not known and text.start <= 1 and text.opening[0][1] == first:
        raise InputError(_NO_HEADER)
    return False


def _drop_unfilled(text: Text, expected: Collection[str]) -> None:
    """A header may end in names that no row fills, if nothing is made of them."""
    width = max(map(len, text.first_rows()), default=len(text.headings))
    if (spare := text.headings[width:]) and not any(one.name in expected for one in spare):
        del text.headings[width:]
        text.notes.append(f"The rows have no cells for '{spare[0].text}' and the names after it.")


class _Parser:
    def __init__(self, layout: Layout, separator: str) -> None:
        self.dated = False
        self._layout = layout
        self._may_group = separator in ';\t'
        self._comma: str | None = None
        """Where the first block shows a decimal comma; empty if it shows none."""

    def parse(self, lines: Sequence[int], text: str) -> dict[Heading, NDArray[Any]]:
        # pandas would end a number at a NUL.
        text = text.replace('\N{MINUS SIGN}', '-').replace('\0', '\N{SYMBOL FOR NULL}')
        if self._comma is None:
            self._comma = self._find_comma(lines, text) if ',' in text else ''
            if self._may_group and '.' in text and not (self._comma or _DECIMAL_POINT.search(text)):
                line = lines[text.count('\n', 0, text.index('.'))]
                raise InputError(
                    f'from line {line} on, each point has three digits after it, and may group '
                    'thousands. Save with no grouping, and with commas between the cells.'
                )
        table = self._read(text)
        return {one: self._column(table[one.place], one, lines) for one in self._layout.used}

    def _read(self, text: str) -> Any:
        layout = self._layout
        return pd.read_csv(
            io.BytesIO(text.encode()),
            sep=CELL_END,
            header=None,
            usecols=[one.place for one in layout.used],
            dtype={one.place: object for one in (layout.time, layout.episode) if one},
            decimal=',' if self._comma else '.',
            quoting=csv.QUOTE_NONE,
            keep_default_na=False,
            na_values=['', 'nan', 'NaN'],
            low_memory=False,
        )

    def _find_comma(self, lines: Sequence[int], text: str) -> str:
        for _, column in self._read(text).select_dtypes(exclude='number').items():
            for line, cell in zip(lines, column.tolist(), strict=True):
                if _DECIMAL_COMMA.fullmatch(str(cell)):
                    return f"'{cell.strip()}' in line {line}"
        return ''

    def _column(self, column: Any, heading: Heading, lines: Sequence[int]) -> NDArray[Any]:
        if heading == self._layout.episode:
            return np.asarray(column, object)
        # A float holds a Unix time only to 0.2 microseconds.
        kind = np.longdouble if heading == self._layout.time else np.float64
        if column.dtype.kind in 'iuf':
            return np.asarray(column, kind)
        cells = [str(cell).strip() for cell in np.asarray(column, object)]
        pointed = cells
        if self._comma:
            pointed = CELL_END.join(cells).translate(_SWAP_MARKS).split(CELL_END)
        with suppress(ValueError):
            return np.array(pointed, kind)
        is_flag = heading in self._layout.headings('landed') or heading.name.endswith('_valid')
        words = _EMPTY | _TRUTHS if is_flag else _EMPTY
        numbers = np.empty(len(cells), kind)
        for row, cell in enumerate(pointed):
            try:
                if heading == self._layout.time and (date := _DATE_TIME.fullmatch(cell)):
                    numbers[row] = _minute(date[1], date[3]) + float(date[2].replace(',', '.'))
                    self.dated = True
                else:
                    numbers[row] = words.get(cell.lower(), cell)
            except ValueError:
                raise self._no_number(cells[row], heading, lines[row]) from None
        return numbers

    def _no_number(self, cell: str, heading: Heading, line: int) -> InputError:
        remedy = 'Write a plain number, or leave the cell empty.'
        if '.' in cell and self._comma:
            remedy = f'With {self._comma}, that mixes decimal marks. Use one, and no grouping.'
        elif ',' in cell:
            remedy = 'Its comma may group thousands. Save with decimal points and no grouping.'
        elif heading == self._layout.time:
            remedy = 'Write a number, or a date and time such as 2026-03-05T15:24:37.911.'
        return InputError(f"line {line}: '{heading.text}' is {cell[:40]!r}. {remedy}")


@lru_cache(maxsize=4)
def _minute(text: str, zone: str | None) -> np.longdouble:
    moment = datetime.fromisoformat(text + (zone or '').rstrip('Z'))
    return np.longdouble(moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp())
