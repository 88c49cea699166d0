"""`wm-diag selftest`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wm_diag_ros.cli.options import output_options, print_json, working

if TYPE_CHECKING:
    from wm_diag_ros.studies.reference_table import Row


@click.command(short_help='Inject known faults, and check the numbers against a published table.')
@output_options
def selftest(as_json: bool, out: Path | None, force: bool) -> int:
    """Inject known faults into a sound model, and score it as any other.

    Exits with 1 if a figure differs from the published one.
    """
    from wm_diag_ros.diagnosis.result import DIAGNOSTICS, FORMAT
    from wm_diag_ros.report import folder
    from wm_diag_ros.studies.reference_table import reference_table, sees

    if out:
        folder.check_folder(out, ['selftest.json'], force=force)
    with working('selftest') as progress:
        rows = reference_table(progress)
    seen = {row.fault: {key: sees(row, rows[0], key) for key in DIAGNOSTICS} for row in rows[1:]}
    passed = all(row.matches for row in rows)
    result: dict[str, Any] = {'format': FORMAT, 'passed': passed, 'table': rows, 'seen': seen}
    if out:
        folder.write_folder(out, {'selftest.json': lambda file: file.write(folder.as_json(result))})
    if as_json:
        print_json(result)
    else:
        _show(rows, seen)
    return int(not passed)


def _show(rows: list[Row], seen: dict[str, dict[str, bool]]) -> None:
    from wm_diag_ros.diagnosis.result import DIAGNOSTICS, title
    from wm_diag_ros.report.terminal import console, metres, table

    out, titles = console(), [title(key) for key in DIAGNOSTICS]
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
    matrix = table(['fault'], titles)
    for fault, by_diagnostic in seen.items():
        matrix.add_row(fault, *('seen' if one else 'blind' for one in by_diagnostic.values()))
    out.print(matrix)
