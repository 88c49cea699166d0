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

MAX_LINE, MAX_TITLE_LINES, MAX_OTHER_LINES = 2**17, 100, 10
CELL_END = '\x1f'
"""Takes the separator's place, so that quotes can go and a comma is only ever a decimal one."""
NO_HEADER = (
    'it has no header, and is no TUM trajectory (time, position and a unit quaternion, between '
    'spaces). Add a first line that names the columns, such as t,x,y,z.'
)

_TUM = ['timestamp', 'tx', 'ty', 'tz', 'qx', 'qy', 'qz', 'qw']
_COMMENT = re.compile(r'%|#(?!N/A|DIV/0!|(VALUE|REF|NUM|NULL)!|NAME\?)')
_NUMBERS = re.compile(r'[-+.\deE\s,;|]+')
_WORD = re.compile(r'\s*[/_]*[^\W\d_]')

Lines = Iterator[tuple[int, str]]


class Text:
    """Finds the header by the `expected` names.

    pandas fills up a row that lacks cells and forgets which line it was, so rows are cut here.
    """

    def __init__(self, stream: TextIO, expected: Collection[str]) -> None:
        self.notes: list[str] = []
        self.losses: list[str] = []
        lines = enumerate(iter(partial(stream.readline, MAX_LINE), ''), 1)
        if not (opening := list(islice(lines, MAX_TITLE_LINES))):
            raise InputError('it is empty.')
        start, self.separator, names = _find_header(opening, expected)
        if not start:
            self.notes.append(f'It has no header, and is read as TUM: {" ".join(names)}.')
        self.is_tum = not start
        self.headings = [heading(*named) for named in enumerate(names)]
        rest = _cut(chain(opening[start:], lines), self.separator)
        first = list(islice(rest, MAX_TITLE_LINES))
        self._rows = chain(first, rest)
        # A header may end in names that no row fills, if nothing is made of them.
        width = max((row.count(CELL_END) + 1 for _, row in first), default=len(names))
        if (spare := self.headings[width:]) and not any(one.name in expected for one in spare):
            del self.headings[width:]
            self.notes.append(
                f"The rows have no cells for '{spare[0].text}' and the names after it."
            )

    def rows(self, time: Heading) -> Lines:
        """Line numbers and rows. Each has a cell for each heading, or values would shift."""
        width = len(self.headings)
        for number, row in self._without_footer(time):
            if row.count(CELL_END) + 1 != width:
                cells = row.split(CELL_END)
                if len(cells) == 1 and len(self.notes) < MAX_OTHER_LINES:
                    self._leave_out(number, row)
                    continue
                if len(cells) < width or ''.join(cells[width:]).strip():
                    raise InputError(
                        f'line {number} has {len(cells)} cell(s), and the header has {width}: '
                        f'{self._shown(row)}. Give it one for each column, or delete it.'
                    )
            yield number, row

    def _without_footer(self, time: Heading) -> Lines:
        """A footer is a few last lines that lack cells, or have a word for a time."""
        last = deque(islice(self._rows, MAX_OTHER_LINES))
        for following in self._rows:
            last.append(following)
            yield last.popleft()
        while last:
            number, row = last[-1]
            short = len(cells := row.split(CELL_END)) < len(self.headings)
            if short and not row.endswith('\n'):
                self.losses.append(f'The file is cut short in line {number}, which is left out.')
            elif short or _WORD.match(cells[time.place]):
                self._leave_out(number, row)
            else:
                break
            last.pop()
        yield from last

    def _leave_out(self, number: int, row: str) -> None:
        self.notes.append(f'Line {number} is no row, and is left out: {self._shown(row)}.')

    def _shown(self, row: str) -> str:
        return repr(row.replace(CELL_END, self.separator).strip()[:60])


def _cut(lines: Lines, separator: str) -> Lines:
    """The rows, with CELL_END between their cells and with their line's end, if it has one."""
    for number, line in lines:
        if len(line) == MAX_LINE:
            raise InputError(f'line {number} is past the limit of {MAX_LINE:,} characters.')
        if line[0] in '#%' and _COMMENT.match(line):
            continue
        text = ' '.join(line.split()) + '\n' * line.endswith('\n') if separator == ' ' else line
        row = text.replace(separator, CELL_END)
        if '"' in text:
            # The reader takes further lines only while a quoted cell is open, and None stops it.
            more = chain([text], (one for _, one in islice(lines, MAX_TITLE_LINES)), [None])
            try:
                cells = next(csv.reader(more, delimiter=separator, skipinitialspace=True))  # type: ignore[arg-type]
            except csv.Error:
                raise InputError(
                    f'line {number} opens a quote that is not closed. Mend it.'
                ) from None
            row = CELL_END.join(cells).replace('\n', ' ') + '\n' * line.endswith('\n')
        if row.strip():  # CELL_END counts as a space
            yield number, row


def _find_header(
    opening: list[tuple[int, str]], expected: Collection[str]
) -> tuple[int, str, list[str]]:
    """The line, separator and cells with most of the expected names; failing that, most words.

    Of the files with no header, only a TUM trajectory says what its columns are. Its line is 0.
    """
    best: tuple[int, str, list[str]] = 1, ',', []
    most = 0, 0
    for (number, line), separator in product(opening, ',;\t| '):
        with suppress(InputError, StopIteration):
            _, row = next(_cut(iter([(number, line.lstrip('#%') or '\n')]), separator))
            if separator == ' ':  # In `t [s] x [m]`, the units are no columns.
                row = re.sub(rf'{CELL_END}(?=[\[(])', ' ', row)
            words = list(filter(_WORD.match, cells := row.rstrip().split(CELL_END)))
            names = {name for word in words for name in (heading(0, word).name, plain(word))}
            known = sum(name in expected for name in names)
            if (score := (known, 0 if known or separator == ' ' else len(words))) > most:
                most, best = score, (number, separator, cells)
    first = next((line for _, line in opening if line.strip()[:1] not in '#%'), '')
    if most[0] < 3 and _NUMBERS.fullmatch(first):
        if len(first.split()) == len(_TUM) and ', ' not in first:
            return 0, ' ', _TUM
        if not most[0] and best[0] == 1 and opening[0][1] == first:
            raise InputError(NO_HEADER)
    return best
