"""`wm-diag fit`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from wm_diag_ros.cli.options import PATH, print_json, settings_options, working

_MOST_EXAMPLES = 60_000


@click.command(short_help='Learn a small model from recordings, to have one to examine.')
@click.argument('recordings', nargs=-1, required=True, type=PATH, metavar='RECORDING...')
@click.option('--out', type=PATH, required=True, metavar='FILE', help='Where to write the model.')
@click.option('--force', is_flag=True, help='Replace that file.')
@click.option(
    '--action-space',
    type=click.Choice(['velocity', 'position', 'body_rate', 'custom', 'none']),
    default='velocity',
    show_default=True,
    help='The commands that were flown.',
)
@click.option('--seed', type=click.IntRange(0, 2**32), default=0, show_default=True)
@click.option('--json', 'as_json', is_flag=True, help='Print the result as JSON.')
@settings_options
def fit(
    recordings: tuple[Path, ...],
    out: Path,
    force: bool,
    action_space: Any,
    seed: int,
    as_json: bool,
    config: Path | None,
    assignments: tuple[str, ...],
) -> None:
    """Train a small torch ensemble on each RECORDING. Then: wm-diag audit OTHER --model FILE."""
    from wm_diag_ros.api.load import as_flights
    from wm_diag_ros.models.fitted_file import fitted_bytes, require_torch
    from wm_diag_ros.models.queries import Shape
    from wm_diag_ros.pipeline.examples import examples
    from wm_diag_ros.report.folder import check_file, write_folder
    from wm_diag_ros.settings.files import load_settings

    settings = load_settings(config, assignments)
    check_file(out, recordings, force=force)
    require_torch()
    from wm_diag_ros.models.learned import HISTORY
    from wm_diag_ros.models.training import train

    shape = Shape(settings.model.dt, HISTORY, action_space)
    with working('reading') as progress:
        data = examples(as_flights(recordings), settings, shape, _MOST_EXAMPLES, progress)
    with working('training') as progress:
        model, error = train(data.query, data.position, shape.dt, action_space, seed, progress)
    content = fitted_bytes(model)
    write_folder(out.parent, {out.name: lambda stream: stream.buffer.write(content)}, force=force)
    if as_json:
        print_json({'format': 1, 'file': str(out), 'examples': len(data), 'training_error': error})
    else:
        click.echo(
            f'Fitted on {len(data):,} starts; its error on them is {error:.3g} m at the horizon.\n'
            f'Judge it on another flight: wm-diag audit RECORDING --model {out}'
        )
