import numpy as np
import pytest
from pytest import approx

from support import flights
from support.flights import START, oracle, scored, series, stamps, state
from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.breaks import BreakLog, VehicleTrack
from wm_diag_ros.core.frames import from_yaw
from wm_diag_ros.core.inputs import (
    BODY_RATE,
    ORIENTATION,
    POSITION,
    RESET_COUNT,
    STATE_WIDTH,
    VELOCITY,
    Series,
)
from wm_diag_ros.core.table import join
from wm_diag_ros.engine.curves import MAX_CELLS, Curve
from wm_diag_ros.engine.engine import MAX_MODELS

FLIGHT = stamps(20)
STARTS = stamps(18, rate=50)


def test_diagnostics_equal_a_plain_calculation_on_uneven_samples():
    rng = np.random.default_rng(1)
    stamp = FLIGHT + rng.integers(0, 4_000_000, len(FLIGHT))
    batch = oracle(stamp[:1500:3])
    batch.position += rng.normal(0, 0.05, batch.position.shape)
    result = scored([batch], state=state(stamp))[0]['m']

    times = (batch.stamp[:, None] + batch.lead - START).astype(float)
    truth = np.stack([np.interp(times, stamp - START, a) for a in flights.position(stamp).T], -1)
    error = np.linalg.norm(batch.position[:, 0] - truth, axis=-1)
    moved = truth[:, -1] - flights.position(batch.stamp)
    straight = np.linalg.norm(moved - 0.6 * flights.velocity(batch.stamp), axis=-1)
    assert result.d1a.value == approx(error[:, 0].mean())
    assert result.d4.value == approx(np.percentile(error[:, 0], 95))
    assert result.d2.value == approx(error[:, 29].mean())
    assert result.d2.baseline == approx(straight.mean())
    assert result.d2.hold == approx(np.linalg.norm(moved, axis=-1).mean())
    assert result.curves['position'].mean == approx(error.mean(axis=0).tolist())
    assert result.curves['position'].p95 == approx(np.percentile(error, 95, axis=0).tolist(), 1e-5)
    assert (result.d1b, result.d3, result.curves['velocity']) == (None, None, None)
    assert (result.horizon, result.lead) == (30, approx(0.6))


def _reset(samples):
    samples.values[1000:, RESET_COUNT] = 2
    samples.values[1000:, POSITION] += 0.05
    return samples


def _jump(samples):
    samples.values[1000:, POSITION] += 5
    return samples


def _jump_without_velocity(samples):
    samples.values[:, VELOCITY] = np.nan
    return _jump(samples)


def _invalid(samples):
    samples.values[1000:1003, POSITION] = np.nan
    return samples


def _pause(samples):
    samples.received = samples.received + 3 * SECOND * (np.arange(len(samples)) >= 1000)
    return samples


def _gap(samples):
    return join([samples[:1000], samples[1020:]])


@pytest.mark.parametrize(
    ('spoil', 'kind'),
    [
        (_reset, 'reset'),
        (_jump, 'position_jump'),
        (_jump_without_velocity, 'position_jump'),
        (_invalid, 'invalid'),
        (_gap, 'gap'),
        (_pause, 'pause'),
    ],
)
def test_no_step_is_scored_across_a_break(spoil, kind):
    found, engine = scored([oracle(STARTS[:500])], state=spoil(state(FLIGHT)))
    result = found['m']
    assert [(one.kind, one.time) for one in engine.log.breaks.latest] == [(kind, approx(9.99))]
    assert max(result.curves['position'].p95) < 1e-9
    assert result.coverage.unscored == {'break': 1}
    assert result.curves['position'].n == list(range(499, 469, -1))
    assert result.d2.n == 470


@pytest.mark.parametrize('stray', [40 * SECOND, START + 9000 * SECOND])
def test_a_lone_stamp_is_dropped_and_is_no_break(stray):
    samples = state(FLIGHT)
    samples.stamp = samples.stamp.copy()
    samples.stamp[701] = stray
    found, engine = scored([oracle(STARTS)], state=samples)
    assert (+engine.log.dropped, engine.log.breaks.counts) == ({'lone_stamp': 1}, {})
    assert found['m'].coverage.scored == len(STARTS)


def test_a_clock_that_goes_back_starts_a_new_run_with_its_own_truth():
    first, again = state(FLIGHT), state(FLIGHT, position=flights.position(FLIGHT) + 7)
    again.received = FLIGHT + 20 * SECOND
    later = oracle(STARTS, climb=0.01)
    later.position, later.received = later.position + 7, STARTS + 20 * SECOND
    found, engine = scored([oracle(STARTS, climb=0.01), later], state=join([first, again]))
    assert found['m'].d2.value == approx(0.3)
    assert found['m'].coverage.unscored == {'break': 50}
    assert [(one.kind, one.seconds) for one in engine.log.breaks.latest] == [
        ('clock_jump', approx(-19.99))
    ]


def test_time_on_the_ground_is_not_scored_unless_asked_for():
    landed = series(START + SECOND * np.array([1, 5, 15]), [1, 0, 1])
    result = scored([oracle(STARTS)], state=state(FLIGHT), landed=landed)[0]['m']
    assert result.coverage.unscored == {'on_ground': 401}
    assert (result.d1a.n, result.d2.n) == (499, 470)
    settings = {'state.score_on_ground': True}
    assert (
        scored([oracle(STARTS)], settings, state=state(FLIGHT), landed=landed)[0]['m'].d1a.n == 900
    )


def test_every_prediction_is_scored_or_counted():
    good, elsewhere, broken = oracle(stamps(21, 50, since=-0.5)), oracle(STARTS), oracle(STARTS[:3])
    elsewhere.stamp = STARTS - 500 * SECOND
    broken.position[:, 0, 7, 1] = [np.nan, np.inf, 1e300]
    result = scored([good, elsewhere, broken, oracle(STARTS[:4])], state=state(FLIGHT))[0]['m']
    unscored = {'other_clock': 900, 'no_truth': 51, 'duplicate': 4, 'non_finite': 3}
    assert result.coverage.unscored == unscored
    assert result.coverage.received == 1050 + 900 + 3 + 4
    assert result.level == 'error'


def test_conditioning_and_step_are_never_pooled():
    batches = (
        oracle(STARTS, climb=0.1, conditioning='executed'),
        oracle(STARTS),
        oracle(STARTS, dt=0.05),
    )
    found = scored(batches, state=state(FLIGHT))[0]
    assert {name: round(one.d1a.value, 3) for name, one in found.items()} == {
        'm': 0,
        'm (dt 0.05)': 0,
        'm (executed)': 0.1,
    }


def test_a_short_model_is_read_at_its_last_step_and_short_rollouts_do_not_dilute_d2():
    batches = (
        oracle(STARTS[::2], steps=10, climb=0.01),
        oracle(STARTS[1:800:2], steps=4, climb=0.01),
    )
    result = scored(batches, state=state(FLIGHT))[0]['m']
    assert (result.horizon, result.lead, result.d2.n) == (10, approx(0.2), 450)
    assert result.d2.value == approx(0.1)


def test_samples_are_scored_by_their_mean_and_q_equals_minus_q():
    batch = oracle(STARTS)
    batch.position = batch.position + np.array([1.0, -1])[:, None, None]
    roll, pitch, yaw = flights.angles((STARTS[:, None] + batch.lead)[:, None])
    batch.orientation_xyzw = flights.quaternion(roll, pitch, yaw + 0.1) * [[[1]], [[-1]]]
    result = scored([batch], state=state(FLIGHT))[0]['m']
    assert result.d2.value < 1e-9
    assert result.curves['attitude'].mean == approx([0.1] * 30)


def test_models_past_the_limit_are_counted_and_raise_the_level():
    batches = [oracle(STARTS[:5], name=f'm{number}') for number in range(MAX_MODELS + 2)]
    found, engine = scored(batches, state=state(FLIGHT))
    assert (len(found), engine.refused, found['m0'].level) == (MAX_MODELS, 10, 'error')


def test_a_velocity_in_the_wrong_frame_is_named():
    turned = flights.velocity(FLIGHT)[:, [1, 0, 2]] * [-1, 1, 1]
    result = scored([oracle(STARTS)], state=state(FLIGHT, velocity=turned))[0]['m']
    assert result.level == 'error'
    assert '-90 degrees aside' in result.problems[0].text


def test_a_truth_topic_with_its_own_origin_and_heading_gives_the_same_errors():
    turn, (roll, pitch, yaw) = flights.matrix(0, 0, 2.0), flights.angles(FLIGHT)
    truth = state(
        FLIGHT,
        position=flights.position(FLIGHT) @ turn.T + [10, -4, 1],
        velocity=flights.velocity(FLIGHT) @ turn.T,
        orientation_xyzw=flights.quaternion(roll, pitch, yaw + 2.0),
    )
    settings = {'state.truth_topic': 'mocap'}
    batch = oracle(STARTS, climb=0.01)
    batch.velocity = flights.velocity((STARTS[:, None] + batch.lead)[:, None])
    found, engine = scored([batch], settings, state=state(FLIGHT), state_truth=truth)
    assert found['m'].d2.value == approx(0.3)
    assert max(found['m'].curves['velocity'].mean) < 1e-9
    assert engine.estimator.errors().drift.max() < 1e-9

    found, engine = scored([batch], settings, state=_jump(state(FLIGHT)), state_truth=truth)
    assert not engine.log.breaks.counts
    assert engine.estimator.errors().drift[-1] == approx(5 * 3**0.5)


def test_the_p95_of_a_long_flight_stays_bounded_close_and_free_of_batching():
    errors = np.random.default_rng(0).exponential(size=(2, 2 * MAX_CELLS // 20, 20))
    time = np.arange(errors.shape[1]) * 20_000_000
    whole, parts = Curve(), Curve()
    whole.add(time, errors)
    for rows in np.array_split(np.arange(len(time)), 7):
        parts.add(time[rows], errors[:, rows])
    assert whole.p95(0).tolist() == parts.p95(0).tolist()
    assert whole.p95(1) == approx(np.percentile(errors[1], 95, axis=0), rel=0.02)
    assert whole.mean() == approx(errors.mean(axis=1))


@pytest.mark.parametrize(('true_rate', 'unknown'), [(0.3, 5), (-30, 0)])
def test_a_wild_body_rate_is_believed_only_if_the_attitudes_show_it(true_rate, unknown):
    time = np.arange(100) / 100
    values = np.zeros((100, STATE_WIDTH))
    values[:, ORIENTATION], values[:, BODY_RATE.stop - 1] = from_yaw(true_rate * time), true_rate
    values[50:55, BODY_RATE.stop - 1] = -30
    stamp, track = (time * 1e9).astype(np.int64), VehicleTrack('state', BreakLog())
    track.extend(Series(stamp, stamp, values), 0)
    assert np.isnan(track.samples(np.arange(100), BODY_RATE)).any(axis=1).sum() == unknown
    assert np.isfinite(values).all()
