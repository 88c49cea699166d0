"""A small change of each command. Is its effect of a sensible size, and the right way?"""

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
from wm_diag_ros.probes.probe import Asking, Setup
from wm_diag_ros.probes.scenes import commanded, simulated

CLEARLY = 3.0
_SENSIBLE, _SLUGGISH = 8.0, 40.0
_DEGREES = math.degrees(1)


class Response(NamedTuple):
    """To a small change of one command, over the reference's."""

    gain: float
    doubt: float
    doubled: float
    """The response to twice the change, over that to once."""
    aside: float
    """The part of the response that clearly goes in another direction."""
    most: float
    """The gain of a vehicle that obeys at once."""


def weakest(setup: Setup) -> float:
    """The least gain that can be right. Our own quadrotor is far nimbler than a heavy one."""
    return 1 / (_SENSIBLE if setup.knows_autopilot else _SLUGGISH)


def responses(setup: Setup, starts: Query) -> Asking[dict[str, Response]]:
    """By the name of each command whose effect shows in the model's outputs."""
    subject, space, count = setup.subject, setup.subject.action_space, len(starts)
    # Angles so small that 57 times twice as much does not wrap.
    angle = 0.005 / (1 if space == 'position' else subject.lead)
    sizes = np.array([0.02, *[angle] * 3] if space == 'body_rate' else [0.2, 0.2, 0.2, angle])
    base = commanded(setup, starts, starts.velocity[:, -1])
    nudges = np.vstack([np.zeros(4), np.diag(sizes), 2 * np.diag(sizes)])
    query = join([replace(base, actions=base.actions + one) for one in nudges])
    answer = yield query
    truth = simulated(setup, query, answer.start)

    def changes(values: Floats) -> Floats:
        """(once and twice, commands, starts, width)."""
        by_nudge = values.reshape(len(nudges), count, -1)
        return np.reshape(by_nudge[1:] - by_nudge[0], (2, 4, count, -1))

    moved = changes(answer.position[:, -1]), changes(truth.position[:, -1])
    effects = [(moved[0][:, axis], moved[1][:, axis]) for axis in range(3)]
    if (attitude := answer.rollout.orientation_xyzw) is not None:
        headings = yaw_of(mean_attitude(attitude[:, :, -1], 1)), yaw_of(truth.attitude[:, -1])
        effects.append((wrapped(changes(headings[0]))[:, 3], wrapped(changes(headings[1]))[:, 3]))
    elif (rate := answer.rollout.angular_velocity) is not None:
        turning = (one * subject.lead for one in (rate.mean(axis=1), truth.body_rate))
        predicted, true = (changes(one[..., 2].mean(axis=1))[:, 3] for one in turning)
        effects.append((predicted, true))
    if not setup.knows_autopilot:  # a vehicle that tilts may sink or rise a little
        for predicted, _ in effects[:2] if space != 'body_rate' else effects[1:3]:
            predicted[..., 2] = 0
    at_once = sizes * {'velocity': subject.lead, 'position': 1}.get(space, 0)
    return {
        name: _response(*effect, most)
        for name, effect, most in zip(STANDARD_SPACES[space], effects, at_once, strict=False)
        if length(effect[1][0]).mean() > 1e-12
    }


def _response(predicted: Floats, true: Floats, at_once: float) -> Response:
    size = np.maximum(length(true[0]), 1e-15)
    once, twice = dot(predicted, true[0]) / size**2
    gain, root = float(once.mean()), math.sqrt(len(once))
    across = (predicted[0] - once[:, None] * true[0]) / size[:, None]
    aside = float(length(across.mean(axis=0)) - CLEARLY * length(across.std(axis=0)) / root)
    doubled = float(twice.mean()) / gain if gain else math.nan
    return Response(gain, float(once.std(ddof=1)) / root, doubled, aside, at_once / size.mean())


def wrong_units(setup: Setup, name: str, response: Response) -> Finding | None:
    """What no vehicle would do."""
    gain, doubt, least = response.gain, CLEARLY * response.doubt, weakest(setup)
    evidence = _effect(name, gain)
    in_degrees = gain > 0 and abs(abs(math.log(gain)) - math.log(_DEGREES)) < math.log(2.5)
    is_angle = name not in ('vx', 'vy', 'vz', 'x', 'y', 'z')
    if gain + doubt < -least:
        return Finding.of('action_units', f'{evidence}: the sign is wrong', gain)
    if response.aside > max(2 * abs(gain), least):
        text = f'a change of {name} moves it in another direction: are the axes swapped?'
        return Finding.of('action_units', text, gain)
    too_large = gain - doubt > max(_SENSIBLE, 0 if setup.knows_autopilot else 1.5 * response.most)
    if too_large or (in_degrees and is_angle and doubt < gain < least):
        return Finding.of('action_units', evidence + ': degrees for radians' * in_degrees, gain)
    return None


def doubts(setup: Setup, found: dict[str, Response]) -> tuple[Level, list[Finding], list[str]]:
    """Single commands that are weak, or not in proportion: the level, findings and remarks."""
    level: Level = 'ok'
    findings, remarks = [], ['yaw is not tested, as it predicts no orientation'] * (len(found) == 3)
    for name, one in found.items():
        if abs(one.gain) + CLEARLY * one.doubt < 0.2 / _DEGREES:
            remarks.append(f'the command {name} has no effect')
            # Some autopilots hold their heading, whatever they are told.
            if setup.knows_autopilot or not name.startswith('yaw'):
                findings.append(Finding.of('action_blind', remarks[-1], 0.0))
        elif one.gain + CLEARLY * one.doubt < weakest(setup):
            remarks.append(_effect(name, one.gain))
            findings.append(Finding.of('action_units', remarks[-1], one.gain))
        elif one.gain > 10 * one.doubt and not 1.4 < one.doubled < 2.8:
            level = 'warn'
            remarks.append(f'twice the change of {name} has {one.doubled:.2g} times the effect')
    return 'warn' if findings else level, findings, remarks


def _effect(name: str, gain: float) -> str:
    return f"a change of {name} has {gain:.3g} times the reference's effect"
