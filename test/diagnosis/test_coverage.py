"""Ways in which a result could look fine and not be."""

import numpy as np
from pytest import approx

from support import flights
from support.flights import START, oracle, scored, series, stamps, state
from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.table import join

FLIGHT, STARTS = stamps(20), stamps(19, rate=50)


def said(batches, settings=None, **streams):
    result = scored(batches, settings, **{'state': state(FLIGHT), **streams})[0]['m']
    return result.level, ' '.join(problem.text for problem in result.problems)


def test_one_long_rollout_does_not_take_over_d2():
    batches = oracle(STARTS[1:], steps=20, climb=0.1), oracle(STARTS[:1])
    assert scored(batches, state=state(FLIGHT))[0]['m'].d2.value == approx(2)


def test_a_planner_that_stretches_its_steps_is_one_model():
    batches = [oracle(STARTS[i::9], steps=10, dt=0.04 + 0.005 * i) for i in range(9)]
    for batch in batches:
        batch.dt_may_vary = True
    (result,) = scored(batches, state=state(FLIGHT))[0].values()
    assert "D2's lead varies from 0.4 to 0.8 s." in result.notes


def test_a_record_of_the_past_is_no_prediction():
    late = oracle(STARTS)
    late.received = STARTS + SECOND * 6 // 10
    level, text = said([late])
    assert (level, 'record of the past' in text) == ('warn', True)


def test_a_model_that_dies_early_does_not_pass():
    assert said([oracle(STARTS[:300])]) == (
        'warn',
        'only 6 s of 20 s flown are scored: predictions, or valid states, are missing',
    )


def test_a_model_that_is_silent_while_the_target_is_hidden_does_not_pass():
    def in_sight(stamp, until):
        return stamp[(stamp - START) % (5 * SECOND) < until * SECOND]

    seen, starts = in_sight(STARTS, 3.5), in_sight(STARTS, 3.5)
    target = series(seen, flights.target(seen))
    level, text = said([oracle(starts, target_off=0)], {'target.topic': 't'}, target=target)
    assert (level, 'D3 misses 3 occlusions' in text) == ('warn', True)


def test_two_publishers_of_the_state_and_stamps_that_stand_still_are_named():
    doubled = join([state(FLIGHT), state(FLIGHT)])
    assert 'two publishers' in said([oracle(STARTS)], state=doubled[doubled.stamp.argsort()])[1]
    stuck = state(FLIGHT)
    stuck.stamp = np.full(len(FLIGHT), START)
    assert 'do not advance' in said([oracle(STARTS)], state=stuck)[1]


def test_a_truth_without_a_heading_is_named_and_can_be_given_one():
    turned = flights.position(FLIGHT) @ flights.matrix(0, 0, -0.15).T
    truth = state(FLIGHT, position=turned, velocity=np.nan, orientation_xyzw=np.nan)
    settings = {'state.truth_topic': 'mocap'}
    assert '9 degrees aside' in said([oracle(STARTS)], settings, state_truth=truth)[1]
    assert said([oracle(STARTS)], {**settings, 'state.truth_yaw': 0.15}, state_truth=truth) == (
        'ok',
        '',
    )


def test_an_impossible_probability_is_the_models_failure():
    batch = oracle(STARTS)
    batch.failure_probability = np.zeros((len(STARTS), 1, 30, 1))
    batch.failure_probability[7, 0, 3] = 50
    level, text = said([batch])
    assert (level, text.startswith('1 of 950 predictions hold')) == ('error', True)
