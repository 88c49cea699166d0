"""The decoder from latent to state: fitted on real encodings, then frozen."""

from __future__ import annotations

import copy
import hashlib
import math
from collections.abc import Callable

import numpy as np
import torch

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.errors import InputError
from wm_diag_ros.studies.latent.dataset import Dataset, Latents, Split
from wm_diag_ros.studies.latent.normalisation import LatentScale
from wm_diag_ros.studies.latent.result import Training

WIDTH = 512
MAX_EPOCHS = 60
PATIENCE = 10
_LEARNING_RATE = 1e-3
_SMALLEST_BATCH, _LARGEST_BATCH = 32, 512
_STEPS_AN_EPOCH = 16
"""Small sets get small batches, so that the epochs hold enough steps to learn."""


class Decoder:
    """`target` is the normalised state of every row. Only batches go to the device."""

    def __init__(self, data: Dataset, scale: LatentScale, target: Floats, seed: int) -> None:
        self._data, self._scale, self._target, self._seed = data, scale, target, seed
        self._device = 'cuda' if torch.cuda.is_available() else 'cpu'
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self._network = torch.nn.Sequential(
                torch.nn.Linear(data.latent.shape[1], WIDTH),
                torch.nn.ReLU(),
                torch.nn.Linear(WIDTH, WIDTH),
                torch.nn.ReLU(),
                torch.nn.Linear(WIDTH, target.shape[1]),
            ).to(self._device)

    def fit(self, progress: Callable[[int, int], None]) -> Training:
        """Trains on the fit split, and freezes the epoch that did best on validation."""
        data, rng = self._data, np.random.default_rng(self._seed)
        rows = data.fit.rows
        size = min(max(len(rows) // _STEPS_AN_EPOCH, _SMALLEST_BATCH), _LARGEST_BATCH)
        optimiser = torch.optim.Adam(self._network.parameters(), _LEARNING_RATE)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, MAX_EPOCHS)
        best_error, best_epoch, best_network = math.inf, 0, self._network
        for epoch in range(1, MAX_EPOCHS + 1):
            batches = np.array_split(rng.permutation(rows), math.ceil(len(rows) / size))
            for step, batch in enumerate(batches):
                wanted = torch.tensor(self._target[batch], dtype=torch.float32, device=self._device)
                optimiser.zero_grad()
                (self._decode(data.latent[batch]) - wanted).square().mean().backward()
                optimiser.step()
                progress((epoch - 1) * len(batches) + step, MAX_EPOCHS * len(batches))
            schedule.step()
            error = data.validation.mean(self.errors(data.latent, data.validation).mean(axis=1))
            if error < best_error:
                best_error, best_epoch, best_network = error, epoch, copy.deepcopy(self._network)
            elif epoch - best_epoch >= PATIENCE:
                break
        self._network = best_network.requires_grad_(False)
        return Training(self._seed, self._device, epoch, best_epoch, best_error)

    def errors(self, latent: Latents, split: Split) -> Floats:
        """Squared, for each row of the split and each feature."""
        with torch.no_grad(), np.errstate(over='ignore'):
            errors: Floats = np.concatenate(
                [
                    np.square(self._decode(latent[rows]).cpu().numpy() - self._target[rows])
                    for rows in split.batches(latent.shape[1])
                ]
            )
        if not np.isfinite(errors).all():
            raise InputError(
                'The decoder overflowed: some latents or states are far off the scale of the fit '
                'split. Check that every array, and --normalisation, uses the same units.'
            )
        return errors

    def digest(self) -> str:
        """The SHA-256 of the weights."""
        weights = (tensor.cpu().numpy().tobytes() for tensor in self._network.state_dict().values())
        return hashlib.sha256(b''.join(weights)).hexdigest()

    def _decode(self, latent: Latents) -> torch.Tensor:
        # A copy is aligned alike every time, so equal latents decode to equal bits.
        return self._network(torch.tensor(self._scale.apply(latent), device=self._device))
