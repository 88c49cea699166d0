"""How much of the state can be read off the latent by a linear map."""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.studies.latent.dataset import Dataset, Split
from wm_diag_ros.studies.latent.normalisation import LatentScale

_RIDGES = (1e-8, 1e-5, 1e-3, 1e-1, 10.0)


def probe_errors(data: Dataset, scale: LatentScale, target: Floats) -> Floats:
    """Squared, for each test row and feature. The validation split picks each feature's ridge."""
    width, count = data.latent.shape[1], len(data.fit.rows)
    centred = target - target[data.fit.rows].mean(axis=0)
    gram, moments = np.zeros((width, width)), np.zeros((width, target.shape[1]))
    for rows in data.fit.batches(width):
        inputs = scale.apply(data.latent[rows]).astype(np.float64)
        gram += inputs.T @ inputs / count
        moments += inputs.T @ centred[rows] / count

    def errors(weights: Floats, split: Split) -> Floats:
        residuals = [
            scale.apply(data.latent[rows]) @ weights - centred[rows]
            for rows in split.batches(width)
        ]
        squared: Floats = np.square(np.concatenate(residuals))
        return squared

    fits = np.array([np.linalg.solve(gram + ridge * np.eye(width), moments) for ridge in _RIDGES])
    scores = [list(map(data.validation.mean, errors(fit, data.validation).T)) for fit in fits]
    return errors(fits[np.argmin(scores, axis=0), :, np.arange(target.shape[1])].T, data.test)
