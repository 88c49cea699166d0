"""What a depth camera sees of boxes and of the ground."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.cameras import Depth
from wm_diag_ros.core.frames import multiply, rotate, turned

Depths = NDArray[np.float32]
_PIXELS_AT_ONCE = 2**16


def render(
    camera: Depth, position: Floats, attitude: Floats, solids: Floats, *, ground: bool = True
) -> Depths:
    """(views, height, width), from the body's (views, 3) and (views, 4), of (views, N, 7) boxes."""
    focal = camera.width / 2 / math.tan(camera.fov / 2)
    up, left = np.meshgrid(
        *((size / 2 - 0.5 - np.arange(size)) / focal for size in (camera.height, camera.width)),
        indexing='ij',
    )
    # Each ray advances 1 along the optical axis, so its length at a hit is the depth.
    rays = np.array([np.ones(up.size), left.ravel(), up.ravel()], np.float32)
    eye = position + rotate(attitude, np.array(camera.position))
    axes = rotate(multiply(attitude, camera.mounting)[:, None], np.eye(3))
    depth = np.full((len(eye), up.size), camera.max_range, np.float32)
    views = max(_PIXELS_AT_ONCE // up.size, 1)
    with np.errstate(divide='ignore', invalid='ignore', over='ignore'):
        for first in range(0, len(eye), views):
            part = slice(first, first + views)
            if ground:
                falls = -axes[part, :, 2].astype(np.float32) @ rays
                reach = np.maximum(eye[part, 2:], 0).astype(np.float32) / falls
                np.minimum(depth[part], reach, out=depth[part], where=falls > 0)
            for box in solids[part].transpose(1, 0, 2):
                np.minimum(depth[part], _reach(eye[part], axes[part], rays, box), out=depth[part])
    return depth.reshape(-1, camera.height, camera.width)


def _reach(eye: Floats, axes: Floats, rays: Depths, box: Floats) -> Any:
    """A ray is in a box while it is between all three pairs of its faces."""
    local = turned(eye - box[:, :3], -box[:, 6]).T[..., None]
    half = box[:, 3:6].T[..., None] / 2
    slowness = 1 / (turned(axes, -box[:, 6:]).transpose(2, 0, 1).astype(np.float32) @ rays)
    a, b = ((face - local).astype(np.float32) * slowness for face in (-half, half))
    enters, leaves = np.fmin(a, b).max(axis=0, initial=0), np.fmax(a, b).min(axis=0)
    return np.where(enters <= leaves, enters, np.float32(np.inf))
