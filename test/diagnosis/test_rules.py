"""Each rule has a case here that no other rule sees, or that only it makes an `error`."""

import numpy as np
import pytest
from pytest import approx

from support import flights
from support.flights import START, oracle, scored, series, stamps, state
from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.frames import from_yaw, multiply
from wm_diag_ros.core.inputs import RESET_COUNT
from wm_diag_ros.engine.quantities import QUANTITIES

FLIGHT, STARTS = stamps(40), stamps(38, rate=25)
SECONDS = (STARTS - START) / SECOND
UP = np.array([0.0, 0, 1])
WALL = {'obstacles.wall.center': flights.position(START + 20 * SECOND).tolist()}
WALL['obstacles.wall.size'] = [0.3, 0.3, 0.3]


def perfect(*outputs, steps=30):
    """Right in all that it predicts."""
    batch = oracle(STARTS, steps, target_off=0 if 'target' in outputs else None)
    times = (STARTS[:, None] + batch.lead)[:, None]
    if 'velocity' in outputs:
        batch.velocity = flights.velocity(times)
    if 'attitude' in outputs:
        batch.orientation_xyzw = flights.attitude(times)
    if 'body_rate' in outputs:
        batch.angular_velocity = np.zeros_like(batch.position)
    return batch


def judged(batch, settings=None, **streams):
    settings = {**(settings or {})}
    streams = {'state': state(FLIGHT, angular_velocity=0.0), **streams}
    if batch.target_position is not None:
        settings['target.topic'] = 'target'
        streams.setdefault('target', series(FLIGHT, flights.target(FLIGHT)))
    return scored([batch], settings, **streams)[0]['m']


def raised(batch, settings=None, **streams):
    found = {}
    for problem in judged(batch, settings, **streams).problems:
        found.setdefault(problem.code, problem.level)
    return found


def spoiled(quantity, size, rows=slice(None), steps=slice(None), length=30):
    batch = perfect(quantity, steps=length)
    added = np.zeros_like(batch.position)
    added[rows, :, steps] = np.multiply.outer(size, UP)
    if quantity == 'attitude':
        batch.orientation_xyzw = multiply(from_yaw(added[..., 2]), batch.orientation_xyzw)
    else:
        name = {'body_rate': 'angular_velocity', 'target': 'target_position'}.get(
            quantity, quantity
        )
        setattr(batch, name, getattr(batch, name) + added)
    return batch


def test_a_model_that_is_right_raises_nothing():
    batch = perfect(*QUANTITIES)
    batch.position_std = np.full_like(batch.position, 0.01)
    batch.failure_probability = np.zeros_like(batch.position[..., :1])
    result = judged(batch)
    assert (result.level, result.alarms, result.findings, result.weak_spots) == ('ok', [], [], [])
    assert (result.trust.seconds, result.trust.at_least, result.skill.value) == (
        0.6,
        True,
        approx(1, abs=1e-3),
    )


HUMP = np.sin(np.linspace(0, np.pi, 30)) ** 4


@pytest.mark.parametrize(
    ('quantity', 'warn', 'error'),
    [
        ('position', 0.2, 1),
        ('velocity', 0.55, 3),
        ('attitude', 0.3, 2),
        ('body_rate', 0.7, 3),
        ('target', 0.6, 3),
    ],
)
def test_each_quantity_is_judged_in_mid_rollout(quantity, warn, error):
    for size, level in (warn, 'warn'), (error, 'error'):
        found = raised(spoiled(quantity, size * HUMP))
        assert (found[quantity], found.keys() & {'d1a', 'd2', 'd4'}) == (level, set())
    assert raised(spoiled(quantity, warn / 8 * HUMP)) == {}


def test_steps_past_the_horizon_are_judged():
    blast = np.maximum(np.arange(90) - 30, 0) ** 2 * 0.004
    assert raised(spoiled('position', blast, length=90))['position'] == 'error'


@pytest.mark.parametrize(
    ('code', 'batch'),
    [
        ('d1a', lambda: spoiled('position', 0.004 * np.exp(-np.arange(30) / 5))),
        ('d2', lambda: spoiled('position', 0.4 * np.linspace(0, 1, 30) ** 3)),
        ('d4', lambda: spoiled('position', 0.01 * np.exp(-np.arange(30) / 5), slice(0, None, 12))),
        ('d1b', lambda: spoiled('target', 0.5)),
    ],
)
def test_each_metric_has_its_level(code, batch):
    result = judged(batch())
    assert (result.metrics[code].level, result.problems[0].level) == ('warn', 'warn')
    assert code in [one.code for one in result.problems]


def test_d3_is_judged_and_forgetting_is_seen_below_a_noisy_baseline():
    seen = FLIGHT[::10][(FLIGHT[::10] - START) % (5 * SECOND) < 4 * SECOND]
    target = series(seen, flights.target(seen))
    assert raised(spoiled('target', 2.5), target=target)['d3'] == 'warn'
    frozen = perfect('target')
    last_seen = seen[np.searchsorted(seen, STARTS, 'right') - 1]
    hidden = STARTS - last_seen > SECOND // 10
    frozen.target_position[hidden] = flights.target(last_seen)[hidden, None, None]
    assert 'forgetting' in raised(frozen, target=target)


@pytest.mark.parametrize('quantity', QUANTITIES)
def test_rare_large_errors_are_raised_and_one_jolt_is_not(quantity):
    def level(size, rows):
        size = min(size * QUANTITIES[quantity].scale.gross, 3 if quantity == 'attitude' else 99)
        return raised(spoiled(quantity, size * HUMP, rows)).get(f'{quantity}_outliers')

    assert (level(1.2, [400]), level(2.6, [400])) == (None, 'warn')
    assert level(1.2, slice(0, None, 100)) == (None if quantity == 'target' else 'warn')
    assert quantity == 'attitude' or level(10, [400]) == 'error'


def test_a_short_bad_spell_is_raised_with_its_time_though_the_mean_is_fine():
    result = judged(
        spoiled('position', 0.008 * np.arange(1, 31), (SECONDS > 20) & (SECONDS < 21.5))
    )
    assert (result.level, result.d1a.value < 0.001) == ('warn', True)
    assert (result.alarms[0].start, result.alarms[0].end) == approx((20.3, 24.8), abs=0.3)
    assert 'from 20.' in result.problems[0].text


def test_a_drift_under_the_estimators_noise_shows_in_the_signed_mean():
    noisy = flights.position(FLIGHT) + np.random.default_rng(0).normal(0, 0.01, (len(FLIGHT), 3))
    batch = perfect()
    batch.position = noisy[::4][: len(STARTS), None, None] + (
        flights.velocity(STARTS)[:, None, None] * batch.lead[:, None, :, None] / SECOND
    )
    assert raised(batch, state=state(FLIGHT, position=noisy)) == {}
    batch.position += np.outer(0.008 * np.exp(-np.arange(30) / 3), UP)
    assert raised(batch, state=state(FLIGHT, position=noisy)) == {'bias': 'warn'}


def test_each_sample_counts_though_their_mean_is_right():
    batch = perfect()
    spread = np.zeros((1, 16, 30, 3))
    spread[0, :2, :, 0] = np.outer([1, -1], np.linspace(0, 1, 30) ** 2)
    for size, expected in (0.1, {}), (1.5, {'samples': 'warn'}), (100, {'samples': 'error'}):
        batch.position = perfect().position + size * spread
        assert raised(batch) == expected


def test_a_stated_spread_must_be_neither_too_small_on_any_axis_nor_useless():
    batch = spoiled('position', 0.07 * np.linspace(0, 1, 30) ** 2)
    grows = np.linspace(0.05, 1, 30)[:, None] * np.ones_like(batch.position)
    for std, expected in [
        (0.07, {}),
        ([0.07, 0.07, 0.001], {'overconfident': 'warn'}),
        (50, {'samples': 'error'}),
    ]:
        batch.position_std = std * grows
        assert raised(batch) == expected


def test_a_failure_probability_must_fit_what_follows():
    batch = perfect()
    for stated, settings, expected in [
        (0.1, {}, {}),
        (0.9, {}, {'false_alarms': 'warn'}),
        (0.0, WALL, {'missed_failures': 'warn'}),
    ]:
        batch.failure_probability = np.full_like(batch.position[..., :1], stated)
        assert raised(batch, settings) == expected


def test_paths_that_cannot_be_flown_are_raised_however_small_their_error():
    zigzag = 0.02 * (np.arange(30) % 2) * (np.arange(30) > 16)
    assert raised(spoiled('position', zigzag)) == {'rough': 'warn'}
    batch = perfect('velocity')
    batch.velocity *= 0
    unknown = state(FLIGHT, velocity=np.nan)
    assert raised(batch, state=unknown) == {'inconsistent': 'warn'}


def test_lateness_is_judged_on_its_tail_and_only_for_planned_rollouts():
    batch = perfect()
    batch.received = STARTS + SECOND // 10
    assert raised(batch) == {}
    batch.received = np.maximum.accumulate(STARTS + (SECONDS % 4 < 0.05) * SECOND * 6 // 10)
    assert raised(batch) == {'late': 'warn'}
    batch.source = batch.source._replace(conditioning='executed')
    assert raised(batch) == {}


def test_limits_hold_for_every_window_as_they_do_live():
    batch = spoiled('position', 0.001 * np.arange(1, 31), SECONDS > 25)
    assert raised(batch, {'limits.d2.warn': 0.02}) == {'limits.d2': 'warn'}
    assert raised(batch, {'limits.d2.error': 0.02}) == {'limits.d2': 'error'}
    assert raised(batch, {'limits.d2.warn': 0.04}) == {}


def test_the_tolerance_sets_the_trust_horizon_and_what_matters():
    batch = spoiled('position', 0.001 * np.arange(1, 31))
    assert judged(batch, {'tolerance': 0.0155}).trust.seconds == 0.3
    assert (raised(batch), raised(batch, {'tolerance': 0.0155})['d1a']) == ({}, 'warn')
    assert raised(batch, {'require.trust': 0.6}) == {}
    assert raised(batch, {'require.trust': 0.7}) == {'trust': 'error'}


def test_a_quaternion_that_is_none_is_an_error_with_its_alarm():
    batch = perfect('attitude')
    batch.orientation_xyzw[500] = 0
    result = judged(batch)
    assert [(one.code, one.level) for one in result.problems] == [('out_of_range', 'error')]
    assert [(one.code, one.start, one.end) for one in result.alarms] == [('out_of_range', 20, 30)]


def test_many_breaks_are_raised_and_a_few_are_not():
    for every, expected in (10, {}), (2, {'breaks': 'warn'}):
        samples = state(FLIGHT)
        samples.values[:, RESET_COUNT] = (FLIGHT - START) // (every * SECOND)
        assert raised(perfect(), state=samples) == expected


def test_a_model_is_not_blamed_on_a_state_that_contradicts_itself():
    wrong = state(FLIGHT, velocity=flights.velocity(FLIGHT)[:, [1, 0, 2]])
    result = judged(spoiled('position', 0.02 * np.arange(1, 31)), state=wrong)
    assert [one.code for one in result.problems] == ['state_velocity', 'spoiled']
    assert (result.findings, result.d2.level) == ([], None)


def test_a_named_fault_raises_the_level_only_by_its_harm():
    result = judged(spoiled('position', 0.001 * np.arange(1, 31)))
    assert (result.level, result.findings[0].fault, result.findings[0].share) == (
        'ok',
        'drift',
        approx(1, abs=1e-3),
    )


def test_the_quick_rule_sees_half_a_second_of_noise():
    rows = (SECONDS > 20) & (SECONDS < 20.45)
    batch = perfect()
    batch.position[rows, 0, :, 2] += np.outer(
        (-1) ** np.arange(rows.sum()), 0.006 * np.exp(-np.arange(30) / 5)
    )
    assert raised(batch) == {'sudden': 'warn'}


@pytest.mark.parametrize(('rate', 'seconds'), [(50, 0.25), (5, 0.6)])
def test_a_drift_is_seen_as_soon_as_the_rate_of_predictions_allows(rate, seconds):
    starts = stamps(38, rate=rate)
    batch = oracle(starts)
    batch.position[20 * rate :] += np.outer(0.01 * np.arange(1, 31), UP)
    assert 20 < judged(batch).alarms[0].start <= 20 + seconds


def test_predictions_that_come_in_bursts_get_the_quick_rules_too():
    starts = FLIGHT[:3800][np.arange(3800) % 30 < 10]
    batch = oracle(starts)
    batch.position[(starts > START + 20 * SECOND) & (starts < START + 21 * SECOND)] += 0.04 * UP
    assert 'bias' in {alarm.code for alarm in judged(batch).alarms}
