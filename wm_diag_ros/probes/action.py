"""Action masking: do the commands matter, and in the right way?"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.frames import dot, length
from wm_diag_ros.core.table import join
from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.diagnosis.issues import Level
from wm_diag_ros.models.interface import Query
from wm_diag_ros.models.motions import moved, resting_command
from wm_diag_ros.probes import gains
from wm_diag_ros.probes.gains import CLEARLY
from wm_diag_ros.probes.probe import Asking, NotApplicableError, Outcome, Setup, spread
from wm_diag_ros.probes.scenes import ordinary_starts, safe_height, simulated
from wm_diag_ros.probes.wiring import miswired

_STARTS, _NUDGED_STARTS = 32, 8
_MASKS = ('original', 'again', 'zero', 'reversed', 'random', 'shuffled')
_ABOVE_NOISE = 1.3
_UNRELATED = 0.25


def ask(setup: Setup) -> Asking[Outcome]:
    """One history under other commands; then, if we know what they mean, a nudge of each."""
    subject = setup.subject
    if subject.action_space == 'none':
        raise NotApplicableError('the model takes no commands')
    # In a hover no limit of the autopilot is in the way.
    base = _in_open_air(setup, ordinary_starts(setup, _STARTS, hovering=True))
    if not base.actions.shape[2]:
        raise NotApplicableError('custom commands can only be taken from a recording')
    rest, usual = _rest_and_usual(setup, base)
    random = np.random.default_rng(0).normal(size=rest.shape) * usual
    shuffled = rest + np.roll(base.actions - rest, _STARTS // 2 - 3, axis=0)
    masks = base.actions, base.actions, rest, 2 * rest - base.actions, rest + random, shuffled
    query = join([replace(base, actions=np.broadcast_to(x, base.actions.shape)) for x in masks])
    answer = yield query
    ends = dict(zip(_MASKS, answer.moves[:, -1].reshape(-1, _STARTS, 3), strict=True))
    figures = {name: float(length(end - ends['original']).mean()) for name, end in ends.items()}
    noise, _ = figures.pop('again'), figures.pop('original')
    effect, share = sum(figures[name] for name in _MASKS[2:5]) / 3, math.nan
    figures['spread'] = noise
    figures['mutual_information_bits'] = _information(random[:, 0], ends['random'] - ends['zero'])

    source, truth, responses = 'simulator' if setup.simulator else 'any', None, {}
    if subject.takes_known_commands or (setup.simulator and not setup.flown):
        true = simulated(setup, query, answer.start).position[:, -1] - answer.start.position
        true = true.reshape(-1, _STARTS, 3)
        share = figures['sensitivity'] = effect / float(length(true[2:5] - true[0]).mean())
        truth = true[0] if setup.simulator else None
    if flown := setup.flown:
        rows, source = spread(len(flown), _STARTS), 'recording'
        truth = flown.position[rows, -1] - flown.query.position[rows, -1]
    if subject.takes_known_commands:
        responses = yield from gains.responses(setup, base[:: _STARTS // _NUDGED_STARTS])
        figures.update({f'gain_{name}': one.gain for name, one in responses.items()})

    summary = f'other commands move the prediction by {effect:.3f} m (its noise is {noise:.3f} m)'
    level: Level = 'error'
    findings = [x for name, one in responses.items() if (x := gains.wrong_units(setup, name, one))]
    if truth is not None:
        errors = {name: float(length(end - truth).mean()) for name, end in ends.items()}
        figures |= {f'error_{name}': errors[name] for name in ('original', 'reversed', 'shuffled')}
        findings = findings or _against_the_truth(ends, truth, errors, noise)
        if not findings and (setup.flown or setup.knows_autopilot):
            findings = yield from miswired(setup, base, rest, ends['original'], truth)
    if findings:
        summary = findings[0].evidence
    elif effect <= max(CLEARLY * noise, 1e-4) or share < gains.weakest(setup):
        findings = [Finding.of('action_blind', summary, share)]
        if effect > _ABOVE_NOISE * noise and share >= gains.weakest(setup):
            summary = f'noise drowns its commands: {summary}'
            level, findings = 'warn', [Finding.of('jitter', summary)]
    else:
        level, findings, remarks = gains.doubts(setup, responses)
        summary = '; '.join([summary, *remarks])
    if truth is not None:
        cases = {'error': length(ends['original'] - truth).tolist()}
    else:
        # With nothing known of the vehicle, one plausible gain is as good as another.
        off = [abs(math.log(max(one.gain, 1e-3))) for one in responses.values()]
        cases = {'gain_error': [one * (level != 'ok') for one in off]}
    return Outcome(level, summary, figures, findings, cases, judged_by=source)


def _against_the_truth(
    ends: dict[str, Floats], truth: Floats, errors: dict[str, float], noise: float
) -> list[Finding]:
    """The real commands must predict better than mirrored ones, and than those of other moments."""
    real = ends['original']
    for mask, words in ('reversed', 'mirrored ones'), ('shuffled', 'those of another moment'):
        change = ends[mask] - real
        if length(change).mean() < max(CLEARLY * noise, errors['original'] / 4, 0.01):
            continue
        # For a true model, all that other commands change is error. For a mirrored one it is gain.
        cost = dot(ends[mask] - truth, ends[mask] - truth) - dot(real - truth, real - truth)
        cost /= dot(change, change).mean()
        if cost.mean() + 2 * cost.std() / math.sqrt(len(cost)) < _UNRELATED * (mask == 'shuffled'):
            text = (
                f'it is {errors["original"]:.3g} m off with the real commands, and '
                f'{errors[mask]:.3g} m with {words}: their sign, order or unit is wrong'
            )
            return [Finding.of('action_units', text, errors['original'] / errors[mask])]
    return []


def _in_open_air(setup: Setup, query: Query) -> Query:
    subject = setup.subject
    if not subject.accepts_states or subject.action_space == 'custom':
        return query
    lift = np.maximum(safe_height(subject) - query.position[:, -1, 2:], 0) * [0, 0, 1]
    return moved(replace(query, obstacles=query.obstacles[:, :0]), subject.action_space, lift)


def _rest_and_usual(setup: Setup, base: Query) -> tuple[Floats, Floats]:
    """The command to stay put, and the usual size of a change from it."""
    space = setup.subject.action_space
    rest = resting_command(base, space, setup.settings.vehicle.hover_thrust)
    if space == 'custom':
        known = np.nan_to_num(base.actions)
        return rest + known.mean(axis=(0, 1)), known.std(axis=(0, 1))
    rates = [0.05, *[0.3 / setup.subject.lead] * 3]
    return rest, np.array(rates if space == 'body_rate' else [1.0, 1.0, 0.4, 0.3])


def _information(command: Floats, effect: Floats) -> float:
    """Between the two, in bits, were they jointly Gaussian. It saturates at 5 bits an axis."""
    bases = []
    for values in (command, effect):
        basis, strength, _ = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
        bases.append(basis[:, strength > 1e-9])
    if not bases[0].size or not bases[1].size:
        return 0.0
    correlation = np.linalg.svd(bases[0].T @ bases[1], compute_uv=False)
    by_chance = bases[0].shape[1] * bases[1].shape[1] / (len(command) - 5) / (2 * math.log(2))
    return max(float(-np.log2(np.maximum(1 - correlation**2, 2**-10)).sum() / 2) - by_chance, 0.0)
