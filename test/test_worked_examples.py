"""The changes that docs/architecture.md shows, applied to a copy of the package."""

import json
import os
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from pytest import approx

from support import REPOSITORY

EXAMPLES = re.findall(
    r'```diff\n(.*?)```', (REPOSITORY / 'docs/architecture.md').read_text(), re.DOTALL
)
RISES = 'example:px4', '--model', 'constant-velocity', '--set', 'inject.drift=0.01'


@pytest.fixture(scope='module')
def python(tmp_path_factory):
    """Runs Python on the changed package, and gives what it printed."""
    top = tmp_path_factory.mktemp('extended')
    shutil.copytree(REPOSITORY / 'wm_diag_ros', top / 'wm_diag_ros')
    for example in EXAMPLES:
        files = example.split('--- ')[1:]
        assert len(files) <= 2
        for name, *lines in map(str.splitlines, files):
            before = ''.join(f'\n{line[1:]}' for line in lines if line[0] == ' ')
            after = ''.join(f'\n{line[1:]}' for line in lines)
            source = (top / name).read_text()
            assert source.count(before) == 1
            (top / name).write_text(source.replace(before, after))

    def python(*arguments):
        env = {**os.environ, 'COLUMNS': '200', 'PYTHONPATH': str(top)}
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=top, env=env, capture_output=True, text=True, check=False
        )
        assert 'Traceback' not in done.stderr
        assert done.stdout, done.stderr
        return done.stdout

    return python


@pytest.fixture(scope='module')
def wm_diag(python):
    return lambda *words: python('-c', 'from wm_diag_ros.cli.main import main; main()', *words)


def test_the_metric_is_in_every_output(python, wm_diag, tmp_path):
    old, new = tmp_path / 'old', tmp_path / 'new'
    assert 'height error at 0.6 s' in wm_diag('audit', *RISES, '--out', old)
    model = json.loads((old / 'report.json').read_text())['models']['constant-velocity']
    value = model['height']['value']
    assert value == approx(0.3, abs=0.03)
    assert pd.read_csv(old / 'predictions.csv').error_height.mean() == approx(value, rel=1e-3)
    assert 'height error at' in (old / 'report.html').read_text()
    wm_diag('audit', *RISES[:3], '--out', new)
    assert re.search('height', wm_diag('compare', old, new), re.IGNORECASE)
    assert 'limits.height.warn' in wm_diag('calibrate', *RISES[:3])
    notebook = "print(wm.audit('example:px4', 'constant-velocity')._repr_html_())"
    assert 'height error at' in python('-c', f'import wm_diag_ros as wm; {notebook}')
    assert 'limits.height' in wm_diag('audit', *RISES, '--set', 'limits.height.warn=0.2', '--json')


def test_the_rule_gives_an_issue_and_an_alarm_and_can_be_switched_off(wm_diag):
    model = json.loads(wm_diag('audit', *RISES, '--json'))['models']['constant-velocity']
    assert 'ceiling' in {one['code'] for one in model['problems']}
    assert 'ceiling' in {one['code'] for one in model['alarms']}
    assert 'a ceiling allows 0.1 m' in wm_diag('audit', *RISES)
    assert 'ceiling allows' not in wm_diag('audit', *RISES, '--set', 'rules.off=ceiling')


def test_the_signal_is_found_by_its_type_and_splits_the_errors(wm_diag):
    model = json.loads(wm_diag('audit', *RISES, '--by', 'descent', '--json'))['models']
    assert 'descent' in json.dumps(model['constant-velocity']['regimes'])
