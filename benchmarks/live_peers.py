"""The other processes of the monitor's benchmark.

live_peers.py flight STATE_HZ MODELS CLOCK_HZ SECONDS TARGET_HZ
live_peers.py empty
"""

import sys
import time

import numpy as np
import payloads
import rclpy
from geometry_msgs.msg import PointStamped
from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import serialize_message
from rosgraph_msgs.msg import Clock

from wm_diag_ros.msg import Prediction

BEST_EFFORT = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)


def empty(node):
    """With the QoS that the monitor picks for the same topics."""
    topics = (
        (Odometry, 'odom', BEST_EFFORT),
        (Prediction, 'prediction', 100),
        (PointStamped, 'target', 100),
    )
    for message_type, topic, qos in topics:
        node.create_subscription(message_type, topic, lambda message: None, qos)
    rclpy.spin(node)


def flight(node, state_hz, models, clock_hz, seconds, target_hz):
    """Stamps are on the wall clock, so that the age of a result can be read off it."""
    first = time.time_ns() + 4 * payloads.SECOND

    def stamps(hz):
        return first + np.arange(seconds * hz) * payloads.SECOND // max(hz, 1)

    def clock(stamp):
        message = Clock()
        message.clock.sec, message.clock.nanosec = divmod(stamp, payloads.SECOND)
        return serialize_message(message)

    seen = stamps(target_hz)
    seen = seen[(seen - first) % (4 * payloads.SECOND) < 3 * payloads.SECOND]
    rollouts = node.create_publisher(Prediction, 'prediction', 1000)
    streams = [
        (node.create_publisher(Odometry, 'odom', BEST_EFFORT), stamps(state_hz), payloads.odometry),
        (node.create_publisher(PointStamped, 'target', 100), seen, payloads.target),
        (
            node.create_publisher(Clock, '/clock', 10),
            stamps(clock_hz),
            lambda s: map(clock, s.tolist()),
        ),
        *(
            (
                rollouts,
                stamps(50),
                lambda s, n=n: payloads.predictions(s, f'm{n}', with_target=bool(target_hz)),
            )
            for n in range(models)
        ),
    ]
    rows = [
        (stamp, publisher, payload)
        for publisher, when, make in streams
        if len(when)
        for stamp, payload in zip(when.tolist(), make(when), strict=True)
    ]
    for stamp, publisher, payload in sorted(rows, key=lambda row: row[0]):
        if (early := stamp - time.time_ns()) > 0:
            time.sleep(early / payloads.SECOND)
        publisher.publish(payload)
    time.sleep(1)


if __name__ == '__main__':
    rclpy.init()
    role = {'empty': empty, 'flight': flight}[sys.argv[1]]
    role(rclpy.create_node(sys.argv[1]), *map(int, sys.argv[2:]))
