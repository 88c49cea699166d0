"""Do audit and probes foretell which models fly? 24 trained models, with RotorPy as the world.

A model passes if neither its audit nor its probes give `error`, which is the default exit code.
It fails in flight if `fly` gives `error`, and is good if `fly` gives `ok`. Results are kept under
.build/benchmarks, so a run can be resumed. WM_DIAG_STUDY_SEED chooses another set of models.
"""

import json
import os
from functools import cache

import numpy as np
import torch
from harness import SCRATCH
from scipy.stats import spearmanr
from study_models import CAMERA, DEFECTS, DT, KINDS, data, make, train

import wm_diag_ros as wm
from wm_diag_ros.core.frames import turned, wrapped, yaw_of
from wm_diag_ros.models.simulators import Simulation
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.keys import from_keys
from wm_diag_ros.world.depth import render
from wm_diag_ros.world.quadrotor import Body

SEED = int(os.environ.get('WM_DIAG_STUDY_SEED', '0'))
FOLDER = SCRATCH / f'study-{SEED}'
WORLD = 'rotorpy("crazyflie")'
HEAVY = {'vehicle.speed_gain': 0.7, 'vehicle.climb_gain': 1, 'vehicle.attitude_gain': 3}


@cache
def flights(of_another_vehicle):
    world = (
        ('rotorpy("px4_sihsim_quadx")', from_keys(HEAVY))
        if of_another_vehicle
        else (WORLD, Settings())
    )
    return data(Simulation(*world), 6000, SEED)


def trained(kind, defect):
    file = FOLDER / f'{kind}, {defect}.pt'
    if not file.exists():
        torch.save(
            train(kind, defect, flights(defect == 'another vehicle'), SEED).state_dict(), file
        )
    return make(kind, defect, file)


def recording(count=6, steps=240):
    """A careful pilot's log: no crash, in the open, with the camera ahead."""
    rng, world = np.random.default_rng(100 + SEED), Simulation(WORLD, Settings())
    state = Body.at_rest(np.tile([0.0, 0, 3], (count, 1)))
    world.reset(state, 'velocity', DT)
    bearing, rows = np.zeros(count), []
    for step in range(steps):
        if not step % 24:
            bearing, speed = bearing + rng.normal(0, 0.5, count), rng.uniform(0.5, 3, count)
            climb = (3 - state.position[:, 2]) / 3 + rng.normal(0, 0.3, count)
        turn = 2 * wrapped(bearing - yaw_of(state.attitude))
        action = np.c_[turned(np.c_[speed, 0 * speed, climb], bearing), turn]
        rows.append((*state, action))
        state = world.step(action)
    position, velocity, attitude, rates, actions = (
        np.stack(one, 1) for one in zip(*rows, strict=True)
    )
    depth = render(
        CAMERA, position.reshape(-1, 3), attitude.reshape(-1, 4), np.empty((count * steps, 0, 7))
    )
    return wm.Flight.from_arrays(
        t=DT * np.arange(steps),
        position=position,
        velocity=velocity,
        orientation_xyzw=attitude,
        angular_velocity=rates,
        actions=actions,
        signals={'front': depth.reshape(count, steps, *depth.shape[1:])},
    )


def rows():
    torch.set_num_threads(1)
    FOLDER.mkdir(parents=True, exist_ok=True)
    models = {f'{kind}, {defect}': trained(kind, defect) for kind in KINDS for defect in DEFECTS}
    if not (file := FOLDER / 'fly.json').exists():
        flown = wm.fly(models, simulator=WORLD, tasks=['reach', 'course'], seed=SEED)
        file.write_text(json.dumps(flown.to_dict()))
    flown, flight = json.loads(file.read_text())['models'], recording()
    for name, model in models.items():
        audited = wm.audit(flight, {name: model}).models[name]
        probed, tasks = wm.probe(model, flight).to_dict(), flown[name]['tasks']
        both = [
            one for task in ('reach', 'course') for one in (tasks[task], tasks[task]['perturbed'])
        ]
        wall = probed['probes']['wall'] or {}
        yield {
            'model': name,
            'd1a': audited.d1a.value,
            'd2': audited.d2.value,
            'trust': audited.trust.seconds,
            'wall': wall.get('optimism', 1) + wall.get('false_alarms', 0),
            'probes': sum(one['level'] != 'ok' for one in probed['probes'].values() if one),
            'audit': audited.level,
            'probe': probed['level'],
            'fly': flown[name]['level'],
            'success': np.mean([one['rate'] for one in both]),
            'ceiling': np.mean([one['ceiling'] for one in both]),
        }


def measure():
    table = list(rows())
    for row in table:
        print(
            '  ' + ' | '.join(f'{x:.3g}' if isinstance(x, float) else str(x) for x in row.values())
        )
    success = [row['success'] for row in table]
    signs = {'d1a': -1, 'd2': -1, 'trust': 1, 'wall': -1, 'probes': -1}
    figures = {
        f'rank correlation of success with good {key}': spearmanr(
            success, [sign * row[key] for row in table]
        )[0]
        for key, sign in signs.items()
    }
    for label, level in (
        ('fail in flight', 'error'),
        ('fall a little short', 'warn'),
        ('are good', 'ok'),
    ):
        found = [(row['audit'], row['probe']) for row in table if row['fly'] == level]
        figures[f'models that {label}'] = len(found)
        figures[f'  of those that {label}, passed by the audit'] = sum(
            one[0] != 'error' for one in found
        )
        figures[f'  of those that {label}, passed by both'] = sum(
            'error' not in one for one in found
        )
        figures[f'  of those that {label}, ok in both'] = found.count(('ok', 'ok'))
    return figures
