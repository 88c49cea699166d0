"""`wm-diag selftest`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wm_diag_ros.cli.options import output_options, working

if TYPE_CHECKING:
    from rich.console import Console

    from wm_diag_ros.studies.fault_matrix import MatrixRow
    from wm_diag_ros.studies.reference_table import Row


@click.command(short_help='Inject known faults, and check the numbers against a published table.')
@output_options
def selftest(as_json: bool, out: Path | None, force: bool) -> int:
    """Inject known faults into a sound model, and score it as any other.

    Exits with 1 if a figure differs from the published one, or a fault is not named.
    """
    from wm_diag_ros.cli.delivery import deliver
    from wm_diag_ros.diagnosis.result import FORMAT
    from wm_diag_ros.report import folder
    from wm_diag_ros.studies.fault_matrix import fault_matrix
    from wm_diag_ros.studies.reference_table import reference_table

    if out:
        from wm_diag_ros.report.html.files import claim_page

        folder.check_folder(out, ['selftest.json'], force=force)
        page = claim_page(out, 'selftest', force=force)
    with working('the published table') as progress:
        rows = reference_table(progress)
    with working('the matrix') as progress:
        matrix = fault_matrix(progress)
    passed = all(row.matches for row in rows) and all(row.matches for row in matrix)
    result: dict[str, Any] = {'format': FORMAT, 'passed': passed, 'table': rows, 'matrix': matrix}
    result['seen'] = {row.fault: row.seen for row in matrix[1:]}
    beside: dict[str, folder.Writer] = {}
    if out:
        from wm_diag_ros.report.html.selftest_page import write_selftest

        beside[page] = lambda file: write_selftest(file, result)
    deliver(
        result,
        lambda console, _: _show(console, rows, matrix),
        'selftest.json',
        out,
        as_json=as_json,
        beside=beside,
    )
    return int(not passed)


def _show(out: Console, rows: list[Row], matrix: list[MatrixRow]) -> None:
    from wm_diag_ros.diagnosis.result import DIAGNOSTICS, title
    from wm_diag_ros.report.terminal import metres, table

    titles = [title(key) for key in DIAGNOSTICS]
    out.print('256 flights, a sound model and one injected fault; metres\n')
    figures = table(['fault'], ['size', *titles], ['published'])
    for row in rows:
        verdict = 'matches' if row.matches else ' '.join(map(metres, row.published.values()))
        size = f'{row.size:g}' if row.size else ''
        values = map(metres, row.measured.values())
        figures.add_row(row.fault, size, *values, verdict, style=None if row.matches else 'red')
    out.print(figures)
    out.print('\nRows match to four decimals, or to 2% with jitter.')
    out.print(f"D3's baseline is {metres(rows[0].baseline_d3)} m even so: judge the difference.\n")
    out.print('The physics model on a simulated chase. "seen": it leaves OK; a dot: it is blind.\n')
    columns = [
        title(key) if key in DIAGNOSTICS else key.partition('_')[0] for key in matrix[0].seen
    ]
    cells = table(['injected'], columns, ['named'])
    for one in matrix:
        marks = ('seen' if seen else '.' for seen in one.seen.values())
        cells.add_row(one.fault, *marks, ', '.join(one.named), style=None if one.matches else 'red')
    out.print(cells)
