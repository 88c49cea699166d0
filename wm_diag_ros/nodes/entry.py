"""Starts a node. It imports little, so that signals are caught from the first moment."""

from __future__ import annotations

import importlib
import os
import signal

_NODES = {'monitor': 'Monitor', 'model': 'ModelHost', 'prober': 'Prober', 'sim': 'Simulator'}


def main(name: str) -> int:
    """Runs the node of this name until Ctrl-C or SIGTERM."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))

    if name != 'model':  # our matrices are tiny, and idle BLAS threads spin on a shared computer
        os.environ.setdefault('OPENBLAS_NUM_THREADS', '1')
    from wm_diag_ros.nodes.runtime import run

    kind = getattr(importlib.import_module(f'wm_diag_ros.nodes.{name}'), _NODES[name])
    code = run(name, kind, stopped=lambda: bool(signals))
    # launch passes Ctrl-C on after the terminal has; the second must not cut the exit short.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    return code
