"""How levels, models and foreign text appear."""

from __future__ import annotations

import html
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import pyqtgraph as pg
from pyqtgraph.Qt import QtCore, QtWidgets

from wm_diag_ros.diagnosis.issues import LEVELS

Qt = QtCore.Qt
SOLID, DASHED, DOTTED = Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine, Qt.PenStyle.DotLine
INK, FAINT, AMBER, RED = '#202020', '#8c8c8c', '#d98200', '#c62828'
LINE, DASHES, DOTS = '━━', '╸╸╸', '····'
WARN, ERROR, STALE = map(LEVELS.index, ('warn', 'error', 'stale'))


class Badge(NamedTuple):
    sign: str
    word: str
    colour: str

    @property
    def text(self) -> str:
        return f'{self.sign} {self.word}'


_BADGES = (
    Badge('✔', 'OK', '#cdeccd'),
    Badge('▲', 'WARN', '#ffdf94'),
    Badge('✖', 'ERROR', '#ffb3ad'),
    Badge('?', 'STALE', '#dcdcdc'),
)
STANDBY = Badge('○', 'STANDBY', '#d9e8f7')


class Style(NamedTuple):
    """A model's. None of the colours is a level's."""

    colour: str
    symbol: str
    sign: str


_COLOURS = ('#0b62b5', '#b5338a', '#00857a', '#7a5230', '#6a4fc9')
_SYMBOLS = (('o', '●'), ('s', '■'), ('d', '◆'), ('t', '▼'))


def badge(level: int) -> Badge:
    return _BADGES[min(level, STALE)]


def model_badge(model: Any) -> Badge:
    """Standing by takes the place of stale, and of no other level."""
    return STANDBY if model.standby and model.level == STALE else badge(model.level)


def style(number: int) -> Style:
    return Style(_COLOURS[number % len(_COLOURS)], *_SYMBOLS[number % len(_SYMBOLS)])


def as_rich_text(text: str) -> str:
    """For tooltips and pyqtgraph's labels, which take anything like HTML for HTML."""
    return '<span>' + html.escape(text).replace('\n', '<br>') + '</span>'


def plain_label() -> Any:
    label = QtWidgets.QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


def shade(label: Any, colour: str) -> None:
    """Sets a label's background. Qt restyles even for the same sheet, so that is skipped."""
    sheet = f'QLabel {{ background: {colour}; color: {INK}; padding: 4px }}'
    if sheet != label.styleSheet():
        label.setStyleSheet(sheet)


def pen(colour: str, line: Any = SOLID, width: int = 1) -> Any:
    return pg.mkPen(colour, width=width, style=line)


class Panel(QtWidgets.QWidget):
    """Plots over their key, which wraps where pyqtgraph's legend would be cut off.

    `key` maps texts to a sign and its colour.
    """

    def __init__(self, key: Mapping[str, tuple[str, str]]) -> None:
        super().__init__()
        self.canvas = pg.GraphicsLayoutWidget()
        self.canvas.setBackground('w')
        self.canvas.ci.setSpacing(0)
        self._entries = {
            text: f'<b style="color: {colour}">{sign}</b>&nbsp;{text.replace(" ", "&nbsp;")}'
            for text, (sign, colour) in key.items()
        }
        self.key = label = QtWidgets.QLabel()
        self.set_key(without=())
        label.setWordWrap(True)
        label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        label.setStyleSheet(f'background: white; color: {INK}; padding: 3px')
        column = QtWidgets.QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.canvas, 1)
        column.addWidget(label)

    def set_key(self, without: Collection[str]) -> None:
        """Shows all of the key but these texts."""
        entries = (entry for text, entry in self._entries.items() if text not in without)
        self.key.setText('&nbsp;&nbsp; '.join(entries))

    def add_plot(self, title: str, left: str, bottom: str = '') -> Any:
        """Below the others. The left axis is in metres; without `bottom`, that axis is hidden."""
        plot = self.canvas.addPlot(enableMenu=False)
        self.canvas.nextRow()
        plot.setTitle(title, color=INK, size='10pt', justify='left')
        plot.hideButtons()
        plot.setMouseEnabled(False, False)
        for side, text in {'left': f'{left} (m)', 'bottom': bottom}.items():
            axis = plot.getAxis(side)
            axis.enableAutoSIPrefix(False)
            axis.setPen(FAINT)
            axis.setTextPen(INK)
            axis.setLabel(text, color=INK)
            plot.showAxis(side, bool(text))
        plot.getAxis('left').setWidth(72)
        return plot


def add_curve(plot: Any, line: Any) -> Any:
    curve = pg.PlotCurveItem(pen=line, connect='finite')
    plot.addItem(curve)
    return curve


def add_dot(plot: Any, look: Style) -> Any:
    dot = pg.ScatterPlotItem(symbol=look.symbol, size=9, pen=None, brush=look.colour)
    plot.addItem(dot, ignoreBounds=True)
    return dot
