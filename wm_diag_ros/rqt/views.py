"""The present: error against horizon, and the paths from above."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyqtgraph as pg

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.frames import turned
from wm_diag_ros.rqt import look
from wm_diag_ros.rqt.history import History
from wm_diag_ros.rqt.look import Style, pen

_CORNERS = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0], [-1, -1, 0], [np.nan] * 3]) / 2
_MARGIN_M = 2.0
_FLOWN, _TARGET, _OBSTACLE = '#c0c0c0', '#2e9e44', '#b0885a'
_LONGEST_NAME = 32


class Horizon(look.Panel):
    def __init__(self) -> None:
        signs = {'mean': look.LINE, 'p95': look.DASHES, 'baseline': look.DOTS}
        super().__init__({text: (sign, look.INK) for text, sign in signs.items()})
        self.plot = self.add_plot('<b>Error against horizon</b>', 'error', 'time ahead (s)')
        self.legend = self.plot.addLegend(offset=(8, 2), labelTextColor=look.INK)
        self.models: dict[str, list[Any]] = {}

    def set_models(self, styles: Mapping[str, Style]) -> None:
        self.plot.clear()
        self.legend.clear()
        self.models = {}
        for name, style in styles.items():
            curves = [look.add_curve(self.plot, line) for line in _pens(style.colour)]
            self.models[name] = [*curves, look.add_dot(self.plot, style)]
            sample = pg.PlotDataItem(
                [0.0],
                [0.0],
                pen=style.colour,
                symbol=style.symbol,
                symbolPen=None,
                symbolBrush=style.colour,
            )
            short = name if len(name) <= _LONGEST_NAME else f'…{name[-_LONGEST_NAME:]}'
            self.legend.addItem(sample, look.as_rich_text(short))

    def draw(self, details: Any) -> None:
        """`details` is None when there is no present to show."""
        present = {model.name: model for model in details.models} if details else {}
        for name, (*curves, dot) in self.models.items():
            lead, *columns = (
                np.asarray(getattr(present.get(name), field, []), np.float64)
                for field in ('lead', 'error_mean', 'error_p95', 'baseline_mean')
            )
            for curve, values in zip(curves, columns, strict=True):
                curve.setData(lead[: len(values)], values)
            dot.setData(lead[-1:], columns[0][-1:])


def _pens(colour: str) -> list[Any]:
    return [pen(colour, width=2), pen(colour, look.DASHED), pen(colour, look.DOTTED)]


class FromAbove(look.Panel):
    def __init__(self) -> None:
        super().__init__(
            {
                'flown': ('▆▆', _FLOWN),
                'predicted': (look.LINE, look.INK),
                'target seen': (look.LINE, _TARGET),
                'believed': (look.DOTS, look.INK),
                'obstacle': ('▭', _OBSTACLE),
            }
        )
        self.plot = self.add_plot('<b>From above</b> the last 10 s', 'y', 'x (m)')
        self.plot.setAspectLocked()
        self.plot.disableAutoRange()
        self.set_models({})

    def set_models(self, styles: Mapping[str, Style]) -> None:
        self.plot.clear()
        self.obstacles = look.add_curve(self.plot, pen(_OBSTACLE, width=2))
        self.flown = look.add_curve(self.plot, pen(_FLOWN, width=6))
        self.target = look.add_curve(self.plot, pen(_TARGET, width=2))
        self.models = {
            name: (
                look.add_curve(self.plot, pen(style.colour, width=2)),
                look.add_curve(self.plot, pen(style.colour, look.DOTTED, 2)),
                look.add_dot(self.plot, style),
            )
            for name, style in styles.items()
        }

    def draw(self, history: History, details: Any) -> None:
        boxes = np.reshape(getattr(details, 'obstacles', []), (-1, 1, 7))
        _trace(self.obstacles, boxes[..., :3] + turned(_CORNERS * boxes[..., 3:6], boxes[..., 6]))
        _trace(self.flown, getattr(details, 'flown', []))
        _trace(self.target, getattr(details, 'target', []))
        present = {model.name: model for model in details.models} if details else {}
        if details:
            believed = any(len(model.target_belief) for model in details.models)
            shown = {'target seen': details.has_target, 'believed': details.has_target or believed}
            self.set_key(without=[text for text, wanted in shown.items() if not wanted])
        for name, (predicted, belief, dot) in self.models.items():
            newest = getattr(present.get(name), 'predicted', [])
            _trace(predicted, history.rollouts(name) if len(newest) else [])
            _trace(belief, getattr(present.get(name), 'target_belief', []))
            _trace(dot, newest[-3:])
        # Not by the predictions: one that has run away would shrink all else to a dot.
        seen = np.hstack([self.flown.getData(), self.target.getData()])
        if (seen := seen[:, np.isfinite(seen).all(axis=0)]).size:
            x, y = np.column_stack([seen.min(axis=1) - _MARGIN_M, seen.max(axis=1) + _MARGIN_M])
            self.plot.setRange(xRange=tuple(x), yRange=tuple(y), padding=0)


def _trace(item: Any, points: Any) -> None:
    xyz: Floats = np.asarray(points, np.float64).reshape(-1, 3)
    item.setData(xyz[:, 0].copy(), xyz[:, 1].copy())
