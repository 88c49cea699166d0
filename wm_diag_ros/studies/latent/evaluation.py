"""The frozen-decoder protocol, from the arrays to the figures."""

from __future__ import annotations

import importlib.util
import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from wm_diag_ros.core.arrays import Floats, Ints
from wm_diag_ros.core.statistics import Bootstrap, Interval, interval
from wm_diag_ros.diagnosis.result import FORMAT
from wm_diag_ros.errors import InputError
from wm_diag_ros.studies.latent.alignment import check_alignment
from wm_diag_ros.studies.latent.dataset import SPLITS, Dataset, Split, latent_distance
from wm_diag_ros.studies.latent.findings import judge, name_faults, write_notes
from wm_diag_ros.studies.latent.linear_probe import probe_errors
from wm_diag_ros.studies.latent.normalisation import LatentScale, Normalisation, feature_columns
from wm_diag_ros.studies.latent.result import Dimension, Evaluation, Figures, Step
from wm_diag_ros.version import VERSION

if TYPE_CHECKING:
    from wm_diag_ros.studies.latent.decoder import Decoder


def evaluate(
    data: Dataset,
    normalisation: Normalisation,
    seed: int,
    progress: Callable[[int, int], None],
    *,
    float32: bool,
) -> Evaluation:
    """Fits the decoder, and judges every step of the rollouts through it."""
    scale = LatentScale(data)
    alignment = check_alignment(data, data.frames, normalisation) if data.frames else None
    if not importlib.util.find_spec('torch'):
        raise InputError('The decoder needs torch. In the source folder: pip install ".[torch]"')
    # Importing torch takes seconds, which a refusal need not wait for.
    from wm_diag_ros.studies.latent.decoder import Decoder

    target = normalisation.apply(data.state)
    decoder = Decoder(data, scale, target, seed, float32=float32)
    training = decoder.fit(progress)
    scorer = _Scorer(data, normalisation, scale, target, decoder)
    first, dimensions = scorer.step(1)
    steps = [first, *(scorer.step(k)[0] for k in range(2, data.rollouts.reach.max() + 1))]
    splits: dict[str, Split] = {name: getattr(data, name) for name in SPLITS}
    figures = Figures(
        format=FORMAT,
        version=VERSION,
        file=data.name,
        **first.means,
        ci95=first.ci95,
        dimensions=dimensions,
        findings=name_faults(scorer.encoder(), steps, data),
        notes=[],
        splits={
            name: {'episodes': split.episodes, 'transitions': len(split.rows)}
            for name, split in splits.items()
        },
        decoder=training,
        hashes={'decoder': decoder.digest(), 'normalisation': normalisation.digest()},
        normalisation=vars(normalisation),
    )
    lost = data.test.mean(scorer.of_encodings['e_repr'].mean(axis=1))
    level, reasons = judge(figures, steps, lost, alignment)
    figures.notes = write_notes(figures, steps, data, scale.constant_units)
    if decoder.in_bfloat16:
        figures.notes.append('The decoder was fitted in bfloat16 for speed; --float32 avoids that.')
    history = data.frames.history if data.frames else None
    return Evaluation(figures, level, reasons, history, steps, alignment)


class _Scorer:
    """Reads the real encodings once, and each step beside those of the frames that it predicts."""

    def __init__(
        self,
        data: Dataset,
        normalisation: Normalisation,
        scale: LatentScale,
        target: Floats,
        decoder: Decoder,
    ) -> None:
        self._data, self._normalisation, self._target = data, normalisation, target
        self._decoder, self._variance = decoder, scale.variance.mean()
        rows = data.test.rows
        self.of_encodings = {
            'e_repr': decoder.errors(data.latent, rows, rows),
            'linear_probe': probe_errors(data, scale, target),
        }
        self._of_the_mean = np.square(target[rows] - target[data.fit.rows].mean(axis=0))

    def encoder(self) -> dict[str, Dimension]:
        """Over all test frames, since the rollouts may cover few. Its `e_pred` is not known."""
        errors = self.of_encodings | {'e_pred': np.full_like(self._of_the_mean, np.nan)}
        return self._dimensions(self._data.test, errors, self._of_the_mean)

    def step(self, step: int) -> tuple[Step, dict[str, Dimension]]:
        data, rollouts = self._data, self._data.rollouts
        chosen = np.flatnonzero(rollouts.reach >= step)
        split = data.test.part(rollouts.first[chosen] + step - 1)
        place, predicted = data.test.rows.searchsorted(split.rows), rollouts.predicted[:, step - 1]
        errors = {name: error[place] for name, error in self.of_encodings.items()}
        missed = latent_distance(predicted, chosen, data.latent, split.rows)
        # Equal latents have equal errors, though a row's place in its batch may change a last bit.
        decoded = self._decoder.errors(predicted, chosen, split.rows)
        errors['e_pred'] = np.where(missed[:, None] == 0, errors['e_repr'], decoded)
        for name, guess in _baselines(data, rollouts.first[chosen], step).items():
            errors[name] = np.square(self._normalisation.apply(guess) - self._target[split.rows])

        episodes = {name: split.by_episode(error.mean(axis=1)) for name, error in errors.items()}
        episodes['e_excess'] = episodes['e_pred'] - episodes['e_repr']
        episodes['latent_mse'] = split.by_episode(missed)
        episodes['latent_drift'] = episodes['latent_mse'] / self._variance
        if rollouts.shuffled is not None:
            shuffled = rollouts.shuffled[:, step - 1]
            decoded = self._decoder.errors(shuffled, chosen, split.rows)
            episodes['e_shuffled'] = split.by_episode(decoded.mean(axis=1))
            episodes['shuffle_penalty'] = episodes['e_shuffled'] - episodes['e_pred']
            moved = latent_distance(shuffled, chosen, predicted, chosen)
            episodes['action_effect'] = split.by_episode(moved) / self._variance

        means = {name: float(values.mean()) for name, values in episodes.items()}
        baselines = [episodes[name] for name in ('e_hold', 'e_constant_velocity') if name in means]
        best = min(baselines, key=np.mean, default=None)
        ci95 = {name: _interval(values) for name, values in episodes.items()}
        beyond = None if best is None else _interval(episodes['e_excess'] - best)
        found = Step(len(chosen), split.episodes, means, ci95, beyond)
        return found, self._dimensions(split, errors, self._of_the_mean[place]) if step == 1 else {}

    def _dimensions(
        self, split: Split, errors: dict[str, Floats], of_the_mean: Floats
    ) -> dict[str, Dimension]:
        tables = errors['e_repr'], errors['e_pred'], errors['linear_probe'], of_the_mean
        dimensions = {}
        for column, name in enumerate(self._data.names):
            features = feature_columns(self._data) == column
            e_repr, e_pred, linear, e_mean = (
                split.mean(table[:, features].mean(axis=1)) for table in tables
            )
            r2 = 1 - linear / e_mean if e_mean else math.nan
            dimensions[name] = Dimension(e_repr, e_pred, linear, e_mean, r2)
        return dimensions


def _interval(episodes: Floats) -> Interval | None:
    bootstrap = Bootstrap(np.arange(len(episodes)))
    return interval(bootstrap.means(episodes)) if bootstrap.is_usable else None


def _baselines(data: Dataset, first: Ints, step: int) -> dict[str, Floats]:
    if data.current_state is None:
        return {}
    current = data.current_state[first]
    if data.previous_state is None or (data.frames and data.frames.before[first].min() < 2):
        return {'e_hold': current}
    # A step across the wrap is off by whole turns, which sine and cosine do not see.
    onward = (step + 1) * current - step * data.previous_state[first]
    return {'e_hold': current, 'e_constant_velocity': onward}
