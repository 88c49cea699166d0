"""What the figures of a latent model mean, and how far to trust them."""

from __future__ import annotations

import math
import re

import numpy as np

from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.studies.latent.dataset import Dataset
from wm_diag_ros.studies.latent.result import Dimension, LatentResult

_LOST_SHARE = 0.5
_DEAF_SHARE = 0.01
_RATE_CORRELATION = 0.9
_ENOUGH_EPISODES = 20
_VELOCITY_NAME = re.compile(r'^v_?[xyzned]$|(?<![a-z])vel|speed', re.IGNORECASE)


def name_faults(result: LatentResult, data: Dataset) -> list[Finding]:
    """What the encoder loses of the state, and whether predictions ignore the actions."""
    lost = [name for name, one in result.dimensions.items() if _unread(one) > _LOST_SHARE]
    velocities = [name for name in lost if _is_velocity(data, name)]
    others = [name for name in lost if name not in velocities]
    findings = []
    for fault, names in (('velocity_blind', velocities), ('missing_state', others)):
        if names:
            shares = ', '.join(f'{name} {_unread(result.dimensions[name]):.0%}' for name in names)
            evidence = (
                'Neither the decoder nor a linear probe can read this from real encodings. '
                f'Variance left unexplained: {shares}.'
            )
            findings.append(Finding.of(fault, evidence))
    effect = result.action_effect
    if effect is not None and effect <= _DEAF_SHARE * result.latent_drift:
        evidence = (
            f'Shuffling the actions moves the predicted latent by {effect:.3g}, '
            f'beside a latent drift of {result.latent_drift:.3g}.'
        )
        findings.append(Finding.of('action_blind', evidence))
    return findings


def _unread(one: Dimension) -> float:
    """Test episodes that vary more than the fit's, or hardly at all, must not inflate it."""
    return min(min(one.e_repr, one.linear_probe) / max(one.e_mean, 1), 1)


def _is_velocity(data: Dataset, name: str) -> bool:
    """By its name, or because another column changes in proportion to it."""
    if _VELOCITY_NAME.search(name):
        return True
    if data.current_state is None:
        return False
    column = data.names.index(name)
    before, after = data.current_state[data.fit.rows], data.state[data.fit.rows]
    rate, changes = before[:, column] + after[:, column], np.delete(after - before, column, axis=1)
    rate, changes = rate - rate.mean(), changes - changes.mean(axis=0)
    bound = _RATE_CORRELATION * np.linalg.norm(rate) * np.linalg.norm(changes, axis=0)
    return bool((rate @ changes > bound).any())


def write_notes(result: LatentResult, data: Dataset, constant_units: int) -> list[str]:
    """What limits the trust in the figures, or suggests a mistake in the file."""
    notes = _angle_notes(data)
    if data.test.episodes < _ENOUGH_EPISODES:
        trust = 'the intervals are only indicative' if result.ci95['e_repr'] else 'no intervals'
        notes.append(f'Only {data.test.episodes} test episodes: {trust}.')
    if data.fit.episodes < _ENOUGH_EPISODES:
        notes.append(
            f'Only {data.fit.episodes} fit episodes: a high E_repr may show a lack of data, '
            'and no fault of the encoder.'
        )
    if result.e_repr > 2 * result.linear_probe + 0.01:
        notes.append('The linear probe beats the decoder, so E_repr overstates what is lost.')
    for name, error in (('hold', result.e_hold), ('constant velocity', result.e_constant_velocity)):
        if error is not None and result.e_pred > error:
            notes.append(f'E_pred is above the {name} baseline, which is given the true state.')
    if (penalty := result.ci95.get('shuffle_penalty')) and penalty[0] <= 0:
        notes.append('The real actions do not predict clearly better than shuffled ones.')
    if result.latent_mse == 0:
        notes.append('predicted_latent equals latent on every test row. Is it a real prediction?')
    if constant_units:
        notes.append(f'{constant_units:,} latent units never vary in fit, and are not decoded.')
    if data.unused:
        notes.append(f'Arrays not used: {", ".join(map(repr, data.unused))}.')
    return notes


def _angle_notes(data: Dataset) -> list[str]:
    notes = []
    for column, name in enumerate(data.names):
        low, high = data.state[:, column].min(), data.state[:, column].max()
        if column in data.angle_columns:
            if (size := max(-low, high)) > 2 * math.pi + 0.01:
                notes.append(f'{name} reaches {size:.3g}. It is read as radians, not degrees.')
        elif math.isclose(high - low, 2 * math.pi, rel_tol=0.005):
            notes.append(f'{name} spans one turn. If it is an angle, list it in angle_columns.')
    return notes
