"""`wm-diag identify`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from wm_diag_ros.cli.options import PATH, print_json, settings_options, working

_MOST_EXAMPLES = 2400


@click.command(short_help="Fit the built-in simulator to a vehicle's flights.")
@click.argument('recordings', nargs=-1, required=True, type=PATH, metavar='RECORDING...')
@click.option(
    '--action-space',
    type=click.Choice(['velocity', 'position', 'body_rate']),
    default='velocity',
    show_default=True,
    help='The commands that were flown.',
)
@settings_options
@click.option('--json', 'as_json', is_flag=True, help='Print the result as JSON.')
@click.option('--out', type=PATH, metavar='FILE', help='Write the settings here.')
@click.option('--force', is_flag=True, help='Replace that file.')
def identify(
    recordings: tuple[Path, ...],
    action_space: Any,
    config: Path | None,
    assignments: tuple[str, ...],
    as_json: bool,
    out: Path | None,
    force: bool,
) -> None:
    """Find the vehicle.* settings with which the built-in quadrotor flies as in each RECORDING.

    With --config, the model physics and --simulator builtin then stand for your vehicle.
    """
    from wm_diag_ros.api.load import as_flights
    from wm_diag_ros.models.physics import slip_history
    from wm_diag_ros.models.queries import Shape
    from wm_diag_ros.pipeline.examples import examples
    from wm_diag_ros.report import folder
    from wm_diag_ros.settings.files import load_settings
    from wm_diag_ros.studies.identify import identify

    settings = load_settings(config, assignments)
    if out:
        folder.check_file(out, recordings, force=force)
    shape = Shape(settings.model.dt, slip_history(settings.model.dt), action_space)
    with working('identify') as progress:
        flown = examples(as_flights(recordings), settings, shape, _MOST_EXAMPLES, progress)
        found = identify(flown, action_space, settings)
    text = found.as_parameter_file(settings)
    if out:
        folder.write_folder(out.parent, {out.name: lambda stream: stream.write(text)}, force=force)
    if as_json:
        print_json(found)
    else:
        click.echo(text, nl=False)
