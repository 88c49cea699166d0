"""A CSV's header and rows, whatever separates their cells."""

from __future__ import annotations

import csv
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice, product
from typing import TextIO

from wm_diag_ros.errors import InputError
from wm_diag_ros.recordings.tables.names import Heading, heading, plain

MAX_LINE = 2**17
MAX_TITLE_LINES = 100

CELL_END = '\x1f'
"""Takes the separator's place, so that quotes can go and a comma is only ever a decimal one."""

_SEPARATORS = ',;\t| '
_COMMENT_MARKS = '#%'


class Text:
    """Finds the header by the `expected` names.

    pandas fills up a row that lacks cells and forgets which line it was, so rows are cut here.
    """

    def __init__(self, stream: TextIO, expected: Collection[str]) -> None:
        self.losses: list[str] = []
        lines = enumerate(iter(partial(stream.readline, MAX_LINE), ''), 1)
        if not (opening := list(islice(lines, MAX_TITLE_LINES))):
            raise InputError('it is empty.')
        start, self._separator, self.headings = _find_header(opening, expected)
        self._lines = chain(opening[start:], lines)

    def rows(self) -> Iterator[tuple[int, str]]:
        """Line numbers and rows. Each has a cell for each heading, or values would shift."""
        width = len(self.headings)
        for number, line in self._lines:
            if line[0] in _COMMENT_MARKS and not line.startswith('#N/A'):
                continue
            row = _row(number, line, self._separator, self._lines)
            if not row.strip():  # CELL_END counts as a space
                continue
            if row.count(CELL_END) + 1 != width:
                cells = row.split(CELL_END)
                if len(cells) < width and not line.endswith('\n'):
                    self.losses.append(
                        f'The file is cut short in line {number}, which is left out.'
                    )
                    return
                if len(cells) < width or ''.join(cells[width:]).strip():
                    raise InputError(
                        f'line {number} has {len(cells)} cell(s), and the header has {width}: '
                        f'{line.strip()[:60]!r}. Give it one for each column, or delete it.'
                    )
                row = CELL_END.join(cells[:width])
            yield number, row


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
            row = _row(number, line.lstrip(_COMMENT_MARKS), separator, iter(()))
            cells = row.rstrip().split(CELL_END)
            words = [cell for cell in cells if cell.strip()[:1].isalpha()]
            names = {name for word in words for name in (heading(0, word).name, plain(word))}
            known = sum(name in expected for name in names)
            if (score := (known, 0 if known or separator == ' ' else len(words))) > best[0]:
                best = score, number, separator, cells
    _, number, separator, cells = best
    return number, separator, [heading(place, cell) for place, cell in enumerate(cells)]
