"""The whole `wm-diag audit --json` process, beside rosbags merely decoding the same bag."""

import os
import shutil

from harness import PYTHON, WM_DIAG, bag, cost, size_of
from payloads import ODOMETRY

DECODE = """
import sys, pathlib, rosbags.highlevel
with rosbags.highlevel.AnyReader([pathlib.Path(sys.argv[1])]) as reader:
    for connection, _, data in reader.messages():
        reader.deserialize(data, connection.msgtype)
"""
READ = """
import sys, pathlib
with next(pathlib.Path(sys.argv[1]).glob('*.mcap')).open('rb') as stream:
    while stream.read(2**22):
        pass
"""


def measure():
    hour = bag(3600)
    commands = [(*WM_DIAG, 'audit', hour, '--json')]
    commands += [(PYTHON, '-c', code, hour) for code in (DECODE, READ)]
    # In turns, so that a busy minute of the machine falls on all alike.
    turns = [[cost(*command, repeats=1) for command in commands] for _ in range(7)]
    ours, (decoding, _), (reading, _) = map(min, zip(*turns, strict=True))
    figures = {
        'bag, MB': size_of(hour) / 1e6,
        'audit, s': ours.seconds,
        'audit, MB': ours.megabytes,
        'rosbags decoding, s': decoding,
        'audit / rosbags decoding': ours.seconds / decoding,
        'audit / reading the file': ours.seconds / reading,
    }
    return {**figures, **beside_evo()}


def beside_evo():
    """evo is GPL, so it is never installed for you. EVO_APE names its program, if not on PATH."""
    evo = os.environ.get('EVO_APE') or shutil.which('evo_ape')
    if not evo:
        print('  evo_ape is not installed, so it is left out')
        return {}
    both = bag(3600, kind=ODOMETRY)
    settings = '--set', 'state.topic=/odom', '--set', 'state.truth_topic=/prediction'
    ours = cost(*WM_DIAG, 'audit', both, '--json', '--model', 'constant-velocity', *settings)
    theirs = cost(evo, 'bag2', both, '/odom', '/prediction', repeats=1)
    return {'evo_ape, s': theirs.seconds, 'audit / evo_ape': ours.seconds / theirs.seconds}
