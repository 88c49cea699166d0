"""A vehicle and its model, played by the test's own node."""

import time

import numpy as np
from nav_msgs.msg import Odometry

from support import flights, messages
from wm_diag_ros.msg import Prediction

NASTY = '=1+1</script><b>'


class Flying:
    """Publishes the known flight, and an oracle's predictions, as time passes."""

    def __init__(self, graph, under='', predictions='prediction'):
        self.odometry = graph.node.create_publisher(Odometry, f'{under}odom', 100)
        self.predictions = graph.node.create_publisher(Prediction, under + predictions, 100)
        self.changes = {}
        self.clock_offset = 0
        self.predicting, self.every = True, 1
        self.seek(0)

    def seek(self, step):
        self._began, self.step = time.monotonic() - step / 50, step

    def __call__(self):
        while self.step < (time.monotonic() - self._began) * 50:
            stamp, self.step = flights.START + self.step * 20_000_000, self.step + 1
            topic = messages.odometry(np.array([stamp]))
            self.odometry.publish(messages.encode(topic.kind, topic.values[0]))
            if self.predicting and not self.step % self.every:
                header = messages.header(stamp + self.clock_offset)
                values = messages.prediction(
                    stamp, header=header, **{'model': NASTY, **self.changes}
                )
                self.predictions.publish(messages.encode('wm_diag_ros/msg/Prediction', values))
