"""`wm-diag audit`."""

from __future__ import annotations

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
    working,
)
from wm_diag_ros.errors import InputError

if TYPE_CHECKING:
    from wm_diag_ros.diagnosis.result import Report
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
@settings_options
@output_options
@fail_on_option
def audit(
    recordings: tuple[Path, ...],
    models: tuple[str, ...],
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

    report = run_audit(recordings, load_settings(config, assignments), models, out, force=force)
    show(report, as_json=as_json)
    return exit_code(report.level, fail_on) or int(bool(report.missing))


def run_audit(
    recordings: Sequence[Path],
    settings: Settings,
    names: Sequence[str],
    out: Path | None,
    *,
    force: bool,
) -> Report:
    from wm_diag_ros.diagnosis.pooling import pool
    from wm_diag_ros.models.faults import with_faults
    from wm_diag_ros.models.loading import load_model
    from wm_diag_ros.models.runner import Runner
    from wm_diag_ros.pipeline import audit as pipeline
    from wm_diag_ros.report.folder import as_json, check_folder, write_folder
    from wm_diag_ros.report.predictions_csv import write_predictions

    if out:
        check_folder(out, FILES, recordings, force=force)
    if not names and any(vars(settings.inject).values()):
        raise InputError('Faults are injected into a model that is run here. Add --model.')
    audits = []
    for path in recordings:
        with working(path.name) as progress:
            runners = [
                Runner(name, with_faults(load_model(name, settings), settings))
                for name in dict.fromkeys(names)
            ]
            one = pipeline.audit(
                path, settings, runners, keep_outcomes=bool(out), progress=progress
            )
        audits.append(one if out else one._replace(evidence={}))
    report = pool([one.report for one in audits]) if audits[1:] else audits[0].report
    if out:
        write_folder(
            out,
            {
                'predictions.csv': lambda stream: write_predictions(audits, stream),
                'report.json': lambda stream: stream.write(as_json(report)),
            },
        )
    return report


def show(report: Report, *, as_json: bool) -> None:
    if as_json:
        print_json(report)
        return
    from wm_diag_ros.report.audit_text import show_report
    from wm_diag_ros.report.terminal import console

    show_report(console(), report)
