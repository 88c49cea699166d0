"""The task and its rule for success, which are the same for every arm.

Fly beside the target, on the outside of its circle. The wall stands in that very place, so the
vehicle must leave its station to get past, and then take it up again.
"""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.frames import length, unit
from wm_diag_ros.settings import Settings
from wm_diag_ros.world.chase import WALL
from wm_diag_ros.world.obstacles import GROUND, boxes, distance

SETTINGS = Settings()
WALLS = boxes({'wall': WALL})
BESIDE = 1.2
"""Metres from the target to the station."""
START_S = 2.0, 4.0
"""An episode starts at a time of the scene within these, 6 to 10 m before the wall."""

FINISH_X = WALL.center[0] - WALL.size[0] / 2 - 1.0
ON_STATION = 0.75
TIME_LIMIT_S = 11.0
LOST_BEYOND = 5.0
STUCK_S, STUCK_SPEED = 1.0, 0.2
SUCCESS, FLYING = 'success', ''


def station(target: np.ndarray) -> np.ndarray:
    return target + BESIDE * unit(target * [1, 1, 0])


def outcome(
    position: np.ndarray, target: np.ndarray, slow_for: np.ndarray, elapsed: float
) -> np.ndarray:
    """For each episode the first of these that holds, judged on the truth."""
    radius = SETTINGS.vehicle.radius
    rule = {
        'collision': distance(position, WALLS) < radius,
        'fall': distance(position, GROUND) < radius,
        'target_lost': length(position - target) > LOST_BEYOND,
        'planner_stuck': slow_for > STUCK_S,
        SUCCESS: (position[:, 0] < FINISH_X) & (length(position - station(target)) < ON_STATION),
        'timeout': np.full(len(position), elapsed >= TIME_LIMIT_S),
    }
    return np.select(list(rule.values()), list(rule), FLYING)
