"""A state with no velocity, as motion capture gives it."""

import numpy as np
import pytest
from pytest import approx
from scipy.signal import lfilter

from support import flights
from support.flights import START, scored, series, stamps
from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.inputs import POSITION, Inputs, states
from wm_diag_ros.core.tracks import Follower
from wm_diag_ros.models.baselines import ConstantVelocity
from wm_diag_ros.models.runner import Runner
from wm_diag_ros.settings import Settings


def mocap(kind, size=1.0):
    """Poses of the usual flight, `size` times as large and as fast."""
    taken = stamp = stamps(12, 1000 if kind == 'fast' else 240)
    rng, index = np.random.default_rng(0), np.arange(len(stamp))
    if kind == 'repeated':
        taken = stamp[index // 4 * 4]
    if kind == 'bursts':
        stamp = stamp[index // 4 * 4 + 3] + index % 4 * 40_000
    noise = rng.normal(0, 0.001, (len(stamp), 3)) * (kind in ('noisy', 'fast'))
    return states(stamp, stamp, size * flights.position(taken) + noise)


def followed(samples, batch=10**6):
    follower = Follower(Settings())
    for first in range(0, len(samples), batch):
        list(follower.feed(Inputs({'state': samples[first : first + batch]})))
    return follower


def velocities(samples, batch=10**6):
    track = followed(samples, batch).tracks.state
    return track.velocity_known_at(np.arange(len(track)))


@pytest.mark.parametrize('kind', ['noisy', 'fast', 'repeated', 'bursts'])
def test_the_baseline_is_that_of_the_true_velocity(kind):
    def d2(samples):
        return scored(predictors=[Runner('m', ConstantVelocity(0.02))], state=samples)[0]['m'].d2

    found, true = d2(mocap(kind)), d2(flights.state(stamps(12)))
    assert found.baseline == approx(true.baseline, rel=0.1)
    assert found.value == approx(found.baseline)


def test_noise_that_lasts_is_not_taken_for_motion():
    stamp, drift = stamps(12, 50), [0.01, 0, 0]
    wobble = lfilter([1], [1, -0.8], np.random.default_rng(0).normal(0, 0.001, (600, 3)), axis=0)
    path = np.outer((stamp - START) / SECOND, drift) + wobble
    assert abs(velocities(states(stamp, stamp, path))[64:] - drift).mean() < 0.004


@pytest.mark.parametrize(('rate', 'most'), [(10, 0.01), (100, 0.001)])
def test_clean_positions_give_the_velocity_without_lag(rate, most):
    stamp = stamps(12, rate)
    error = velocities(states(stamp, stamp, flights.position(stamp))) - flights.velocity(stamp)
    assert abs(error[8:]).max() < most


def test_the_velocity_comes_from_the_past_of_its_own_segment_alone():
    samples = mocap('noisy')
    samples.values[1000:, POSITION] += 5
    whole = velocities(samples, batch=7)
    assert whole[:700] == approx(velocities(samples[:700]))
    assert whole[1000:] == approx(velocities(samples[1000:]))


@pytest.mark.parametrize('batch', [5, 10**6])
@pytest.mark.parametrize('kind', ['noisy', 'repeated', 'bursts'])
def test_only_real_jumps_are_found(kind, batch):
    assert not followed(mocap(kind, size=5), batch).log.breaks.counts
    samples = mocap(kind)
    samples.values[1001:, 0] += 0.3
    samples.values[2001:2006, 1] += 2
    found = followed(samples, batch).log.breaks.latest
    assert [one.stamp for one in found] == samples.stamp[[1000, 2000, 2005]].tolist()


def test_a_gap_in_fast_flight_is_one_break():
    stamp = np.append(stamps(2, 50), stamps(2, 50, since=5))
    path = np.outer(abs(stamp - START - 3.5 * SECOND) / SECOND, [25, 0, 0])
    assert followed(states(stamp, stamp, path), 3).log.breaks.counts == {'gap': 1}


def test_a_velocity_topic_is_used_while_it_is_fresh():
    stamp = stamps(12)
    sent = stamp[:600]
    poses, twists = states(stamp, stamp, flights.position(stamp)), series(sent, [[1, 2, 3]] * 600)
    track = scored(state=poses, state_velocity=twists)[1].tracks.state
    found = track.velocity_known_at(np.arange(len(stamp)))
    assert (found[:605] == [1, 2, 3]).all()
    assert found[605:] == approx(flights.velocity(stamp[605:]), abs=0.001)
