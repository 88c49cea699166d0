"""Pieces that every table in the terminal shares."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from wm_diag_ros.core.breaks import Break
from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.diagnosis.result import FlightResult, Level

_STYLES = {'ok': 'green', 'warn': 'bold yellow', 'error': 'bold red', 'stale': 'bold magenta'}
_BREAKS_SHOWN = 8


def console() -> Console:
    """Without markup, so that users' names stay text."""
    made = Console(markup=False, highlight=False, emoji=False)
    if not made.is_terminal:
        made.width = max(made.width, 120)
    return made


def level_text(level: Level | None) -> Text:
    return Text(level.upper(), _STYLES[level]) if level else Text('-', 'dim')


def metres(value: float) -> str:
    if math.isnan(value):
        return '-'
    return f'{value:.4f}' if value < 1e4 else f'{value:.3g}'


def counted(counts: dict[str, int]) -> str:
    return ', '.join(f'{count:,} {name.replace("_", " ")}' for name, count in counts.items())


def table(left: Sequence[str], right: Sequence[str], last: Sequence[str] = ()) -> Table:
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in left:
        made.add_column(heading, overflow='fold')
    for heading in right:
        made.add_column(heading, justify='right', no_wrap=True)
    for heading in last:
        made.add_column(heading, overflow='fold')
    return made


def labelled(rows: Iterable[tuple[str | Text, str]]) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style='dim', no_wrap=True)
    grid.add_column(overflow='fold')
    for row in rows:
        grid.add_row(*row)
    return grid


def finding_rows(findings: Sequence[Finding]) -> list[tuple[str | Text, str]]:
    rows: list[tuple[str | Text, str]] = []
    for fault in dict.fromkeys(finding.fault for finding in findings):
        same = [finding for finding in findings if finding.fault == fault]
        evidence = '\n'.join(finding.evidence for finding in same)
        rows.append(
            (Text(fault, 'bold'), f'{evidence}\nFamily: {same[0].family}. {same[0].advice}')
        )
    return rows


def remarks(findings: Sequence[Finding], notes: Iterable[str]) -> list[tuple[str | Text, str]]:
    return [*finding_rows(findings), *(('note', note) for note in notes)]


def flight_rows(flight: FlightResult, breaks: Sequence[Break]) -> list[tuple[str | Text, str]]:
    airborne = flight.seconds_airborne
    rows: list[tuple[str | Text, str]] = [
        (
            'flight',
            f'{flight.seconds:,.1f} s'
            + ('' if airborne is None else f', {airborne:,.1f} s of it airborne')
            + f'; a state every {1000 * flight.state_period:.3g} ms',
        )
    ]
    lines = [_described(one) for one in breaks[:_BREAKS_SHOWN]]
    if len(breaks) > _BREAKS_SHOWN:
        lines.append(f'... in all {counted(flight.break_counts)}')
    rows.append(('breaks', '\n'.join(lines) or 'none'))
    if flight.dropped:
        rows.append(('dropped', counted(flight.dropped)))
    if flight.occlusions or flight.targets_lost:
        lost = f', and {flight.targets_lost} that never ended' if flight.targets_lost else ''
        rows.append(('occlusions', f'{flight.occlusions}{lost}'))
    if one := flight.estimator:
        text = (
            f'off by {metres(one.mean)} m over {one.lead:.2g} s (P95 {metres(one.p95)}); '
            f'drifts up to {metres(one.drift_max)} m from the truth'
        )
        rows.append(('estimator', text))
    return rows


def _described(one: Break) -> str:
    size = (
        f'{one.metres:.2f} m' if one.kind in ('reset', 'position_jump') else f'{one.seconds:.2f} s'
    )
    where = '' if one.stream == 'state' else ', in the truth'
    return f'{one.kind.replace("_", " ")} at {one.time:.1f} s ({size}{where})'
