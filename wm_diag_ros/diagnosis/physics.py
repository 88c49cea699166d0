"""The drift point: the first step at which a rollout breaks physics."""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.arrays import Flags
from wm_diag_ros.core.frames import length
from wm_diag_ros.core.statistics import mean, median
from wm_diag_ros.diagnosis.result import PhysicsResult
from wm_diag_ros.engine.residuals import Residuals
from wm_diag_ros.settings import Settings
from wm_diag_ros.world.obstacles import boxes, swept_distance

_SLACK = 0.002
"""Metres a step that position and velocity may disagree, beside what acceleration explains."""


def check_physics(rollouts: Residuals, settings: Settings) -> PhysicsResult:
    vehicle, path = settings.vehicle, rollouts.predicted
    dt = np.diff(rollouts.lead, axis=1, prepend=0)
    slope = np.diff(path, axis=1, prepend=rollouts.start[:, None]) / dt[..., None]
    velocity = slope if rollouts.velocity is None else rollouts.velocity
    # The first step has the state's own noise in it.
    change = length(np.diff(velocity, axis=1, prepend=velocity[:, :1])) / dt
    gap = swept_distance(rollouts.start, path, boxes(settings.obstacles)[None])
    # z = 0 is the ground only as long as the vehicle itself stays above it.
    floor = np.minimum(rollouts.truth[..., 2].min(axis=1, keepdims=True), 0)
    in_contact = np.minimum(gap, path[..., 2] - floor) < 1.1 * vehicle.radius
    broken: dict[str, Flags] = {
        'speed': length(velocity) > vehicle.max_speed,
        'acceleration': (change > vehicle.max_acceleration) & ~in_contact,
        'wall': gap < vehicle.radius / 2,
        'ground': path[..., 2] < floor - vehicle.radius,
    }
    if rollouts.velocity is not None:
        # An estimate slips against its own velocity, and a model may rightly predict that.
        allowed = _SLACK / dt + vehicle.max_acceleration * dt / 2 + 2 * rollouts.true_slip[:, None]
        broken['inconsistent'] = (length(slope - velocity) > allowed) & ~in_contact
    if rollouts.attitude is not None:
        upright = 1 - 2 * (rollouts.attitude[..., 0] ** 2 + rollouts.attitude[..., 1] ** 2)
        broken['tilt'] = upright < np.cos(vehicle.max_tilt)
    anywhere = np.stack(list(broken.values())).max(axis=0)
    breaking = anywhere.max(axis=1)
    return PhysicsResult(
        n=len(path),
        share=mean(breaking),
        drift_point=median(1 + anywhere[breaking].argmax(axis=1)),
        violations={kind: mean(steps.max(axis=1)) for kind, steps in broken.items()},
    )
