"""RotorPy's learning environment gives the probes their right answers."""

import runpy

import numpy as np
import pytest
from pytest import approx

import wm_diag_ros as wm
from support import REPOSITORY
from wm_diag_ros.world.quadrotor import Body
from wm_diag_ros.world.simulator import Scene

for needed in ('rotorpy', 'torchdiffeq', 'roma', 'stable_baselines3'):
    pytest.importorskip(needed, reason="needs: pip install 'rotorpy[batched]' stable-baselines3")

from wm_diag_ros.models.learned import one_thread  # noqa: E402

EXAMPLE = REPOSITORY / 'examples/gymnasium_simulator.py'


@pytest.mark.parametrize(('degrees', 'faults'), [(False, set()), (True, {'action_units'})])
@one_thread()
def test_the_probes_judge_by_the_environment(degrees, faults):
    keys = {'probe.only': 'action', 'inject.degrees': degrees}
    model, simulator = 'physics(action_space="body_rate")', f'{EXAMPLE}:Crazyflies'
    result = wm.probe(model, None, keys, simulator=simulator).to_dict()
    assert {one['fault'] for one in result['findings']} == faults
    action = result['probes']['action']
    assert action['judged_by'] == 'simulator'
    assert action['gain_thrust'] == approx(1, rel=0.4)


def test_the_scene_gives_each_vehicle_its_state_wind_and_mass():
    start = Body.at_rest(np.tile([100.0, 0, 5], (3, 1)))
    wind, mass = np.array([[0.0, 0, 0], [5, 0, 0], [0, 0, 0]]), np.array([1, 1, 1.3])
    simulator = runpy.run_path(EXAMPLE)['Crazyflies']()
    simulator.reset(Scene(*start, np.empty((3, 0, 7)), wind, mass, 'body_rate', 0.2))
    position, velocity, _, _ = simulator.step(np.tile([0.512, 0, 0, 0], (3, 1)))
    assert position[0] == approx([100, 0, 5], abs=1e-3)
    assert velocity[1, 0] > 0.1 > -0.1 > velocity[2, 2]
