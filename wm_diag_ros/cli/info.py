"""`wm-diag info`."""

from __future__ import annotations

from pathlib import Path

import click

from wm_diag_ros.cli.options import PATH, output_options, settings_options, working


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
    from wm_diag_ros.cli.delivery import deliver
    from wm_diag_ros.pipeline.info import describe
    from wm_diag_ros.report import folder
    from wm_diag_ros.report.info_text import show_info
    from wm_diag_ros.settings.files import load_settings

    if out:
        folder.check_folder(out, ['info.json'], [recording], force=force)
    with working(recording.name) as progress:
        found = describe(recording, load_settings(config, assignments), progress)
    deliver(found, show_info, 'info.json', out, as_json=as_json)
