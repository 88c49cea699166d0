"""Pieces that every table in the terminal shares."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions
from rich.table import Table
from rich.text import Text

from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.diagnosis.issues import Level
from wm_diag_ros.report import view

_STYLES = {'ok': 'green', 'warn': 'bold yellow', 'error': 'bold red', 'stale': 'bold magenta'}
_GAP, _LONGEST_WORD = 2, 36
Row = tuple[str | Text, str]


def console(**options: Any) -> Console:
    """Without markup, so that users' names stay text."""
    made = Console(markup=False, highlight=False, emoji=False, **options)
    if not made.is_terminal:
        made.width = max(made.width, 120)
    return made


def level_text(level: Level | None) -> Text:
    """In its colour."""
    return Text(level.upper(), _STYLES[level]) if level else Text('-', 'dim')


class Columns:
    """A table with these headings, of which those in `right` hold numbers.

    Texts wrap between words. Columns that still do not fit go into a further table, since rich
    would cut the numbers short and squeeze the names away.
    """

    def __init__(self, left: Sequence[str], right: Sequence[str], last: Sequence[str] = ()) -> None:
        self._headings = [*left, *right, *last]
        self._numbers = range(len(left), len(left) + len(right))
        self._rows: list[tuple[list[str | Text], str | None]] = []

    def add_row(self, *cells: str | Text, style: str | None = None) -> None:
        """Cells that are left out at its end stay empty."""
        self._rows.append(([*cells, *[''] * (len(self._headings) - len(cells))], style))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Table | str]:
        least, full = zip(*map(self._widths, range(len(self._headings))), strict=True)
        parts: list[dict[int, int]] = [{0: least[0]}]
        for at in range(1, len(least)):
            if len(parts[-1]) > 1 and _span(parts[-1]) + _GAP + least[at] > options.max_width:
                parts.append({0: least[0]})
            parts[-1][at] = least[at]
        for widths in parts:
            # What is left over goes first to those that lack least, as they then need not wrap.
            for at in sorted(widths, key=lambda at: (at in self._numbers, full[at] - least[at])):
                widths[at] = min(full[at], least[at] + max(options.max_width - _span(widths), 0))
            if widths is not parts[0]:
                yield ''
            yield self._part(widths)

    def _widths(self, at: int) -> tuple[int, int]:
        """The least that a column can do with, and what it takes unwrapped."""
        heading, cells = self._headings[at], [str(row[at]) for row, _ in self._rows]
        full = max(map(cell_len, ['.', heading, *cells]))
        if at in self._numbers:
            return max(map(cell_len, ['.', *heading.split(), *cells])), full
        word = max(map(cell_len, ' '.join([heading, *cells]).split()), default=0)
        return min(max(word, 1, full // 3), _LONGEST_WORD), full

    def _part(self, widths: dict[int, int]) -> Table:
        made = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0))
        for at, width in widths.items():
            side: Any = 'right' if at in self._numbers else 'left'
            made.add_column(self._headings[at], justify=side, overflow='fold', width=width)
        for cells, style in self._rows:
            made.add_row(*(cells[at] for at in widths), style=style)
        return made


def _span(widths: dict[int, int]) -> int:
    return sum(widths.values()) + _GAP * len(widths) - 1


def labelled(rows: Iterable[Row]) -> Table:
    """Texts, each behind its label."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style='dim', no_wrap=True)
    grid.add_column(overflow='fold')
    for row in rows:
        grid.add_row(*row)
    return grid


def finding_rows(findings: Sequence[Finding]) -> list[Row]:
    """Each fault once, with all its evidence."""
    rows: list[Row] = []
    for fault in dict.fromkeys(finding.fault for finding in findings):
        same = [finding for finding in findings if finding.fault == fault]
        evidence = '\n'.join(finding.evidence for finding in same)
        rows.append((Text(fault, 'bold'), f'{evidence}\n{view.advice(same[0])}'))
    return rows


def remarks(findings: Sequence[Finding], notes: Iterable[str]) -> list[Row]:
    """Findings, and then notes."""
    return [*finding_rows(findings), *(('note', note) for note in notes)]
