"""What the figures of a latent model mean, and how far to trust them."""

from __future__ import annotations

import math
import re

import numpy as np

from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.diagnosis.issues import Level, worst
from wm_diag_ros.studies.latent.dataset import Dataset
from wm_diag_ros.studies.latent.result import Alignment, Dimension, Figures, Step

_LOST_SHARE = 0.5
_DEAF_SHARE = 0.01
_RATE_CORRELATION = 0.9
_ENOUGH_EPISODES = 20
_MUCH_LOST = 0.1
_MATTERS, _GROSS = 0.01, 0.1
"""How far E_excess may pass the baseline, as shares of the state's variance."""
_VELOCITY_NAME = re.compile(r'^v_?[xyzned]$|(?<![a-z])vel|speed', re.IGNORECASE)


def name_faults(
    dimensions: dict[str, Dimension], steps: list[Step], data: Dataset
) -> list[Finding]:
    """What the encoder loses of the state, and whether predictions ignore the actions."""
    lost = [name for name, one in dimensions.items() if _unread(one) > _LOST_SHARE]
    velocities = [name for name in lost if _is_velocity(data, name)]
    others = [name for name in lost if name not in velocities]
    findings = []
    for fault, names in (('velocity_blind', velocities), ('missing_state', others)):
        if names:
            shares = ', '.join(f'{name} {_unread(dimensions[name]):.0%}' for name in names)
            evidence = (
                'Neither the decoder nor a linear probe can read this from real encodings. '
                f'Variance left unexplained: {shares}.'
            )
            findings.append(Finding.of(fault, evidence))
    # Commands may act late, so it must be deaf at every step.
    pairs = [
        (step.means.get('action_effect', math.inf), step.means['latent_drift']) for step in steps
    ]
    if all(effect <= _DEAF_SHARE * drift for effect, drift in pairs):
        effect, drift = pairs[-1]
        evidence = (
            f'Shuffling the actions moves the predicted latent by {effect:.3g}, '
            f'beside a latent drift of {drift:.3g}.'
        )
        findings.append(Finding.of('action_blind', evidence))
    return findings


def judge(
    figures: Figures, steps: list[Step], e_repr: float, alignment: Alignment | None
) -> tuple[Level, list[str]]:
    """The level, and the reasons for it. `e_repr` is that of all test frames."""
    doubts = alignment.doubts if alignment else []
    found: list[tuple[Level, str]] = [('warn', doubt) for doubt in doubts]
    if figures.findings:
        faults = ', '.join(finding.fault for finding in figures.findings)
        found.append(('warn', f'The representation is at fault: {faults}.'))
    if e_repr > _MUCH_LOST:
        found.append(('warn', f'E_repr is {e_repr:.2g}: much of the state cannot be decoded.'))
    levels = [_against_baseline(step) for step in steps]
    if (level := worst(levels)) != 'ok':
        step = steps[levels.index(level)]
        reason = (
            f'At step {levels.index(level) + 1}, predicting adds {step.means["e_excess"]:.3g}, '
            f'and the whole error of the better baseline is {step.baseline:.3g}.'
        )
        found.append((level, reason))
    if not found and not steps[0].beyond_baseline:
        lacking = 'current_state' if steps[0].baseline is None else 'three test episodes'
        found.append(('stale', f'The predictions cannot be judged without {lacking}.'))
    return worst(['ok', *(level for level, _ in found)]), [reason for _, reason in found]


def _against_baseline(step: Step) -> Level:
    """The baselines start from the true state, so only what predicting adds is held to them."""
    if step.baseline is None:
        return 'ok'
    surely, gross = (step.beyond_baseline or [0.0])[0], max(_GROSS, 2 * step.baseline)
    if surely > gross:
        return 'error'
    # One episode that diverges leaves the interval's lower end where it was.
    return 'warn' if surely > _MATTERS or step.means['e_excess'] - step.baseline > gross else 'ok'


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


def write_notes(
    result: Figures, steps: list[Step], data: Dataset, constant_units: int
) -> list[str]:
    """What limits the trust in the figures, or suggests a mistake in the file."""
    notes = _angle_notes(data)
    if (episodes := steps[0].episodes) < _ENOUGH_EPISODES:
        trust = 'the intervals are only indicative' if result.ci95['e_repr'] else 'no intervals'
        notes.append(f'Only {episodes} test episodes: {trust}.')
    if data.fit.episodes < _ENOUGH_EPISODES:
        notes.append(
            f'Only {data.fit.episodes} fit episodes: a high E_repr may show a lack of data, '
            'and no fault of the encoder.'
        )
    if result.e_repr > 2 * result.linear_probe + 0.01:
        notes.append('The linear probe beats the decoder, so E_repr overstates what is lost.')
    for name, key in (('hold', 'e_hold'), ('constant velocity', 'e_constant_velocity')):
        if above := sum(step.means['e_pred'] > step.means.get(key, math.inf) for step in steps):
            when = f' at {above} of {len(steps)} steps' if len(steps) > 1 else ''
            notes.append(
                f'E_pred is above the {name} baseline{when}, which is given the true state.'
            )
    if unjudged := [k for k, step in enumerate(steps, 1) if k > 1 and not step.beyond_baseline]:
        notes.append(f'From step {unjudged[0]} on, too few episodes are left to judge the figures.')
    if len(steps) < data.rollouts.predicted.shape[1]:
        notes.append(f'No test episode lasts beyond step {len(steps)} of a rollout.')
    penalties = [penalty for step in steps if (penalty := step.ci95.get('shuffle_penalty'))]
    if penalties and all(low <= 0 for low, _ in penalties):
        notes.append('The real actions do not predict clearly better than shuffled ones.')
    if result.latent_mse == 0:
        given = 'Step 1 of rollout' if data.frames else 'predicted_latent'
        notes.append(f'{given} equals latent on every test row. Is it a real prediction?')
    if constant_units:
        notes.append(f'{constant_units:,} latent units never vary in fit, and are not decoded.')
    return notes + data.notes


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
