"""The decoder from latent to state: fitted on real encodings, then frozen."""

from __future__ import annotations

import contextlib
import copy
import hashlib
import math
from collections.abc import Callable, Iterator

import numpy as np
import torch

from wm_diag_ros.core.arrays import Floats, Ints
from wm_diag_ros.errors import InputError
from wm_diag_ros.studies.latent.dataset import Dataset, slices
from wm_diag_ros.studies.latent.layouts import Latents
from wm_diag_ros.studies.latent.normalisation import LatentScale
from wm_diag_ros.studies.latent.result import Training

WIDTH = 512
MAX_EPOCHS = 60
PATIENCE = 10
_LEARNING_RATE = 1e-3
_SMALLEST_BATCH, _LARGEST_BATCH = 32, 512
_STEPS_AN_EPOCH = 16
"""Small sets get small batches, so that the epochs hold enough steps to learn."""
_LARGE = 50_000
"""From this many fit rows on, time matters more than the last digits of the fit."""


def has_bfloat16() -> bool:
    """Whether the CPU multiplies in it. Where it is emulated, it is slower than float32."""
    native = getattr(torch.cpu, '_is_avx512_bf16_supported', lambda: False)()
    return bool(native and torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled)


class Decoder:
    """`target` is the normalised state of every row. Only batches go to the device."""

    def __init__(
        self, data: Dataset, scale: LatentScale, target: Floats, seed: int, *, float32: bool
    ) -> None:
        self._data, self._scale, self._target, self._seed = data, scale, target, seed
        self._device = 'cuda' if torch.cuda.is_available() else 'cpu'
        is_slow = self._device == 'cpu' and len(data.fit.rows) >= _LARGE
        self.in_bfloat16 = is_slow and not float32 and has_bfloat16()
        """Only the fit's products. The weights and all that is reported stay in float32."""
        with self._own_modes(), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            kind = {'dtype': torch.float32, 'device': 'cpu'}
            self._network = torch.nn.Sequential(
                torch.nn.Linear(data.latent.shape[1], WIDTH, **kind),
                torch.nn.ReLU(inplace=True),
                torch.nn.Linear(WIDTH, WIDTH, **kind),
                torch.nn.ReLU(inplace=True),
                torch.nn.Linear(WIDTH, target.shape[1], **kind),
            ).to(self._device)

    def fit(self, progress: Callable[[int, int], None]) -> Training:
        """Trains on the fit split, and freezes the epoch that did best on validation."""
        with self._own_modes():
            epochs, best_epoch = self._train(progress)
        return Training(self._seed, self._device, epochs, best_epoch, self._validation_error())

    def _train(self, progress: Callable[[int, int], None]) -> tuple[int, int]:
        data, rng = self._data, np.random.default_rng(self._seed)
        rows = data.fit.rows
        size = min(max(len(rows) // _STEPS_AN_EPOCH, _SMALLEST_BATCH), _LARGEST_BATCH)
        quick = self.in_bfloat16
        optimiser = torch.optim.Adam(
            self._network.parameters(), _LEARNING_RATE, fused=quick or None
        )
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, MAX_EPOCHS)
        best_error, best_epoch, best_network = math.inf, 0, self._network
        for epoch in range(1, MAX_EPOCHS + 1):
            batches = np.array_split(rng.permutation(rows), math.ceil(len(rows) / size))
            for step, batch in enumerate(batches):
                wanted = torch.tensor(self._target[batch], dtype=torch.float32, device=self._device)
                optimiser.zero_grad()
                (self._decode(data.latent[batch], quick=quick) - wanted).square().mean().backward()
                optimiser.step()
                progress((epoch - 1) * len(batches) + step, MAX_EPOCHS * len(batches))
            schedule.step()
            error = self._validation_error(quick=quick)
            if error < best_error:
                best_error, best_epoch, best_network = error, epoch, copy.deepcopy(self._network)
            elif epoch - best_epoch >= PATIENCE:
                break
        self._network = best_network.requires_grad_(False)
        return epoch, best_epoch

    def errors(self, latent: Latents, source: Ints, rows: Ints, *, quick: bool = False) -> Floats:
        """Squared, for each feature: of `latent[source]`, decoded, against the states of `rows`."""
        with torch.no_grad(), np.errstate(over='ignore'):
            decoded = [
                self._decode(latent[source[part]], quick=quick).cpu().numpy()
                for part in slices(len(rows), latent.shape[1])
            ]
            errors: Floats = np.square(np.concatenate(decoded) - self._target[rows])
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

    def _validation_error(self, *, quick: bool = False) -> float:
        split = self._data.validation
        errors = self.errors(self._data.latent, split.rows, split.rows, quick=quick)
        return split.mean(errors.mean(axis=1))

    def _decode(self, latent: Latents, *, quick: bool) -> torch.Tensor:
        # A copy is aligned alike every time, so equal latents decode to equal bits.
        inputs = torch.tensor(self._scale.apply(latent), device=self._device)
        # Within another autocast, its cache would keep the first step's weights for good.
        kind = torch.bfloat16 if quick else None
        with torch.autocast(self._device, kind, enabled=quick, cache_enabled=False):
            return self._network(inputs).float()

    @contextlib.contextmanager
    def _own_modes(self) -> Iterator[None]:
        """The caller may be in a validation loop, without gradients or in half precision."""
        plain = torch.autocast(self._device, enabled=False)
        with torch.inference_mode(mode=False), torch.enable_grad(), plain:
            yield
