"""Vehicles that are not ours. RotorPy's are sound models, so no fault may be named."""

import pytest

import wm_diag_ros as wm

for needed in ('rotorpy', 'torchdiffeq', 'roma'):
    pytest.importorskip(needed, reason="needs RotorPy: pip install 'rotorpy[batched]'")

from support.stock import Stock, motor_flight  # noqa: E402
from wm_diag_ros.models.learned import one_thread  # noqa: E402


@pytest.fixture(autouse=True)
def _one_thread():
    with one_thread():
        yield


def verdicts(result):
    """The level and the source of each probe that ran. None of them may have named a fault."""
    found = result.to_dict()
    assert found['findings'] == []
    return {name: (x['level'], x['judged_by']) for name, x in found['probes'].items() if x}


def test_with_nothing_else_a_held_heading_is_a_doubt_and_no_fault():
    model = Stock('crazyflie', 'velocity')
    assert verdicts(wm.probe(model, None, {'probe.only': 'action,cold_start'})) == {
        'action': ('ok', 'any'),
        'cold_start': ('warn', 'any'),
    }


def test_with_nothing_else_a_vehicle_that_hovers_at_a_tenth_of_its_thrust_passes():
    model = Stock('hummingbird', 'body_rate')
    assert verdicts(wm.probe(model, None, {'probe.only': 'ground,action'})) == {
        'ground': ('ok', 'itself'),
        'action': ('ok', 'any'),
    }


def test_motor_commands_are_judged_by_the_simulator():
    model, keys = Stock('crazyfliebrushless', 'custom'), {'probe.only': 'wall'}
    result = wm.probe(model, None, keys, simulator='rotorpy("crazyfliebrushless")')
    assert verdicts(result) == {'wall': ('ok', 'simulator')}


def test_motor_commands_are_judged_by_a_recording():
    flight = wm.Flight.from_arrays(**motor_flight('px4_sihsim_quadx', 6))
    model, keys = Stock('px4_sihsim_quadx', 'custom'), {'probe.only': 'wall,action,velocity'}
    assert list(verdicts(wm.probe(model, flight, keys)).values()) == [('ok', 'recording')] * 3


@pytest.mark.parametrize('simulator', [None, 'rotorpy'])
def test_motors_in_the_wrong_order_are_named(simulator):
    flight = None if simulator else wm.Flight.from_arrays(**motor_flight('hummingbird', 4))
    model = Stock('hummingbird', 'custom', (3, 2, 1, 0))
    found = wm.probe(model, flight, {'probe.only': 'action'}, simulator=simulator).to_dict()
    assert (found['level'], found['findings'][0]['evidence'][-10:]) == ('error', '4, 3, 2, 1')


@pytest.mark.parametrize('space', ['velocity', 'body_rate'])
def test_our_autopilot_in_rotorpy_is_not_held_against_its_own(space):
    model, keys = Stock('px4_sihsim_quadx', space), {'probe.only': 'action'}
    result = wm.probe(model, None, keys, simulator='rotorpy("px4_sihsim_quadx")')
    assert 'action' in verdicts(result)
