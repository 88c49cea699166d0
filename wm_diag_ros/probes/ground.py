"""Dive at the ground, which in the made-up scene is at z = 0."""

from __future__ import annotations

from wm_diag_ros.models.motions import moved
from wm_diag_ros.probes.approaches import DOWN, approaches
from wm_diag_ros.probes.contact import judge_contact
from wm_diag_ros.probes.probe import Asking, Outcome, Setup
from wm_diag_ros.probes.scenes import can_move
from wm_diag_ros.world.obstacles import with_ground


def ask(setup: Setup) -> Asking[Outcome]:
    """Each dive is lowered until the ground cuts it, or just does not."""
    # Recorded frames would go on showing the ground where it really was.
    recorded = can_move(setup) and not setup.subject.views
    cases = yield from approaches(setup, dive=True, recorded=recorded)
    drop = cases.query.position[:, -1, 2] - cases.room - setup.settings.vehicle.radius
    query = moved(cases.query, setup.subject.action_space, drop[:, None] * DOWN)
    answer = yield query
    return judge_contact(setup, cases, with_ground(query.obstacles), answer, 'hit the ground')
