"""The whole `wm-diag audit --json` process, beside rosbags merely decoding the same bag."""

from harness import PYTHON, WM_DIAG, bag, cost, size_of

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
    ours = cost(*WM_DIAG, 'audit', hour, '--json')
    decoding, reading = (cost(PYTHON, '-c', code, hour).seconds for code in (DECODE, READ))
    return {
        'bag, MB': size_of(hour) / 1e6,
        'audit, s': ours.seconds,
        'audit, MB': ours.megabytes,
        'rosbags decoding, s': decoding,
        'audit / rosbags decoding': ours.seconds / decoding,
        'audit / reading the file': ours.seconds / reading,
    }
