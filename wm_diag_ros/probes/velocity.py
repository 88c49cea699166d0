"""The same position with opposite velocities. Do the two rollouts part as they should?"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wm_diag_ros.core.frames import dot, turned
from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.models.motions import resting_command
from wm_diag_ros.probes.probe import (
    Answer,
    Outcome,
    Question,
    Setup,
    level_by,
    require_known_commands,
    require_made_up_states,
)
from wm_diag_ros.probes.scenes import FORWARD, places, reference, steady

_PAIRS = 16
_EARLY_S = 0.3
"""Later, the separation tells more of how hard the vehicle brakes than of what the model sees."""


def ask(setup: Setup) -> Question:
    subject, settings = setup.subject, setup.settings
    require_known_commands(subject)
    require_made_up_states(subject)
    position, yaw = places(setup, _PAIRS)
    speed = np.resize([0.5, 1.0, 1.5, 2.0], _PAIRS)[:, None]
    velocity = turned(speed * FORWARD, yaw + np.linspace(0, np.pi, _PAIRS))
    both = np.tile(position, (2, 1)), np.vstack([velocity, -velocity]), np.tile(yaw, 2)
    query = steady(subject, settings, *both)
    # The same commands in both, past ones too, or those would give the velocity away.
    rest = resting_command(query, subject.action_space, settings.vehicle.hover_thrust)
    query = replace(
        query, actions=rest.repeat(subject.steps, 1), past_actions=rest.repeat(subject.history, 1)
    )
    step = min(max(round(_EARLY_S / subject.dt), 1), subject.steps) - 1

    def judge(answer: Answer) -> Outcome:
        predicted, true = (
            path[:_PAIRS, step] - path[_PAIRS:, step]
            for path in (answer.position, reference(setup, query).position)
        )
        ratio = float(dot(predicted, true).sum() / dot(true, true).sum())
        summary = f'opposite velocities part by {ratio:.0%} of what they should'
        level = level_by(1 - ratio, 0.4, 0.7)
        findings = [] if level == 'ok' else [Finding.of('velocity_blind', summary, ratio)]
        each = np.abs(dot(predicted, true) / dot(true, true) - 1)
        return Outcome(
            'warn' if ratio > 2 else level,
            summary,
            {'ratio': ratio},
            findings,
            {'ratio_error': each.tolist()},
        )

    return Question(query, judge)
