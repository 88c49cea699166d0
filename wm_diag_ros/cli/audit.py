"""`wm-diag audit`."""

from __future__ import annotations

from pathlib import Path

import click

from wm_diag_ros.cli.options import (
    PATH,
    deliver,
    exit_code,
    fail_on_option,
    output_options,
    settings_options,
    sigterm_as_interrupt,
    worker_options,
    working,
)


@click.command(short_help='Score the predictions in recordings, or run a model on them.')
@click.argument('recordings', nargs=-1, required=True, type=PATH, metavar='RECORDING...')
@click.option(
    '--model',
    'models',
    multiple=True,
    metavar='M',
    help='Run this model: hold, constant-velocity, physics, module:Name, file.py:Name or a fit. '
    """Arguments may follow, as in 'mine.py:Net(ckpt="a.pt")'.""",
)
@click.option('--by', multiple=True, metavar='SIGNAL', help='Split the error by this signal too.')
@click.option('--table', type=PATH, metavar='FILE', help='Write the ranking as .md, .tex or .csv.')
@worker_options
@settings_options
@output_options
@fail_on_option
def audit(
    recordings: tuple[Path, ...],
    models: tuple[str, ...],
    by: tuple[str, ...],
    table: Path | None,
    jobs: int | None,
    cluster: str | None,
    config: Path | None,
    assignments: tuple[str, ...],
    as_json: bool,
    out: Path | None,
    force: bool,
    fail_on: str,
) -> int:
    """Score the predictions in each RECORDING, or run --model on it.

    The recording is only read, and no ROS is needed. example:px4 is a flight to try it on.
    """
    from wm_diag_ros.api.audit import AuditResult, audit
    from wm_diag_ros.report.folder import check_file
    from wm_diag_ros.report.ranking_table import form_of
    from wm_diag_ros.settings.files import load_settings

    settings = load_settings(config, assignments)
    AuditResult.check_folder(out, recordings, force=force)
    if table:
        form_of(table)
        check_file(table, recordings, force=force)
    several = len(recordings) > 1
    label = f'{len(recordings):,} recordings' if several else recordings[0].name
    with sigterm_as_interrupt():
        with working(label) as progress:
            result = audit(
                recordings,
                models,
                settings,
                by=by,
                # One job has a worker too: it computes as several would, and may crash alone.
                jobs=jobs or (1 if cluster is None else None),
                cluster=cluster,
                keep_rows=bool(out),
                scratch=out,
                progress=progress,
            )
        if table:
            result.save_table(table, force=force)
        deliver(result, out, force=force, as_json=as_json)
    return exit_code(result.level, fail_on) or int(bool(result.report.missing))
