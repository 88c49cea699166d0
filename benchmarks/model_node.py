"""The CPU of the `model` node, with two built-in models, on the `sim` node's flight."""

import time

from monitor import HERE, shares_of_a_core, started

from wm_diag_ros.nodes.children import keep_to_loopback


def node(executable, *words):
    return started(HERE.parent / 'scripts' / executable, '--ros-args', *words)


def hosting(name):
    return node('model', '-p', f'model.name:={name}', '-r', f'__node:={name.replace("-", "_")}')


def measure():
    keep_to_loopback()
    with (
        node('sim'),
        hosting('constant-velocity') as straight,
        hosting('physics') as physics,
        node('monitor') as monitor,
    ):
        shares = shares_of_a_core([straight, physics, monitor], time.sleep)
    names = 'constant-velocity', 'physics', 'the monitor of both'
    return {f'{name}, % of a core': 100 * share for name, share in zip(names, shares, strict=True)}
