"""`wm-diag selftest`: the published table and the matrix of faults, as one result."""

from __future__ import annotations

from typing import TextIO

from rich.console import Console

from wm_diag_ros.diagnosis.result import FORMAT
from wm_diag_ros.engine.metrics import METRICS
from wm_diag_ros.pipeline.audit import Progress
from wm_diag_ros.report.result import Result
from wm_diag_ros.report.terminal import Columns
from wm_diag_ros.report.view import figure
from wm_diag_ros.studies.fault_matrix import MatrixRow, fault_matrix
from wm_diag_ros.studies.reference_table import Row, reference_table


class SelftestResult(Result):
    """What the selftest finds."""

    files = ('selftest.json',)
    page = 'selftest'

    def show(self, console: Console) -> None:
        """Prints it on this rich console."""
        _show(console, self._data['table'], self._data['matrix'])

    def _write_page(self, stream: TextIO) -> None:
        from wm_diag_ros.report.html.selftest_page import write_selftest

        write_selftest(stream, self._data)


def run_selftest(progress: Progress) -> SelftestResult:
    """Runs both halves."""
    rows = reference_table(lambda done, total: progress(done, 2 * total))
    matrix = fault_matrix(lambda done, total: progress(total + done, 2 * total))
    passed = all(row.matches for row in rows) and all(row.matches for row in matrix)
    seen = {row.fault: row.seen for row in matrix[1:]}
    found = {'format': FORMAT, 'passed': passed, 'table': rows, 'matrix': matrix, 'seen': seen}
    return SelftestResult(found)


def _show(out: Console, rows: list[Row], matrix: list[MatrixRow]) -> None:
    titles = [METRICS[key].title for key in rows[0].published]
    out.print('256 flights, a sound model and one injected fault; metres\n')
    figures = Columns(['fault'], ['size', *titles], ['published'])
    for row in rows:
        verdict = 'matches' if row.matches else ' '.join(map(figure, row.published.values()))
        size = f'{row.size:g}' if row.size else ''
        values = map(figure, row.measured.values())
        figures.add_row(row.fault, size, *values, verdict, style=None if row.matches else 'red')
    out.print(figures)
    out.print('\nRows match to four decimals, or to 2% with jitter.')
    out.print(f"D3's baseline is {figure(rows[0].baseline_d3)} m even so: judge the difference.\n")
    out.print('The physics model on a simulated chase. "seen": it leaves OK; a dot: it is blind.\n')
    columns = [
        METRICS[key].title if key in METRICS else key.partition('_')[0] for key in matrix[0].seen
    ]
    cells = Columns(['injected'], columns, ['named'])
    for one in matrix:
        marks = ('seen' if seen else '.' for seen in one.seen.values())
        cells.add_row(one.fault, *marks, ', '.join(one.named), style=None if one.matches else 'red')
    out.print(cells)
