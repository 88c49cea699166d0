"""Poses of one frame in another, over time. A pose is x, y, z and then a quaternion."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wm_diag_ros.core.arrays import NEVER, SECOND, Flags, Floats, Ints
from wm_diag_ros.core.clock import WAIT
from wm_diag_ros.core.frames import inverse, multiply, rotate, slerp
from wm_diag_ros.core.inputs import (
    HAS_TILT,
    ORIENTATION,
    POSITION,
    RESET_COUNT,
    VELOCITY,
    Predictions,
    Series,
)
from wm_diag_ros.core.table import join

KEPT = 10 * SECOND
"""How long after its arrival a transform is of use."""
_USUAL_OVER = 8
"""The number of intervals that tell a link's period."""


class Link:
    """A child frame in its parent. The samples are states, of which only the pose is read.

    Adding is cheap, since most links of a tree are never looked up.
    """

    def __init__(self, *, static: bool, since: int = -NEVER) -> None:
        self.static = static
        self.since = since
        """When it was first heard of."""
        self.parts: list[Series] = []

    def add(self, samples: Series) -> None:
        """Takes the samples of one batch."""
        if self.parts and samples.received[0] < self.parts[-1].received[-1] - WAIT:
            self.parts.clear()  # the receiving computer's clock was set back
        self.parts.append(samples)

    def forget_before(self, received: int) -> None:
        """Keeps the last sample before that time, which may still be in force."""
        while self.parts[1:2] and self.parts[1].received[0] <= received:
            del self.parts[0]
        if self.parts and self.parts[0].received[0] < received - KEPT:
            self.parts[0] = self.parts[0][self.parts[0].received.searchsorted(received) - 1 :]

    def at(self, stamp: Ints, received: Ints, deadline: Ints) -> tuple[Floats, Flags]:
        """The pose for each message, or NaN; and whether samples yet to come could give it.

        Only samples that arrived by a message's deadline count, so batching changes nothing.
        """
        self.parts = [known := join(self.parts)]
        latest = np.maximum(known.received.searchsorted(received, 'right') - 1, 0)
        early = np.zeros(len(stamp), bool)
        if self.static:
            values = known.values[latest]
            return np.hstack([values[:, POSITION], values[:, ORIENTATION]]), early
        pose = np.empty((len(stamp), 7))
        # Where the stamps go back, as a looped bag's do, a new run of the clock begins.
        runs = np.append(0, np.diff(known.stamp) < -WAIT).cumsum()
        for run in np.unique(runs[latest]):
            rows, index = runs[latest] == run, np.flatnonzero(runs == run)
            newest = np.maximum.accumulate(known.stamp[index])
            index = index[np.append(True, newest[1:] > newest[:-1])]
            pose[rows] = _interpolated(known, index, stamp[rows], received[rows], deadline[rows])
            early[rows] = stamp[rows] > newest[-1]
        return pose, early


def _interpolated(
    known: Series, index: Ints, stamp: Ints, received: Ints, deadline: Ints
) -> Floats:
    """Between the samples at `index`. Never beyond them, nor across a gap or a reset."""
    stamps = known.stamp[index]
    after = np.minimum(stamps.searchsorted(stamp), len(stamps) - 1)
    before = np.maximum(after - (stamps[after] > stamp), 0)
    earlier = np.maximum(before - _USUAL_OVER, 0)
    usual = (stamps[before] - stamps[earlier]) / np.maximum(before - earlier, 1)
    longest = np.where(before > 0, np.maximum(5 * usual, SECOND // 10), WAIT)
    interval = stamps[after] - stamps[before]
    first, second = known[index[before]], known[index[after]]
    sound = (first.stamp <= stamp) & (stamp <= second.stamp) & (interval <= longest)
    sound &= (second.received <= deadline) & (first.received >= received - KEPT)
    a, b = first.values, second.values
    sound &= a[:, RESET_COUNT] == b[:, RESET_COUNT]
    fraction = np.where(sound, (stamp - first.stamp) / np.maximum(interval, 1), np.nan)
    position = a[:, POSITION] + (b[:, POSITION] - a[:, POSITION]) * fraction[:, None]
    attitude = slerp(a[:, ORIENTATION], b[:, ORIENTATION], fraction) * b[:, HAS_TILT]
    return np.hstack([position, attitude])


def inverted(pose: Floats) -> Floats:
    """The parent in the child."""
    attitude = inverse(pose[:, 3:])
    return np.hstack([-rotate(attitude, pose[:, :3]), attitude])


def composed(outer: Floats, inner: Floats) -> Floats:
    """`inner`, which is given in the child of `outer`, in its parent."""
    return np.hstack([_point(outer, inner[:, :3]), multiply(outer[:, 3:], inner[:, 3:])])


def moved_series(pose: Floats, series: Series, *, steady: bool) -> Series:
    """Points or states, in the parent of their frame. Where the pose is NaN, so are they.

    Unless the frame is `steady`, a velocity in it lacks the frame's own, and is left out.
    """
    values = series.values.copy()
    values[:, POSITION] = _point(pose, values[:, POSITION])
    if values.shape[1] > ORIENTATION.start:
        values[:, VELOCITY] = rotate(pose[:, 3:], values[:, VELOCITY]) if steady else np.nan
        values[:, ORIENTATION] = multiply(pose[:, 3:], values[:, ORIENTATION])
    return replace(series, values=values)


def moved_predictions(pose: Floats, batch: Predictions) -> Predictions:
    """Each whole rollout, by the pose of its frame at its start."""
    pose, moved = pose[:, None, None], replace(batch)
    turn = pose[..., 3:]
    moved.position = _point(pose, batch.position)
    if batch.target_position is not None:
        moved.target_position = _point(pose, batch.target_position)
    if batch.velocity is not None:
        moved.velocity = rotate(turn, batch.velocity)
    if batch.orientation_xyzw is not None:
        moved.orientation_xyzw = multiply(turn, batch.orientation_xyzw)
    if (std := batch.position_std) is not None:
        axes = rotate(turn[..., None, :], np.eye(3))
        # A negative one stays, to be reported.
        moved.position_std = np.where(std < 0, std, np.sqrt(((axes * std[..., None]) ** 2).sum(-2)))
    return moved


def _point(pose: Floats, point: Floats) -> Floats:
    return pose[..., :3] + rotate(pose[..., 3:], point)
