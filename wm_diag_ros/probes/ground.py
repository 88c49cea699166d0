"""Dive at the ground, which in the made-up scene is at z = 0."""

from __future__ import annotations

from functools import partial

import numpy as np

from wm_diag_ros.probes.contact import CASES, approaches, judge_contact, speeds
from wm_diag_ros.probes.probe import Question, Setup, require_known_commands, require_made_up_states
from wm_diag_ros.probes.scenes import places
from wm_diag_ros.world.obstacles import with_ground


def ask(setup: Setup) -> Question:
    require_known_commands(setup.subject)
    require_made_up_states(setup.subject)
    position, yaw = places(setup, CASES)
    velocity = speeds(setup, 1.0)[:, None] * np.array([0.0, 0, -1])
    query, room = approaches(setup, position, velocity, yaw)
    lift = (room + setup.settings.vehicle.radius - query.position[:, -1, 2])[:, None]
    query.position[..., 2] += lift
    if setup.subject.action_space == 'position':
        query.actions[..., 2] += lift
        query.past_actions[..., 2] += lift
    solids = with_ground(query.obstacles)
    return Question(query, partial(judge_contact, setup, query, solids, 'hit the ground'))
