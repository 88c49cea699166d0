"""A model is the user's code. Whatever it does must change neither a result nor the process."""

import json
import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import wm_diag_ros as wm
from support.cli import wm_diag
from support.models import Lag, Straight
from wm_diag_ros.models import Rollout

# ruff: noqa: NPY002
UNRULY = """
import ctypes, os, random
import numpy as np
import beside_it
from wm_diag_ros.models import Rollout

class Unruly:
    dt, history, action_space = 0.02, 1, 'none'

    def __init__(self):
        os.chdir('elsewhere')

    def rollout(self, query):
        ctypes.CDLL(None).puts(b'from C')
        noise = np.random.normal(size=(len(query), query.steps, 3)) + random.random()
        ahead = self.dt * np.arange(1, query.steps + 1)[:, None]
        return Rollout(query.position + query.velocity * ahead + 1e-4 * noise)
"""
WM_DIAG = [sys.executable, '-m', 'wm_diag_ros.cli.main']


@pytest.fixture
def folder(tmp_path, monkeypatch, fly):
    (tmp_path / 'unruly.py').write_text(UNRULY)
    (tmp_path / 'beside_it.py').write_text('')
    (tmp_path / 'elsewhere').mkdir()
    np.savez(tmp_path / 'flight.npz', **fly(70))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_a_call_leaves_the_process_as_it_found_it(folder, capsys):
    def process():
        states = random.getstate(), np.random.get_state()[1].tolist()
        return Path.cwd(), list(sys.path), states, {'unruly', 'beside_it'} & set(sys.modules)

    before = process()
    wm.audit('flight.npz', ['unruly.py:Unruly', 'unruly:Unruly'])
    wm.probe('unruly.py:Unruly', 'flight.npz')
    assert (process(), capsys.readouterr()) == (before, ('', ''))


def test_a_torch_module_keeps_its_modes_and_torch_its_generator(fly):
    torch = pytest.importorskip('torch')

    class Net(torch.nn.Module):
        dt, history, action_space = 0.02, 1, 'none'

        def __init__(self):
            super().__init__()
            self.drop, self.frozen = torch.nn.Dropout(), torch.nn.Dropout().eval()

        def rollout(self, query):
            assert not self.drop.training
            return Rollout(torch.tensor(query.position) + torch.rand(len(query), query.steps, 3))

    net, state = Net(), torch.get_rng_state()
    flight = wm.Flight.from_arrays(**{key: torch.tensor(one) for key, one in fly(8).items()})
    first = wm.audit(flight, net).scalars()
    assert [one.training for one in net.modules()] == [True, True, False]
    assert torch.equal(state, torch.get_rng_state())
    torch.rand(5)
    assert wm.audit(flight, net).scalars() == first


@pytest.mark.parametrize('command', ['audit', 'probe', 'calibrate'])
def test_two_runs_give_the_same(folder, command):
    runs = []
    for seed in 1, 2:
        np.random.seed(seed)
        runs.append(wm_diag(command, 'flight.npz', '--model', 'unruly.py:Unruly', '--json').json)
    assert runs[0] == runs[1]


def test_a_model_that_changes_folder_and_prints_from_c_spoils_neither_out_nor_json(folder):
    arguments = 'audit', 'flight.npz', '--model', 'unruly.py:Unruly', '--json', '--out', 'out'
    done = subprocess.run([*WM_DIAG, *arguments], capture_output=True, check=True)
    assert json.loads(done.stdout) == json.loads((folder / 'out/report.json').read_text())
    assert b'from C' in done.stderr


def test_a_model_may_reuse_its_buffer_and_edit_its_query(fly):
    class Thrifty(Lag):
        buffer = np.empty((1, 30, 3))

        def observe(self, query):
            query.position[:] = query.stamp[:] = query.velocity[:] = 0

        def rollout(self, query):
            self.buffer[:] = super().rollout(query).position
            query.position[:] = query.stamp[:] = 0
            return Rollout(self.buffer)

    class ThriftyInBatches(Straight):
        buffer = np.empty((2000, 30, 3))

        def rollout(self, query):
            self.buffer[: len(query)] = super().rollout(query).position
            return Rollout(self.buffer[: len(query)])

    flight = wm.Flight.from_arrays(**fly(50))
    for thrifty, plain in (Thrifty(), Lag()), (ThriftyInBatches(), Straight()):
        ours, theirs = (
            wm.audit(flight, {'m': one}, {'inject.scale': 0.1}) for one in (thrifty, plain)
        )
        assert ours.scalars()['m/d2'] == pytest.approx(theirs.scalars()['m/d2'])


def test_of_two_runs_into_one_folder_one_is_refused(fly, tmp_path):
    results = [wm.audit(wm.Flight.from_arrays(**fly(8)), name) for name in ('hold', 'physics')]
    with ThreadPoolExecutor() as threads:
        errors = [run.exception() for run in [threads.submit(r.save, tmp_path) for r in results]]
    assert sorted(type(error).__name__ for error in errors) == ['InputError', 'NoneType']
    saved = json.loads((tmp_path / 'report.json').read_text())
    assert saved == results[errors.index(None)].to_dict()


@pytest.mark.skipif(not os.access('/dev/full', os.W_OK), reason='needs /dev/full')
@pytest.mark.parametrize('options', [[], ['--json']])
def test_a_full_disk_on_standard_output_is_a_message(options):
    with Path('/dev/full').open('w') as full:
        command = [*WM_DIAG, 'audit', 'example:px4', '--model', 'hold', *options]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, done.stderr.strip()) == (
        2,
        'Error: cannot write the result: No space left on device.',
    )
