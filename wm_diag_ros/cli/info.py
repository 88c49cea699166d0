"""`wm-diag info`."""

from __future__ import annotations

from pathlib import Path

import click

from wm_diag_ros.cli.options import PATH, output_options, print_json, settings_options, working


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
    from wm_diag_ros.pipeline.info import describe
    from wm_diag_ros.report import folder
    from wm_diag_ros.settings.files import load_settings

    if out:
        folder.check_folder(out, ['info.json'], [recording], force=force)
    with working(recording.name) as progress:
        found = describe(recording, load_settings(config, assignments), progress)
    if out:
        folder.write_folder(out, {'info.json': lambda stream: stream.write(folder.as_json(found))})
    if as_json:
        print_json(found)
        return
    from wm_diag_ros.report.info_text import show_info
    from wm_diag_ros.report.terminal import console

    show_info(console(), found)
