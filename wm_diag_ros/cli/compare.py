"""`wm-diag compare`."""

from __future__ import annotations

from pathlib import Path

import click

from wm_diag_ros.cli.options import PATH, deliver, output_options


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
    from wm_diag_ros.api.compare import CompareResult, compare
    from wm_diag_ros.studies.compare.result import FAILING

    CompareResult.check_folder(out, force=force)
    result = compare(before, after, reference=reference)
    deliver(result, out, force=force, as_json=as_json)
    return int(result.verdict in FAILING)
