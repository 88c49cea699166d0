"""Is the baseline sound on real positions alone? Its D2 over that with a smoothed velocity.

The smoothed velocity knows the future: it is the slope of a parabola over 0.1 s on either side.
WM_DIAG_AIR_GARAGE names a folder with the tables of XinLong-Li/air_garage_cflib, and
WM_DIAG_NANOBENCH one with all of NanoBench's flights. Every second file was left out from tuning.
Run as a script, it lists the files that miss, are not ok or are refused.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from real_flights import DATA, NANOBENCH

import wm_diag_ros as wm
from wm_diag_ros.errors import InputError

MODEL, REACH = 'constant-velocity', 0.1
AIR_GARAGE = Path(os.environ.get('WM_DIAG_AIR_GARAGE') or DATA / 'air_garage')
SETS = {'air_garage': sorted(AIR_GARAGE.rglob('*.csv')), 'NanoBench': NANOBENCH}


def smoothed_errors(path, rows, breaks):
    """At the last step of each rollout. No parabola reaches across a break."""
    table = pd.read_csv(path).iloc[:, :4].dropna().to_numpy()
    time, position = table[:, 0] - table[0, 0], table[:, 1:]
    start = np.abs(time - rows.time_s.to_numpy()[:, None]).argmin(axis=1)
    edges = np.array([0, *time.searchsorted([one.time + 1e-6 for one in breaks]), len(time)])
    segment = edges.searchsorted(start, 'right')
    first = np.maximum(time.searchsorted(time[start] - REACH), edges[segment - 1])
    end = np.minimum(time.searchsorted(time[start] + REACH), edges[segment])
    near = first[:, None] + np.arange((end - first).max())
    inside, near = near < end[:, None], np.minimum(near, len(time) - 1)
    powers = (time[near] - time[start, None])[..., None] ** np.arange(3) * inside[..., None]
    velocity = (np.linalg.pinv(powers) @ (position[near] - position[start, None]))[:, 1]
    predicted = position[start] + velocity * rows.lead_s.to_numpy()[:, None]
    return np.linalg.norm(predicted - rows[['outcome_x', 'outcome_y', 'outcome_z']], axis=1)


def judged(path):
    """What the audit makes of one file."""
    try:
        result = wm.audit(path, MODEL, settings={'state.columns.velocity': 'none'})
    except InputError as error:
        return {'refused': str(error)}
    report, rows = result.report, result.to_frame()
    model = report.models[MODEL]
    codes = {one.code for one in model.problems} | {one.fault for one in model.findings}
    of_input = codes & {'too_short', 'nothing_scored', *(one.code for one in report.problems)}
    found = {
        'hours': report.flight.seconds / 3600,
        'blamed': ' '.join(sorted(codes - of_input)),
        'warned': ' '.join(sorted(of_input)),
    }
    if model.d2:
        smoothed = smoothed_errors(path, rows.dropna(subset='outcome_x'), report.breaks).mean()
        found |= {'d2': model.d2.value, 'ratio': model.d2.value / smoothed}
    return found


def results(paths):
    """A row for each file."""
    columns = 'hours', 'd2', 'ratio', 'blamed', 'warned', 'refused'
    table = pd.DataFrame(map(judged, paths), [path.name for path in paths], columns)
    return table.fillna(dict.fromkeys(columns[3:], ''))


def figures(table):
    return {
        'files': len(table),
        'refused': table.refused.ne('').sum(),
        'hours': table.hours.sum(),
        'with a D2': table.ratio.count(),
        'over 1.2': table.ratio.gt(1.2).sum(),
        'under 0.8': table.ratio.lt(0.8).sum(),
        '  their largest D2, mm': 1000 * table.d2[table.ratio < 0.8].max(),
        'median ratio': table.ratio.median(),
        'largest ratio': table.ratio.max(),
        'blamed, or a fault named': table.blamed.ne('').sum(),
        'warned of gaps or shortness': table.warned.ne('').sum(),
    }


def measure():
    if not SETS['air_garage']:
        print(f'  air_garage is left out: no tables in {AIR_GARAGE}; set WM_DIAG_AIR_GARAGE')
    return {
        f'{name}, {half}: {what}': figure
        for name, paths in SETS.items()
        for half, some in (('left out', paths[1::2]), ('tuned on', paths[::2]))
        if some
        for what, figure in figures(results(some)).items()
    }


if __name__ == '__main__':
    every = results([path for paths in SETS.values() for path in paths])
    print(every[~every.ratio.between(0.8, 1.2) | (every.blamed + every.warned).ne('')].to_string())
