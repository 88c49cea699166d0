"""A CSV's header and rows, whatever separates their cells."""

from __future__ import annotations

import csv
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import NamedTuple, TextIO

from wm_diag_ros.errors import InputError
from wm_diag_ros.recordings.csv_names import Heading, heading, plain

MAX_ROWS = 20_000_000
MAX_LINE = 2**17
MAX_TITLE_LINES = 100
BLOCK_CHARACTERS = 2**21

CELL_END = '\x1f'
"""Takes the separator's place, so that quotes can go and a comma is only ever a decimal one."""

_SEPARATORS = ',;\t| '
_COMMENT_MARKS = '#%'
_BLANK = f'{CELL_END} \t\n'


class Block(NamedTuple):
    lines: list[int]
    rows: list[str]


class Text:
    def __init__(self, stream: TextIO, expected: Collection[str]) -> None:
        self.losses: list[str] = []
        lines = _numbered(stream)
        opening = list(islice(lines, MAX_TITLE_LINES))
        if not opening:
            raise InputError('it is empty.')
        start, self._separator, self.headings = _find_header(opening, expected)
        self._lines = chain(opening[start:], lines)

    def blocks(self) -> Iterator[Block]:
        """Each row has a cell for each heading: with one more or less, values would shift."""
        width = len(self.headings)
        named = max((one.place + 1 for one in self.headings if one.text), default=0)
        block, size = Block([], []), 0
        for number, line in self._lines:
            if line[0] in _COMMENT_MARKS and not line.startswith('#N/A'):
                continue
            row = _row(line, self._separator, self._continuation(number))
            if not row.strip(_BLANK):
                continue
            if row.count(CELL_END) + 1 != width:
                cells = row.split(CELL_END)
                if len(cells) < named and not line.endswith('\n'):
                    self.losses.append(
                        f'The file is cut short in line {number}, which is left out.'
                    )
                    break
                if len(cells) < named or ''.join(cells[width:]).strip():
                    raise InputError(
                        f'line {number} has {len(cells)} cell(s), and the header has {named}: '
                        f'{line.strip()[:60]!r}. Give it one for each column, or delete it.'
                    )
                row = CELL_END.join((cells + [''] * width)[:width])
            block.lines.append(number)
            block.rows.append(row)
            if (size := size + len(row)) > BLOCK_CHARACTERS:
                yield block
                block, size = Block([], []), 0
        if block.rows:
            yield block

    def _continuation(self, number: int) -> Iterator[str]:
        """Read only while a quoted cell is open."""
        for _, line in islice(self._lines, MAX_TITLE_LINES):
            yield line
        raise InputError(f'line {number} opens a quote that is not closed. Close or delete it.')


def _numbered(stream: TextIO) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(partial(stream.readline, MAX_LINE), ''), 1):
        if len(line) == MAX_LINE or number > MAX_ROWS:
            raise InputError(
                f'line {number} is past the limits of {MAX_ROWS:,} lines, '
                f'each under {MAX_LINE:,} characters. Split the file, or drop columns.'
            )
        if number == 1 and line.count('\0') > len(line) // 3:
            raise InputError('it is not UTF-8 text. Save it as "CSV UTF-8".')
        # pandas would end a number at a NUL.
        yield number, line.replace('\0', '\N{REPLACEMENT CHARACTER}')


def _row(line: str, separator: str, continuation: Iterator[str]) -> str:
    if separator == ' ':
        line = ' '.join(line.split())
    if '"' not in line:
        return line.rstrip('\n').replace(separator, CELL_END)
    reader = csv.reader(chain([line], continuation), delimiter=separator, skipinitialspace=True)
    try:
        return CELL_END.join(next(reader)).replace('\n', ' ')
    except csv.Error as error:
        raise InputError(f'a quoted cell in {line[:60]!r} cannot be read: {error}.') from error


def _find_header(
    opening: list[tuple[int, str]], expected: Collection[str]
) -> tuple[int, str, list[Heading]]:
    """The line and separator that give most of the expected names; failing that, most words."""
    best: tuple[tuple[int, int], int, str, list[str]] = (-1, 0), 1, ',', []
    for number, line in opening:
        for separator in _SEPARATORS:
            with suppress(InputError):
                row = _row(line.lstrip(_COMMENT_MARKS), separator, iter(()))
                cells = row.split(CELL_END)
                words = [cell for cell in cells if cell.strip()[:1].isalpha()]
                names = {name for word in words for name in (heading(0, word).name, plain(word))}
                known = sum(name in expected for name in names)
                score = known, 0 if known or separator == ' ' else len(words)
                if score > best[0]:
                    best = score, number, separator, cells
    _, number, separator, cells = best
    return number, separator, [heading(place, cell) for place, cell in enumerate(cells)]
