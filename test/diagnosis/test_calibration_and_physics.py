import numpy as np
import pytest
from pytest import approx

from support import flights
from support.flights import oracle, scored, stamps, state

FLIGHT, STARTS = stamps(30), stamps(29, rate=50)
GROWTH = 0.01 * np.arange(1, 31)[:, None] * [1, 2, 0.5]


def result_of(batch, settings=None):
    return scored([batch], settings, state=state(FLIGHT))[0]['m']


def off_by_chance(rng):
    batch = oracle(STARTS)
    batch.position += GROWTH * rng.normal(size=(len(STARTS), 1, 1, 3))
    return batch


@pytest.mark.parametrize(
    ('share', 'verdict'), [(1, 'calibrated'), (0.5, 'overconfident'), (2, 'underconfident')]
)
@pytest.mark.parametrize('source', ['samples', 'position_std'])
def test_five_members_or_a_stated_spread(source, share, verdict):
    rng = np.random.default_rng(0)
    batch = off_by_chance(rng)
    if source == 'samples':
        batch.position = batch.position + share * GROWTH * rng.normal(size=(len(STARTS), 5, 1, 3))
    else:
        batch.position_std = np.broadcast_to(share * GROWTH, batch.position.shape)
    result = result_of(batch)
    assert (result.calibration.source, result.calibration.verdict) == (source, verdict)
    if share == 1:
        held = {level: by_step[-1] for level, by_step in result.calibration.coverage.items()}
        assert held == approx({'50': 0.5, '90': 0.9, '95': 0.95}, abs=0.02)
    if source == 'samples' and share <= 1:
        assert (result.best_of_k.k, result.best_of_k.value < result.d2.value) == (5, True)


@pytest.mark.parametrize(
    ('stated', 'verdict'), [(None, 'calibrated'), (0, 'optimistic'), (1, 'pessimistic')]
)
def test_failure_probability_against_contacts_that_followed(stated, verdict):
    batch = oracle(STARTS)
    touches = batch.position[..., :1] > 1.5 - 1.1 * 0.25
    batch.failure_probability = (
        touches * 1.0 if stated is None else np.full(touches.shape, stated * 1.0)
    )
    wall = {'obstacles.w.center': [6.5, 0, 0], 'obstacles.w.size': [10, 99, 99]}
    assert result_of(batch, wall).failure_calibration.verdict == verdict


def test_the_drift_point_is_the_first_step_that_breaks_physics():
    batch = oracle(STARTS)
    times = (STARTS[:, None] + batch.lead)[:, None]
    batch.velocity, batch.orientation_xyzw = flights.velocity(times), flights.attitude(times)
    assert result_of(batch).physics.share == 0
    batch.position[::2, :, 11:, 2] += 0.05
    batch.orientation_xyzw[::2, :, 20:] = flights.quaternion(1.2, 0, 0)
    physics = result_of(batch).physics
    assert (physics.share, physics.drift_point) == (0.5, 12)
    assert {kind for kind, share in physics.violations.items() if share} == {'inconsistent', 'tilt'}


def test_what_the_flight_itself_does_is_not_called_impossible():
    batch, stamp, slip = oracle(STARTS), flights.stamps(40), [0, 0, 0.5]
    batch.velocity = flights.velocity((STARTS[:, None] + batch.lead)[:, None]) + slip
    slipping = flights.state(stamp, velocity=flights.velocity(stamp) + slip)
    assert result_of(batch).physics.share == 1
    assert flights.scored([batch], state=slipping)[0]['m'].physics.share == 0
    noisy = flights.position(stamp) + np.random.default_rng(0).normal(0, 0.01, (len(stamp), 3))
    assert flights.scored([batch], state=state(stamp, position=noisy))[0]['m'].physics.share > 0.9
