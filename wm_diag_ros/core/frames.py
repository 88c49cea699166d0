"""Rotations and frame conversions. The last axis is x, y, z, and then w for a quaternion."""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.arrays import Floats

_HALF = 0.5**0.5
_FLIP_Z: Floats = np.array([1.0, 1, -1])
_FLU_FROM_FRD: Floats = np.array([1.0, -1, -1])
_NEXT = np.array([1, 2, 0])
_CONJUGATE: Floats = np.array([-1.0, -1, -1, 1])
# The half turns of world and body, multiplied out.
_ATTITUDE_FROM_NED = _HALF * np.array([[1, 1, 0, 0], [1, -1, 0, 0], [0, 0, -1, 1], [0, 0, 1, 1]])


def enu_from_ned(vector_ned: Floats) -> Floats:
    """By indexing, so that NaN in one axis stays in that axis."""
    return vector_ned[..., [1, 0, 2]] * _FLIP_Z


def flu_from_frd(vector_frd: Floats) -> Floats:
    return vector_frd * _FLU_FROM_FRD


def attitude_from_ned(frd_in_ned_xyzw: Floats) -> Floats:
    """The same attitude, as FLU in ENU."""
    attitude: Floats = frd_in_ned_xyzw @ _ATTITUDE_FROM_NED
    return attitude


def yaw_from_ned(yaw_ned_rad: Floats) -> Floats:
    return wrapped(np.pi / 2 - yaw_ned_rad)


def wrapped(angle_rad: Floats) -> Floats:
    angle: Floats = (angle_rad + np.pi) % (2 * np.pi) - np.pi
    return angle


def dot(a: Floats, b: Floats) -> Floats:
    product: Floats = np.einsum('...i,...i->...', a, b)
    return product


def length(vector: Floats) -> Floats:
    return np.sqrt(dot(vector, vector))


def point_alike(a: Floats, b: Floats, cosine: float) -> bool:
    """Whether these vectors, taken together, are nearer in direction than that. Zeros are not."""
    return bool(np.sum(a * b) > cosine * np.linalg.norm(a) * np.linalg.norm(b))


def unit(quaternion: Floats) -> Floats:
    """NaN for a zero quaternion, which is how an unset orientation often arrives."""
    norm = length(quaternion)[..., None]
    return quaternion / np.where(norm > 1e-6, norm, np.nan)


def cross(a: Floats, b: Floats) -> Floats:
    product: Floats = (a * b.take(_NEXT, -1) - a.take(_NEXT, -1) * b).take(_NEXT, -1)
    return product


def rotate(attitude: Floats, vector: Floats) -> Floats:
    axis, w = attitude[..., :3], attitude[..., 3:]
    twice = 2 * cross(axis, vector)
    return vector + w * twice + cross(axis, twice)


def up_axis(attitude: Floats) -> Floats:
    """The body's z in the world. It is quicker than `rotate`."""
    x, y, z, w = attitude.T
    up: Floats = 2 * np.array([x * z + w * y, y * z - w * x, 0.5 - x * x - y * y]).T
    return up


def multiply(a: Floats, b: Floats) -> Floats:
    """The rotation `b`, then `a`."""
    av, aw, bv, bw = a[..., :3], a[..., 3:], b[..., :3], b[..., 3:]
    return np.concatenate([aw * bv + bw * av + cross(av, bv), aw * bw - dot(av, bv)[..., None]], -1)


def inverse(attitude: Floats) -> Floats:
    return attitude * _CONJUGATE


def from_rotation_vector(vector_rad: Floats) -> Floats:
    half = length(vector_rad)[..., None] / 2
    return np.concatenate([vector_rad / 2 * np.sinc(half / np.pi), np.cos(half)], axis=-1)


def from_yaw(yaw_rad: Floats) -> Floats:
    return from_rotation_vector(yaw_rad[..., None] * np.array([0.0, 0, 1]))


def yaw_of(attitude: Floats) -> Floats:
    x, y, z, w = attitude.T
    yaw: Floats = np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z).T
    return yaw


def angle_between(a: Floats, b: Floats) -> Floats:
    """Geodesic, in radians, for unit quaternions. The chord keeps small angles exact."""
    return 4 * np.arcsin(length(a - _same_side(b, a)) / 2)


def slerp(a: Floats, b: Floats, fraction: Floats) -> Floats:
    b = _same_side(b, a)
    # The floor keeps equal attitudes from 0 / 0; so small an arc is a straight line.
    arc = np.maximum(2 * np.arcsin(length(a - b) / 2), 1e-4)
    from_b = np.sin(fraction * arc) / arc
    from_a = np.sin((1 - fraction) * arc) / arc
    return unit(from_a[..., None] * a + from_b[..., None] * b)


def mean_attitude(samples: Floats, axis: int) -> Floats:
    samples = unit(samples)
    return unit(_same_side(samples, samples.take([0], axis)).sum(axis))


def _same_side(quaternion: Floats, reference: Floats) -> Floats:
    return quaternion * np.copysign(1, dot(quaternion, reference))[..., None]


def turned(vector: Floats, yaw_rad: Floats | float) -> Floats:
    """About the vertical."""
    cos, sin, x, y = np.cos(yaw_rad), np.sin(yaw_rad), vector[..., 0], vector[..., 1]
    return np.stack(np.broadcast_arrays(cos * x - sin * y, sin * x + cos * y, vector[..., 2]), -1)
