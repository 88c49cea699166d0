"""D1a to D4 over time."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyqtgraph as pg
from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.engine.metrics import METRICS
from wm_diag_ros.rqt import look
from wm_diag_ros.rqt.history import History
from wm_diag_ros.rqt.look import Style, pen

_HIDDEN = '#e3e8ef'
_WARN, _ERROR = (look.AMBER, look.DASHED), (look.RED, look.Qt.PenStyle.DashDotLine)
_POINTS, _MOVES = 150, 200
_SHORTEST_S = 10.0
_LEAST_TOP = 1e-3
_ROUND = (1, 1.4, 2, 3, 4, 6, 8, 10, 14)


class Timeline(look.Panel):
    def __init__(self) -> None:
        super().__init__(
            {
                'model': (look.LINE, look.INK),
                'baseline': (look.DOTS, look.INK),
                'warn limit': (look.DASHES, look.AMBER),
                'error limit': ('╸·╺', look.RED),
                'target hidden': ('█', _HIDDEN),
                'break': ('│', look.INK),
            }
        )
        self._drawn: object = None
        self.rows = {}
        for name, metric in METRICS.items():
            heading = f'<b>{metric.title}</b> {metric.described()}'
            self.rows[name] = _Row(self.add_plot(heading, 'error', 'flight time (s)'))
        self._arrange(has_target=False)

    def _arrange(self, *, has_target: bool) -> None:
        self._has_target = has_target
        shown = [name for name, one in METRICS.items() if has_target or not one.needs_target]
        for number, (name, row) in enumerate(self.rows.items()):
            lowest = name == shown[-1]
            row.plot.setVisible(name in shown)
            row.plot.showAxis('bottom', lowest)
            height = (100 + 40 * lowest) * (name in shown)
            self.canvas.ci.layout.setRowPreferredHeight(number, height)
            self.canvas.ci.layout.setRowMaximumHeight(number, 100 * height)
        self.set_key(without=() if has_target else ('target hidden',))

    def set_models(self, styles: Mapping[str, Style]) -> None:
        self._drawn = None
        for row in self.rows.values():
            row.set_models(styles)

    def draw(self, history: History, span: float) -> None:
        if history.has_target != self._has_target:
            self._arrange(has_target=history.has_target)
        end = history.latest.time if history.latest else 0.0
        levels = [model.level for model in history.latest.models] if history.latest else []
        # This is most of the dashboard's cost, so it moves in steps, or when a level changes.
        state = history, history.began, span, end // max(span / _MOVES, 1.0), levels
        if state == self._drawn:
            return
        self._drawn = state
        start = max(end - span, history.began)
        end = max(end, start + _SHORTEST_S)
        hidden = QtGui.QPainterPath()
        for began, ended in history.occlusions.items():
            if ended > start:
                hidden.addRect(QtCore.QRectF(began, 0, ended - began, 1))
        breaks = {time: kind for time, kind in history.breaks.items() if time > start}
        listed = [f'{kind} at {time:.1f} s' for time, kind in breaks.items()][-10:]
        self.setToolTip(look.as_rich_text('\n'.join(listed)) if listed else '')
        for column, row in enumerate(self.rows.values()):
            top = _LEAST_TOP
            for name, (*curves, dot) in row.models.items():
                past = history.models[name]
                rows = past.time >= start
                time, readings = past.time[rows], past.readings[rows, column]
                newest = np.flatnonzero(np.isfinite(readings[-1:, 0])) - 1
                dot.setData(time[newest], readings[newest, 0])
                time, readings = thinned(time, readings)
                for curve, values in zip(curves, readings.T, strict=True):
                    curve.setVisible(bool(np.isfinite(values).any()))
                    if curve.isVisible():
                        curve.setData(time, np.ascontiguousarray(values))
                # A far error limit would flatten all else.
                top = readings[:, :3].max(initial=top, where=np.isfinite(readings[:, :3]))
            row.frame(start, end, 1.05 * top, hidden, list(breaks))


class _Row:
    def __init__(self, plot: Any) -> None:
        self.plot = plot
        self.models: dict[str, list[Any]] = {}
        plot.disableAutoRange()
        self._top = 0.0
        self.set_models({})

    def set_models(self, styles: Mapping[str, Style]) -> None:
        self.plot.clear()
        self.hidden = QtWidgets.QGraphicsPathItem()
        self.hidden.setPen(pg.mkPen(None))
        self.hidden.setBrush(pg.mkBrush(_HIDDEN))
        self.plot.addItem(self.hidden, ignoreBounds=True)
        self.breaks = look.add_curve(self.plot, pen(look.INK))
        self.models = {}
        for name, style in styles.items():
            colour = style.colour
            lines = pen(colour, width=2), pen(colour, look.DOTTED), pen(*_WARN), pen(*_ERROR)
            curves = [look.add_curve(self.plot, line) for line in lines]
            self.models[name] = [*curves, look.add_dot(self.plot, style)]

    def frame(self, start: float, end: float, top: float, hidden: Any, breaks: list[float]) -> None:
        decade = 10 ** math.floor(math.log10(top))
        top = next(step * decade for step in _ROUND if step * decade >= top)
        if top != self._top:
            self._top = top
            self.plot.getAxis('left').setTicks([[(at, f'{at:.3g}') for at in (0, top / 2, top)]])
        self.hidden.setPath(hidden)
        self.hidden.setTransform(QtGui.QTransform.fromScale(1, top))
        self.breaks.setData(np.repeat(breaks, 2), np.tile([0, top], len(breaks)), connect='pairs')
        margin = (end - start) / 100
        self.plot.setRange(
            xRange=(start, end + margin), yRange=(-0.14 * top, 1.14 * top), padding=0
        )


def thinned(time: Floats, readings: Floats) -> tuple[Floats, Floats]:
    """Few enough rows to paint cheaply. Each is the one with the highest value of those it
    stands for, so peaks stay; so do gaps that are as long as one."""
    size = -(-len(time) // _POINTS)
    if size < 2:
        return time, readings
    values = np.nan_to_num(readings[:, 0], nan=-1.0)
    groups = np.pad(values, (0, -len(time) % size), constant_values=-2.0).reshape(-1, size)
    rows = size * np.arange(len(groups)) + groups.argmax(axis=1)
    return time[rows], readings[rows]
