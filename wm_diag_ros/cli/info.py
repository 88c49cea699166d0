"""`wm-diag info`."""

from __future__ import annotations

from pathlib import Path

import click

from wm_diag_ros.cli.options import PATH, deliver, output_options, settings_options, working


@click.command(short_help='Topics, rates, breaks, and what audit would pick.')
@click.argument('recording', type=PATH)
@settings_options
@output_options
def info(
    recording: Path,
    config: Path | None,
    assignments: tuple[str, ...],
    as_json: bool,
    out: Path | None,
    force: bool,
) -> None:
    """Show the topics, rates and breaks of RECORDING, and what audit would pick."""
    from wm_diag_ros.api.load import as_flight
    from wm_diag_ros.pipeline.info import describe
    from wm_diag_ros.report.info_text import InfoResult
    from wm_diag_ros.settings.files import load_settings

    InfoResult.check_folder(out, [recording], force=force)
    with working(recording.name) as progress:
        found = describe(as_flight(recording), load_settings(config, assignments), progress)
    deliver(InfoResult(found), out, force=force, as_json=as_json)
