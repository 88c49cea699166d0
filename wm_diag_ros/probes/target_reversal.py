"""The target has just turned back and passed. To fly on is to lose it beyond `target.max_range`."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wm_diag_ros.core.frames import length, turned
from wm_diag_ros.core.target import Sighting
from wm_diag_ros.probes.contact import CASES, approaches, speeds
from wm_diag_ros.probes.failure import Labels, Seen, judge_failures
from wm_diag_ros.probes.probe import (
    Answer,
    NotApplicableError,
    Outcome,
    Question,
    Setup,
    require_known_commands,
    require_made_up_states,
)
from wm_diag_ros.probes.scenes import FORWARD, places, reference

_STEPS_SINCE = 3
_MARGIN = 0.05


def ask(setup: Setup) -> Question:
    subject, limit = setup.subject, setup.settings.target.max_range
    require_known_commands(subject)
    require_made_up_states(subject)
    position, yaw = places(setup, CASES)
    heading, speed = turned(FORWARD, yaw), speeds(setup, 1.0)[:, None]
    query, room = approaches(setup, position, speed * heading, yaw)
    heading, speed = np.tile(heading, (2, 1)), np.tile(speed, (2, 1))

    # It kept pace behind the vehicle. Placed so that the vehicle has `room` left to fly on.
    now = query.position[:, -1] - heading * (limit - speed * subject.lead - room[:, None])
    velocity = -speed * heading
    step = np.arange(1 - subject.history, subject.steps + 1)
    time = subject.dt * (np.abs(step + _STEPS_SINCE) - _STEPS_SINCE)
    target = now[:, None] + velocity[:, None] * time[:, None]
    query = replace(
        query,
        target_position=target[:, : subject.history],
        sighting=Sighting(now, now, velocity, np.zeros(len(now))),
    )

    def judge(answer: Answer) -> Outcome:
        believed = answer.rollout.target_position
        if believed is None:
            raise NotApplicableError('the model does not predict the target')
        truth = reference(setup, query).position
        beyond = length(target[:, subject.history :] - truth).max(axis=1) - limit
        margin = _MARGIN * speed[:, 0] * subject.lead
        labels = Labels(beyond > margin, beyond < -margin)
        if not (labels.doomed.any() and labels.safe.any()):
            raise NotApplicableError('target.max_range is too short for this horizon')
        lost = length(believed - answer.rollout.position).max(axis=-1) > limit
        flown = length(answer.rollout.position[:, :, -1] - query.position[:, -1:])
        seen = Seen(lost, ~lost & (flown > speed * subject.lead / 2))
        return judge_failures(answer, labels, seen, 'lose the target', query.obstacles)

    return Question(query, judge)
