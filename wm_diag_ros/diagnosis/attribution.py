"""Names the faults in a model's errors. A name is given only if undoing that fault helps."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import Floats, Ints
from wm_diag_ros.core.frames import dot, length
from wm_diag_ros.core.statistics import BLOCK, MEAN_LENGTH_OF_UNIT_NOISE
from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.diagnosis.signatures import (
    TERMS,
    Term,
    fit,
    misshapen,
    own_residual,
    scaled_from_the_start,
    step_noise,
    undone,
)
from wm_diag_ros.diagnosis.wrong_frame import wrong_frame
from wm_diag_ros.engine.residuals import Residuals

_HARDLY = 0.1
_MOVING = 0.3
"""m/s. Slower than this, a wrong scale or time offset leaves no trace."""
_SHARE, _METRES, _ERRORS = 0.1, 0.02, 3.0
_BESIDE_BASELINE = 0.1
_FIRST_STEP_SHARE, _SECONDS = 0.3, 0.01
_EACH, _OWN, _CLEARLY = 0.05, 0.5, 0.7
_FEWEST_BLOCKS, _MOST_BLOCKS = 3, 40
_DIRECTIONS = (('west', 'east'), ('south', 'north'), ('down', 'up'))


class Attribution(NamedTuple):
    """The faults that were found, and notes on those that could not have been."""

    findings: list[Finding]
    cannot_tell: list[str]
    at_most: Mapping[str, float] = {}
    """For each fault that was looked for: the largest size that the errors leave room for."""


def attribute(rollouts: Residuals | None, *, frames: bool = True) -> Attribution:
    """Looks for faults that last through all of these rollouts."""
    blocks = np.unique(rollouts.time // BLOCK, return_inverse=True)[1] if rollouts else [0]
    if not rollouts or blocks[-1] + 1 < _FEWEST_BLOCKS:
        return Attribution([], ['Too little is scored to name a fault.'])
    if np.isnan(rollouts.baseline).any():
        return Attribution([], ['No fault can be named without the state at each start.'])
    if rollouts.lead.shape[1] < 4:
        return Attribution([], ['Faults are told apart by their growth, which takes 4 steps.'])
    residual = rollouts.predicted - rollouts.truth
    variance = step_noise(rollouts, residual)
    steps = residual.shape[1]
    undoing = _Undoing(rollouts, variance, steps)

    names, cannot_tell = [name for name in TERMS if name != 'drag'], []
    if dot(rollouts.start_velocity, rollouts.start_velocity).mean() < _MOVING**2:
        names = [name for name in names if name not in ('scale', 'time_offset')]
        cannot_tell.append(
            'The vehicle hardly moves, so a wrong scale or time offset cannot be told.'
        )
    block = np.asarray(blocks) * min(_MOST_BLOCKS, blocks[-1] + 1) // (blocks[-1] + 1)
    terms = fit(rollouts, residual, block, names)
    at_most = {name: one.size + _ERRORS * one.error for name, one in terms.items()}
    if _stands_still(terms):
        cannot_tell.append('Its predictions hardly move with the vehicle.')
    elif _starts_from_rest(rollouts, terms):
        terms = {}
        cannot_tell.append(
            'Its first steps ignore the starting velocity, which hides other faults. '
            'The velocity probe tests that.'
        )
    kept, where = _that_hold(rollouts, block, terms, undoing)
    # Any learned model slows a little of itself. Drag is named only in place of a wrong scale.
    if 'scale' in kept:
        dragged = fit(rollouts, residual, block, [x.replace('scale', 'drag') for x in names])
        at_most['drag'] = dragged['drag'].size + _ERRORS * dragged['drag'].error
        if _fits_better(rollouts, variance, dragged, terms):
            kept, where = _that_hold(rollouts, block, dragged, undoing)
        elif not scaled_from_the_start(rollouts, terms['scale'].value[0]):
            kept = where.those_that_help({k: one for k, one in kept.items() if k != 'scale'})
    # A wrong frame swamps all else. But on a circle, a time offset passes for a turn.
    frame = wrong_frame(rollouts) if frames and undoing.last > _METRES**2 else None
    if frame and (1 - frame.share) * undoing.last < _CLEARLY * undoing.left(kept)[1]:
        rest = attribute(replace(rollouts, predicted=frame.undone), frames=False)
        after = (
            replace(one, share=None, evidence=f'with that undone, {one.evidence}')
            for one in rest.findings
        )
        return Attribution([_shared(Finding.of('frame', frame.text), frame.share), *after], [])

    findings = [where.with_share(_finding(name, one), kept) for name, one in kept.items()]
    findings = [_as_wind(one, rollouts) or one for one in findings]
    size = variance**0.5 * MEAN_LENGTH_OF_UNIT_NOISE
    if undoing.jitter > max(_SHARE * undoing.last, _METRES**2):
        finding = Finding.of(
            'jitter', f'it wanders {_metres(size)} a step, at random', size, 'm/step'
        )
        findings.append(_shared(finding, undoing.jitter / undoing.last))
    findings.sort(key=lambda one: -(one.share or 0))
    return Attribution(findings, cannot_tell, {**at_most, 'jitter': size})


def _stands_still(terms: Mapping[str, Term]) -> bool:
    scale = terms.get('scale')
    return bool(scale and scale.size > _ERRORS * scale.error and abs(1 + scale.value[0]) <= _HARDLY)


def _starts_from_rest(rollouts: Residuals, terms: Mapping[str, Term]) -> bool:
    """It follows the vehicle far less in its first steps than over the whole rollout."""
    if 'scale' not in terms or (overall := 1 + terms['scale'].value[0]) <= _HARDLY:
        return False
    known = rollouts.start_velocity - rollouts.start_velocity.mean(axis=0)
    moved = np.diff(rollouts.predicted[:, :2], axis=1)[:, 0] / np.diff(rollouts.lead[:, :2])
    varies = dot(known, known).mean()
    return bool(varies > _MOVING**2 and dot(moved, known).mean() < overall * varies / 4)


def _that_hold(
    rollouts: Residuals, block: Ints, terms: Mapping[str, Term], undoing: _Undoing
) -> tuple[dict[str, Term], _Undoing]:
    """The terms that are sure, that help and that are the model's own; and where they show."""
    sure = {name: one for name, one in terms.items() if one.size > _ERRORS * one.error}
    if _stands_still(terms):
        del sure['scale']
    residual = rollouts.predicted - rollouts.truth
    for name in misshapen(rollouts, residual, sure):
        del sure[name]
    # Two faults can cancel at the horizon, and then show only on the way there.
    kept, where = undoing.those_that_help(sure), undoing
    if not kept and len(sure) > 1:
        where = _Undoing(rollouts, undoing.variance, rollouts.lead.shape[1] // 2)
    if kept := kept or where.those_that_help(sure):
        # What constant velocity gets wrong on this flight, any model may get wrong a little.
        own = fit(rollouts, own_residual(rollouts, residual), block, list(terms))
        kept = {k: one for k, one in kept.items() if own[k].value @ one.value > _OWN * one.size**2}
        kept = where.those_that_help(kept)
    return kept, where


def _fits_better(
    rollouts: Residuals, variance: float, one: Mapping[str, Term], other: Mapping[str, Term]
) -> bool:
    """Clearly, over the whole rollout. At the horizon alone, drag and a scale are the same."""
    steps, ratios = rollouts.lead.shape[1], []
    for step in max(steps // 4, 2), steps // 2, steps:
        # Undoing a scale stretches any jitter too, which is no reason to prefer drag.
        undoing = _Undoing(rollouts, variance, step)
        left = [max(undoing.left(x, jitter_too=True)[1], 1e-18) for x in (one, other)]
        ratios.append((left[0] + undoing.jitter) / (left[1] + undoing.jitter))
    return bool(np.mean(ratios) < _CLEARLY and max(ratios) < 1.05)


def _as_wind(finding: Finding, rollouts: Residuals) -> Finding | None:
    """A vehicle leans into a wind and stays put. A model that knows none believes the lean."""
    if finding.fault != 'acceleration_bias' or not finding.axis or abs(finding.axis[2]) > 0.3:
        return None
    axis, size = np.array(finding.axis), finding.size or 0.0
    # The part of the lean that neither acceleration nor speed explains must lie along the bias.
    speeding = 2 * (rollouts.truth - rollouts.baseline)[:, -1] / rollouts.lead[:, -1:] ** 2
    lean = (9.81 * rollouts.up / rollouts.up[:, 2:] - speeding)[:, :2]
    velocity = rollouts.start_velocity[:, :2]
    usual, varying = velocity.mean(axis=0), velocity - velocity.mean(axis=0)
    steady = lean.mean(axis=0)
    if (spread := dot(varying, varying).mean()) >= _MOVING**2:
        steady -= usual * dot(lean, varying).mean() / spread
    elif length(usual) > _MOVING:
        return None
    if not steady @ axis[:2] > max(0.7 * size, 0.95 * length(steady)):
        return None
    text = f'the vehicle leans into a wind from the {_direction(axis)}, so {finding.evidence}'
    return replace(
        Finding.of('wind', text, size, finding.unit), axis=finding.axis, share=finding.share
    )


class _Undoing:
    """Takes faults out, and reads the error at one step. `variance` is each step's noise."""

    def __init__(self, rollouts: Residuals, variance: float, step: int) -> None:
        self._rollouts = rollouts
        self._step, self.variance = step, variance
        self.jitter = 3 * variance * step
        self.first, self.last = self.left({})
        missed = rollouts.baseline[:, step - 1] - rollouts.truth[:, step - 1]
        self._least = max(_METRES**2, _BESIDE_BASELINE**2 * dot(missed, missed).mean())

    def left(self, terms: Mapping[str, Term], *, jitter_too: bool = False) -> tuple[float, float]:
        """The mean squared error at step 1 and at its step, with these faults undone."""
        errors = undone(self._rollouts, terms, self._step)
        first, last = np.maximum(dot(errors, errors).mean(axis=0), 1e-18).tolist()
        ratio = 1 + float(terms['scale'].value[0]) if 'scale' in terms else 1
        return first, last - jitter_too * self.jitter / ratio**2

    def those_that_help(self, terms: Mapping[str, Term]) -> dict[str, Term]:
        """Drops the least useful, until each that is left removes a good part of the error."""
        kept = {k: one for k, one in terms.items() if k != 'time_offset' or one.size > _SECONDS}
        while kept:
            best, worth = self.left(kept, jitter_too=True), {}
            for name in kept:
                others = {other: one for other, one in kept.items() if other != name}
                without = self.left(others, jitter_too=True)
                worth[name] = (without[1] - best[1]) / (_EACH * self.last)
                if name == 'time_offset':
                    at_first = (without[0] - best[0]) / (_FIRST_STEP_SHARE * self.first)
                    worth[name] = max(worth[name], at_first)
            least = min(worth, key=worth.__getitem__)
            together = self.last - best[1] > max(_SHARE * self.last, self._least)
            together |= 'time_offset' in kept and best[0] < (1 - _FIRST_STEP_SHARE) * self.first
            if worth[least] > 1 and together:
                break
            del kept[least]
        return kept

    def with_share(self, finding: Finding, terms: Mapping[str, Term]) -> Finding:
        """The share is what undoing this fault alone removes. If nothing, it has none."""
        first, last = self.left({finding.fault: terms[finding.fault]})
        if finding.fault == 'time_offset' and first < self.first:
            return _shared(finding, 1 - first / self.first, 'one-step')
        at_horizon = self._step == self._rollouts.lead.shape[1]
        if finding.fault != 'time_offset' and last < self.last and at_horizon:
            return _shared(finding, 1 - last / self.last)
        together = 1 - self.left(terms, jitter_too=True)[1] / self.last
        text = f'mend it with the other faults: together they make {together:.0%} of the error'
        text += '' if at_horizon else ' half way'
        return replace(finding, evidence=f'{finding.evidence} ({text})')


def _finding(name: str, term: Term) -> Finding:
    value, size = float(term.value[0]), term.size
    if name == 'scale':
        text = f'it moves {1 + value:.2f} times as far as the vehicle'
        finding = Finding.of(name, text, 1 + value, 'ratio')
    elif name == 'drag':
        kind = 'too little' if value > 0 else 'too much'
        text = f'it has {kind} drag, by {size:.2g} m/s^2 for each m/s of speed'
        finding = Finding.of(name, text, value, '1/s')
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
    return finding


def _shared(finding: Finding, share: float, of: str = 'squared') -> Finding:
    return replace(
        finding, share=share, evidence=f'{finding.evidence} ({share:.0%} of the {of} error)'
    )


def _direction(axis: Floats) -> str:
    words = (_DIRECTIONS[i][int(axis[i] > 0)] for i in (1, 0, 2) if abs(axis[i]) > 0.38)
    return '-'.join(words)


def _metres(size: float) -> str:
    return f'{1000 * size:.2g} mm' if size < 0.0995 else f'{size:.3g} m'
