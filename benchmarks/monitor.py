"""The monitor's CPU beside that of a node with empty typed callbacks, on the same traffic."""

import contextlib
import subprocess
import time
from pathlib import Path

import numpy as np
from harness import PYTHON

from wm_diag_ros.nodes.children import keep_to_loopback

HERE = Path(__file__).resolve().parent
WARM_UP_S, MEASURED_S = 11, 15


@contextlib.contextmanager
def started(*arguments):
    quiet = {'stdout': subprocess.DEVNULL, 'stderr': subprocess.DEVNULL}
    with subprocess.Popen([PYTHON, *map(str, arguments)], **quiet) as process:
        try:
            yield process
        finally:
            process.terminate()


def monitor(name, *, target=True, **parameters):
    words = [word for key, value in parameters.items() for word in ('-p', f'{key}:={value}')]
    words += ['-p', 'target.topic:=target'] * target
    words += ['-r', f'__node:={name}']
    return started(HERE.parent / 'scripts' / 'monitor', '--ros-args', *words)


def cpu_seconds(process):
    threads = Path(f'/proc/{process.pid}/task').glob('*/schedstat')
    return sum(int(file.read_text().split()[0]) for file in threads) / 1e9


def megabytes(process):
    status = Path(f'/proc/{process.pid}/status').read_text()
    return int(status.partition('VmHWM:')[2].split()[0]) / 1024


@contextlib.contextmanager
def listening(*topics):
    """Yields what each topic has brought so far, with its time of arrival, and a way to wait."""
    import rclpy

    from wm_diag_ros.msg import Metrics

    rclpy.init()
    node, heard = rclpy.create_node('benchmark'), {topic: [] for topic in topics}
    for topic, rows in heard.items():
        node.create_subscription(Metrics, topic, lambda m, r=rows: r.append((time.time(), m)), 100)
    executor = rclpy.executors.SingleThreadedExecutor()
    executor.add_node(node)

    def wait(seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            executor.spin_once(timeout_sec=0.1)

    try:
        yield heard, wait
    finally:
        node.destroy_node()
        rclpy.shutdown()


def shares_of_a_core(processes, wait):
    wait(4 + WARM_UP_S)
    before = np.array([cpu_seconds(one) for one in processes])
    wait(MEASURED_S)
    return ([cpu_seconds(one) for one in processes] - before) / MEASURED_S


def flight(state_hz=250, models=1, clock_hz=0, seconds=WARM_UP_S + MEASURED_S + 3, target_hz=15):
    return started(HERE / 'live_peers.py', 'flight', state_hz, models, clock_hz, seconds, target_hz)


def measure():
    keep_to_loopback()
    chase = {f'with a target: {what}': figure for what, figure in beside_peer(target=True).items()}
    return beside_peer(target=False) | chase


def beside_peer(*, target):
    with (
        monitor('monitor', target=target) as ours,
        started(HERE / 'live_peers.py', 'empty') as peer,
        listening('monitor/metrics/m0') as (heard, wait),
        flight(target_hz=15 * target),
    ):
        monitor_share, peer_share = shares_of_a_core([ours, peer], wait)
        memory = megabytes(ours)
    rows = heard['monitor/metrics/m0'][-40:]
    last = rows[-1][1]
    assert last.scored >= 495, f'the monitor scored {last.scored} of 500'
    assert last.d3 == last.d3 or not target, 'the monitor has no D3'
    # A sample just after one result's newest state is first covered by the next result.
    newest = [m.header.stamp.sec + m.header.stamp.nanosec / 1e9 for _, m in rows]
    delays = np.array([arrival for arrival, _ in rows[1:]]) - newest[:-1]
    return {
        'monitor, % of a core': 100 * monitor_share,
        'empty callbacks, % of a core': 100 * peer_share,
        'monitor / empty callbacks': monitor_share / peer_share,
        'monitor, MB': memory,
        'longest wait for a number, ms': 1000 * delays.max(),
    }
