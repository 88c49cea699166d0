"""What `wm-diag latent` finds. The fields are the keys of its JSON."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from wm_diag_ros.core.statistics import Interval
from wm_diag_ros.diagnosis.findings import Finding

RESULT_FILE = 'latent.json'


@dataclass
class Dimension:
    """The errors in one column of the state."""

    e_repr: float
    e_pred: float
    linear_probe: float
    e_mean: float
    """The error of always answering with the mean of the fit split."""
    linear_r2: float
    """Against that answer."""


@dataclass
class Training:
    """How fitting the decoder went."""

    seed: int
    device: str
    epochs: int
    best_epoch: int
    validation_error: float


@dataclass(kw_only=True)
class LatentResult:
    """The figures of one latent model, which docs/latent.md defines."""

    format: int
    version: str
    file: str
    e_repr: float
    e_pred: float
    e_excess: float
    latent_drift: float
    latent_mse: float
    linear_probe: float
    e_shuffled: float | None = None
    shuffle_penalty: float | None = None
    action_effect: float | None = None
    e_hold: float | None = None
    e_constant_velocity: float | None = None
    ci95: dict[str, Interval | None]
    dimensions: dict[str, Dimension]
    findings: list[Finding]
    notes: list[str]
    splits: dict[str, dict[str, int]]
    decoder: Training
    hashes: dict[str, str]
    normalisation: dict[str, Any]
