"""The moving real flights, and three models' rollouts on each."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import SCRATCH

from wm_diag_ros.api.load import as_flight
from wm_diag_ros.engine.engine import Engine
from wm_diag_ros.models.loading import load_model
from wm_diag_ros.models.runner import Runner
from wm_diag_ros.pipeline.audit import audit, choose_in, run
from wm_diag_ros.recordings.formats import open_recording
from wm_diag_ros.settings import Settings

DATA = Path(os.environ.get('WM_DIAG_TEST_DATA') or SCRATCH.parents[2] / 'shared' / 'data')
TUNING = [
    'px4_sitl/velocity_steps',
    'px4_sitl/flight_modes',
    'px4_sitl/lockstep_clock',
    'nanobench/B2_circle_fast_rep2.csv',
]
LEFT_OUT = [
    'px4_sitl/velocity_sines',
    'px4_sitl/ekf_reset',
    'px4_bags/flight_data',
    'nanobench/B10_lissajous_fast_rep1.csv',
    'nanobench/B3_figure8_fast_rep2.csv',
    'nanobench/B9_trefoil_fast_rep2.csv',
]
COMMANDED = ('velocity_steps', 'velocity_sines', 'ekf_reset', 'lockstep_clock')


def learned():
    from wm_diag_ros.cli.main import main

    path = SCRATCH / 'learned.npz'
    if not path.exists():
        main(['fit', str(DATA / TUNING[0]), '--out', str(path)])
    return load_model(str(path), Settings())


def sound_models(flight):
    models = {'baseline': load_model('constant-velocity', Settings())}
    return {**models, 'learned': learned()} if flight.endswith(COMMANDED) else models


def residuals(flight):
    """By model. The near-oracle has the baseline's error at step 1, and a fifth of it later."""
    runners = [Runner(name, model) for name, model in sound_models(flight).items()]
    evidence = audit([as_flight(DATA / flight)], Settings(), runners).evidence
    found = {name: one.residuals.all() for name, one in evidence.items()}
    straight = found['baseline']
    kept = (0.2 + 0.8 * np.exp(-np.arange(30) / 3))[:, None]
    near = straight.truth + kept * (straight.predicted - straight.truth)
    velocity = np.gradient(near, 0.02, axis=1)
    for _ in range(4):  # a model's velocity is smooth, where the differences of an estimate are not
        padded = np.pad(velocity, ((0, 0), (1, 1), (0, 0)), 'edge')
        velocity = (padded[:, 2:] + padded[:, :-2] + velocity) / 3
    return {**found, 'near-oracle': replace(straight, predicted=near, velocity=velocity)}


def streams(flight):
    """The flight's inputs, whole."""
    from wm_diag_ros.core.table import join

    batches = []

    class Keeper(Engine):
        def feed(self, inputs, final=False):
            batches.append(inputs.series)

    with open_recording(DATA / flight, Settings()) as recording:
        run(recording, choose_in(recording, Settings()), Keeper(Settings()), None)
    names = {name for batch in batches for name in batch}
    return {name: join([batch[name] for batch in batches if name in batch]) for name in names}
