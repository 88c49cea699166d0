"""The whole `wm-diag audit` process over 100 recordings, with one job and with two."""

import os
import shutil
import subprocess

from harness import SCRATCH, WM_DIAG, bag, cost


def fleet(recordings, seconds):
    source, folder = bag(seconds), SCRATCH / f'fleet-{seconds}s'
    paths = [folder / f'{index:03}' for index in range(recordings)]
    for path in paths:
        if not path.exists():
            shutil.copytree(source, path, copy_function=os.link)
    return paths


def measure(recordings=100, seconds=300, repeats=2):
    command = *WM_DIAG, 'audit', *fleet(recordings, seconds), '--json', '--jobs'
    one, two = (cost(*command, jobs, repeats=repeats) for jobs in (1, 2))
    reports = {
        subprocess.check_output([*command, jobs], stderr=subprocess.DEVNULL) for jobs in '12'
    }
    return {
        'one job, s': one.seconds,
        'two jobs, s': two.seconds,
        'two jobs / one': two.seconds / one.seconds,
        'largest process, MB': two.megabytes,
        'results are identical': float(len(reports) == 1),
    }
