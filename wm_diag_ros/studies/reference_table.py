"""The published demonstration, flown again through the real engine.

Its figures, and the phases of its 256 targets, are those of "Demo T" in
Qxy661/UAV-WM-VLA-Learning.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Final

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Flags, Floats, Ints
from wm_diag_ros.core.inputs import Inputs, Series, states
from wm_diag_ros.diagnosis.assessment import assess
from wm_diag_ros.diagnosis.issues import Level
from wm_diag_ros.engine.engine import Engine
from wm_diag_ros.models import Model, Query, Rollout
from wm_diag_ros.models.faults import FAULTS
from wm_diag_ros.models.faults.errors import Forget
from wm_diag_ros.models.runner import Runner
from wm_diag_ros.settings.keys import from_keys

PUBLISHED = {
    ('none', 0.0): (0, 0.0423, 0, 0.4963, 0),
    ('drift', 0.01): (0.0100, 0.0503, 0.3000, 0.4963, 0.0100),
    ('drift', 0.10): (0.1000, 0.1296, 3.0000, 0.4963, 0.1000),
    ('drift', 0.20): (0.2000, 0.2230, 6.0000, 0.4963, 0.2000),
    ('jitter', 0.01): (0.0100, 0.0503, 0.0544, 0.4963, 0.0175),
    ('jitter', 0.10): (0.0997, 0.1299, 0.5499, 0.4963, 0.1749),
    ('jitter', 0.20): (0.2000, 0.2238, 1.0895, 0.4963, 0.3504),
    ('forget', 0.5): (0, 0.0935, 0, 0.7766, 0),
    ('forget', 1.0): (0, 0.1780, 0, 1.4099, 0),
}

PUBLISHED_METRICS = ('d1a', 'd1b', 'd2', 'd3', 'd4')
_DT = SECOND // 50
_STEPS = 250
_HIDDEN_FROM, _SEEN_AGAIN = 100, 160
_STEPS_APART = 300
"""The flights follow one another, with a gap that the scorer must take for a break."""
_FLIGHTS_A_BATCH = 16


@dataclass
class Row:
    fault: str
    size: float
    measured: dict[str, float]
    published: dict[str, float]
    baseline_d3: float
    levels: dict[str, Level | None]
    matches: bool


class _Scene:
    """The truth at any step, counted through all the flights. It is also the sound model."""

    dt = _DT / SECOND
    history = 1
    action_space: Final = 'none'

    def __init__(self) -> None:
        self.phases = np.loadtxt(Path(__file__).with_name('demo_t_phases.csv'), skiprows=1)

    def vehicle(self, step: Ints) -> tuple[Floats, Floats]:
        time = self.dt * (step % _STEPS_APART)
        speed = np.stack([np.ones_like(time), np.cos(time), np.zeros_like(time)], axis=-1)
        return np.stack([time, np.sin(time), np.full_like(time, 1.5)], axis=-1), speed

    def target(self, step: Ints) -> Floats:
        phase = self.phases[np.minimum(step // _STEPS_APART, len(self.phases) - 1)]
        y = 3 * np.sin(0.6 * self.dt * (step % _STEPS_APART) + phase)
        return np.stack([np.full_like(y, 8), y, np.full_like(y, 1.5)], axis=-1)

    def inputs(self, flights: Ints) -> Inputs:
        step = (flights[:, None] * _STEPS_APART + np.arange(_STEPS)).ravel()
        stamp, within = step * _DT, step % _STEPS_APART
        truth = Series(stamp, stamp, self.target(step))
        seen = truth[(within < _HIDDEN_FROM) | (within >= _SEEN_AGAIN)]
        state = states(stamp, stamp, *self.vehicle(step))
        return Inputs({'state': state, 'target': seen, 'target_truth': truth})

    def steps_of(self, query: Query) -> Ints:
        return query.stamp[:, None] // _DT + np.arange(1, query.steps + 1)

    def believed(self, query: Query) -> Flags:
        """The steps on which the model has only its belief about the target."""
        within = self.steps_of(query) % _STEPS_APART
        return (within >= _HIDDEN_FROM) & (within <= _SEEN_AGAIN)

    def rollout(self, query: Query) -> Rollout:
        step = self.steps_of(query)
        line = query.sighting.line_over(self.dt * np.arange(1, query.steps + 1, dtype=np.float64))
        target = np.where(self.believed(query)[..., None], line, self.target(step))
        return Rollout(position=self.vehicle(step)[0], target_position=target)


def reference_table(progress: Callable[[int, int], None] | None = None) -> list[Row]:
    scene = _Scene()
    settings = from_keys(
        {'target.topic': 'seen', 'target.truth_topic': 'truth', 'target.velocity_window': 0}
    )
    names = {f'{fault} {size}': (fault, size) for fault, size in PUBLISHED}
    engine = Engine(settings, [Runner(name, _faulty(scene, *row)) for name, row in names.items()])
    flights = np.arange(len(scene.phases))
    for first in flights[::_FLIGHTS_A_BATCH].tolist():
        engine.feed(scene.inputs(flights[first : first + _FLIGHTS_A_BATCH]))
        if progress:
            progress(first + _FLIGHTS_A_BATCH, len(flights))
    engine.feed(Inputs(), final=True)

    rows, assessed = [], assess(engine, [])
    for name, (fault, size) in names.items():
        found = {key: assessed[name].result.metrics[key] for key in PUBLISHED_METRICS}
        measured = {key: diagnostic.value for key, diagnostic in found.items()}
        published = dict(zip(PUBLISHED_METRICS, map(float, PUBLISHED[fault, size]), strict=True))
        matches = all(
            abs(measured[key] - value) <= (0.02 * value if fault == 'jitter' else 5e-5)
            for key, value in published.items()
        )
        levels = {key: diagnostic.level for key, diagnostic in found.items()}
        rows.append(Row(fault, size, measured, published, found['d3'].baseline, levels, matches))
    return rows


def _faulty(scene: _Scene, fault: str, size: float) -> Model:
    if fault == 'forget':
        return Forget(scene, size, hidden=scene.believed)
    return FAULTS[fault](scene, size) if size else scene
