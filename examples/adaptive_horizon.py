"""A planner that looks only as far ahead as its model can be trusted at present.

python examples/adaptive_horizon.py --ros-args -r metrics:=/monitor/metrics/physics
"""

import contextlib
import math

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node

from wm_diag_ros.msg import Metrics

DT, FEWEST_STEPS, MOST_STEPS = 0.02, 5, 30


class Planner(Node):
    def __init__(self):
        super().__init__('planner')
        self.steps = FEWEST_STEPS
        self.create_subscription(Metrics, 'metrics', self.on_metrics, 1)

    def on_metrics(self, metrics):
        # The trust horizon is NaN while nothing is scored. Be careful then, too.
        is_known = metrics.level != Metrics.ERROR and not math.isnan(metrics.trust)
        steps = min(max(round(metrics.trust / DT) if is_known else 0, FEWEST_STEPS), MOST_STEPS)
        if steps != self.steps:
            self.steps = steps
            self.get_logger().info(f'planning {steps} steps ahead')


if __name__ == '__main__':
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Planner())
