"""`wm-diag latent`."""

from __future__ import annotations

from pathlib import Path

import click

from wm_diag_ros.cli.options import PATH, deliver, output_options, working


@click.command(short_help='Judge a latent model through a frozen decoder.')
@click.argument('file', type=PATH)
@click.option(
    '--normalisation',
    type=PATH,
    metavar='FOLDER',
    help='Measure on the scale of this earlier result, so that the two can be compared.',
)
@click.option(
    '--seed',
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
    help="For the decoder's weights and batches.",
)
@output_options
def latent(
    file: Path, normalisation: Path | None, seed: int, as_json: bool, out: Path | None, force: bool
) -> None:
    """Split a latent model's error into what its encoder loses and what predicting adds.

    FILE is an .npz with a row for each transition: split (fit, validation or test), episode,
    latent, predicted_latent and state; optionally shuffled_latent, current_state, previous_state,
    angle_columns and state_names. Needs torch.
    """
    from wm_diag_ros.studies.latent.evaluation import evaluate
    from wm_diag_ros.studies.latent.text import LatentOutput

    LatentOutput.check_folder(out, force=force)
    with working('Fitting the decoder') as progress:
        result = evaluate(file, normalisation, seed, progress)
    deliver(LatentOutput(result), out, force=force, as_json=as_json)
