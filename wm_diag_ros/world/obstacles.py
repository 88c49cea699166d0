"""Boxes: centre, size and yaw, seven numbers each."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.frames import length, turned
from wm_diag_ros.settings.schema import Obstacle

GROUND: Floats = np.array([[0, 0, -5e4, 1e9, 1e9, 1e5, 0]])
"""All that is below z = 0."""


def boxes(obstacles: Mapping[str, Obstacle]) -> Floats:
    return np.array([[*one.center, *one.size, one.yaw] for one in obstacles.values()]).reshape(
        -1, 7
    )


def with_ground(solids: Floats) -> Floats:
    """These boxes, (..., N, 7), and one more for the ground."""
    return np.concatenate([solids, np.broadcast_to(GROUND, (*solids.shape[:-2], 1, 7))], axis=-2)


def offsets(points: Floats, solids: Floats) -> Floats:
    """From each box's nearest point to each point: (..., 3) and (..., N, 7) give (..., N, 3)."""
    local = turned(points[..., None, :] - solids[..., :3], -solids[..., 6])
    half = solids[..., 3:6] / 2
    return turned(local - np.clip(local, -half, half), solids[..., 6])


def distance(points: Floats, solids: Floats) -> Floats:
    """To the nearest box; 0 inside one."""
    nearest: Floats = length(offsets(points, solids)).min(axis=-1, initial=np.inf)
    return nearest


def away(points: Floats, solids: Floats) -> Floats:
    """The unit vector from the nearest box."""
    each = offsets(points, solids)
    nearest = np.take_along_axis(each, length(each).argmin(axis=-1)[..., None, None], -2)[..., 0, :]
    return nearest / np.maximum(length(nearest), 1e-12)[..., None]


def swept_distance(start: Floats, path: Floats, solids: Floats) -> Floats:
    """For each step of (batch, steps, 3) paths, how near it passes. No step can jump a wall.

    `solids` is (batch, N, 7).
    """
    x, y, z = np.concatenate([start[:, None], path], axis=1).transpose(2, 0, 1).copy()
    nearest: Floats = np.full(path.shape[:2], np.inf)
    for box in np.broadcast_to(solids, (len(path), *solids.shape[1:])).transpose(1, 2, 0)[
        ..., None
    ]:
        east, north, cos, sin = x - box[0], y - box[1], np.cos(box[6]), np.sin(box[6])
        local = np.array([cos * east + sin * north, cos * north - sin * east, z - box[2]])
        half = box[3:6] / 2
        squared = _squared_gap(local[..., 1:], half)
        # Where a step crosses the box's middle plane along its thinnest axis.
        across = local[half[..., 0].argmin(axis=0), np.arange(len(path))]
        rows, steps = np.nonzero(across[:, :-1] * across[:, 1:] < 0)
        if len(rows):
            a, b, before = local[:, rows, steps], local[:, rows, steps + 1], across[rows, steps]
            crossing = a + (b - a) * before / (before - across[rows, steps + 1])
            there = _squared_gap(crossing, half[:, rows, 0])
            squared[rows, steps] = np.minimum(squared[rows, steps], there)
        np.minimum(nearest, squared, out=nearest)
    return np.sqrt(nearest)


def _squared_gap(local: Floats, half: Floats) -> Floats:
    outside = np.maximum(np.abs(local) - half, 0)
    squared: Floats = np.einsum('i...,i...->...', outside, outside)
    return squared
