"""The intervals, against published values, a plain loop and simulated truth."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wm_diag_ros.studies.trials.bootstrap import resample
from wm_diag_ros.studies.trials.intervals import paired_intervals, wilson


def labels(shape):
    return [axis.ravel().astype(str).tolist() for axis in np.indices(shape)]


@pytest.mark.parametrize(
    ('successes', 'n', 'expected'),
    [(0, 20, (0, 0.1611)), (20, 20, (0.8389, 1)), (50, 100, (0.4038, 0.5962))],
)
def test_wilson(successes, n, expected):
    assert wilson(successes, n) == pytest.approx(expected, abs=1e-4)


@given(st.integers(0, 500), st.integers(0, 500))
def test_wilson_holds_the_rate(successes, failures):
    n = max(successes + failures, 1)
    low, high = wilson(successes, n)
    assert 0 <= low <= successes / n <= high <= 1


def test_four_seeds_that_differ_give_students_interval():
    gains = np.array([0.1, 0.2, 0.3, 0.4])
    differences = (np.arange(100) < 100 * gains[:, None] - 0.5).ravel().astype(int)
    found, _ = paired_intervals(differences, *labels((4, 1, 100)))
    margin = 3.182 * gains.std(ddof=1) / 2
    assert found == pytest.approx((0.25 - margin, 0.25 + margin), abs=1e-3)


def test_the_bootstrap_draws_what_a_loop_draws_from_uneven_groups():
    rng = np.random.default_rng(0)
    seeds = [[[1, 1, 0], [1, 1, 0], [-1]], [[0, -1, -1, 0, 1]], [[1] * 6, [0, 1]]]
    rows = [(d, t, e) for t, seed in enumerate(seeds) for e, c in enumerate(seed) for d in c]
    differences, *levels = zip(*rows, strict=True)

    def again(group):
        return [group[index] for index in rng.integers(len(group), size=len(group))]

    looped = [
        np.mean([d for seed in again(seeds) for cell in again(seed) for d in again(cell)])
        for _ in range(4000)
    ]
    drawn = resample(np.array(differences), levels)
    for cut in np.linspace(-0.61, 0.99, 9):
        assert np.mean(drawn < cut) == pytest.approx(np.mean(np.array(looped) < cut), abs=0.025)


@settings(max_examples=30)
@given(st.data())
def test_intervals_have_a_width_hold_the_difference_and_ignore_the_order(data):
    seed = st.sampled_from('abcde')
    row = st.tuples(st.integers(-1, 1), seed, seed, seed)
    rows = data.draw(st.lists(row, min_size=1, max_size=40))

    def found(rows):
        differences, *levels = zip(*rows, strict=True)
        return paired_intervals(np.array(differences), *levels, replicates=200)[0]

    low, high = found(rows)
    assert -1 <= low <= np.mean([row[0] for row in rows]) <= high <= 1
    assert low < high
    assert found(data.draw(st.permutations(rows))) == pytest.approx((low, high))


@pytest.mark.parametrize(
    ('shape', 'effects', 'most'),
    [
        pytest.param((1, 1, 20), (1, 1, 20), 0.99, id='20 episodes'),
        pytest.param((1, 1, 200), (1, 1, 200), 0.98, id='200 episodes'),
        pytest.param((5, 2, 100), (5, 1, 1), 0.98, id='5 training seeds that differ'),
        pytest.param((10, 2, 100), (10, 1, 1), 0.98, id='10 training seeds that differ'),
        pytest.param((8, 3, 30), (1, 1, 30), 0.99, id='episodes shared by all seeds'),
        pytest.param((5, 2, 20), (5, 2, 20), 1.0, id='seeds that do not differ'),
    ],
)
def test_the_interval_covers_the_truth(shape, effects, most):
    rng, levels, runs = np.random.default_rng(1), labels(shape), 300
    covered = 0
    for _ in range(runs):
        chance = 0.55 + rng.normal(scale=0.16, size=effects)
        differences = (rng.random(shape) < chance).astype(int) - (rng.random(shape) < 0.45)
        (low, high), _ = paired_intervals(differences.ravel(), *levels, replicates=400)
        covered += low <= 0.1 <= high
    assert 0.92 <= covered / runs <= most
