import runpy

import numpy as np
import pytest
from pytest import approx

from support import REPOSITORY
from wm_diag_ros.studies.compare.estimates import Sample, difference
from wm_diag_ros.studies.compare.runs import same_starts

SIMULATION = runpy.run_path(str(REPOSITORY / 'benchmarks' / 'compare_coverage.py'))


@pytest.mark.parametrize(('paired', 'runs'), [(True, 100), (False, 50)])
def test_intervals_cover_and_equals_are_left_alone(paired, runs):
    covered, verdicts = SIMULATION['simulate'](SIMULATION['Scene'](20, paired=paired), runs)
    assert 0.90 <= np.mean(list(covered.values())) <= 0.98
    assert verdicts['equals repaired or regressed'] < 0.05


@pytest.mark.parametrize(('freedom', 'tabled'), [(2, 4.303), (3, 3.182), (8, 2.306), (99, 1.984)])
def test_students_t_matches_the_tables(freedom, tabled):
    noise = np.arange(freedom + 1.0) - freedom / 2
    changes = noise / noise.std(ddof=1) * np.sqrt(freedom + 1) - tabled
    found = difference('D3', 'm', [Sample(0 * noise)], [Sample(changes)], paired=True)
    assert found.ci95 == approx((-2 * tabled, 0), abs=5e-4)
    assert found.p == approx(0.05, abs=1e-4)


def test_recordings_weigh_the_same_and_their_disagreement_widens_the_interval():
    before = [Sample(np.full(n, 5.0), np.arange(n) / 10) for n in (100, 100, 100, 10_000)]
    gains = 1, -1, 1, -3
    after = [Sample(one.values + gain, one.time) for one, gain in zip(before, gains, strict=True)]
    found = difference('D2', 'm', before, after, paired=True)
    assert found.difference == approx(-0.5)
    assert found.ci95[1] == approx(-0.5 + 3.182 * np.std(gains, ddof=1) / 2, abs=1e-3)


def test_one_burst_says_less_about_the_tail_than_as_many_scattered_spikes():
    row = np.arange(600)
    clean = [Sample(0.0 * row, row / 10)]
    burst, scattered = (
        difference('D4', 'm', clean, [Sample(1.0 * spikes, row / 10)], paired=True, tail=True)
        for spikes in (row < 50, row % 12 == 0)
    )
    assert (burst.difference, scattered.ci95) == (1, (1, 1))
    assert burst.ci95[0] < 0.5


def test_a_clock_that_went_back_pairs_each_start_once():
    ours, theirs = same_starts(np.array([1, 2, 3, 1, 2]) * 10**7, np.array([1, 3, 1]) * 10**7)
    assert (ours.tolist(), theirs.tolist()) == ([0, 2, 3], [0, 1, 2])
