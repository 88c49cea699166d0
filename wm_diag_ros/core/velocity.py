"""The velocity of a track that has only positions, from its past alone.

The last samples are taken for a smooth path plus noise, and the velocity is that path's slope at
its end. The kind and the amount of noise are chosen anew each time, by likelihood: clean positions
are hardly smoothed, and noisy ones up to a straight line. Repeated rows and stamps taken on arrival
look like noise, and are smoothed with it.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Floats, Ints
from wm_diag_ros.core.inputs import POSITION
from wm_diag_ros.core.track import Track

_SIZES = np.array([1, 2, 4, 8, 16, 32, 64])
"""Points in a fit. Each sample gets the most that its segment has room for."""
_FINEST = SECOND // 250
"""The points are at least this far apart, so that a fast topic still gives a long enough past."""
_LONGEST = 10 * SECOND
_STIFFNESS = 10 ** np.arange(-2, 11.0, 0.5)
"""The variance of the noise over that of the acceleration, a point being the unit of time."""
_KINDS = (
    # How much of the acceleration, and of the noise, lasts from one point to the next.
    (0.9999, -0.3),  # a long curve, with the saw teeth of repeated rows
    (0.99, 0.4),  # a manoeuvre
    (0.8, 0.9),  # a hover, whose wobble passes for motion if noise is taken to be independent
)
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
        modes, misfit, weights = _smoothers(size)
        best = (np.square(path @ modes).sum(axis=0) @ misfit).argmin(axis=1)
        slope = np.einsum('aik,ik->ai', path, weights[best])
    velocity: Floats = (slope * SECOND / step).T
    return velocity


@cache
def _smoothers(size: int) -> tuple[Floats, Floats, Floats]:
    """A path's modes; and for each kind and stiffness, their misfit and the slope's weights."""
    lag, bend = abs(np.arange(size) - np.arange(size)[:, None]), np.diff(np.eye(size), 2, axis=0)
    slope = np.append(np.zeros(size - 3), [0.5, -2, 1.5])
    all_modes, misfits, weights = [], [], []
    for kind, lasting in enumerate(_KINDS):
        acceleration, noise = (share**lag / (1 - share**2) for share in lasting)
        # In these modes the noise is white, and the motion independent with the variances `power`.
        white = np.linalg.inv(np.linalg.cholesky(bend @ noise @ bend.T))
        power, turn = np.linalg.eigh(white @ acceleration[2:, 2:] @ white.T)
        modes = turn.T @ white @ bend
        noisy = 1 / (1 + power / _STIFFNESS[:, None])
        scale = np.exp(np.log(noisy * white.diagonal() ** 2).mean(axis=1, keepdims=True))
        all_modes.append(modes)
        misfits.append(np.kron(np.eye(len(_KINDS))[kind], noisy / scale))
        weights.append(slope - (noisy * (modes @ noise @ slope)) @ modes)
    return np.vstack(all_modes).T, np.vstack(misfits).T, np.vstack(weights)
