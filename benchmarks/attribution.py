"""How often injected faults are named, on top of real models' residuals on real flights."""

import itertools
import sys
from collections import defaultdict
from dataclasses import replace

import numpy as np
from real_flights import BRISK, audited, sound_rollouts, streams

from wm_diag_ros.core.frames import enu_from_ned, length
from wm_diag_ros.core.statistics import MEAN_LENGTH_OF_UNIT_NOISE
from wm_diag_ros.diagnosis.onset import attribute_from_onset

TUNING = [one for one in BRISK if one.name.startswith(('velocity_steps', 'flight_m', 'lock', 'B2'))]
LEFT_OUT = [one for one in BRISK if one not in TUNING]
FAULTS = ('drift', 'jitter', 'acceleration_bias', 'scale', 'time_offset', 'frame')


def unit_fault(name, rollouts, rng):
    """What a fault of size 1 adds to the positions, in a random direction. `frame` is an origin."""
    direction, sign = rng.normal(size=3), rng.choice([-1, 1])
    direction /= length(direction)
    time = rollouts.lead[..., None]
    if name == 'jitter':
        return rng.normal(0, 1 / MEAN_LENGTH_OF_UNIT_NOISE, rollouts.truth.shape).cumsum(axis=1)
    return {
        'drift': time / 0.02 * direction,
        'acceleration_bias': time**2 / 2 * direction,
        'frame': np.ones_like(time) * direction,
        'scale': sign * (rollouts.predicted - rollouts.start[:, None]),
        'time_offset': sign * rollouts.velocity,
    }[name]


def size_for(rollouts, added, factor):
    """By bisection: how much of it multiplies D2 by the factor."""
    residual, low, high = (rollouts.predicted - rollouts.truth)[:, -1], 0.0, 100.0
    wanted = factor * length(residual).mean()
    for _ in range(30):
        middle = (low + high) / 2
        if length(residual + middle * added[:, -1]).mean() < wanted:
            low = middle
        else:
            high = middle
    return high


def trial(rollouts, names, factor, rng):
    """A pair reaches the factor together, in the proportion in which each would alone."""
    units = [unit_fault(name, rollouts, rng) for name in names]
    alone = [size_for(rollouts, unit, factor) for unit in units]
    added = sum(size * unit for size, unit in zip(alone, units, strict=True))
    together = size_for(rollouts, added, factor)
    spoiled = replace(rollouts, predicted=rollouts.predicted + together * added)
    found = {one.fault: one for one in attribute_from_onset(spoiled).findings}
    misses = [
        abs(abs(found[name].size - (name == 'scale')) / (together * size) - 1)
        for name, size in zip(names, alone, strict=True)
        if name in found and found[name].size is not None
    ]
    return found, misses


def residuals(flight):
    """By model."""
    series = streams(flight)
    engine = audited(series, sound_rollouts(flight, series))
    found = {one.source.model: one.residuals.all() for one in engine.evidence()}
    velocity = np.gradient(found['near-oracle'].predicted, 0.02, axis=1)
    for _ in range(4):  # a model's velocity is smooth, where the differences of an estimate are not
        padded = np.pad(velocity, ((0, 0), (1, 1), (0, 0)), 'edge')
        velocity = (padded[:, 2:] + padded[:, :-2] + velocity) / 3
    found['near-oracle'].velocity = velocity
    return found


def measure():
    sets = {'left out': LEFT_OUT, 'tuned on': TUNING}
    return {f'{name}: {k}': v for name, flights in sets.items() for k, v in on(flights).items()}


def on(flights, verbose=False):
    rng, rows, misses = np.random.default_rng(0), defaultdict(list), []
    for flight in flights:
        for model, rollouts in residuals(flight).items():
            half = len(rollouts) // 2
            for part in (rollouts, rollouts[:half], rollouts[half:]):
                findings = attribute_from_onset(part).findings
                rows['clean runs given a name, %'].append(bool(findings))
                if verbose and findings:
                    print('clean', flight, model, [one.evidence for one in findings])
            swapped = replace(rollouts, predicted=enu_from_ned(rollouts.predicted))
            named = [one.fault for one in attribute_from_onset(swapped).findings]
            rows['ENU for NED named, %'].append(named[:1] == ['frame'])
            for factor, count in itertools.product((2, 1.5), (1, 2)):
                for names in itertools.combinations(FAULTS, count):
                    found, off = trial(rollouts, names, factor, rng)
                    kind = ('single faults', 'pairs')[count - 1]
                    rows[f'{kind} named at {factor} x D2, %'].append(found.keys() >= set(names))
                    rows['runs with a further name, %'].append(bool(found.keys() - set(names)))
                    misses += off
                    if verbose and found.keys() != set(names):
                        print(factor, flight.name, model, names, list(found))
    figures = {what: 100 * np.mean(values) for what, values in rows.items()}
    clean = len(rows['clean runs given a name, %'])
    return {**figures, 'median error of the size, %': 100 * np.median(misses), 'clean runs': clean}


if __name__ == '__main__':
    for what, figure in on(TUNING, verbose='-v' in sys.argv).items():
        print(f'{what:<45}{figure:.1f}')
