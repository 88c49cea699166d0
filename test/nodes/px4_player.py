"""Republishes the bytes of a PX4 recording as PX4 would. Run it with px4_msgs at hand.

px4_player.py BAG NAMESPACE SPEED SUBSCRIBERS
"""

import signal
import sys
import time
from pathlib import Path

import px4_msgs.msg
import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rosbags.rosbag2 import Reader

TOPICS = ('/fmu/out/vehicle_odometry', '/fmu/out/vehicle_land_detected')
PX4_QOS = QoSProfile(
    depth=1, reliability=ReliabilityPolicy.BEST_EFFORT, durability=DurabilityPolicy.TRANSIENT_LOCAL
)


def play(bag, namespace, speed, subscribers):
    rclpy.init()
    node = rclpy.create_node('px4')
    with Reader(Path(bag)) as reader:
        connections = [one for one in reader.connections if one.topic in TOPICS]
        rows = [(c.topic, stamp, bytes(data)) for c, stamp, data in reader.messages(connections)]
    publishers = {
        one.topic: node.create_publisher(
            getattr(px4_msgs.msg, one.msgtype.rpartition('/')[2]), namespace + one.topic, PX4_QOS
        )
        for one in connections
    }
    # Only the monitor reads the landed topic. What is lost while the others match is on the ground.
    for topic, least in zip(TOPICS, (subscribers, min(subscribers, 1)), strict=True):
        while publishers[topic].get_subscription_count() < least:
            time.sleep(0.05)
    began = time.monotonic()
    for topic, stamp, payload in rows:
        time.sleep(max(began + (stamp - rows[0][1]) / 1e9 / speed - time.monotonic(), 0))
        publishers[topic].publish(payload)
    signal.pause()


if __name__ == '__main__':
    play(sys.argv[1], sys.argv[2], float(sys.argv[3]), int(sys.argv[4]))
