"""On known poses. A conversion that is wrong both ways would pass a round trip."""

import numpy as np
import pytest
from pytest import approx

from support.flights import matrix, quaternion
from wm_diag_ros.core import frames

ROLL, PITCH, HEADING = np.radians([20, 35, 60])


def test_a_px4_attitude_points_the_nose_and_the_wing_where_they_belong():
    """Heading 60 degrees east of north, nose 35 up, right wing 20 down."""
    attitude = frames.attitude_from_ned(quaternion(ROLL, PITCH, HEADING))
    nose, left, _ = frames.rotate(attitude, np.eye(3))
    assert nose == approx([0.709406, 0.409576, 0.573576], abs=1e-6)
    assert left[2] == approx(np.sin(ROLL) * np.cos(PITCH))
    assert np.degrees(frames.yaw_of(attitude)) == approx(30)
    assert frames.angle_between(attitude, quaternion(ROLL, -PITCH, np.radians(30))) < 1e-12


def test_vectors_and_headings():
    assert frames.enu_from_ned(np.array([1.0, 2, 3])).tolist() == [2, 1, -3]
    assert frames.flu_from_frd(np.array([1.0, 2, 3])).tolist() == [1, -2, -3]
    assert np.degrees(frames.yaw_from_ned(np.radians([60, -135]))) == approx([30, -135])


def test_rotation_and_its_composition_equal_the_matrices():
    a, b, vector = (0.3, -0.5, 2.0), (-1.0, 0.2, 0.7), np.array([1.0, -2, 0.5])
    both = frames.multiply(quaternion(*a), quaternion(*b))
    assert frames.rotate(both, vector) == approx(matrix(*a) @ matrix(*b) @ vector)


@pytest.mark.parametrize('sign', [1, -1])
def test_attitude_is_interpolated_evenly_along_the_shorter_arc(sign):
    start, end = quaternion(0.2, 0.1, 2.5), sign * quaternion(0.2, 0.1, -2.5)
    quarter = frames.slerp(start, end, np.array(0.25))
    assert frames.angle_between(quarter, quaternion(0.2, 0.1, 2.5 + (2 * np.pi - 5) / 4)) < 1e-12
