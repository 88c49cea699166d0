"""A CSV, through pandas. A cell that is neither a number nor empty stops the reading."""

from __future__ import annotations

import csv
import io
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.errors import InputError
from wm_diag_ros.recordings.in_memory import InMemory
from wm_diag_ros.recordings.tables.layout import Layout, expected_names, lay_out
from wm_diag_ros.recordings.tables.names import Heading
from wm_diag_ros.recordings.tables.table import check_size, from_columns
from wm_diag_ros.recordings.tables.text import CELL_END, NO_HEADER, Text
from wm_diag_ros.settings import Settings

BLOCK_CELLS = 2**18

_EMPTY = dict.fromkeys(('', 'na', 'n/a', '#n/a', 'null', 'none'), 'nan')
_FLAGS = _EMPTY | {'true': '1', 'yes': '1', 'false': '0', 'no': '0'}
_DECIMAL_COMMA = re.compile(r'[-+]?(?![1-9]\d{0,2},\d{3}$)\d+,\d+([eE][-+]?\d+)?')
"""Not `1,234`, whose comma may group thousands."""
_DECIMAL_POINT = re.compile(r'\.(?!\d{3}(?!\d))|(?<!\d)0?\.|\d{4}\.')
"""Not `1.234`, whose point may group thousands where commas separate no cells."""
_GROUPED = re.compile(r'[-+]?\d+\.\d{3}')
_SWAP_MARKS = str.maketrans(',.', '.,')
_DATE_TIME = re.compile(r'\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d([.,]\d+)? ?(Z|[-+]\d\d:\d\d)?')


def load(path: Path, settings: Settings) -> InMemory:
    """Reads the columns that are used, a block of rows at a time."""
    with path.open(encoding='utf-8-sig') as stream:
        text = Text(stream, expected_names(settings))
        parser = _Parser(layout := lay_out(text.headings, settings), text)
        rows, size = text.rows(layout.time), BLOCK_CELLS // len(text.headings) + 1
        lines, blocks = [], []
        while block := dict(islice(rows, size)):
            lines.append(np.fromiter(block, np.int64))
            check_size(lines[-1][-1])
            blocks.append(parser.parse(block))
    if not blocks:
        raise InputError('it has a header and no rows: nothing was recorded. Give another file.')
    columns = {one: np.concatenate([block.pop(one) for block in blocks]) for one in parser.used}
    if text.is_tum and np.mean(abs(sum(columns[q] ** 2 for q in parser.used[4:]) - 1) > 0.1) > 0.5:
        raise InputError(NO_HEADER)
    layout.notes += text.notes
    return from_columns(
        'CSV', layout, columns, settings, np.concatenate(lines), text.losses, dated=parser.dated
    )


class _Parser:
    def __init__(self, layout: Layout, text: Text) -> None:
        self.used = text.headings if text.is_tum else layout.used
        self.dated = False
        self._layout = layout
        self._may_group = text.separator in ';\t'
        self._comma: str | None = None
        """Where the first block shows a decimal comma; empty if it shows none."""

    def parse(self, block: dict[int, str]) -> dict[Heading, NDArray[Any]]:
        # pandas would end a number at a NUL.
        text = ''.join(block.values()).replace('\0', '\N{SYMBOL FOR NULL}')
        if self._comma is None:
            self._comma = self._find(_DECIMAL_COMMA, block) if ',' in text else ''
            in_doubt = self._may_group and not (self._comma or _DECIMAL_POINT.search(text))
            if in_doubt and '.' in text and (cell := self._find(_GROUPED, block)):
                raise InputError(
                    f'the point of {cell} may group thousands, as each has three digits after it. '
                    'Save with no grouping, and with commas between the cells.'
                )
        table = pd.read_csv(
            io.BytesIO(text.replace('\N{MINUS SIGN}', '-').encode()),
            sep=CELL_END,
            header=None,
            usecols=[one.place for one in self.used],
            dtype={one.place: object for one in (self._layout.time, self._layout.episode) if one},
            decimal=',' if self._comma else '.',
            quoting=csv.QUOTE_NONE,
            keep_default_na=False,
            na_values=['', 'nan', 'NaN'],
            low_memory=False,
        )
        return {one: self._column(np.asarray(table[one.place]), one, block) for one in self.used}

    def _find(self, pattern: re.Pattern[str], block: dict[int, str]) -> str:
        """The first such cell that is used, and its line."""
        for line, row in block.items():
            cells = row.replace('\N{MINUS SIGN}', '-').split(CELL_END)
            for one in self.used:
                if pattern.fullmatch(cell := cells[one.place].strip()):
                    return f"'{cell}' in line {line}"
        return ''

    def _column(self, cells: NDArray[Any], column: Heading, lines: dict[int, str]) -> NDArray[Any]:
        """Only a column with words or dates is gone through a cell at a time."""
        if column == self._layout.episode:
            return cells
        # A float holds a Unix time only to 0.2 microseconds.
        is_time = column == self._layout.time
        kind = np.longdouble if is_time else np.float64
        if cells.dtype.kind in 'iuf':
            return cells.astype(kind)
        marks = _SWAP_MARKS if self._comma else {}
        with suppress(ValueError):
            return np.array(CELL_END.join(map(str, cells)).translate(marks).split(CELL_END), kind)
        is_flag = column in self._layout.headings('landed') or column.name.endswith('_valid')
        words, numbers = _FLAGS if is_flag else _EMPTY, np.empty(len(cells), kind)
        for row, (line, given) in enumerate(zip(lines, cells, strict=True)):
            cell = str(given).strip()
            try:
                if is_time and _DATE_TIME.fullmatch(cell):
                    numbers[row] = kind(pd.Timestamp(cell.replace(',', '.')).value) / SECOND
                    self.dated = True
                else:
                    numbers[row] = words.get(cell.lower()) or cell.translate(marks)
            except (ValueError, OverflowError):
                said = f"line {line}: '{column.text}' is {cell[:40]!r}."
                raise InputError(f'{said} {self._remedy(cell, is_time=is_time)}') from None
        return numbers

    def _remedy(self, cell: str, *, is_time: bool) -> str:
        if '.' in cell and self._comma:
            return f'With {self._comma}, that mixes decimal marks. Use one, and no grouping.'
        if ',' in cell:
            return 'Its comma may group thousands. Save with decimal points and no grouping.'
        if is_time:
            return 'Write a number, or a date and time such as 2026-03-05T15:24:37.911.'
        return 'Write a plain number, or leave the cell empty.'
