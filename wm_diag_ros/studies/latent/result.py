"""What `wm-diag latent` finds. The fields of `Figures` are the keys of its JSON."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from wm_diag_ros.core.statistics import Interval
from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.diagnosis.issues import Level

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
class Figures:
    """The figures of one latent model at step 1, which docs/latent.md defines."""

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


@dataclass
class Step:
    """The figures of one step, all over the same rollouts."""

    rollouts: int
    episodes: int
    means: dict[str, float]
    ci95: dict[str, Interval | None]
    beyond_baseline: Interval | None
    """E_excess less the better baseline's error, paired by episode."""

    @property
    def baseline(self) -> float | None:
        """The error of the better baseline."""
        errors = [self.means[key] for key in ('e_hold', 'e_constant_velocity') if key in self.means]
        return min(errors, default=None)


@dataclass
class Alignment:
    """Errors against the frame before the stated one, the stated one and the one after."""

    latent: list[float] | None
    """Of a linear probe from the encodings to the state."""
    rollout: list[float] | None
    """The mean squared error of step 1."""
    doubts: list[str]


@dataclass
class Evaluation:
    """All that is found. `history` and `alignment` are None for transitions."""

    figures: Figures
    level: Level
    reasons: list[str]
    history: int | None
    steps: list[Step]
    alignment: Alignment | None

    def curves(self) -> dict[str, list[float]]:
        """Each figure by step, from step 1 on."""
        return {key: [step.means[key] for step in self.steps] for key in self.steps[0].means}

    def report(self) -> dict[str, Any]:
        """The JSON. That of transitions holds the figures alone."""
        if self.history is None:
            return vars(self.figures)
        curves = self.curves()
        return {
            **vars(self.figures),
            'level': self.level,
            'reasons': self.reasons,
            'history': self.history,
            'alignment': self.alignment,
            'curves': {
                'rollouts': [step.rollouts for step in self.steps],
                'episodes': [step.episodes for step in self.steps],
                **curves,
                'ci95': {key: [step.ci95[key] for step in self.steps] for key in curves},
            },
        }
