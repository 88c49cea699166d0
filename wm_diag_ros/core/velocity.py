"""The velocity of a track that has only positions, from its past alone.

It is the slope at the end of a smoothing spline through the last samples. How much to smooth is
chosen anew each time, by likelihood: clean positions are hardly smoothed, and noisy ones up to a
parabola. Repeated rows and stamps taken on arrival look like noise, and are smoothed with it.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Floats, Ints
from wm_diag_ros.core.inputs import POSITION
from wm_diag_ros.core.track import Track

_SIZES = np.array([1, 2, 8, 16, 32, 64])
"""Points in a fit. Each sample gets the most that its segment has room for."""
_FINEST = SECOND // 250
"""The points are at least this far apart, so that a fast topic still gives a long enough past."""
_LONGEST = 10 * SECOND
_STIFFNESS = 10 ** np.arange(-2, 11.0, 0.5)
_CAUTION = 3.0
"""The likelihood takes noise for independent. Real noise is not, and needs a stiffer spline."""
_AT_ONCE = 512


def estimated_velocity(track: Track, index: Ints) -> Floats:
    """At these samples. It is zero at the first of a segment, where nothing is known."""
    last, back = np.unique(index, return_inverse=True)
    stamp, end = track.stamp, track.stamp[last]
    first = np.maximum(track.segment_start(last), stamp.searchsorted(end - _LONGEST))
    room = 1 + np.minimum(last - first, (end - stamp[first]) // _FINEST)
    sizes = _SIZES[_SIZES.searchsorted(room, 'right') - 1]
    velocity = np.zeros((len(last), 3))
    for size in set(sizes.tolist()) - {1}:
        rows = np.flatnonzero(sizes == size)
        for part in np.split(rows, range(_AT_ONCE, len(rows), _AT_ONCE)):
            velocity[part] = _end_slope(track, last[part], size)
    return velocity[back.reshape(index.shape)]


def _end_slope(track: Track, last: Ints, size: int) -> Floats:
    end = track.stamp[last]
    step = np.maximum((end - track.stamp[last - size + 1]) // (size - 1), _FINEST)
    times = end[:, None] - np.outer(step, np.arange(size)[::-1])
    used = np.arange(track.latest_at(times[:, 0]).min(), last[-1] + 1)
    wanted, known = (times - end[0]).astype(float), track.stamp[used] - end[0]
    path = np.array([np.interp(wanted, known, axis) for axis in track.samples(used, POSITION).T])
    path -= path[..., -1:].copy()
    slope = -path[..., 0]
    if size > 2:
        modes, misfit, weights = _splines(size)
        best = (np.square(path @ modes).sum(axis=0) @ misfit).argmin(axis=1)
        slope = np.einsum('aik,ik->ai', path, weights[best])
    velocity: Floats = (slope * SECOND / step).T
    return velocity


@cache
def _splines(size: int) -> tuple[Floats, Floats, Floats]:
    """The modes of a path's jerk; and for each stiffness, their misfit and the slope's weights."""
    _, roughness, modes = np.linalg.svd(np.diff(np.eye(size), 3, axis=0), full_matrices=False)
    penalty = _STIFFNESS[:, None] * roughness**2
    removed = penalty / (1 + penalty)
    misfit = removed / np.exp(np.log(removed).mean(axis=1, keepdims=True))
    slope = np.append(np.zeros(size - 3), [0.5, -2, 1.5])
    return modes.T, misfit.T, slope - (penalty / (1 / _CAUTION + penalty) * (modes @ slope)) @ modes
