"""The simulator: a quadrotor that chases a target through occlusions."""

from __future__ import annotations

import array
import time
from typing import Any

import numpy as np
from geometry_msgs.msg import PointStamped, TwistStamped
from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image

from wm_diag_ros.core.arrays import SECOND, Floats, nanoseconds
from wm_diag_ros.core.cameras import Depth
from wm_diag_ros.core.frames import inverse, rotate
from wm_diag_ros.nodes.numbers import set_stamp
from wm_diag_ros.nodes.parameters import Parameters
from wm_diag_ros.world.chase import DT, STEPS_A_FRAME, Chase
from wm_diag_ros.world.depth import render

_MOST_STEPS_A_TICK = 50
_RANGE = 50.0


class Simulator:
    """With `use_sim_time` it is the source of /clock. Without, its stamps follow the wall clock."""

    period = DT

    def __init__(self, node: Any, parameters: Parameters) -> None:
        self._chase = Chase(parameters.settings)
        self._odometry = node.create_publisher(Odometry, 'sim/odom', 200)
        self._target = node.create_publisher(PointStamped, 'sim/target', 50)
        self._target_truth = node.create_publisher(PointStamped, 'sim/target_truth', 200)
        self._command = node.create_publisher(TwistStamped, 'sim/command', 200)
        self._depth = node.create_publisher(Image, 'sim/depth', 10)
        sim = parameters.settings.sim
        self._camera = Depth(
            width=sim.depth_width, height=sim.depth_height, fov=sim.depth_fov, max_range=_RANGE
        )
        own_time = node.get_parameter('use_sim_time').value
        self._clock = node.create_publisher(Clock, '/clock', 10) if own_time else None
        self._first_stamp = 0 if own_time else time.time_ns()
        self._began = time.monotonic()

    def tick(self) -> None:
        due = int((time.monotonic() - self._began) / DT) - self._chase.steps
        for _ in range(min(due, _MOST_STEPS_A_TICK)):
            self._chase.advance()
            self._publish(self._first_stamp + self._chase.steps * nanoseconds(DT))

    def _publish(self, stamp: int) -> None:
        chase, body = self._chase, self._chase.body
        if self._clock:
            clock = Clock()
            clock.clock.sec, clock.clock.nanosec = divmod(stamp, SECOND)
            self._clock.publish(clock)
        odometry = _stamped(Odometry(child_frame_id='base_link'), stamp)
        _fill(odometry.pose.pose.position, body.position)
        _fill(odometry.pose.pose.orientation, body.attitude)
        _fill(odometry.twist.twist.linear, rotate(inverse(body.attitude), body.velocity))
        _fill(odometry.twist.twist.angular, body.body_rate)
        self._odometry.publish(odometry)
        if chase.steps % 2:
            return
        command = _stamped(TwistStamped(), stamp)
        _fill(command.twist.linear, chase.command[:3])
        command.twist.angular.z = float(chase.command[3])
        self._command.publish(command)
        for publisher, point in (
            (self._target, chase.observation),
            (self._target_truth, chase.target),
        ):
            if point is not None:
                message = _stamped(PointStamped(), stamp)
                _fill(message.point, point)
                publisher.publish(message)
        if not chase.steps % STEPS_A_FRAME and self._depth.get_subscription_count():
            self._depth.publish(_stamped(self._depth_image(), stamp, 'camera_optical'))

    def _depth_image(self) -> Any:
        camera, body = self._camera, self._chase.body
        depth = render(
            camera, body.position[None], body.attitude[None], self._chase.obstacles[None]
        )
        depth[depth >= _RANGE] = np.inf
        sizes = {'width': camera.width, 'height': camera.height, 'step': 4 * camera.width}
        return Image(
            **sizes, encoding='32FC1', data=array.array('B', depth.astype('<f4').tobytes())
        )


def _stamped(message: Any, stamp: int, frame: str = 'map') -> Any:
    set_stamp(message, stamp)
    message.header.frame_id = frame
    return message


def _fill(message: Any, values: Floats) -> None:
    for axis, value in zip('xyzw', values.tolist(), strict=False):
        setattr(message, axis, value)
