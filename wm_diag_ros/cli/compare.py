"""`wm-diag compare`."""

from __future__ import annotations

from pathlib import Path

import click

from wm_diag_ros.cli.options import PATH, output_options

RESULT_FILE = 'compare.json'


@click.command(short_help='Did a change help? Compare two folders of results.')
@click.argument('before', type=PATH)
@click.argument('after', type=PATH)
@click.option('--reference', metavar='NAME', help='A model in both audits that was not changed.')
@output_options
def compare(
    before: Path, after: Path, reference: str | None, as_json: bool, out: Path | None, force: bool
) -> int:
    """Judge the change from BEFORE to AFTER, two folders from `audit --out` or `probe --out`.

    The verdict is repaired, improved, unchanged, mixed or regressed. The last two exit with 1.
    """
    from wm_diag_ros.cli.delivery import deliver
    from wm_diag_ros.report.folder import Writer, check_folder
    from wm_diag_ros.studies.compare import study
    from wm_diag_ros.studies.compare.folders import read_side
    from wm_diag_ros.studies.compare.result import FAILING
    from wm_diag_ros.studies.compare.text import show_comparison

    pages: dict[str, Writer] = {}
    if out:
        from wm_diag_ros.report.html.files import claim_page

        check_folder(out, [RESULT_FILE], force=force)
        page = claim_page(out, 'compare', force=force)
        from wm_diag_ros.report.html.compare_page import write_comparison

        pages[page] = lambda stream: write_comparison(stream, result)
    result = study.compare(read_side(before), read_side(after), reference)
    deliver(result, show_comparison, RESULT_FILE, out, as_json=as_json, beside=pages)
    return int(result.verdict in FAILING)
