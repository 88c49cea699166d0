"""A CSV's header and rows, whatever separates their cells."""

from __future__ import annotations

import csv
import re
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice, product
from typing import TextIO

from wm_diag_ros.errors import InputError
from wm_diag_ros.recordings.tables.names import Heading, heading, plain

MAX_LINE = 2**17
MAX_TITLE_LINES = 100
MAX_OTHER_LINES = 10
COMMENT_MARKS = '#%'

CELL_END = '\x1f'
"""Takes the separator's place, so that quotes can go and a comma is only ever a decimal one."""

_SEPARATORS = ',;\t| '
_SPREADSHEET_ERROR = re.compile(r'#(N/A|DIV/0!|(VALUE|REF|NUM|NULL)!|NAME\?)')


class Text:
    """Finds the header by the `expected` names.

    pandas fills up a row that lacks cells and forgets which line it was, so rows are cut here.
    """

    def __init__(self, stream: TextIO, expected: Collection[str]) -> None:
        self.notes: list[str] = []
        self.losses: list[str] = []
        lines = enumerate(iter(partial(stream.readline, MAX_LINE), ''), 1)
        self.opening = list(islice(lines, MAX_TITLE_LINES))
        if not self.opening:
            raise InputError('it is empty.')
        self._rest = lines
        self.start, self.separator, self.headings = _find_header(self.opening, expected)
        """The header's line, or 0 to read from the first."""

    def first_rows(self) -> list[list[str]]:
        """The cells of the rows that were read in the search for the header."""
        rows = []
        with suppress(InputError):
            for _, row, _ in self._rows(iter(self.opening[self.start :])):
                rows.append(row.split(CELL_END))
        return rows

    def rows(self, time: Heading | None = None) -> Iterator[tuple[int, str]]:
        """Line numbers and rows. Each has a cell for each heading, or values would shift.

        Given the `time` column, a few lines may be no rows: those with one cell, and last lines
        that lack cells or have a word for a time.
        """
        width = len(self.headings)
        for number, row, line in self._without_footer(time):
            if row.count(CELL_END) + 1 != width:
                cells = row.split(CELL_END)
                if time and len(cells) == 1 and len(self.notes) < MAX_OTHER_LINES:
                    self._leave_out(number, line)
                    continue
                if len(cells) < width or ''.join(cells[width:]).strip():
                    raise InputError(
                        f'line {number} has {len(cells)} cell(s), and the header has {width}: '
                        f'{line.strip()[:60]!r}. Give it one for each column, or delete it.'
                    )
                row = CELL_END.join(cells[:width])
            yield number, row

    def _without_footer(self, time: Heading | None) -> Iterator[tuple[int, str, str]]:
        rows = self._rows(chain(self.opening[self.start :], self._rest))
        last = deque(islice(rows, MAX_OTHER_LINES))
        for following in rows:
            last.append(following)
            yield last.popleft()
        while last:
            number, row, line = last[-1]
            short = len(cells := row.split(CELL_END)) < len(self.headings)
            if short and not line.endswith('\n'):
                self.losses.append(f'The file is cut short in line {number}, which is left out.')
            elif time and (short or _is_word(cells[time.place])):
                self._leave_out(number, line)
            else:
                break
            last.pop()
        yield from last

    def _leave_out(self, number: int, line: str) -> None:
        self.notes.append(f'Line {number} is no row, and is left out: {line.strip()[:60]!r}.')

    def _rows(self, lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str, str]]:
        for number, line in lines:
            if line[0] not in COMMENT_MARKS or _SPREADSHEET_ERROR.match(line):
                row = _row(number, line, self.separator, lines)
                if row.strip():  # CELL_END counts as a space
                    yield number, row, line


def _is_word(cell: str) -> bool:
    return cell.strip().lstrip('/_')[:1].isalpha()


def _row(number: int, line: str, separator: str, following: Iterator[tuple[int, str]]) -> str:
    if len(line) == MAX_LINE:
        raise InputError(f'line {number} is past the limit of {MAX_LINE:,} characters.')
    if separator == ' ':
        line = ' '.join(line.split())
    if '"' not in line:
        return line.rstrip('\n').replace(separator, CELL_END)
    # The reader takes further lines only while a quoted cell is open, and None stops it.
    lines = chain([line], (more for _, more in islice(following, MAX_TITLE_LINES)), [None])
    try:
        cells = next(csv.reader(lines, delimiter=separator, skipinitialspace=True))  # type: ignore[arg-type]
    except csv.Error:
        raise InputError(f'line {number} opens a quote that is not closed. Mend it.') from None
    return CELL_END.join(cells).replace('\n', ' ')


def _find_header(
    opening: list[tuple[int, str]], expected: Collection[str]
) -> tuple[int, str, list[Heading]]:
    """The line and separator that give most of the expected names; failing that, most words."""
    best: tuple[tuple[int, int], int, str, list[str]] = (-1, 0), 0, ',', []
    for (number, line), separator in product(opening, _SEPARATORS):
        with suppress(InputError):
            row = _row(number, line.lstrip(COMMENT_MARKS), separator, iter(()))
            if separator == ' ':  # In `t [s] x [m]`, the units are no columns.
                row = re.sub(rf'{CELL_END}(?=[\[(])', ' ', row)
            cells = row.rstrip().split(CELL_END)
            words = [cell for cell in cells if _is_word(cell)]
            names = {name for word in words for name in (heading(0, word).name, plain(word))}
            known = sum(name in expected for name in names)
            if (score := (known, 0 if known or separator == ' ' else len(words))) > best[0]:
                best = score, number, separator, cells
    _, number, separator, cells = best
    return number, separator, [heading(place, cell) for place, cell in enumerate(cells)]
