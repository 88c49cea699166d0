"""What a rollout claims beyond its mean: its spread, its risk, and that it can be flown."""

from __future__ import annotations

import math

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Flags, Floats, Ints
from wm_diag_ros.core.inputs import POSITION
from wm_diag_ros.engine.matching import Matched
from wm_diag_ros.world.obstacles import boxes, swept_distance

_SLIP = 0.3
"""m/s by which positions and velocities may disagree, beside what acceleration explains."""
_CONTACT = 1.1
"""Radii."""


def variance(matched: Matched) -> Floats | None:
    """(rollouts, steps, 3): of a position drawn from the model, by samples and stated spread."""
    stated, between = matched.rollouts.variance, matched.rollouts.scatter
    if between is None:
        return stated
    return between if stated is None else between + stated


def sample_errors(matched: Matched, error: Floats, spread: Floats) -> Floats:
    """(rollouts, steps): how far off a draw is, or its worst sample if that stands out."""
    usual: Floats = np.sqrt(error**2 + spread.sum(axis=2))
    if (members := matched.rollouts.members) is None:
        return usual
    off = members - np.ascontiguousarray(matched.truth)[:, None]
    off *= off
    worst: Floats = np.sqrt((off[..., 0] + off[..., 1] + off[..., 2]).max(axis=1))
    # Of honest draws, the worst lies about so much further out than the usual one.
    worst /= 1 + math.log2(members.shape[1]) / 5
    return np.maximum(usual, worst, out=worst)


def impossible(matched: Matched) -> Floats:
    """(rollouts, 2): 1 where its path is too rough to fly, and where its velocity contradicts it.

    Each is measured against the vehicle's limits and against the truth, whose noise is no fault.
    """
    rollouts, vehicle = matched.rollouts, matched.settings.vehicle
    found = np.zeros((len(rollouts), 2))
    if rollouts.lead.shape[1] < 3:
        return found
    lead = rollouts.lead
    alike = (lead == lead[0]).all()
    dt = np.diff(lead[:1] if alike else lead, axis=1) / SECOND
    most = np.empty_like(found)
    most[:, 0] = vehicle.max_acceleration
    most[:, 1] = _SLIP + vehicle.max_acceleration * rollouts.dt / 2
    size = _unevenness(rollouts.position, rollouts.velocity, dt)
    rows = np.flatnonzero((size > most).any(axis=1) & ~matched.cut[:, -1])
    if len(rows):
        velocity = None if rollouts.velocity is None else matched.true_velocity[rows]
        true = np.nan_to_num(_unevenness(matched.truth[rows], velocity, dt if alike else dt[rows]))
        # A crash is abrupt, and rightly so.
        crashes = _clearance(matched, rollouts.position, rows) < _CONTACT * vehicle.radius
        if rollouts.failure is not None:
            crashes |= rollouts.failure[rows].max(axis=(1, 2)) > 0.5
        found[rows] = (size[rows] > most[rows] + 2 * true) & ~crashes[:, None]
    return found


def _unevenness(position: Floats, velocity: Floats | None, dt: Floats) -> Floats:
    """(rollouts, 2): the RMS of the acceleration, and of the velocity less the path's slope."""

    def rms(values: Floats) -> Floats:
        flat = values.reshape(len(values), -1)
        root: Floats = np.sqrt(np.einsum('ij,ij->i', flat, flat) / values.shape[1])
        return root

    slope = position[:, 1:] - position[:, :-1]
    slope /= dt[..., None] if np.ptp(dt) > 1e-8 else dt[0, 0]
    rough = rms(slope[:, 1:] - slope[:, :-1]) / dt.mean(axis=1)
    if velocity is not None:
        slope -= velocity[:, 1:]
    return np.column_stack([rough, np.zeros_like(rough) if velocity is None else rms(slope)])


def misjudged_risk(matched: Matched) -> Floats | None:
    """(rollouts, 2): the failure probability if all stayed clear, and 1 less it at a crash."""
    if (stated := matched.rollouts.failure) is None:
        return None
    settings, rows = matched.settings, np.arange(len(stated))
    risk = stated.max(axis=(1, 2))
    crashed = _clearance(matched, matched.truth, rows, ground=False) < settings.vehicle.radius
    # A near miss, or a target that nearly got away, was a real risk.
    clear = _clearance(matched, matched.truth, rows) > settings.vehicle.radius + settings.bearable
    farthest = np.fmax.reduce(np.linalg.norm(matched.true_target - matched.truth, axis=2), axis=1)
    clear &= ~(farthest > 0.8 * settings.target.max_range)
    found: Floats = np.column_stack([risk * clear, np.where(crashed, 1 - risk, np.nan)])
    whole: Flags = ~matched.cut[:, -1:]
    return np.where(whole, found, np.nan)


def _clearance(matched: Matched, paths: Floats, rows: Ints, *, ground: bool = True) -> Floats:
    """How near these paths come to an obstacle or to z = 0, unless the vehicle is well below it."""
    start, path = matched.start[rows, POSITION], paths[rows]
    gap: Floats = swept_distance(start, path, boxes(matched.settings.obstacles)[None]).min(axis=1)
    height = np.where(start[:, 2] > -1, path[..., 2].min(axis=1), np.inf)
    return np.minimum(gap, height) if ground else gap
