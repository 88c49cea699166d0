"""`wm-diag audit`."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wm_diag_ros.cli.options import (
    PATH,
    exit_code,
    fail_on_option,
    output_options,
    print_json,
    settings_options,
    sigterm_as_interrupt,
    working,
)
from wm_diag_ros.errors import InputError

if TYPE_CHECKING:
    from wm_diag_ros.diagnosis.result import Report
    from wm_diag_ros.pipeline.fleet import Finished
    from wm_diag_ros.report.audit_parts import Auditor, Gathered, Part
    from wm_diag_ros.settings import Settings

FILES = ('predictions.csv', 'report.json')


@click.command(short_help='Score the predictions in recordings, or run a model on them.')
@click.argument('recordings', nargs=-1, required=True, type=PATH, metavar='RECORDING...')
@click.option(
    '--model',
    'models',
    multiple=True,
    metavar='M',
    help='Run this model: hold, constant-velocity, physics, module:Name, file.py:Name or a fit.',
)
@click.option(
    '--jobs', type=click.IntRange(1), metavar='N', help='Audit so many recordings at once.'
)
@click.option('--cluster', metavar='ADDRESS', help='Audit on the workers of this Dask scheduler.')
@settings_options
@output_options
@fail_on_option
def audit(
    recordings: tuple[Path, ...],
    models: tuple[str, ...],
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

    The recording is only read, and no ROS is needed.
    """
    from wm_diag_ros.settings.files import load_settings

    if jobs and cluster is not None:
        raise InputError('--cluster uses all the workers of the cluster. Leave out --jobs.')
    settings = load_settings(config, assignments)
    with sigterm_as_interrupt():
        report = run_audit(
            recordings, settings, models, out, force=force, jobs=jobs or 1, cluster=cluster
        )
    show(report, as_json=as_json)
    return exit_code(report.level, fail_on) or int(bool(report.missing))


def run_audit(
    recordings: Sequence[Path],
    settings: Settings,
    names: Sequence[str],
    out: Path | None,
    *,
    force: bool,
    jobs: int = 1,
    cluster: str | None = None,
) -> Report:
    from wm_diag_ros.report.audit_parts import Auditor, Gathered
    from wm_diag_ros.report.folder import as_json, check_folder, write_folder

    if out:
        from wm_diag_ros.report.html.files import claim_page

        check_folder(out, FILES, recordings, force=force)
        page = claim_page(out, 'audit', force=force)
    if not names and any(vars(settings.inject).values()):
        raise InputError('Faults are injected into a model that is run here. Add --model.')
    auditor = Auditor(settings, names, len(recordings), for_folder=bool(out))
    with contextlib.closing(Gathered(recordings, out)) as gathered:
        _audit_each(auditor, recordings, gathered, jobs, cluster)
        report = gathered.report()
        if out:
            from wm_diag_ros.report.html.audit_page import write_audit

            write_folder(
                out,
                {
                    'predictions.csv': gathered.write_rows,
                    'report.json': lambda stream: stream.write(as_json(report)),
                    page: lambda stream: write_audit(stream, report, gathered.drawn),
                },
            )
    return report


def _audit_each(
    auditor: Auditor, paths: Sequence[Path], gathered: Gathered, jobs: int, cluster: str | None
) -> None:
    if cluster is None and not paths[1:]:
        with working(paths[0].name) as progress:
            gathered.add(0, auditor(paths[0], progress))
        return
    from wm_diag_ros.pipeline.cluster import on_cluster
    from wm_diag_ros.pipeline.workers import on_workers

    # One job has a worker too: it computes as several would, and a crash spares the rest.
    parts: Finished[Part] = (
        on_workers(auditor, paths, jobs) if cluster is None else on_cluster(auditor, paths, cluster)
    )
    with working(f'{len(paths):,} recordings') as progress, contextlib.closing(parts):
        for done, (index, part) in enumerate(parts, 1):
            gathered.add(index, part)
            progress(done, len(paths))


def show(report: Report, *, as_json: bool) -> None:
    if as_json:
        print_json(report)
        return
    from wm_diag_ros.report.audit_text import show_report
    from wm_diag_ros.report.terminal import console

    show_report(console(), report)
