"""The frozen-decoder protocol, from the file to the result."""

from __future__ import annotations

import importlib.util
import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.statistics import Bootstrap, interval
from wm_diag_ros.diagnosis.result import FORMAT
from wm_diag_ros.errors import InputError
from wm_diag_ros.studies.latent.dataset import SPLITS, Dataset, Latents, Split, load_dataset
from wm_diag_ros.studies.latent.findings import name_faults, write_notes
from wm_diag_ros.studies.latent.linear_probe import probe_errors
from wm_diag_ros.studies.latent.normalisation import (
    LatentScale,
    Normalisation,
    feature_columns,
    read_normalisation,
)
from wm_diag_ros.studies.latent.result import Dimension, LatentResult
from wm_diag_ros.version import VERSION


def evaluate(
    path: Path,
    shared: Path | None = None,
    seed: int = 0,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> LatentResult:
    """Judges the latents in an .npz file. `shared` is a result whose normalisation is used."""
    data = load_dataset(path)
    own, scale = Normalisation.of(data), LatentScale(data)
    normalisation = read_normalisation(shared, own) if shared else own
    if not importlib.util.find_spec('torch'):
        raise InputError('The decoder needs torch. In the source folder: pip install ".[torch]"')
    # Importing torch takes seconds, which a refusal need not wait for.
    from wm_diag_ros.studies.latent.decoder import Decoder

    target, test = normalisation.apply(data.state), data.test
    decoder = Decoder(data, scale, target, seed)
    training = decoder.fit(progress)
    errors = {
        'e_repr': decoder.errors(data.latent, test),
        'e_pred': decoder.errors(data.predicted_latent, test),
        'linear_probe': probe_errors(data, scale, target),
    }
    if data.shuffled_latent is not None:
        errors['e_shuffled'] = decoder.errors(data.shuffled_latent, test)
    for name, guess in _baselines(data).items():
        errors[name] = np.square(normalisation.apply(guess) - target[test.rows])

    episodes = {name: test.by_episode(error.mean(axis=1)) for name, error in errors.items()}
    episodes['e_excess'] = episodes['e_pred'] - episodes['e_repr']
    episodes['latent_mse'] = _latent_distance(data.predicted_latent, data.latent, test)
    episodes['latent_drift'] = episodes['latent_mse'] / scale.variance.mean()
    if data.shuffled_latent is not None:
        episodes['shuffle_penalty'] = episodes['e_shuffled'] - episodes['e_pred']
        moved = _latent_distance(data.shuffled_latent, data.predicted_latent, test)
        episodes['action_effect'] = moved / scale.variance.mean()

    bootstrap = Bootstrap(np.arange(test.episodes))
    splits: dict[str, Split] = {name: getattr(data, name) for name in SPLITS}
    result = LatentResult(
        file=str(path),
        ci95={
            name: interval(bootstrap.means(values)) if bootstrap.is_usable else None
            for name, values in episodes.items()
        },
        dimensions=_dimensions(data, errors, target),
        splits={
            name: {'episodes': split.episodes, 'transitions': len(split.rows)}
            for name, split in splits.items()
        },
        decoder=training,
        hashes={'decoder': decoder.digest(), 'normalisation': normalisation.digest()},
        normalisation=vars(normalisation),
        findings=[],
        notes=[],
        format=FORMAT,
        version=VERSION,
        **{name: float(values.mean()) for name, values in episodes.items()},
    )
    result.findings = name_faults(result, data)
    result.notes = write_notes(result, data, scale.constant_units)
    return result


def _baselines(data: Dataset) -> dict[str, Floats]:
    if data.current_state is None:
        return {}
    current = data.current_state[data.test.rows]
    if data.previous_state is None:
        return {'e_hold': current}
    # A step across the wrap is off by a whole turn, which sine and cosine do not see.
    onward = 2 * current - data.previous_state[data.test.rows]
    return {'e_hold': current, 'e_constant_velocity': onward}


def _latent_distance(one: Latents, other: Latents, split: Split) -> Floats:
    distances = [
        np.square(one[rows] - other[rows], dtype=np.float64).mean(axis=1)
        for rows in split.batches(one.shape[1])
    ]
    return split.by_episode(np.concatenate(distances))


def _dimensions(data: Dataset, errors: dict[str, Floats], target: Floats) -> dict[str, Dimension]:
    of_the_mean = np.square(target[data.test.rows] - target[data.fit.rows].mean(axis=0))
    dimensions = {}
    for column, name in enumerate(data.names):
        e_repr, e_pred, linear, e_mean = (
            data.test.mean(error[:, feature_columns(data) == column].mean(axis=1))
            for error in (errors['e_repr'], errors['e_pred'], errors['linear_probe'], of_the_mean)
        )
        r2 = 1 - linear / e_mean if e_mean else math.nan
        dimensions[name] = Dimension(e_repr, e_pred, linear, e_mean, r2)
    return dimensions
