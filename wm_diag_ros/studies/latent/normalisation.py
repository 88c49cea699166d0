"""The scales on which states and latents are measured, both taken from the fit split."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wm_diag_ros.core.arrays import Floats, Ints
from wm_diag_ros.errors import InputError
from wm_diag_ros.studies.latent.dataset import Dataset
from wm_diag_ros.studies.latent.layouts import Latents
from wm_diag_ros.studies.latent.result import RESULT_FILE

_ROUNDING = 1e-7
"""A spread this small beside the mean is what float32 does to a constant."""


def _features(state: Floats, angle_columns: list[int]) -> Floats:
    """An angle's sine takes its place, and its cosine goes to the end."""
    features = np.hstack([state, np.cos(state[:, angle_columns])])
    features[:, angle_columns] = np.sin(state[:, angle_columns])
    return features


def feature_columns(data: Dataset) -> Ints:
    """The column of the state that each feature comes from."""
    return np.array([*range(len(data.names)), *data.angle_columns])


@dataclass
class Normalisation:
    """The mean and variance of each feature of the state. An angle is two features."""

    angle_columns: list[int]
    mean: list[float]
    variance: list[float]

    @classmethod
    def of(cls, data: Dataset) -> Normalisation:
        """That of the fit split. Refuses a column that never varies."""
        features = _features(data.state[data.fit.rows], data.angle_columns)
        mean, variance = features.mean(axis=0), (features - features[0]).var(axis=0)
        for column, centre, spread in zip(feature_columns(data), mean, variance**0.5, strict=True):
            if spread <= _ROUNDING * (1 if column in data.angle_columns else abs(centre)):
                raise InputError(
                    f'{data.names[column]} has zero variance in the fit split, so its error has '
                    'no scale. Leave that column out, or add episodes in which it varies.'
                )
        return cls(data.angle_columns, mean.tolist(), variance.tolist())

    def apply(self, state: Floats) -> Floats:
        """The features of these states, standardised."""
        scaled: Floats = (_features(state, self.angle_columns) - self.mean) / np.sqrt(self.variance)
        return scaled

    def digest(self) -> str:
        """A SHA-256 that is equal for results that can be compared."""
        return hashlib.sha256(json.dumps(vars(self)).encode()).hexdigest()


def read_normalisation(earlier: Path | dict[str, Any], own: Normalisation) -> Normalisation:
    """From an earlier result or its file, which must describe the same state as `own`."""
    path = earlier if isinstance(earlier, Path) else 'The earlier result'
    if isinstance(path, Path) and path.is_dir():
        path /= RESULT_FILE
    remedy = 'Give --normalisation the --out folder or the JSON of an earlier `wm-diag latent`.'
    try:
        result: Any = json.loads(path.read_bytes()) if isinstance(path, Path) else earlier
        found = result['normalisation']
        mean, variance = ([float(value) for value in found[key]] for key in ('mean', 'variance'))
        shared = Normalisation([int(column) for column in found['angle_columns']], mean, variance)
    except OSError as error:
        raise InputError(f'Cannot read {path}: {error.strerror}. {remedy}') from error
    except (ValueError, KeyError, TypeError, OverflowError) as error:
        raise InputError(f'{path} holds no normalisation. {remedy}') from error
    if (len(mean), shared.angle_columns) != (len(own.mean), own.angle_columns):
        theirs, ours = (
            f'{len(one.mean) - len(one.angle_columns)} columns with angles at {one.angle_columns}'
            for one in (shared, own)
        )
        raise InputError(
            f'{path} is for a state of {theirs}, and this one has {ours}. '
            'Save the same state for the models that you compare.'
        )
    if len(variance) != len(mean) or not np.isfinite(mean + variance).all() or min(variance) <= 0:
        raise InputError(f'The normalisation in {path} is damaged. {remedy}')
    return shared


class LatentScale:
    """Standardises latents. A unit that never varies teaches nothing, and is silenced."""

    def __init__(self, data: Dataset) -> None:
        batches, count = data.fit.batches(data.latent.shape[1]), len(data.fit.rows)
        totals = [data.latent[rows].sum(axis=0, dtype=np.float64) for rows in batches]
        mean = np.sum(totals, axis=0) / count
        squares = [np.square(data.latent[rows] - mean).sum(axis=0) for rows in batches]
        self.variance: Floats = np.sum(squares, axis=0) / count
        spread = np.sqrt(self.variance)
        alive = spread > np.maximum(_ROUNDING * np.abs(mean), 1e-20)
        if not alive.any():
            raise InputError(
                'latent has zero variance in the fit split: the encoder has collapsed, or the '
                'wrong array was saved. Save the encodings of the real observations.'
            )
        self.constant_units = int((~alive).sum())
        self._mean = mean.astype(np.float32)
        self._gain = (1 / np.where(alive, spread, np.inf)).astype(np.float32)

    def apply(self, latent: Latents) -> Latents:
        """These latents, standardised."""
        scaled: Latents = (latent - self._mean) * self._gain
        return scaled
