"""The three-level bootstrap against a plain nested loop: 10,000 replicates of 4,000 episodes."""

from __future__ import annotations

import time

import numpy as np

from wm_diag_ros.studies.trials.bootstrap import REPLICATES, resample

SHAPE = (5, 8, 100)
"""Training seeds, evaluation seeds, episodes."""


def nested_loop(differences: np.ndarray, replicates: int) -> np.ndarray:
    """The episodes of a cell are drawn in one NumPy call, which favours the loop."""
    rng = np.random.default_rng(0)
    trainings, evaluations, episodes = differences.shape
    means = np.zeros(replicates)
    for replicate in range(replicates):
        for training in rng.integers(trainings, size=trainings):
            for evaluation in rng.integers(evaluations, size=evaluations):
                drawn = differences[training, evaluation][rng.integers(episodes, size=episodes)]
                means[replicate] += drawn.sum()
    return means / differences.size


def measure() -> dict[str, float]:
    rng = np.random.default_rng(1)
    differences = (rng.random(SHAPE) < 0.7).astype(np.int64) - (rng.random(SHAPE) < 0.6)
    levels = [labels.ravel().tolist() for labels in np.indices(SHAPE)[:2]]
    start = time.process_time()
    drawn = resample(differences.ravel(), levels)
    middle = time.process_time()
    looped = nested_loop(differences, REPLICATES)
    end = time.process_time()
    return {
        'bootstrap_seconds': middle - start,
        'nested_loop_seconds': end - middle,
        'speedup': (end - middle) / (middle - start),
        'spread_ratio': float(drawn.std() / looped.std()),
    }


if __name__ == '__main__':
    for name, value in measure().items():
        print(f'{name}: {value:.3g}')
