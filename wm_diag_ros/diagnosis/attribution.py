"""Names the faults in a model's residual, with their sizes."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.frames import dot, enu_from_ned, length
from wm_diag_ros.core.statistics import BLOCK, MEAN_LENGTH_OF_UNIT_NOISE
from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.diagnosis.signatures import TERMS, Term, fit, step_noise
from wm_diag_ros.engine.residuals import Residuals

MOVING = 0.3
"""m/s. Slower than this, a wrong scale or time offset leaves no trace."""
NEED_MOTION = ('scale', 'time_offset')
TOO_LITTLE = 'Too little is scored to name a fault.'

_SHARE, _METRES, _ERRORS = 0.1, 0.02, 3.0
_FIRST_STEP_SHARE, _SECONDS = 0.3, 0.01
_FEWEST_BLOCKS, _MOST_BLOCKS = 3, 40
_DIRECTIONS = (('west', 'east'), ('south', 'north'), ('down', 'up'))


class Attribution(NamedTuple):
    findings: list[Finding]
    cannot_tell: list[str]


def speed(rollouts: Residuals) -> float:
    return math.sqrt(dot(rollouts.start_velocity, rollouts.start_velocity).mean())


def attribute(rollouts: Residuals | None) -> Attribution:
    blocks = np.unique(rollouts.time // BLOCK, return_inverse=True)[1] if rollouts else [0]
    if not rollouts or blocks[-1] + 1 < _FEWEST_BLOCKS:
        return Attribution([], [TOO_LITTLE])
    if np.isnan(rollouts.baseline).any():
        return Attribution([], ['No fault can be named without the state at each start.'])
    if rollouts.lead.shape[1] < 4:
        return Attribution([], ['Faults are told apart by their growth, which takes 4 steps.'])
    block = np.asarray(blocks) * min(_MOST_BLOCKS, blocks[-1] + 1) // (blocks[-1] + 1)
    rollouts, findings = _unswapped(rollouts)
    residual = rollouts.predicted - rollouts.truth
    first, last = np.maximum(dot(residual, residual)[:, [0, -1]].mean(axis=0), 1e-18).tolist()
    left = 1 - sum(one.share or 0 for one in findings)

    names, cannot_tell = list(TERMS), []
    if speed(rollouts) < MOVING:
        names = [name for name in names if name not in NEED_MOTION]
        cannot_tell.append(
            'The vehicle hardly moves, so a wrong scale or time offset cannot be told.'
        )
    for name, term in fit(rollouts, residual, block, names).items():
        size = float(length(term.value))
        share, large = term.at_last / last, term.at_last > _METRES**2
        if name == 'time_offset':
            share, large = term.at_first / first, size > _SECONDS
        least = _FIRST_STEP_SHARE if name == 'time_offset' else _SHARE
        if (
            large
            and size > _ERRORS * term.error
            and (share > least or term.at_last > _SHARE * last)
        ):
            if name == 'drift' and length(term.value - _slip(rollouts)) < size / 2:
                cannot_tell.append(
                    f"The state's own positions slip {_metres(size)} a step from its velocity, so "
                    'a drift of that size is not blamed on the model.'
                )
            else:
                findings.append(_finding(name, term, min(share, 1) * left))

    variance = step_noise(rollouts, residual)
    if (at_last := 3 * variance * residual.shape[1]) > max(_SHARE * last, _METRES**2):
        size = variance**0.5 * MEAN_LENGTH_OF_UNIT_NOISE
        text = f'it wanders {_metres(size)} a step, at random'
        findings.append(_shared(Finding.of('jitter', text, size, 'm/step'), at_last / last * left))
    return Attribution(sorted(findings, key=lambda one: -(one.share or 0)), cannot_tell)


def _slip(rollouts: Residuals) -> Floats:
    """The drift of constant velocity, which has no bias but the estimator's."""
    slip: Floats = (rollouts.baseline - rollouts.truth)[:, 0].mean(axis=0)
    return slip


def _unswapped(rollouts: Residuals) -> tuple[Residuals, list[Finding]]:
    """An exchange of ENU and NED swamps all else, so it is undone first."""
    start = rollouts.start[:, None]
    candidates = {
        '': rollouts.predicted,
        'its positions are': enu_from_ned(rollouts.predicted),
        'its displacements are': start + enu_from_ned(rollouts.predicted - start),
    }
    errors = {what: float(np.mean((one - rollouts.truth) ** 2)) for what, one in candidates.items()}
    best = min(errors, key=errors.__getitem__)
    if not errors[best] < errors[''] / 4 or errors[''] < _METRES**2:
        return rollouts, []
    finding = Finding.of('frame', f'{best} in NED where the state is in ENU, or the reverse')
    shared = _shared(finding, 1 - errors[best] / errors[''])
    return replace(rollouts, predicted=candidates[best]), [shared]


def _finding(name: str, term: Term, share: float) -> Finding:
    value, size = float(term.value[0]), float(length(term.value))
    if name == 'scale':
        finding = Finding.of(
            name,
            f'it moves {round(1 + value, 2) + 0:.2f} times as far as the vehicle',
            1 + value,
            'ratio',
        )
    elif name == 'time_offset':
        text = f'it runs {1000 * size:.0f} ms {"ahead of" if value > 0 else "behind"} the vehicle'
        finding = Finding.of(name, text, value, 's')
    else:
        axis = term.value / size
        towards = _direction(axis)
        verb = {'down': 'sinks', 'up': 'rises'}.get(towards, f'drifts {towards}')
        text, unit = {
            'frame': (f"its origin is {_metres(size)} {towards} of the state's", 'm'),
            'drift': (f'it {verb} {_metres(size)} a step', 'm/step'),
            'acceleration_bias': (
                f'it accelerates {size:.2g} m/s^2 {towards} of its own accord',
                'm/s^2',
            ),
        }[name]
        finding = replace(Finding.of(name, text, size, unit), axis=axis.tolist())
    return _shared(finding, share, 'one-step' if name == 'time_offset' else 'squared')


def _shared(finding: Finding, share: float, of: str = 'squared') -> Finding:
    return replace(
        finding, share=share, evidence=f'{finding.evidence} ({share:.0%} of the {of} error)'
    )


def _direction(axis: Floats) -> str:
    words = (_DIRECTIONS[i][int(axis[i] > 0)] for i in (1, 0, 2) if abs(axis[i]) > 0.38)
    return '-'.join(words)


def _metres(size: float) -> str:
    return f'{1000 * size:.2g} mm' if size < 0.0995 else f'{size:.3g} m'
