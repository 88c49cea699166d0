"""The dashboard's CPU off screen at 1500 x 860, fed over DDS by a monitor with two models."""

import os
import time

import monitor as nodes

from wm_diag_ros.nodes.children import keep_to_loopback

WARM_UP_S, MEASURED_S = 8, 10


def measure() -> dict[str, float]:
    keep_to_loopback()
    os.environ['QT_QPA_PLATFORM'] = 'offscreen'
    import pyqtgraph
    import rclpy

    from wm_diag_ros.rqt.dashboard import Dashboard
    from wm_diag_ros.rqt.link import Link

    application, context = pyqtgraph.mkQApp(), rclpy.Context()
    context.init()
    link = Link(context)
    widget = Dashboard(link)
    widget.resize(1500, 860)
    widget.show()

    def share(seconds):
        cpu, wall = time.process_time(), time.monotonic()
        pyqtgraph.QtCore.QTimer.singleShot(1000 * seconds, lambda: application.exit(0))
        application.exec()
        return 100 * (time.process_time() - cpu) / (time.monotonic() - wall)

    figures = {}
    seconds = WARM_UP_S + 2 * MEASURED_S + 5
    with nodes.monitor('monitor'), nodes.flight(state_hz=100, models=2, seconds=seconds):
        share(WARM_UP_S)
        fill(widget.history)
        for span in ('1 min', '10 min'):
            widget.span.setCurrentText(span)
            figures[f'dashboard showing {span}, % of a core'] = share(MEASURED_S)
        assert [bool(one.scored) for one in widget.history.latest.models] == [True, True]
    widget.timer.stop()
    link.close()
    context.shutdown()
    return figures


def fill(history):
    """Makes the past as long as it gets, by repeating what has been heard."""
    import numpy as np

    now = history.latest.time
    history.began = now - 600
    for past in history.models.values():
        heard = past.readings[np.isfinite(past.readings[:, 0, 0])]
        past.readings[:] = np.resize(heard, past.readings.shape)
        past.time[:] = now - np.arange(len(past.time))[::-1] / 2
    history.occlusions.update((now - ago, now - ago + 1) for ago in range(600, 10, -3))
