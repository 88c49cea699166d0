"""How often `compare` is right, on made-up errors whose true difference is known.

An error is the length of a Gaussian vector that decays with a time constant. Both models share
part of it, and all its kinds share another part. It is rounded as in predictions.csv.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from wm_diag_ros.studies.compare.folders import Audited, Side
from wm_diag_ros.studies.compare.result import FAILING, figures
from wm_diag_ros.studies.compare.runs import Column, Run
from wm_diag_ros.studies.compare.study import compare

RATE = 20
SIZES = {'d1a': 1e-4, 'd1b': 0.04, 'd2': 0.2, 'velocity': 0.5, 'attitude': 0.1, 'd3': 0.5}
# Of the length of a standard normal vector in three dimensions.
MEAN, P95 = 1.5957691, 2.7954835
SPOILED = 1.2


class Scene(NamedTuple):
    seconds: int = 60
    memory: float = 1.0
    """The errors' time constant, in seconds."""
    paired: bool = True
    recordings: int = 1
    variety: float = 0.0
    """How much each model's error varies in size from one recording to the next."""


SCENES = {
    '60 s': Scene(),
    '60 s, quick errors': Scene(memory=0.2),
    '60 s, slow errors': Scene(memory=3),
    '20 s': Scene(seconds=20),
    '300 s, slow errors': Scene(seconds=300, memory=3),
    '60 s, unpaired': Scene(paired=False),
    '3 x 30 s': Scene(seconds=30, recordings=3),
    '8 x 30 s, unlike': Scene(seconds=30, recordings=8, variety=0.2),
}


def noise(rng, scene):
    """(kinds, 3, rows), each of unit variance."""
    rows = scene.seconds * RATE
    decay = np.exp(-np.arange(2 * rows) / (scene.memory * RATE))
    white = rng.normal(size=(len(SIZES) + 1, 3, 2 * rows))
    slow = np.fft.irfft(np.fft.rfft(white) * np.fft.rfft(decay / np.linalg.norm(decay)))
    return 0.8 * slow[:1, :, :rows] + 0.6 * slow[1:, :, :rows]


def flights(rng, scene, index):
    """One recording's part of each side."""
    time = np.arange(scene.seconds * RATE) / RATE
    stamp = np.rint(time * 1e9).astype(np.int64)
    shared, made = noise(rng, scene), []
    for side in range(2):
        if side and not scene.paired:
            shared = noise(rng, scene)
        size = 1 + scene.variety * rng.normal()
        errors = size * np.linalg.norm(0.8 * shared + 0.6 * noise(rng, scene), axis=1)
        baselines = np.linalg.norm(shared, axis=1)
        columns = {
            key: Column(stamp, unit * error, unit * baseline, time)
            for (key, unit), error, baseline in zip(SIZES.items(), errors, baselines, strict=True)
        }
        columns['d4'] = columns['d1a']
        columns['d3'] = Column(*(array[:: 6 * RATE] for array in columns['d3'][:3]))
        counts = scene.seconds, len(time), 0, len(columns['d3'].stamp)
        made.append(Run(str(index), 'executed', 0.02, 0.6, *counts, stamp, shared[0].T, columns))
    return made


def side(recordings, factor=1.0):
    scaled = []
    for flight in recordings:
        columns = {
            key: one._replace(values=np.round(factor * one.values, 6))
            for key, one in flight.columns.items()
        }
        scaled.append(Run(**{**vars(flight), 'columns': columns}))
    return Side(Path(), Audited({'m': scaled}, len(scaled)))


def simulate(scene, runs, seed=0):
    """Shares of runs: intervals that cover, by figure; and the verdicts."""
    rng, covered, equal, spoiled = np.random.default_rng(seed), {}, [], []
    for _ in range(runs):
        before, after = zip(*(flights(rng, scene, i) for i in range(scene.recordings)), strict=True)
        equal.append(compare(side(before), side(after)).verdict)
        result = compare(side(before), side(after, SPOILED))
        spoiled.append(result.verdict)
        for one in figures(result.evidence):
            unit = SIZES['d1a'] * P95 if one.label == 'D4' else SIZES[one.label.lower()] * MEAN
            truth = (SPOILED - 1) * unit
            covered.setdefault(one.label, []).append(one.ci95[0] <= truth <= one.ci95[1])
    return {label: float(np.mean(hits)) for label, hits in covered.items()}, {
        'equals repaired or regressed': float(np.isin(equal, ['repaired', 'regressed']).mean()),
        'equals fail the gate': float(np.isin(equal, FAILING).mean()),
        '20% worse fails the gate': float(np.isin(spoiled, FAILING).mean()),
    }


def measure(runs=1000):
    found = {}
    for name, scene in SCENES.items():
        covered, verdicts = simulate(scene, runs)
        ends = {'least coverage': min(covered.values()), 'most coverage': max(covered.values())}
        found |= {f'{name}: {what}': share for what, share in (ends | verdicts).items()}
    return found
