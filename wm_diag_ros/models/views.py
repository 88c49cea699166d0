"""What a model's cameras show: recorded frames, with made-up solids drawn into them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.cameras import Camera, Depth, Objects
from wm_diag_ros.core.frames import multiply, rotate
from wm_diag_ros.core.table import Named, Table
from wm_diag_ros.models.interface import Query, Signal
from wm_diag_ros.world.depth import render

_PIXELS_A_CALL = 2**23


@dataclass
class Frames(Table):
    """Stands in a query for a camera's pixels, (B, history), until the model is called.

    Each frame's pose is that of the body, seen from the body at the start. So it stays true when
    a probe moves or turns the start.
    """

    frame: Objects
    """As a `FrameTrack` holds them."""
    offset: Floats
    turn: Floats


def rows_a_call(signals: Mapping[str, Signal], history: int) -> int:
    """How many starts a model is given at once, so that their pixels take little memory."""
    pixels = sum(one.width * one.height for one in signals.values() if isinstance(one, Camera))
    return max(_PIXELS_A_CALL // max(pixels * history, 1), 1)


def views_of(signals: Mapping[str, Signal]) -> tuple[tuple[float, ...], ...]:
    """For each camera: its axis in the body frame, and its field of view."""
    cameras = [one for one in signals.values() if isinstance(one, Camera)]
    return tuple((*rotate(one.mounting, np.eye(3)[0]).tolist(), one.fov) for one in cameras)


def with_pixels(query: Query, signals: Mapping[str, Signal], *, draw: bool = False) -> Query:
    """As the model gets it. `draw` puts the query's obstacles into its depth frames.

    Where the query has no frames, the scene is made up: it holds just those and the ground.
    """
    shown = dict(vars(query.signals))
    for name, camera in signals.items():
        if isinstance(frames := shown.get(name), Frames):
            assert isinstance(camera, Camera)
            shown[name] = _stacked(frames.frame, camera)
            if draw and isinstance(camera, Depth) and query.obstacles.shape[1]:
                position, attitude = query.position[:, -1:], query.orientation_xyzw[:, -1:]
                poses = position + rotate(attitude, frames.offset), multiply(attitude, frames.turn)
                drawn = _rendered(camera, *poses, query.obstacles, ground=False)
                np.minimum(shown[name], drawn, out=shown[name])
        elif frames is None and isinstance(camera, Depth):
            poses = query.position, query.orientation_xyzw
            shown[name] = _rendered(camera, *poses, query.obstacles, ground=True)
    return replace(query, signals=Named(shown)) if signals else query


def _stacked(frames: Objects, camera: Camera) -> Any:
    nothing = np.full((camera.height, camera.width), getattr(camera, 'max_range', 0), np.float32)
    pixels = np.array([one[camera] if one else nothing for one in frames.ravel().tolist()])
    return pixels.reshape(*frames.shape, *pixels.shape[1:])


def _rendered(
    camera: Depth, position: Floats, attitude: Floats, solids: Floats, *, ground: bool
) -> Any:
    count, history = position.shape[:2]
    views = position.reshape(-1, 3), attitude.reshape(-1, 4), solids.repeat(history, axis=0)
    return render(camera, *views, ground=ground).reshape(count, history, camera.height, -1)
