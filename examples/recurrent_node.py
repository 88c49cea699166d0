"""A node with its own recurrent state. It publishes predictions and serves rollouts.

It uses only our messages, so it is a pattern for any language. Beside the simulator:

    python3 examples/recurrent_node.py --ros-args -r odom:=sim/odom -r command:=sim/command
"""

import contextlib

import numpy as np
import rclpy
from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data

from wm_diag_ros.msg import Prediction
from wm_diag_ros.srv import Rollout

NAME, DT, STEPS, GAIN = 'recurrent', 0.02, 30, 2.0


class Recurrent(Node):
    """Its belief is a position and a velocity, which it infers from positions alone."""

    def __init__(self):
        super().__init__(NAME)
        self.header, self.position, self.velocity = None, np.zeros(3), np.zeros(3)
        self.command = np.zeros(4)
        self.predictions = self.create_publisher(Prediction, 'world_model/prediction', 10)
        self.create_subscription(Odometry, 'odom', self.on_state, qos_profile_sensor_data)
        self.create_subscription(TwistStamped, 'command', self.on_command, qos_profile_sensor_data)
        self.create_service(Rollout, 'world_model/rollout', self.on_request)

    def on_command(self, message):
        linear = message.twist.linear
        self.command = np.array([linear.x, linear.y, linear.z, message.twist.angular.z])

    def on_state(self, message):
        point = message.pose.pose.position
        position = np.array([point.x, point.y, point.z])
        if self.header:
            elapsed = seconds(message.header) - seconds(self.header)
            if 0 <= elapsed < 0.99 * DT:
                return
            self.velocity += 0.7 * ((position - self.position) / elapsed - self.velocity)
        self.header, self.position = message.header, position
        self.predictions.publish(self.roll_out(np.tile(self.command, (STEPS, 1))))

    def on_request(self, request, response):
        response.model, response.action_space = NAME, 'velocity'
        response.dt, response.steps, response.accepts_states = DT, STEPS, False
        if request.rollouts and self.header is None:
            response.error = 'no state yet'
        elif len(request.actions) != request.rollouts * request.steps * 4:
            response.error = 'actions must be rollouts x steps x 4'
        else:
            plans = np.reshape(request.actions, (request.rollouts, request.steps, 4))
            response.predictions = [self.roll_out(plan) for plan in plans]
        return response

    def roll_out(self, plan):
        """From a copy of the belief, stamped as the state that the belief has last seen."""
        velocity, velocities = self.velocity, []
        for command in plan:
            velocity = velocity + DT * GAIN * (command[:3] - velocity)
            velocities.append(velocity)
        path = self.position + DT * np.cumsum(velocities, axis=0)
        return Prediction(header=self.header, model=NAME, dt=DT, position=path.ravel().tolist())


def seconds(header):
    return header.stamp.sec + header.stamp.nanosec / 1e9


if __name__ == '__main__':
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Recurrent())
