"""What the benchmarks share: their bags, and the cost of a whole process."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import payloads
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from wm_diag_ros.messages.registry import PREDICTION

SCRATCH = Path(__file__).resolve().parents[1] / '.build' / 'benchmarks'
PYTHON = sys.executable
WM_DIAG = [PYTHON, str(SCRATCH.parents[1] / 'scripts' / 'wm-diag')]

# An installed package has its byte code, as the peers do.
os.environ.pop('PYTHONDONTWRITEBYTECODE', None)


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost(*command, repeats=3):
    """The quickest of a few runs, which is the one least disturbed."""
    costs = []
    for _ in range(repeats):
        began = time.perf_counter()
        with subprocess.Popen(
            [str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        ) as process:
            complaints = process.stderr.read()
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 1) or b'Traceback' in complaints:
            sys.exit(f'{command} ended with {process.returncode}:\n{complaints.decode()}')
        costs.append(Cost(time.perf_counter() - began, usage.ru_maxrss / 1024))
    return min(costs)


def size_of(path):
    return sum(file.stat().st_size for file in ([path] if path.is_file() else path.iterdir()))


def bag(seconds, storage='mcap', *, zstd=False, kind=PREDICTION, samples=1):
    """100 Hz odometry and, unless `kind` is None, 50 Hz of that type. Kept for reuse."""
    name = f'{seconds}s-{storage}{"-zstd" * zstd}-{str(kind).rpartition("/")[2]}-{samples}'
    path = SCRATCH / name
    if (path / 'metadata.yaml').exists():
        return path
    shutil.rmtree(path, ignore_errors=True)
    SCRATCH.mkdir(parents=True, exist_ok=True)
    writer = Writer(path, version=9, storage_plugin=StoragePlugin[storage.upper()])
    if zstd:
        writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    with writer:
        store, rng = payloads.typestore(), np.random.default_rng(0)
        state = writer.add_connection('/odom', payloads.ODOMETRY, typestore=store)
        plan = kind and writer.add_connection('/prediction', kind, typestore=store)
        for first in range(0, seconds * 100, 1000):
            stamp = (
                payloads.START + (first + np.arange(1000)) * 10**7 + rng.integers(0, 10**6, 1000)
            )
            rollouts = payloads.paths(stamp[::2]) if kind == payloads.PATH else None
            if kind == payloads.ODOMETRY:
                rollouts = payloads.odometry(stamp[::2])
            if kind == PREDICTION:
                rollouts = payloads.predictions(stamp[::2], samples=samples)
            for row, (at, data) in enumerate(
                zip(stamp.tolist(), payloads.odometry(stamp), strict=True)
            ):
                writer.write(state, at + 10**6, data)
                if plan and row % 2 == 0:
                    writer.write(plan, at + 4 * 10**6, rollouts[row // 2])
    return path
