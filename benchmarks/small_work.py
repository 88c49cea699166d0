"""Start-up: a 90 s PX4 flight, and `--help`, beside importing rosbags."""

from harness import PYTHON, WM_DIAG, cost
from real_flights import DATA


def measure():
    peer = cost(PYTHON, '-c', 'import rosbags.highlevel', repeats=9).seconds
    audit = *WM_DIAG, 'audit', DATA / 'px4_sitl/velocity_steps', '--model', 'constant-velocity'
    return {
        'import rosbags.highlevel, s': peer,
        'audit of a 90 s flight / that': cost(*audit, repeats=9).seconds / peer,
        '--help / that': cost(*WM_DIAG, '--help', repeats=9).seconds / peer,
    }
