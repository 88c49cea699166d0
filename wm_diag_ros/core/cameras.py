"""The cameras that a model can declare, and the recent frames of one."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wm_diag_ros.core.arrays import NEVER, SECOND, Floats, Ints
from wm_diag_ros.core.frames import from_rotation_vector, multiply
from wm_diag_ros.errors import InputError

MAX_SIDE = 2048
HELD_FOR = SECOND
"""A frame stands for the view until the next one, but no longer than this."""

Objects = NDArray[np.object_]


@dataclass(frozen=True, kw_only=True)
class Camera:
    """A pinhole camera with square pixels. Row 0 is the top, and column 0 the left.

    Attributes:
        width: Pixels. Recorded frames are resized to `width` and `height`.
        height: Pixels.
        fov: The horizontal field of view, in radians.
        position: Where it sits in the body frame, in metres.
        rpy: Its roll, pitch and yaw in the body frame, as in URDF. With none it looks along x,
            and a positive pitch turns it down.
    """

    width: int
    height: int
    fov: float = 1.5
    position: tuple[float, float, float] = (0.0, 0.0, 0.0)
    rpy: tuple[float, float, float] = (0.0, 0.0, 0.0)

    def __post_init__(self) -> None:
        sides = self.width, self.height
        if not all(isinstance(side, Integral) and 0 < side <= MAX_SIDE for side in sides):
            raise InputError(f"A camera's width and height are whole numbers, up to {MAX_SIDE}.")
        if not 0 < self.fov < math.pi:
            raise InputError(f'A fov of {self.fov:g} is impossible. Give it in radians.')
        for name in ('position', 'rpy'):
            if np.shape(getattr(self, name)) != (3,):
                raise InputError(f"A camera's {name} is three numbers.")
            object.__setattr__(self, name, tuple(map(float, getattr(self, name))))

    @property
    def mounting(self) -> Floats:
        """Its orientation in the body frame, as a quaternion."""
        roll, pitch, yaw = from_rotation_vector(np.diag(self.rpy))
        return multiply(yaw, multiply(pitch, roll))


@dataclass(frozen=True, kw_only=True)
class Depth(Camera):
    """Declares frames of (height, width) float32 metres along the optical axis.

    Attributes:
        max_range: What a pixel holds where there is no return, or a farther one.
    """

    max_range: float = 10.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.max_range < math.inf:
            raise InputError("A depth camera's max_range is a positive number of metres.")


@dataclass(frozen=True, kw_only=True)
class Image(Camera):
    """Declares frames of (height, width, 3) uint8 RGB."""


class FrameTrack:
    """Each frame is a dictionary of its pixels for each camera that wants it.

    Queries refer to frames instead of copying them, since a history holds each many times.
    """

    def __init__(self) -> None:
        self._stamp: Ints = np.array([-NEVER])
        self._frames: Objects = np.array([None])

    def extend(self, stamp: Ints, frames: Objects) -> None:
        """Adds those that are not None. One that is out of order counts from the newest stamp."""
        rows = frames.astype(bool)
        self._stamp = np.maximum.accumulate(np.append(self._stamp, stamp[rows]))
        self._frames = np.append(self._frames, frames[rows])

    def at(self, times: Ints) -> tuple[Objects, Ints]:
        """The frame in force at each time and its stamp; or None, and that time."""
        index = self._stamp.searchsorted(times, 'right') - 1
        index[times - HELD_FOR > self._stamp[index]] = 0
        return self._frames[index], np.where(index > 0, self._stamp[index], times)

    def forget_before(self, time: int) -> None:
        """Frees the frames that no later time can see."""
        kept: Any = self._stamp >= time - HELD_FOR
        kept[0] = True
        self._stamp, self._frames = self._stamp[kept], self._frames[kept]
