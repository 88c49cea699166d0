"""`wm-diag trials`."""

from __future__ import annotations

from pathlib import Path

import click

from wm_diag_ros.cli.options import PATH, deliver, output_options, working
from wm_diag_ros.errors import InputError


@click.command(short_help='Closed-loop success rates, and whether one arm is really better.')
@click.argument('files', nargs=-1, required=True, type=PATH, metavar='FILE...')
@click.option(
    '--audit',
    'audits',
    multiple=True,
    metavar='[ARM=]FOLDER',
    help="An arm's audit, or one whose models are named as the arms. Ranks admitted arms by D2.",
)
@click.option(
    '--min-success',
    type=float,
    default=0.0,
    metavar='RATE',
    help='With --audit, admit only arms whose interval lies above this rate (0 to 1).',
)
@output_options
def trials(
    files: tuple[Path, ...],
    audits: tuple[str, ...],
    min_success: float,
    as_json: bool,
    out: Path | None,
    force: bool,
) -> None:
    """Compare arms that flew the same episodes. The first arm is the baseline.

    Each FILE is a CSV with arm, episode_id and success; optionally environment, training_seed,
    evaluation_seed, vehicle, steps and failure_code.
    """
    from wm_diag_ros.studies.trials.study import study
    from wm_diag_ros.studies.trials.text import TrialsOutput

    if not 0 <= min_success < 1:
        raise InputError(f'--min-success is {min_success:g}. Give a rate from 0 to 1, such as 0.8.')
    if min_success and not audits:
        raise InputError('--min-success admits arms to the ranking by D2. Add --audit.')
    TrialsOutput.check_folder(out, force=force)
    with working('Resampling') as progress:
        result = study(files, audits, min_success, progress)
    deliver(TrialsOutput(result), out, force=force, as_json=as_json)
