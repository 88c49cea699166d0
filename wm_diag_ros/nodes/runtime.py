"""The loop that every node runs."""

from __future__ import annotations

import gc
import sys
import time
from collections.abc import Callable
from typing import Any, Protocol

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from wm_diag_ros.errors import InputError
from wm_diag_ros.nodes.parameters import Parameters

_BETWEEN_SPINS_S = 0.05


class Ticking(Protocol):
    @property
    def period(self) -> float: ...

    def tick(self) -> None: ...


def run(
    name: str, behaviour: Callable[[Any, Parameters], Ticking], stopped: Callable[[], bool]
) -> int:
    try:
        # rclpy's own handlers would shut the context down in the middle of a tick.
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        print(f'{name}: cannot start: {error}', file=sys.stderr)
        return 2
    # Undeclared ones are let through to our own check, which names the nearest setting.
    node = rclpy.create_node(
        name, allow_undeclared_parameters=True, automatically_declare_parameters_from_overrides=True
    )
    try:
        _loop(node, behaviour(node, Parameters(node)), stopped)
    except InputError as error:
        node.get_logger().fatal(str(error))
        return 2
    finally:
        node.destroy_node()
        rclpy.shutdown()
    return 0


def _loop(node: Any, behaviour: Ticking, stopped: Callable[[], bool]) -> None:
    """Ticks by the wall clock, so that a paused simulation is reported and does not stop us.

    The executor gets one turn now and then, for services and /clock. Left to spin it would wake
    for each message of a 1 kHz /clock.
    """
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    gc.freeze()  # or each full collection would walk all of ROS's modules
    due = spin_due = time.monotonic()
    while not stopped():
        if due >= spin_due:
            executor.spin_once(timeout_sec=0)
            spin_due = due + getattr(behaviour, 'between_spins', _BETWEEN_SPINS_S)
        behaviour.tick()
        now = time.monotonic()
        due = max(due + behaviour.period, now)
        time.sleep(due - now)
    if close := getattr(behaviour, 'close', None):
        close(lambda: executor.spin_once(timeout_sec=0))
    executor.shutdown()
