"""`wm-diag selftest`."""

from __future__ import annotations

from pathlib import Path

import click

from wm_diag_ros.cli.options import deliver, output_options, working


@click.command(short_help='Inject known faults, and check the numbers against a published table.')
@output_options
def selftest(as_json: bool, out: Path | None, force: bool) -> int:
    """Inject known faults into a sound model, and score it as any other.

    Exits with 1 if a figure differs from the published one, or a fault is not named.
    """
    from wm_diag_ros.studies.selftest import SelftestResult, run_selftest

    SelftestResult.check_folder(out, force=force)
    with working('selftest') as progress:
        result = run_selftest(progress)
    deliver(result, out, force=force, as_json=as_json)
    return int(not result.to_dict()['passed'])
