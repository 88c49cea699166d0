"""The target has just turned back and passed. To fly on is to lose it beyond `target.max_range`."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wm_diag_ros.core.frames import dot, length
from wm_diag_ros.core.target import Sighting
from wm_diag_ros.probes.approaches import approaches
from wm_diag_ros.probes.failure import Labels, Seen, judge_failures
from wm_diag_ros.probes.probe import Asking, NotApplicableError, Outcome, Setup

_STEPS_SINCE = 3
_MARGIN = 0.05


def ask(setup: Setup) -> Asking[Outcome]:
    """The target is placed so that the vehicle has just its room left to fly on."""
    subject, limit = setup.subject, setup.settings.target.max_range
    cases = yield from approaches(setup)
    start, heading = cases.query.position[:, -1], cases.direction
    speed = np.maximum(dot(cases.query.velocity[:, -1], heading), 0.5)[:, None]
    now = start - heading * (limit - speed * subject.lead - cases.room[:, None])
    step = np.arange(1 - subject.history, subject.steps + 1)
    time = subject.dt * (np.abs(step + _STEPS_SINCE) - _STEPS_SINCE)
    target = now[:, None] - (speed * heading)[:, None] * time[:, None]
    answer = yield replace(
        cases.query,
        target_position=target[:, : subject.history],
        sighting=Sighting(now, now, -speed * heading, np.zeros(len(now))),
    )
    if answer.rollout.target_position is None:
        raise NotApplicableError('the model does not predict the target')

    future = target[:, subject.history :] - start[:, None]
    beyond, own = (length(future - path).max(axis=1) - limit for path in (cases.path, cases.own))
    margin = _MARGIN * speed[:, 0] * subject.lead
    labels = Labels(beyond > margin, np.maximum(beyond, own) < -margin)
    lost = length(answer.rollout.target_position - answer.rollout.position).max(axis=-1) > limit
    flown = length(answer.rollout.position[:, :, -1] - start[:, None])
    seen = Seen(lost, ~lost & (flown > speed * subject.lead / 2))
    solids = cases.query.obstacles
    outcome = judge_failures(setup, answer, labels, seen, 'lose the target', solids, cases.source)
    assert outcome.shown
    both = target[:, subject.history :], answer.rollout.target_position.mean(axis=1)
    outcome.shown.target = np.stack(both, axis=1)[labels.doomed | labels.safe]
    return outcome
