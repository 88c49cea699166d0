"""Flies the known flight with a camera, and predicts a target that is 0.5 m too high.

camera_player.py NAMESPACE odom|tf
"""

import itertools
import sys
import time

import numpy as np
import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile

from support import camera, flights, messages
from wm_diag_ros.messages.introspection import message_class

TF = 'tf2_msgs/msg/TFMessage'


def play(namespace, state):
    rclpy.init()
    node = rclpy.create_node('player', namespace=namespace)

    def publisher(kind, topic, qos=100):
        made = node.create_publisher(message_class(kind), topic, qos)
        return lambda values: made.publish(messages.encode(kind, values))

    odometry = state == 'odom' and publisher('nav_msgs/msg/Odometry', 'odom')
    tf, predict = publisher(TF, 'tf'), publisher('wm_diag_ros/msg/Prediction', 'prediction')
    publisher('mavros_msgs/msg/ExtendedState', 'extended_state')
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    publisher(TF, 'tf_static', latched)(camera.MOUNTED)
    detect = publisher('vision_msgs/msg/Detection3DArray', 'detections')
    began = time.monotonic()
    for step in itertools.count():
        time.sleep(max(began + step / 50 - time.monotonic(), 0))
        stamp = flights.START + step * 20_000_000
        tf({'transforms': [camera.link(stamp, 'map', 'base_link', camera.vehicle(stamp))]})
        if odometry:
            odometry(messages.odometry(np.array([stamp])).values[0])
        if step % 4 == 0:
            target = flights.oracle(np.array([stamp]), target_off=0.5).target_position
            predict(messages.prediction(stamp, target_position=target))
            detect(camera.detections(stamp + 7_000_000))  # ahead of the pose that it needs


if __name__ == '__main__':
    play(*sys.argv[1:])
