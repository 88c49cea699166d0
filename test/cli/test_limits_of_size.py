"""Past each stated limit comes a clear refusal, under a cap on memory and time."""

import resource
import subprocess
import sys

import numpy as np
import pytest

from support import flights, messages

STAMPS = flights.stamps(2, rate=50)


def capped(*arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    command = [sys.executable, '-m', 'wm_diag_ros.cli.main', *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap, check=False)
    return done.returncode, ' '.join((done.stdout + done.stderr).split())


@pytest.mark.parametrize(
    ('changes', 'words'),
    [
        (
            lambda i: {'position': np.zeros(3 * 100_000), 'dt': 0.001},
            'the limits are 1024 and 2000',
        ),
        (lambda i: {'position': np.zeros(3 * 60_000), 'samples': 60_000}, 'the limits are 1024'),
        (lambda i: {'position': np.zeros(3 * 100_000), 'samples': 1000}, 'over 65,536'),
        (lambda i: {'model': f'name {i}'}, 'at most 32 models'),
    ],
)
def test_in_a_recording(changes, words, tmp_path):
    values = [messages.prediction(stamp, **changes(i)) for i, stamp in enumerate(STAMPS[:35])]
    predictions = messages.Topic('wm_diag_ros/msg/Prediction', STAMPS[:35], values)
    bag = messages.write_bag(
        tmp_path / 'bag', {'/odom': messages.odometry(STAMPS), '/p': predictions}
    )
    code, said = capped('audit', bag)
    assert (code, words in said) == (1, True), said[-500:]


@pytest.mark.parametrize(
    ('setting', 'words'), [('horizon=1e9', 'from 1 to 2000'), ('model.dt=10', 'over 120 s')]
)
def test_in_the_settings(setting, words, tmp_path):
    bag = messages.write_bag(tmp_path / 'bag', {'/odom': messages.odometry(STAMPS)})
    for command in ('audit', 'probe'):
        code, said = capped(command, bag, '--model', 'hold', '--set', setting)
        assert (code, words in said) == (2, True), said
