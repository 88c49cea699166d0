import numpy as np
from pytest import approx

from wm_diag_ros.settings import Settings
from wm_diag_ros.world.chase import Chase
from wm_diag_ros.world.quadrotor import Body, fly


def test_the_chase_keeps_its_circle_and_misses_the_wall():
    chase, radii = Chase(Settings()), []
    for _ in range(4500):
        chase.advance()
        radii.append(np.hypot(*chase.body.position[:2]))
    assert not chase.crashed
    assert radii == approx([10] * len(radii), abs=0.8)


def test_without_thrust_the_quadrotor_falls_freely_but_for_drag():
    path = fly(
        Body.at_rest(np.zeros((1, 3))), np.zeros((1, 10, 4)), 'body_rate', 0.02, Settings().vehicle
    )
    assert path.position[0, -1] == approx([0, 0, -9.81 / 2 * 0.2**2], rel=0.015)
