"""Pieces that every table in the terminal shares."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.diagnosis.issues import Level
from wm_diag_ros.report import view

_STYLES = {'ok': 'green', 'warn': 'bold yellow', 'error': 'bold red', 'stale': 'bold magenta'}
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


def table(left: Sequence[str], right: Sequence[str], last: Sequence[str] = ()) -> Table:
    """With these headings. Those of `right` hold numbers."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in left:
        made.add_column(heading, overflow='fold')
    for heading in right:
        made.add_column(heading, justify='right', no_wrap=True)
    for heading in last:
        made.add_column(heading, overflow='fold')
    return made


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
