"""Stands in for `ros2 bag play`, with the options that replay.launch.py gives it."""

import argparse
import itertools
import time
from pathlib import Path

import rclpy
from rosbags.rosbag2 import Reader
from rosgraph_msgs.msg import Clock

from wm_diag_ros.messages.introspection import message_class

parser = argparse.ArgumentParser()
parser.add_argument('words', nargs=3)
parser.add_argument('--clock', nargs='?', const=40, type=float)
parser.add_argument('--topics', nargs='+')
parser.add_argument('--remap', nargs='+')
parser.add_argument('--rate', type=float)
parser.add_argument('--delay', type=float)
parser.add_argument('--loop', action='store_true')
options = parser.parse_args()

rclpy.init(args=['--ros-args', *(word for rule in options.remap for word in ('-r', rule))])
node = rclpy.create_node('player')
clock = node.create_publisher(Clock, '/clock', 10)
with Reader(Path(options.words[2])) as reader:
    played = [one for one in reader.connections if one.topic in options.topics]
    publishers = {
        c.topic: node.create_publisher(message_class(c.msgtype), c.topic, 100) for c in played
    }
    rows = [(c.topic, stamp, bytes(data)) for c, stamp, data in reader.messages(played)]
time.sleep(options.delay)
for _ in itertools.count() if options.loop else range(1):
    began = time.monotonic()
    for topic, stamp, payload in rows:
        time.sleep(max(began + (stamp - rows[0][1]) / 1e9 / options.rate - time.monotonic(), 0))
        now = Clock()
        now.clock.sec, now.clock.nanosec = divmod(stamp, 10**9)
        clock.publish(now)
        publishers[topic].publish(payload)
