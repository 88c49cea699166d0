"""The dashboard off screen, and made-up messages for it."""

import math
import os

import numpy as np
import pytest

from support.ros import require_ros

require_ros()
os.environ['QT_QPA_PLATFORM'] = 'offscreen'
try:
    import pyqtgraph
except Exception as error:  # with no Qt binding, older releases raise a bare Exception
    pytest.skip(f'needs pyqtgraph and Qt: {error}', allow_module_level=True)

from wm_diag_ros.engine.metrics import METRICS  # noqa: E402
from wm_diag_ros.msg import Details, Metrics, ModelDetails, Reading  # noqa: E402
from wm_diag_ros.rqt.dashboard import Dashboard  # noqa: E402
from wm_diag_ros.rqt.source import Probes  # noqa: E402

APPLICATION = pyqtgraph.mkQApp()


class Script:
    """A source, and the clock, of a dashboard of its own."""

    def __init__(self, monitors=('/monitor',)):
        self.found = list(monitors)
        self.watched = None
        self.inbox = []
        self.probed = Probes()
        self.runs = 0
        self.now = 0.0
        self.widget = Dashboard(self, lambda: self.now)
        self.widget.timer.stop()
        self.widget.resize(1500, 860)
        self.widget.show()

    def monitors(self):
        return list(self.found)

    def watch(self, monitor):
        self.watched = monitor

    def take(self):
        taken, self.inbox = self.inbox, []
        return taken

    def probes(self):
        return self.probed

    def run_probes(self):
        self.runs += 1

    def send(self, *messages, after=0.5):
        self.now += after
        self.inbox += messages
        self.widget.tick()
        APPLICATION.processEvents()


def circle(times, radius=8.0):
    angle = np.asarray(times) / 4
    return (radius * np.column_stack([np.cos(angle), np.sin(angle), 0 * angle])).ravel().tolist()


def model(name='m', time=0.0, d2=0.05, **fields):
    lead = np.arange(1, 31) * 0.02
    readings = [
        Reading(
            name=key,
            value=d2 if key == 'd2' else 0.02 + 0.01 * math.sin(time),
            baseline=0.08 + 0.01 * math.cos(time),
            warn=0.26 + 0.02 * math.cos(time),
            error=math.nan,
        )
        for key in METRICS
    ]
    usual = {
        'summary': 'within limits',
        'trust': 0.4,
        'trust_baseline': 0.3,
        'skill': 0.45,
        'readings': readings,
        'received': 500,
        'scored': 500,
        'lead': lead.tolist(),
        'error_mean': (lead * d2 / 0.6).tolist(),
        'error_p95': (lead * d2 / 0.3).tolist(),
        'baseline_mean': (lead**2).tolist(),
        'predicted': circle(time + lead),
        'target_belief': circle(time + lead, 10.0),
    }
    return ModelDetails(name=name, **{**usual, **fields})


def idle(name='m', standby='Parked, and ready'):
    """A model that is stale, as the monitor sends it."""
    nothing = dict.fromkeys(('trust', 'trust_baseline', 'skill'), math.nan)
    return ModelDetails(name=name, level=Metrics.STALE, summary=standby, standby=standby, **nothing)


def row(table, number=0):
    return [table.item(number, column).text() for column in range(table.columnCount())]


def details(time, *models, **fields):
    """With an occlusion every 3 s and a break every 20 s."""
    past = time - np.linspace(10, 0, 100)
    usual = {
        'models': list(models) or [model(time=time)],
        'has_target': True,
        'flown': circle(past),
        'target': circle(past, 10.0),
        'obstacles': [0.0, 11.5, 2.0, 8.0, 0.4, 4.0, 0.0],
        'occlusions': [time // 3 * 3 - 1.0, time // 3 * 3.0],
        'break_times': [time // 20 * 20.0],
        'break_kinds': ['reset'],
    }
    return Details(time=float(time), **{**usual, **fields})
