"""Each call of the Python API, small and large, as a training loop that has imported it pays."""

import tempfile
import time
from functools import partial

import numpy as np
import payloads

import wm_diag_ros as wm


def seconds(call, *arguments, repeats=3, **keywords):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        call(*arguments, **keywords)
        times.append(time.perf_counter() - began)
    return min(times)


def arrays(length, since=0):
    t = np.arange(length * 50) / 50
    position, velocity = payloads.motion(payloads.START + np.int64(1e9 * (since + t)))
    return {'t': t, 'position': position, 'velocity': velocity, 'actions': np.c_[velocity, 0 * t]}


def saved(result):
    with tempfile.TemporaryDirectory() as folder:
        result.save(f'{folder}/result')


def calls(length):
    given, model = arrays(length), 'constant-velocity'
    flight, position = wm.Flight.from_arrays(**given), given['position']
    result = wm.audit(flight, model)
    true = position[np.arange(len(position) - 30)[:, None] + np.arange(1, 31)]
    start = {'start': position[:-30], 'velocity': given['velocity'][:-30]}
    return {
        'from_arrays': partial(wm.Flight.from_arrays, **given),
        'audit': partial(wm.audit, flight, model),
        'score': partial(wm.score, true + 0.01, true, 0.02, **start),
        'probe': partial(wm.probe, 'physics', flight),
        'compare': partial(wm.compare, result, result),
        'print': result.__str__,
        'in a notebook': result._repr_html_,
        'to_frame': result.to_frame,
        'save': partial(saved, result),
    }


def measure():
    figures = {}
    for size, length in ('a minute', 60), ('an hour', 3600):
        figures |= {f'{name}: {size}, s': seconds(call) for name, call in calls(length).items()}
    episodes = [wm.Flight.from_arrays(**arrays(5, since=5 * i)) for i in range(40)]
    return figures | {
        'audit: forty episodes of 5 s, s': seconds(
            wm.audit, episodes, 'constant-velocity', repeats=9
        ),
        'load, s': seconds(wm.load, 'example:px4'),
        'fly, s': seconds(wm.fly, 'physics', repeats=1),
    }
