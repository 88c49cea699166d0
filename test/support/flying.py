"""A vehicle and its model, played by the test's own node. It needs nothing that rosdep lacks."""

import array
import time

import numpy as np
from geometry_msgs.msg import Point, Quaternion, Vector3
from nav_msgs.msg import Odometry

from support import flights
from wm_diag_ros.msg import Prediction

NASTY = '=1+1</script><b>'


class Flying:
    """Publishes the known flight, and an oracle's predictions, as time passes.

    The model is off by `climb` metres a step, unless `position` replaces its numbers altogether.
    """

    def __init__(self, graph, under='', predictions='prediction', depth=100):
        self.odometry = graph.node.create_publisher(Odometry, f'{under}odom', depth)
        self.predictions = graph.node.create_publisher(Prediction, under + predictions, depth)
        self.model, self.climb, self.position = NASTY, 0.0, None
        self.clock_offset = 0
        self.predicting, self.every = True, 1
        self.seek(0)

    def seek(self, step):
        self._began, self.step = time.monotonic() - step / 50, step

    def __call__(self):
        while self.step < (time.monotonic() - self._began) * 50:
            self.advance()

    def advance(self):
        """One step, whether or not it is due."""
        stamp, self.step = flights.START + self.step * 20_000_000, self.step + 1
        self.odometry.publish(_stamped(_odometry(stamp), stamp))
        if self.predicting and not self.step % self.every:
            path = flights.oracle(np.array([stamp]), climb=self.climb).position
            position = array.array('d', self.position or path.ravel())
            prediction = Prediction(model=self.model, dt=0.02, position=position)
            self.predictions.publish(_stamped(prediction, stamp + self.clock_offset))


def _odometry(stamp):
    def vector(kind, values):
        return kind(**dict(zip('xyzw', values.tolist(), strict=False)))

    message, to_body = (
        Odometry(child_frame_id='base_link'),
        flights.matrix(*flights.angles(stamp)).T,
    )
    message.pose.pose.position = vector(Point, flights.position(stamp))
    message.pose.pose.orientation = vector(Quaternion, flights.attitude(stamp))
    message.twist.twist.linear = vector(Vector3, to_body @ flights.velocity(stamp))
    return message


def _stamped(message, stamp):
    message.header.frame_id = 'map'
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp, 10**9)
    return message
