"""`wm-diag latent`."""

from __future__ import annotations

from pathlib import Path

import click

from wm_diag_ros.cli.options import PATH, deliver, output_options, working


@click.command(short_help='Judge a latent model through a frozen decoder.')
@click.argument('files', type=PATH, nargs=-1, required=True, metavar='FILE...')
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
@click.option('--float32', is_flag=True, help='Fit in float32 even where bfloat16 is quicker.')
@output_options
def latent(
    files: tuple[Path, ...],
    normalisation: Path | None,
    seed: int,
    float32: bool,
    as_json: bool,
    out: Path | None,
    force: bool,
) -> None:
    """Split a latent model's error into what its encoder loses and what predicting adds.

    FILE is an .npz of whole episodes: split (fit, validation or test), state, latent, history (the
    frames that the encoder sees) and rollout; optionally start, episode and shuffled_rollout. Or it
    has a row for each transition: split, episode, latent, predicted_latent and state; optionally
    shuffled_latent, current_state and previous_state. Both take angle_columns and state_names. The
    arrays may be spread over several files. Needs torch.
    """
    from wm_diag_ros.api import latent as api

    api.LatentResult.check_folder(out, force=force)
    with working('Fitting the decoder') as progress:
        result = api.latent(
            files, normalisation=normalisation, seed=seed, float32=float32, progress=progress
        )
    deliver(result, out, force=force, as_json=as_json)
