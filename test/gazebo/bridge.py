"""Stands in for ros_gz_bridge's parameter_bridge: the same `config_file`, out of Gazebo only.

It runs in Gazebo's Python. WM_DIAG_ROS_PATH is the module path of a Python that has rclpy.
"""

# Gazebo's libraries must be loaded before those of ROS.

import contextlib
import importlib
import os
import sys
from pathlib import Path

from gz import transport14

sys.path += os.environ['WM_DIAG_ROS_PATH'].split(os.pathsep)

import rclpy
import yaml
from rclpy.signals import SignalHandlerOptions

KEYS = {'ros_topic_name', 'gz_topic_name', 'ros_type_name', 'gz_type_name', 'direction'}


def copy_axes(source, target):
    for axis in target.get_fields_and_field_types():
        setattr(target, axis, getattr(source, axis))


def copy_time(source, target):
    target.sec, target.nanosec = source.sec, source.nsec


def copy_twist(source, target):
    copy_axes(source.linear, target.linear)
    copy_axes(source.angular, target.angular)


def copy_odometry(source, target):
    names = {pair.key: pair.value[0] for pair in source.header.data}
    target.header.frame_id, target.child_frame_id = names['frame_id'], names['child_frame_id']
    copy_time(source.header.stamp, target.header.stamp)
    copy_axes(source.pose.position, target.pose.pose.position)
    copy_axes(source.pose.orientation, target.pose.pose.orientation)
    copy_twist(source.twist, target.twist.twist)


COPIES = {
    ('gz.msgs.Clock', 'rosgraph_msgs/msg/Clock'): lambda gz, ros: copy_time(gz.sim, ros.clock),
    ('gz.msgs.Odometry', 'nav_msgs/msg/Odometry'): copy_odometry,
    ('gz.msgs.Twist', 'geometry_msgs/msg/Twist'): copy_twist,
}


def connect(entry, gazebo, node):
    assert set(entry) - {'publisher_queue'} == KEYS, entry
    assert entry['direction'] == 'GZ_TO_ROS', entry
    copy = COPIES[entry['gz_type_name'], entry['ros_type_name']]
    name = entry['gz_type_name'].removeprefix('gz.msgs.')
    gz_type = getattr(importlib.import_module(f'gz.msgs11.{name.lower()}_pb2'), name)
    package, _, name = entry['ros_type_name'].split('/')
    ros_type = getattr(importlib.import_module(f'{package}.msg'), name)
    queue = entry.get('publisher_queue', 10)
    publisher = node.create_publisher(ros_type, entry['ros_topic_name'], queue)

    def forward(source):
        message = ros_type()
        copy(source, message)
        publisher.publish(message)

    assert gazebo.subscribe(gz_type, entry['gz_topic_name'], forward), entry


def main():
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node, gazebo = rclpy.create_node('ros_gz_bridge'), transport14.Node()
    config = Path(node.declare_parameter('config_file', '').value)
    for entry in yaml.safe_load(config.read_text()):
        connect(entry, gazebo, node)
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            rclpy.spin_once(node, timeout_sec=0.2)
    # Gazebo's threads may be calling into Python while it shuts down.
    os._exit(0)


if __name__ == '__main__':
    main()
