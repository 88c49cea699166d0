"""Action masking: do the commands matter, and by the right amount?"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.commands import STANDARD_SPACES
from wm_diag_ros.core.frames import dot, length, mean_attitude, wrapped, yaw_of
from wm_diag_ros.core.table import join
from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.diagnosis.issues import Level
from wm_diag_ros.models.interface import Query
from wm_diag_ros.models.motions import resting_command
from wm_diag_ros.probes.probe import (
    Answer,
    NotApplicableError,
    Outcome,
    Question,
    Setup,
    spread_rows,
)
from wm_diag_ros.probes.scenes import reference, safe_height
from wm_diag_ros.world.quadrotor import Body

_STARTS, _NUDGED_STARTS = 32, 8
_MASKS = ('original', 'again', 'zero', 'reversed', 'random')
_CLEARLY, _ABOVE_NOISE = 3.0, 1.3
_SENSIBLE = 8.0
"""Real vehicles answer up to a few times more or less than the reference. 57 times is a unit."""


class _Response(NamedTuple):
    """To a small change of one command, over the reference's."""

    gain: float
    doubt: float
    doubled: float
    """The response to twice the change, over that to once."""
    aside: float
    """The part of the response that clearly goes in another direction."""


def ask(setup: Setup) -> Question:
    subject = setup.subject
    if subject.action_space == 'none':
        raise NotApplicableError('the model takes no commands')
    base = spread_rows(setup.starts, _STARTS)
    if not base.actions.shape[2]:
        raise NotApplicableError('custom commands can only be taken from a recording')
    base = _in_open_air(setup, base)
    rest = resting_command(base, subject.action_space, setup.settings.vehicle.hover_thrust)
    usual = _usual_size(setup, base)
    random = np.random.default_rng(0).normal(size=rest.shape) * usual
    masks = base.actions, base.actions, rest, 2 * rest - base.actions, rest + random
    parts = [replace(base, actions=np.broadcast_to(one, base.actions.shape)) for one in masks]
    if subject.takes_known_commands:
        nudges = np.vstack([np.zeros(4), np.diag(_nudges(setup)), 2 * np.diag(_nudges(setup))])
        parts += [
            replace(parts[2], actions=parts[2].actions + one)[:: _STARTS // _NUDGED_STARTS]
            for one in nudges
        ]
    query = join(parts)
    return Question(query, lambda answer: _judge(setup, query, random[:, 0], answer))


def _in_open_air(setup: Setup, query: Query) -> Query:
    if not setup.subject.accepts_states or setup.subject.action_space == 'custom':
        return query
    lift = np.maximum(safe_height(setup.subject) - query.position[:, -1:, 2:], 0) * [0, 0, 1]
    raised = replace(query, position=query.position + lift, obstacles=query.obstacles[:, :0])
    if setup.subject.action_space == 'position':
        lift = np.pad(lift, ((0, 0), (0, 0), (0, 1)))
        raised.actions, raised.past_actions = query.actions + lift, query.past_actions + lift
    return raised


def _usual_size(setup: Setup, base: Query) -> Floats:
    if setup.subject.action_space == 'custom':
        recorded: Floats = np.nan_to_num(base.actions).std(axis=(0, 1))
        return recorded
    if setup.subject.action_space == 'body_rate':
        return np.array([0.05, *[0.3 / setup.subject.lead] * 3])
    return np.array([1.0, 1.0, 0.4, 0.3])


def _nudges(setup: Setup) -> Floats:
    """Angles so small that 57 times twice as much does not wrap."""
    angle = 0.005 / (1 if setup.subject.action_space == 'position' else setup.subject.lead)
    return np.array(
        [0.02, angle, angle, angle]
        if setup.subject.action_space == 'body_rate'
        else [0.2, 0.2, 0.2, angle]
    )


def _judge(setup: Setup, query: Query, random: Floats, answer: Answer) -> Outcome:
    masked = len(_MASKS) * _STARTS
    end = answer.position[:, -1] - answer.start.position
    original, again, *others = end[:masked].reshape(len(_MASKS), _STARTS, 3)
    distances = length(np.array(others) - original)
    spread = float(length(again - original).mean())
    figures = {
        **{name: float(one.mean()) for name, one in zip(_MASKS[2:], distances, strict=True)},
        'spread': spread,
        'mutual_information_bits': _information(random, others[2] - others[0]),
    }
    sensitivity, share = float(distances.mean()), math.nan
    responses: dict[str, _Response] = {}
    if setup.subject.takes_known_commands:
        truth = reference(setup, query, answer.start)
        true_end = truth.position[:masked, -1].reshape(len(_MASKS), _STARTS, 3)
        share = figures['sensitivity'] = sensitivity / float(
            length(true_end[2:] - true_end[0]).mean()
        )
        responses = _responses(setup, answer, truth, masked)
        figures.update({f'gain_{name}': one.gain for name, one in responses.items()})

    summary = f'other commands move it {sensitivity:.3f} m; a repeat moves it {spread:.3f} m'
    findings = [finding for name, one in responses.items() if (finding := _wrong_units(name, one))]
    level: Level = 'error' if findings else 'ok'
    if not findings and (sensitivity <= _CLEARLY * spread + 1e-9 or share < 1 / _SENSIBLE):
        level, findings = 'error', [Finding.of('action_blind', summary, share)]
        if sensitivity > _ABOVE_NOISE * spread and share >= 1 / _SENSIBLE:
            level, findings = (
                'warn',
                [Finding.of('jitter', f'noise drowns its commands: {summary}')],
            )
    elif not findings:
        for name, one in responses.items():
            if abs(one.gain) + _CLEARLY * one.doubt < 0.2 / math.degrees(1):
                level = 'warn'
                findings.append(
                    Finding.of('action_blind', f'the command {name} has no effect', 0.0)
                )
            elif one.gain + _CLEARLY * one.doubt < 1 / _SENSIBLE:
                level, text = (
                    'warn',
                    f"a change of {name} has {one.gain:.2g} times the reference's effect",
                )
                findings.append(Finding.of('action_units', text, one.gain))
            elif one.gain > 10 * one.doubt and not 1.4 < one.doubled < 2.8:
                level = 'warn'
                summary += f'; twice the change of {name} has {one.doubled:.2g} times the effect'
    if len(responses) == 3:
        summary += '; yaw is untested, since it predicts no attitude'
    off = [abs(math.log(max(one.gain, 1e-3))) for one in responses.values()]
    return Outcome(level, summary, figures, findings, {'gain_error': off})


def _responses(setup: Setup, answer: Answer, truth: Body, first: int) -> dict[str, _Response]:
    def changes(values: Floats) -> Floats:
        """(once and twice, commands, starts, width)."""
        by_nudge = values[first:].reshape(9, _NUDGED_STARTS, -1)
        return np.reshape(by_nudge[1:] - by_nudge[0], (2, 4, _NUDGED_STARTS, -1))

    moved = changes(answer.position[:, -1]), changes(truth.position[:, -1])
    effects = [(moved[0][:, axis], moved[1][:, axis]) for axis in range(3)]
    if (attitude := answer.rollout.orientation_xyzw) is not None:
        headings = yaw_of(mean_attitude(attitude[:, :, -1], 1)), yaw_of(truth.attitude[:, -1])
        effects.append((wrapped(changes(headings[0]))[:, 3], wrapped(changes(headings[1]))[:, 3]))
    elif (rate := answer.rollout.angular_velocity) is not None:
        turning = rate.mean(axis=(1, 2))[:, 2], truth.body_rate.mean(axis=1)[:, 2]
        effects.append((changes(turning[0])[:, 3], changes(turning[1])[:, 3]))
    responses = {}
    names = STANDARD_SPACES[setup.subject.action_space]
    for name, (predicted, true) in zip(names, effects, strict=False):
        once, twice = dot(predicted, true[0]) / np.maximum(dot(true[0], true[0]), 1e-30)
        gain, doubt = float(once.mean()), float(once.std(ddof=1)) / math.sqrt(len(once))
        across = (predicted[0] - once[:, None] * true[0]) / np.maximum(length(true[0]), 1e-15)[
            :, None
        ]
        aside = float(
            length(across.mean(axis=0))
            - _CLEARLY * length(across.std(axis=0)) / math.sqrt(len(once))
        )
        doubled = float(twice.mean()) / gain if gain else math.nan
        responses[name] = _Response(gain, doubt, doubled, aside)
    return responses


def _wrong_units(name: str, response: _Response) -> Finding | None:
    gain, doubt = response.gain, _CLEARLY * response.doubt
    evidence = f"a change of {name} has {gain:.3g} times the reference's effect"
    in_degrees = gain > 0 and abs(abs(math.log(gain)) - math.log(math.degrees(1))) < math.log(2.5)
    too_small = (
        in_degrees
        and doubt < gain < 1 / _SENSIBLE
        and name not in ('vx', 'vy', 'vz', 'x', 'y', 'z')
    )
    if gain + doubt < -1 / _SENSIBLE:
        return Finding.of('action_units', f'{evidence}: the sign is wrong', gain)
    if response.aside > max(2 * abs(gain), 1 / _SENSIBLE):
        text = f'a change of {name} moves it in another direction: are the axes swapped?'
        return Finding.of('action_units', text, gain)
    if gain - doubt > _SENSIBLE or too_small:
        return Finding.of('action_units', evidence + ': degrees for radians' * in_degrees, gain)
    return None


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
