"""The dashboard's widget."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from typing import Any

from pyqtgraph.Qt import QtCore, QtWidgets

from wm_diag_ros.rqt import headline, look
from wm_diag_ros.rqt.history import LONGEST_SPAN_S, History
from wm_diag_ros.rqt.look import STALE, Qt, Style
from wm_diag_ros.rqt.source import Source
from wm_diag_ros.rqt.tables import AlarmTable, ModelTable, ProbeTable
from wm_diag_ros.rqt.timeline import Timeline
from wm_diag_ros.rqt.views import FromAbove, Horizon

_SPANS = {'30 s': 30, '1 min': 60, '3 min': 180, '10 min': LONGEST_SPAN_S}
_TICK_MS = 250
_BETWEEN_QUIET_DRAWS_S = 1.0
_NO_MONITOR = 'No monitor is running, or it has another ROS_DOMAIN_ID.'


class Dashboard(QtWidgets.QWidget):
    def __init__(self, source: Source, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__()
        self.setObjectName('WorldModelDashboard')
        self.setWindowTitle('World Model Dashboard')
        self.history = History()
        self._source, self._clock = source, clock
        self._watched = self._preferred = ''
        self._found: list[str] = []
        self._hidden: set[str] = set()
        self._plotted: dict[str, Style] = {}
        self._due = 0.0

        self.monitor, self.span = QtWidgets.QComboBox(), QtWidgets.QComboBox()
        self.monitor.setSizeAdjustPolicy(QtWidgets.QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.span.addItems(list(_SPANS))
        self.span.setCurrentText('1 min')
        self.pause = QtWidgets.QPushButton('Pause plots')
        self.pause.setCheckable(True)
        self.run = QtWidgets.QPushButton('Run probes')
        self.banner, self.probe_note = look.plain_label(), look.plain_label()
        self.vehicle = look.plain_label()
        self.vehicle.setWordWrap(False)
        self.models, self.alarms, self.probes = ModelTable(), AlarmTable(), ProbeTable()
        self.timeline, self.horizon, self.above = Timeline(), Horizon(), FromAbove()
        self._lay_out()

        self.monitor.activated.connect(lambda _: self._prefer(self.monitor.currentText()))
        self.span.currentIndexChanged.connect(lambda _: self._draw())
        self.pause.toggled.connect(lambda _: self._draw())
        self.run.clicked.connect(lambda _=False: self._source.run_probes())
        self.models.ticked.connect(self._on_tick_box)
        self.timer = QtCore.QTimer(self)
        self.timer.timeout.connect(self.tick)
        self.timer.start(_TICK_MS)
        self._draw()

    def _lay_out(self) -> None:
        bar = QtWidgets.QHBoxLayout()
        for widget in (QtWidgets.QLabel('Monitor'), self.monitor):
            bar.addWidget(widget)
        bar.addWidget(self.banner, 1)
        for widget in (self.vehicle, QtWidgets.QLabel('Show'), self.span, self.pause):
            bar.addWidget(widget)

        right = QtWidgets.QWidget()
        grid = QtWidgets.QGridLayout(right)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addWidget(self.horizon, 0, 0, 1, 2)
        grid.addWidget(self.above, 0, 2)
        grid.addWidget(self.alarms, 1, 0, 1, 3)
        grid.addWidget(self.run, 2, 0)
        grid.addWidget(self.probe_note, 2, 1, 1, 2)
        grid.addWidget(self.probes, 3, 0, 1, 3)
        for column, stretch in enumerate((1, 2, 3)):
            grid.setColumnStretch(column, stretch)
        grid.setRowStretch(0, 1)
        ignored = QtWidgets.QSizePolicy.Policy.Ignored
        for widget in (self.horizon, self.above, self.timeline):
            widget.setSizePolicy(ignored, ignored)
        self._splitter = QtWidgets.QSplitter(Qt.Orientation.Horizontal)
        self._splitter.addWidget(self.timeline)
        self._splitter.addWidget(right)
        self._splitter.setSizes([4600, 5400])

        column = QtWidgets.QVBoxLayout(self)
        column.addLayout(bar)
        column.addWidget(self.models)
        column.addWidget(self._splitter, 1)

    def sizeHint(self) -> Any:  # noqa: N802
        return QtCore.QSize(1500, 860)

    def minimumSizeHint(self) -> Any:  # noqa: N802
        return QtCore.QSize(1200, 640)

    def settings(self) -> str:
        """As JSON, because QSettings gives lists and numbers back as other types."""
        hidden, span = sorted(self._hidden), self.span.currentText()
        return json.dumps({'monitor': self._preferred, 'span': span, 'hidden': hidden})

    def restore(self, settings: str) -> None:
        try:
            saved = json.loads(settings)
            monitor, span, hidden = str(saved['monitor']), str(saved['span']), set(saved['hidden'])
        except (ValueError, TypeError, KeyError):
            return
        self._hidden = {str(name) for name in hidden}
        self.span.setCurrentText(span)
        self._prefer(monitor)

    def tick(self) -> None:
        self._choose_monitor()
        now, messages = self._clock(), self._source.take()
        for details in messages:
            self.history.add(details, now)
        if messages or now >= self._due:
            self._draw()

    def _prefer(self, monitor: str) -> None:
        self._preferred = monitor
        self._choose_monitor()
        self._draw()

    def _choose_monitor(self) -> None:
        """One that falls silent stays chosen: another vehicle's OK must not take its place."""
        found = self._source.monitors()
        wanted = self._watched or next(iter(found), '')
        wanted = self._preferred if self._preferred in found else wanted
        if (wanted, found) == (self._watched, self._found):
            return
        if wanted != self._watched:
            self._source.watch(wanted)
            self.history = History()
            self.pause.setChecked(False)
        self._watched, self._found = wanted, found
        self.monitor.clear()
        self.monitor.addItems(sorted({*found, wanted}))
        self.monitor.setCurrentText(wanted)

    def _on_tick_box(self, name: str, ticked: bool) -> None:
        (self._hidden.discard if ticked else self._hidden.add)(name)
        self._draw()

    def _draw(self) -> None:
        now, history = self._clock(), self.history
        self._due = now + _BETWEEN_QUIET_DRAWS_S
        silence = self._silence(now)
        details = None if silence else history.latest
        styles = {name: look.style(number) for number, name in enumerate(history.models)}

        # The words stay live while the plots are paused: a frozen OK would mislead.
        probes = self._source.probes()
        badge, text = headline.overall(details, probes) if details else (look.badge(STALE), silence)
        self.banner.setText(f'{badge.text}   {text}')
        look.shade(self.banner, badge.colour)
        self._show_vehicle(details)
        self.models.set_target(has_target=history.has_target)
        self.models.show_models(
            getattr(history.latest, 'models', []), styles, self._hidden, silence
        )
        self.alarms.show_alarms(getattr(history.latest, 'alarms', []), current=not silence)
        self.probes.show_results(probes.results, current=probes.current)
        self.probe_note.setText(probes.text)
        self.run.setEnabled(probes.can_run)
        self.pause.setText('Resume plots' if self.pause.isChecked() else 'Pause plots')
        if self.pause.isChecked():
            return

        plotted = {name: style for name, style in styles.items() if name not in self._hidden}
        if plotted != self._plotted:
            self._plotted = plotted
            for view in (self.timeline, self.horizon, self.above):
                view.set_models(plotted)
        self.timeline.draw(history, _SPANS[self.span.currentText()])
        self.horizon.draw(details)
        self.above.draw(history, details)
        # Left to the paint itself, a new range would ask for a second one.
        for view in (self.timeline, self.horizon, self.above):
            view.canvas.scene().prepareForPaint()

    def _silence(self, now: float) -> str:
        if not self._watched:
            return _NO_MONITOR
        if self.history.latest is None:
            return f'Nothing from {self._watched} yet.'
        if self.history.is_silent(now):
            return f'Nothing from {self._watched} for {now - self.history.heard_at:.0f} s.'
        return ''

    def _show_vehicle(self, details: Any) -> None:
        self.vehicle.setText(headline.vehicle(details) if details else '')
        self.vehicle.setVisible(bool(self.vehicle.text()))
        invalid = details and details.estimator == 'invalid'
        look.shade(self.vehicle, look.badge(look.WARN).colour if invalid else 'white')
