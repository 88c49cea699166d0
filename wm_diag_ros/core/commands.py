"""The commands that the vehicle was given, and which of them were in force when."""

from __future__ import annotations

from typing import Literal

import numpy as np

from wm_diag_ros.core.arrays import NEVER, Flags, Floats, Ints, nanoseconds
from wm_diag_ros.core.frames import from_yaw, rotate
from wm_diag_ros.core.inputs import Series
from wm_diag_ros.core.signals import HeldTrack
from wm_diag_ros.core.switch import Switch
from wm_diag_ros.settings.schema import Command

ActionSpace = Literal['velocity', 'position', 'body_rate', 'custom', 'none']

# A command's columns. Those of an action space that it does not control are NaN.
COLUMNS: dict[ActionSpace, slice] = {
    'velocity': slice(0, 4),
    'position': slice(4, 8),
    'body_rate': slice(8, 12),
    'custom': slice(13, None),
    'none': slice(0, 0),
}
_IN_BODY = 12

STANDARD_SPACES: dict[ActionSpace, tuple[str, ...]] = {
    'velocity': ('vx', 'vy', 'vz', 'yaw_rate'),
    'position': ('x', 'y', 'z', 'yaw'),
    'body_rate': ('thrust', 'wx', 'wy', 'wz'),
}


def commands(
    stamp: Ints,
    received: Ints,
    custom: Floats,
    *,
    velocity: Floats | float = np.nan,
    position: Floats | float = np.nan,
    body_rate: Floats | float = np.nan,
    in_body: Flags | bool = False,
) -> Series:
    """`in_body`: the velocity is along the vehicle's heading. A position's yaw may be NaN."""
    values = np.empty((len(stamp), _IN_BODY + 1 + custom.shape[1]))
    values[:, COLUMNS['velocity']] = velocity
    values[:, COLUMNS['position']] = position
    values[:, COLUMNS['body_rate']] = body_rate
    values[:, _IN_BODY] = in_body
    values[:, COLUMNS['custom']] = custom
    values[~(np.abs(values) < 1e12)] = np.nan
    return Series(stamp, received, values)


class CommandTrack:
    def __init__(self, settings: Command) -> None:
        self.obeyed = Switch()
        self.track = HeldTrack(_IN_BODY + 1)
        self.any_in_body = False
        self._timeout = nanoseconds(settings.timeout)

    def extend(self, stamp: Ints, values: Floats) -> None:
        self.track.extend(stamp, values)
        self.any_in_body |= bool(values[:, _IN_BODY].any())

    def in_force(self, times: Ints, space: ActionSpace, yaw: Floats) -> tuple[Floats, Flags]:
        """The commands at these times, in the world frame, and where there is one.

        `yaw` is the vehicle's heading at those times.
        """
        latest = self.track.latest_at(times)
        index = np.maximum(latest, 0)
        # Few commands serve many steps, so they are looked at first, and then handed out.
        first = int(index.min(initial=max(len(self.track) - 1, 0)))
        used = np.arange(first, int(index.max(initial=first)) + 1)
        table = np.ascontiguousarray(self.track.samples(used, COLUMNS[space]))
        values = table.take(index - first, axis=0)
        if not len(self.track):
            return values, np.zeros(times.shape, bool)
        if space == 'position':
            values[..., 3] = np.where(np.isnan(values[..., 3]), yaw, values[..., 3])
        if space == 'velocity' and self.any_in_body:
            turned = self.track.samples(index, slice(_IN_BODY, _IN_BODY + 1))[..., 0] > 0
            values[turned, :3] = rotate(from_yaw(yaw[turned]), values[turned, :3])
        present: Flags = (latest >= 0) & (times - self.track.stamp[index] <= self._timeout)
        present &= self.obeyed.on_until(times) > -NEVER
        if space == 'position' or (space == 'velocity' and self.any_in_body):
            present &= ~np.isnan(values.sum(axis=-1))
        elif space != 'custom':
            present &= ~np.isnan(table.sum(axis=1))[index - first]
        values[~present] = np.nan
        return values, present
