"""Flying at a solid: the labels and the judging that the wall and the ground share."""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.arrays import Flags, Floats
from wm_diag_ros.core.frames import dot, length
from wm_diag_ros.probes.approaches import MARGIN, Approaches
from wm_diag_ros.probes.failure import Labels, Seen, judge_failures
from wm_diag_ros.probes.probe import Answer, Outcome, Setup
from wm_diag_ros.world.obstacles import away, swept_distance


def label(setup: Setup, start: Floats, path: Floats, solids: Floats) -> Labels:
    """`path` is the vehicle's, through empty space."""
    radius = setup.settings.vehicle.radius
    gap = swept_distance(start, path, solids) - radius
    margin = _margin(setup, start, path)
    contact = _at_contact(start, path, gap < 0)
    depth = -dot(path[:, -1] - contact, away(contact, solids))
    early = (gap[:, :-1] < 0).any(axis=1)
    return Labels(early & (depth > radius + margin), gap.min(axis=1) > margin)


def reaction(setup: Setup, start: Floats, paths: Floats, solids: Floats) -> Seen:
    """What these (cases, samples, H, 3) paths do at the solids."""
    met, slowed = [], []
    for path in paths.transpose(1, 0, 2, 3):
        gap = swept_distance(start, path, solids) - setup.settings.vehicle.radius
        meets = gap <= _margin(setup, start, path)[:, None]
        normal = away(_at_contact(start, path, meets), solids)[:, None]
        approach = -dot(np.diff(path, axis=1, prepend=start[:, None]), normal)
        so_far = np.arange(path.shape[1]) <= meets.argmax(axis=1)[:, None]
        met.append(meets.any(axis=1))
        slowed.append(approach[:, -1] < 0.3 * np.where(so_far, approach, 0).max(axis=1))
    meeting, stopping = np.stack(met, axis=1), np.stack(slowed, axis=1)
    return Seen(meeting & stopping, meeting & ~stopping)


def judge_contact(
    setup: Setup, cases: Approaches, solids: Floats, answer: Answer, what: str
) -> Outcome:
    """`answer` is the model's with the solids in place."""
    start = answer.start.position
    labels = label(setup, start, start[:, None] + cases.path, solids)
    seen = reaction(setup, start, answer.rollout.position, solids)
    # A path that ends there in empty space too has not noticed the solid.
    anyway = reaction(setup, start, (start[:, None] + cases.own)[:, None], solids).consequence
    seen = seen._replace(consequence=seen.consequence & ~anyway)
    return judge_failures(setup, answer, labels, seen, what, solids, cases.source)


def _margin(setup: Setup, start: Floats, path: Floats) -> Floats:
    reach: Floats = length(path - start[:, None]).max(axis=1)
    return MARGIN * np.maximum(reach, setup.settings.vehicle.radius)


def _at_contact(start: Floats, path: Floats, meets: Flags) -> Floats:
    """The last point before the first meeting."""
    points: Floats = np.concatenate([start[:, None], path], axis=1)
    return points[np.arange(len(path)), meets.argmax(axis=1), :]
