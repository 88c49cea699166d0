"""The real flights, split before any rule was tuned, and three sound models' rollouts on each."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import SCRATCH

from wm_diag_ros.api.load import as_flight
from wm_diag_ros.core.arrays import NEVER
from wm_diag_ros.core.inputs import POSITION, Inputs, Predictions, Source
from wm_diag_ros.core.table import join
from wm_diag_ros.core.tracks import Follower
from wm_diag_ros.engine.engine import Engine
from wm_diag_ros.models.loading import load_model
from wm_diag_ros.models.runner import Runner
from wm_diag_ros.pipeline.audit import choose_in, run
from wm_diag_ros.settings import Settings

DATA = Path(os.environ.get('WM_DIAG_TEST_DATA') or SCRATCH.parents[2] / 'shared' / 'data')
NANOBENCH = sorted(Path(os.environ.get('WM_DIAG_NANOBENCH') or DATA / 'nanobench').glob('*.csv'))

PX4_TUNING = [
    DATA / 'px4_sitl' / name
    for name in ('velocity_steps', 'velocity_sines', 'flight_modes', 'lockstep_clock', 'cruise.ulg')
] + [DATA / 'ulog/mission1.ulg']
PX4_LEFT_OUT = [
    *(DATA / 'px4_sitl' / name for name in ('ekf_reset', 'recorded_live', 'landing.ulg')),
    DATA / 'px4_sitl/gps_loss.ulg',
    DATA / 'px4_bags/flight_data',
    DATA / 'ulog/offboard_hover.ulg',
]
TUNING, LEFT_OUT = PX4_TUNING + NANOBENCH[::2], PX4_LEFT_OUT + NANOBENCH[1::2]
TRAINING = {'px4': PX4_TUNING[:1], 'nanobench': NANOBENCH[::8]}
"""A fitted model is never judged on these."""
BRISK = [
    *PX4_TUNING[:4],
    DATA / 'px4_sitl/ekf_reset',
    DATA / 'px4_bags/flight_data',
    *sorted((DATA / 'nanobench').glob('*.csv')),
]
"""Ten that move enough for any fault to show. Faults are injected on these."""
COMMANDED = ('velocity_steps', 'velocity_sines', 'ekf_reset', 'lockstep_clock', 'recorded_live')


def fitted(kind='px4', dt=0.02):
    """On PX4 it takes the velocity commands. NanoBench has none."""
    from wm_diag_ros.cli.main import main

    path = SCRATCH / f'fitted-{kind}-{len(TRAINING[kind])}-{dt}.npz'
    if not path.exists():
        space = 'velocity' if kind == 'px4' else 'none'
        options = '--action-space', space, '--set', f'model.dt={dt}', '--out', path
        main(['fit', *map(str, (*TRAINING[kind], *options))])
    return load_model(path, Settings())


def streams(path):
    """The flight's inputs, whole."""
    batches = []

    class Keeper(Engine):
        def feed(self, inputs, final=False):
            batches.append(inputs.series)

    with as_flight(path).open(Settings()) as recording:
        choice = choose_in(recording, Settings())
        choice.uses = [use for use in choice.uses if use.role != 'prediction']
        run(recording, choice, Keeper(Settings()), None)
    names = {name for batch in batches for name in batch}
    return {name: join([batch[name] for batch in batches if name in batch]) for name in names}


def sound_rollouts(path, series, dt=0.02):
    """By model, as if each had been published when its state arrived.

    The near-oracle has the baseline's error at first, and a fifth of it from 0.2 s on.
    """
    models = {'baseline': load_model(f'constant-velocity(dt={dt})', Settings())}
    kind = 'nanobench' if path.suffix == '.csv' else 'px4'
    if path not in TRAINING[kind] and (kind == 'nanobench' or path.name in COMMANDED):
        models['fitted'] = fitted(kind, dt)
    follower, state, batches = Follower(Settings()), series['state'], {}
    list(follower.feed(Inputs(dict(series)), final=True))
    order = np.argsort(state.stamp)
    for name, model in models.items():
        parts = Runner(name, model).predict(follower.tracks, NEVER // 2)
        if parts := [part for part in parts if isinstance(part, Predictions)]:
            batch = batches[name] = join(parts)
            batch.source = Source('/prediction', name, 'executed')
            batch.received = state.received[order[state.stamp[order].searchsorted(batch.stamp)]]

    straight, track = batches['baseline'], follower.tracks.state
    truth = track.interpolate(track.bracket(straight.stamp[:, None] + straight.lead), POSITION)
    kept = (0.2 + 0.8 * np.exp(-dt * np.arange(30) / 0.06))[:, None]
    near = truth[:, None] + kept * (straight.position - truth[:, None])
    source = straight.source._replace(model='near-oracle')
    return {
        **batches,
        'near-oracle': replace(straight, source=source, position=near, velocity=None),
    }


def audited(series, batches):
    """An engine that has scored these rollouts."""
    engine = Engine(Settings())
    engine.feed(Inputs(dict(series), list(batches.values())), final=True)
    return engine
