"""`wm-diag calibrate`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from wm_diag_ros.cli.options import PATH, print_json, settings_options, working


@click.command(short_help='Write limits from good flights, as a settings file.')
@click.argument('recordings', nargs=-1, required=True, type=PATH, metavar='RECORDING...')
@click.option('--model', 'models', multiple=True, metavar='M', help='Run this model, as for audit.')
@click.option(
    '--false-alarms',
    type=click.FloatRange(1e-4, 360),
    default=1.0,
    show_default=True,
    metavar='PER_HOUR',
    help='How many are acceptable, over all diagnostics.',
)
@settings_options
@click.option('--json', 'as_json', is_flag=True, help='Print the result as JSON.')
@click.option(
    '--out', type=PATH, metavar='FILE', help='Write the file here instead of printing it.'
)
@click.option('--force', is_flag=True, help='Replace that file.')
def calibrate(
    recordings: tuple[Path, ...],
    models: tuple[str, ...],
    false_alarms: float,
    config: Path | None,
    assignments: tuple[str, ...],
    as_json: bool,
    out: Path | None,
    force: bool,
) -> None:
    """Find limits that one model keeps on each good RECORDING, for the monitor and the audit.

    Among several recorded models, choose with --set require.models=NAME.
    """
    from wm_diag_ros.api.load import as_flights, as_models
    from wm_diag_ros.report import folder
    from wm_diag_ros.settings.files import load_settings
    from wm_diag_ros.studies.calibrate import as_parameter_file, calibrate, good_flights

    settings = load_settings(config, assignments)
    if out:
        folder.check_file(out, recordings, force=force)
    flights = as_flights({path.resolve(): path for path in recordings}.values())
    with working('calibrate') as progress:
        model, evidence = good_flights(flights, as_models(models), settings, progress)
    calibrated = calibrate(model, evidence, settings, false_alarms)
    text = as_parameter_file(calibrated, settings)
    if out:
        folder.write_folder(out.parent, {out.name: lambda stream: stream.write(text)}, force=force)
    if as_json:
        print_json(calibrated)
    else:
        click.echo(text, nl=False)
    # The file holds the notes too, so a terminal has just shown them.
    for note in calibrated.notes if as_json or not sys.stdout.isatty() else ():
        click.echo(note, err=True)
