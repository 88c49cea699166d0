"""The planner example, with fewer episodes."""

import csv
import json
import runpy
import subprocess
import sys

import numpy as np
import pytest
from pytest import approx

from support import REPOSITORY

EXAMPLE = REPOSITORY / 'examples' / 'planner'
EPISODES = 30


@pytest.fixture(scope='module')
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp('planner') / 'results'
    done = subprocess.run(
        [sys.executable, EXAMPLE / 'run.py', folder, f'--episodes={EPISODES}'],
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(scope='module')
def study(out):
    return json.loads((out / 'trials' / 'trials.json').read_text())['environments']['default']


def audited(out, model, diagnostic):
    (result,) = json.loads((out / model / 'report.json').read_text())['models'].values()
    return result[diagnostic]['value']


def gain_over_drift(study, arm):
    """The lower end of its interval."""
    (one,) = (c for c in study['comparisons'] if (c['arm'], c['against']) == (arm, 'drift'))
    return one['ci95'][0]


def test_d1a_does_not_tell_the_two_models_apart_and_d2_does(out):
    assert audited(out, 'jitter', 'd1a') == approx(audited(out, 'drift', 'd1a'), rel=0.05)
    assert audited(out, 'drift', 'd1a') > 10 * audited(out, 'sound', 'd1a')
    assert audited(out, 'drift', 'd2') > 3 * audited(out, 'jitter', 'd2')


def test_one_of_them_flies_and_the_other_falls(out, study):
    assert gain_over_drift(study, 'jitter') > 0.4
    with (out / 'trials.csv').open() as stream:
        codes = [row['failure_code'] for row in csv.DictReader(stream) if row['arm'] == 'drift']
    assert len(codes) == EPISODES
    assert codes.count('fall') > EPISODES / 2


def test_replanning_sooner_recovers_it(study):
    assert gain_over_drift(study, 'drift-sooner') > 0.6
    assert 'drift-sooner' in study['ranking']
    assert 'drift' not in study['ranking']


@pytest.mark.parametrize(
    ('position', 'slow_for', 'elapsed', 'expected'),
    [
        ((-6.7, 9.0, 1.5), 0, 5, 'success'),
        ((-6.7, 9.0, 2.5), 0, 5, ''),
        ((-6.7, 9.0, 2.5), 0, 11, 'timeout'),
        ((-6.7, 9.0, 2.5), 1.1, 5, 'planner_stuck'),
        ((-6.7, 9.0, 0.2), 0, 5, 'fall'),
        ((-4.2, 11.5, 1.5), 0, 5, 'collision'),
        ((0.0, 8.0, 1.5), 0, 5, 'target_lost'),
    ],
)
def test_the_rule(position, slow_for, elapsed, expected):
    outcome = runpy.run_path(str(EXAMPLE / 'task.py'))['outcome']
    target = np.array([[-6.0, 8.0, 1.5]])
    assert outcome(np.array([position]), target, np.array([slow_for]), elapsed) == [expected]
