import errno
import fcntl
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support import flights, messages
from support.cli import audit, wm_diag
from wm_diag_ros.report.folder import write_folder

MODELS = """
import fcntl, os, pathlib, signal, time
import numpy as np
from wm_diag_ros.models import Rollout

OWN = np.random.default_rng(1)

class Noisy:
    dt, history, action_space = 0.02, 1, 'none'

    def rollout(self, query):
        print('chatter')
        shape = len(query), query.steps, 3
        noise = OWN.normal(size=shape) + np.random.normal(size=shape)
        return Rollout(position=query.position[:, -1:] + 0.001 * noise)

class Dies(Noisy):
    def rollout(self, query):
        assert os.environ['OMP_NUM_THREADS'] == '1'
        self.start = getattr(self, 'start', query.position[0, -1, 0])
        if self.start > 1.5:  # where the second flight starts
            os.kill(os.getpid(), signal.SIGKILL)
        return super().rollout(query)

class Hangs(Noisy):
    def rollout(self, query):
        with open(f'{os.getpid()}.starting', 'w') as held:
            fcntl.flock(held, fcntl.LOCK_EX)
            os.rename(held.name, f'{os.getpid()}.worker')
            time.sleep(120)
"""
FLEET = ['a', 'b', 'c']
# A test run in the background would hand down an ignored SIGINT.
WM_DIAG = [
    sys.executable,
    '-c',
    'import signal, sys; from wm_diag_ros.cli.main import main; '
    'signal.signal(signal.SIGINT, signal.default_int_handler); sys.exit(main())',
]


@pytest.fixture(scope='module')
def bags(tmp_path_factory):
    folder = tmp_path_factory.mktemp('fleet')
    for name, since in zip(FLEET, (0, 2, 4.6), strict=True):
        odometry = messages.odometry(flights.stamps(11, rate=10, since=since))
        messages.write_bag(folder / name, {'/odom': odometry})
    (folder / 'fleet_models.py').write_text(MODELS)
    return folder


@pytest.fixture(autouse=True)
def _beside_the_bags(bags, tmp_path, monkeypatch):
    shutil.copytree(bags, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_jobs_give_identical_files_and_a_bad_recording_spares_the_rest(capfd):
    Path('bad.mcap').write_text('no bag')
    arguments = 'a', 'bad.mcap', 'b', 'c', '--model', 'fleet_models:Noisy'
    one, two = (
        wm_diag('audit', *arguments, '--set', 'inject.jitter=0.01', '--jobs', n, '--out', n, *more)
        for n, more in ((1, []), (2, ['--json']))
    )
    assert (one.code, two.code, capfd.readouterr().out) == (1, 1, '')
    assert contents('1') == contents('2')
    assert 'not audited: bad.mcap' in one.out
    assert list(two.json['failed']) == ['bad.mcap']
    assert [len(part['models']) for part in two.json['recordings']] == [1, 0, 1, 1]


def test_a_worker_that_dies_costs_one_recording():
    report = audit(*FLEET, '--model', 'fleet_models.py:Dies')
    assert (report['level'], list(report['failed'])) == ('error', ['b'])
    assert 'worker died (Killed' in report['failed']['b']


def test_a_model_that_cannot_be_loaded_is_refused_once():
    done = wm_diag('audit', *FLEET, '--model', 'nonesuch', '--out', 'out')
    assert (done.code, done.err.count('nonesuch'), Path('out').exists()) == (2, 1, False)


def local_cluster(workers, **scheduler):
    return pytest.importorskip('distributed').LocalCluster(
        host='127.0.0.1',
        n_workers=workers,
        threads_per_worker=1,
        dashboard_address=None,
        scheduler_kwargs={'dashboard': False, 'dashboard_address': '127.0.0.1:0', **scheduler},
    )


def test_a_cluster_gives_the_same():
    arguments = *FLEET, 'absent', '--model', 'fleet_models.py:Noisy'
    with local_cluster(2) as cluster:
        there = audit(*arguments, '--cluster', cluster.scheduler_address)
    assert list(there['failed']) == ['absent']
    assert there == audit(*arguments)


def test_a_recording_that_kills_its_worker_fails_alone_on_a_cluster():
    with local_cluster(1, allowed_failures=0) as cluster:
        options = '--model', 'fleet_models.py:Dies', '--cluster', cluster.scheduler_address
        report = audit('b', 'a', 'c', *options)
    assert list(report['failed']) == ['b']
    assert 'KilledWorker' in report['failed']['b']


def test_a_cluster_without_workers_is_given_up(monkeypatch):
    monkeypatch.setattr('wm_diag_ros.pipeline.cluster._WORKERS_S', 0.2)
    with local_cluster(0) as cluster:
        done = wm_diag('audit', *FLEET, '--model', 'hold', '--cluster', cluster.scheduler_address)
    assert done.code == 2
    assert 'has no workers' in done.err


def is_free(lock):
    with lock.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


@pytest.mark.parametrize('how', [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_leaves_earlier_results_and_no_workers(how):
    write_folder(Path('out'), {'report.json': lambda stream: stream.write('earlier')}, force=False)
    arguments = '--model', 'fleet_models.py:Hangs', '--jobs', '2', '--out', 'out', '--force'
    with subprocess.Popen(
        [*WM_DIAG, 'audit', *FLEET, *arguments],
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as run:
        try:
            until(lambda: len(list(Path().glob('*.worker'))) == 2)
            # A terminal sends Ctrl-C to the workers too.
            (os.killpg if how == signal.SIGINT else os.kill)(run.pid, how)
            until(lambda: all(map(is_free, Path().glob('*.worker'))))
            assert b'Traceback' not in run.communicate(timeout=60)[1]
        finally:
            run.kill()
    assert run.returncode == (-how if how == signal.SIGKILL else 130)
    assert contents('out') == {'report.json': b'earlier'}


@pytest.mark.parametrize('flushes', [0, 1, 2])
def test_a_full_disk_leaves_earlier_results(monkeypatch, flushes):
    wm_diag('audit', 'a', '--model', 'hold', '--out', 'out')
    earlier, room = contents('out'), iter(range(flushes))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, 'fsync', fsync)
    done = wm_diag('audit', 'b', '--model', 'hold', '--out', 'out', '--force')
    assert (done.code, 'No space left' in done.err, contents('out')) == (2, True, earlier)


def test_a_kill_while_writing_leaves_earlier_results_and_the_next_run_tidies_up():
    wm_diag('audit', 'a', '--model', 'hold', '--out', 'out')
    earlier = contents('out')
    script = (
        'import os; from wm_diag_ros.cli.main import main; '
        'os.fsync = lambda _: os.kill(os.getpid(), 9); '
        'main("audit b --model hold --out out --force".split())'
    )
    assert subprocess.run([sys.executable, '-c', script], check=False).returncode == -9
    assert {name: Path('out', name).read_bytes() for name in earlier} == earlier
    wm_diag('audit', 'b', '--model', 'hold', '--out', 'out', '--force')
    assert set(contents('out')) == set(earlier)


def test_an_interrupt_between_two_renames_does_not_mix_runs(monkeypatch):
    replace, interrupts = Path.replace, [KeyboardInterrupt]

    def interrupted(source, target):
        replace(source, target)
        if interrupts:
            raise interrupts.pop()

    monkeypatch.setattr(Path, 'replace', interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_folder(
            Path('out'), dict.fromkeys('xy', lambda stream: stream.write('new')), force=False
        )
    assert contents('out') == {'x': b'new', 'y': b'new'}
