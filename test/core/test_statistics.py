import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from wm_diag_ros.core.period import Period
from wm_diag_ros.core.statistics import Bootstrap, interval, quantile


@given(st.lists(st.floats(0, 1e6), min_size=1), st.floats(0, 1))
def test_quantile_is_numpys_default(values, share):
    assert quantile(np.array(values), share) == approx(np.quantile(values, share), abs=1e-6)


def test_intervals_cover_the_truth_although_neighbouring_errors_are_alike():
    rng, covered = np.random.default_rng(0), []
    bootstrap = Bootstrap(np.arange(6000) // 100)
    for _ in range(100):
        values = np.convolve(rng.normal(size=6029), np.full(30, 30**-0.5), 'valid')
        (low, high), tail = interval(bootstrap.means(values)), interval(bootstrap.p95s(values))
        covered.append([low < 0 < high, tail[0] < 1.6449 < tail[1]])
    assert np.mean(covered, axis=0) == approx([0.93, 0.93], abs=0.06)


def test_the_period_comes_from_the_past_alone_and_follows_a_change_of_rate():
    periods = Period().before_each(np.array([10] * 100 + [5000] + [40] * 100))
    assert (periods[3:128] == 10).all()
    assert periods[-1] == 40
