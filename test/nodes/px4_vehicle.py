"""A PX4 and a model of it, in whatever state its parameters say. Run it with px4_msgs at hand."""

import sys

import numpy as np
import rclpy
from px4_msgs.msg import (
    VehicleControlMode,
    VehicleLandDetected,
    VehicleLocalPosition,
    VehicleOdometry,
)
from rclpy.qos import qos_profile_sensor_data

from wm_diag_ros.msg import Prediction

STATE = {'booted': False, 'landed': True, 'valid': True, 'offboard': True, 'climb': 0.0}


def ned(t):
    return np.stack([2 * np.sin(t), 2 * np.cos(0.7 * t), -5 + 0 * t], axis=-1)


def tick():
    booted, landed, valid, offboard, climb = (node.get_parameter(name).value for name in STATE)
    if not booted:
        return
    stamp = node.get_clock().now().nanoseconds // 1000
    t, now = stamp / 1e6, {'timestamp': stamp}
    velocity = (ned(t + 1e-3) - ned(t - 1e-3)) / 2e-3
    motion = {'position': ned(t).astype('f4'), 'velocity': velocity.astype('f4')}
    flags = {'flag_control_offboard_enabled': offboard, 'flag_control_position_enabled': True}
    for message in (
        VehicleOdometry(**now, **motion, pose_frame=1, velocity_frame=1),
        VehicleLocalPosition(**now, xy_valid=valid, z_valid=True),
        VehicleLandDetected(**now, landed=landed),
        VehicleControlMode(**now, flag_armed=not landed, **flags),
    ):
        publishers[type(message)].publish(message)
    if offboard and not landed:
        steps = np.arange(1, 31)
        path = ned(t + 0.02 * steps) - climb * np.outer(steps, [0, 0, 1])
        prediction = Prediction(model='m', dt=0.02, position=path.ravel().tolist())
        prediction.header.frame_id = 'odom_ned'
        prediction.header.stamp.sec, prediction.header.stamp.nanosec = divmod(stamp * 1000, 10**9)
        model.publish(prediction)


rclpy.init()
node = rclpy.create_node('px4', namespace=sys.argv[1])
node.declare_parameters('', list(STATE.items()))
topics = {
    VehicleOdometry: 'vehicle_odometry',
    VehicleLocalPosition: 'vehicle_local_position_v1',
    VehicleLandDetected: 'vehicle_land_detected',
    VehicleControlMode: 'vehicle_control_mode',
}
publishers = {
    kind: node.create_publisher(kind, f'fmu/out/{name}', qos_profile_sensor_data)
    for kind, name in topics.items()
}
model = node.create_publisher(Prediction, 'world_model/prediction', 100)
node.create_timer(0.02, tick)
rclpy.spin(node)
