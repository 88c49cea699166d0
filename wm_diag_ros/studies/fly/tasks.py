"""The tasks, their episodes and their rules of success. None of it depends on the model."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wm_diag_ros.core.arrays import Flags, Floats
from wm_diag_ros.core.frames import from_yaw, length, turned
from wm_diag_ros.core.table import Table, join
from wm_diag_ros.world.obstacles import swept_distance
from wm_diag_ros.world.quadrotor import Body

TASKS = {'reach': 6.0, 'course': 14.0, 'chase': 10.0}
"""The seconds that each allows. A chase must last that long."""
ARRIVED, LOST = 0.5, 3.0
"""Metres from the goal, and from the target."""
ABOVE_TARGET: Floats = np.array([0.0, 0, 1])
TARGET_DT = 0.05
_HEIGHT, _ROWS = 2.5, np.array([4.0, 7.5, 11.0])
_STUCK_S, _STUCK_M = 3.0, 0.3
_TARGET_SPEED, _TURN_RATE = 1.8, 0.4
_CYCLE_S, _HIDDEN_S = 4.0, 1.5


@dataclass
class Episodes(Table):
    """A row for each. The plain ones come first, and then the same ones perturbed."""

    task: str
    perturbed: Flags
    start: Floats
    heading: Floats
    goal: Floats
    """NaN in a chase."""
    obstacles: Floats
    target: Floats
    """(E, times, 3), every `TARGET_DT` from a second before the start. Only a chase has any."""
    wind: Floats
    mass: Floats

    def body(self) -> Body:
        """Each vehicle starts in a hover."""
        return Body.at_rest(self.start)._replace(attitude=from_yaw(self.heading))

    def target_at(self, seconds: Floats) -> Floats:
        """(E, times, 3)."""
        place = np.clip((seconds + 1) / TARGET_DT, 0, self.target.shape[1] - 1.001)
        before, share = place.astype(int), (place % 1)[:, None]
        return self.target[:, before] * (1 - share) + self.target[:, before + 1] * share


def hidden(seconds: Floats) -> Flags:
    """When the target cannot be seen."""
    return (seconds > 0) & (seconds % _CYCLE_S > _CYCLE_S - _HIDDEN_S)


def episodes(task: str, count: int, seed: int) -> Episodes:
    """So many, twice. An episode does not depend on how many others there are."""
    pairs = [
        _pair(task, np.random.default_rng([seed, [*TASKS].index(task), i])) for i in range(count)
    ]
    return join([pair[side] for side in (0, 1) for pair in pairs])


def _pair(task: str, rng: np.random.Generator) -> list[Episodes]:
    # Laid out along x, and then turned.
    yaw, heading = rng.uniform(-np.pi, np.pi), rng.uniform(-0.3, 0.3)
    goal, boxes, target = np.full(3, np.nan), np.empty((0, 7)), np.empty((0, 3))
    if task == 'reach':
        goal, heading = rng.uniform([3, 0, -1], [5, 0, 1.5]), rng.uniform(-1.5, 1.5)
    if task == 'course':
        goal = np.array([15.0, 0, 0])
        aside = rng.uniform(-1, 1, len(_ROWS)) * [0.4, 1.8, 1.2]
        widths = rng.uniform(1.2, 2.2, len(_ROWS))
        boxes = np.array(
            [[x, y, 0, 0.6, w, 40, 0] for x, y, w in zip(_ROWS, aside, widths, strict=True)]
        )
    if task == 'chase':
        time = np.arange(-1, TASKS[task] + 5, TARGET_DT)
        turning = (_TURN_RATE * rng.choice([-1, 1], 8) * rng.uniform(0.5, 1, 8))[
            (time + 1).astype(int) // 2
        ]
        course = turning.cumsum() * TARGET_DT
        pace = _TARGET_SPEED * np.clip(time / 2, 0, 1)[:, None] * TARGET_DT
        target = (pace * np.c_[np.cos(course), np.sin(course), 0 * time]).cumsum(axis=0) + [1, 0, 0]  # noqa: RUF005
        target -= ABOVE_TARGET
    wind, far = (
        turned(np.array([rng.uniform(*size), 0, 0]), rng.uniform(0, 7))
        for size in ((1, 2.5), (100, 200))
    )
    mass, near, made = 1 + rng.choice([-1, 1]) * rng.uniform(0.03, 0.08), rng.uniform(-2, 2, 3), []
    for perturbed in (False, True):
        start = near * [1, 1, 0] + far * perturbed + [0, 0, _HEIGHT]
        solids = np.c_[start + turned(boxes[:, :3], yaw), boxes[:, 3:6], boxes[:, 6] + yaw]
        places = start + turned(goal, yaw), solids, start + turned(target, yaw)
        row = perturbed, start, yaw + heading, *places, wind * perturbed, mass**perturbed
        made.append(Episodes(task, *(np.array([one]) for one in row)))
    return made


def outcomes(flown: Episodes, path: Floats, dt: float, radius: float) -> list[tuple[str, Flags]]:
    """For the last step of (E, steps, 3) paths: which end here, and how. The first line counts."""
    now, time = path[:, -1], dt * (path.shape[1] - 1)
    gap = swept_distance(path[:, -2], path[:, -1:], flown.obstacles)[:, 0]
    ends = [('collision', gap < radius), ('fall', now[:, 2] < radius)]
    over = np.full(len(now), time >= TASKS[flown.task] - 1e-9)
    if flown.task == 'chase':
        away = length(flown.target_at(np.array([time]))[:, 0] + ABOVE_TARGET - now)
        return [*ends, ('target_lost', away > LOST), ('success', over)]
    lately = path[:, -1 - round(_STUCK_S / dt) :]
    stuck = (length(lately - now[:, None]).max(axis=1) < _STUCK_M) & (time >= _STUCK_S)
    arrived = length(now - flown.goal) < ARRIVED
    return [*ends, ('success', arrived), ('planner_stuck', stuck), ('timeout', over)]
