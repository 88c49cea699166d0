"""The models and the probes, in words. A table's cells are plain text."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from wm_diag_ros.diagnosis.result import Diagnostic
from wm_diag_ros.engine.metrics import METRICS
from wm_diag_ros.report import view
from wm_diag_ros.rqt import look
from wm_diag_ros.rqt.look import STALE, Qt, Style, badge

_TALLEST = 260


class Cell(NamedTuple):
    text: str
    tip: str = ''
    level: int | None = None
    colour: str = look.INK


class Table(QtWidgets.QTableWidget):
    """`widths` are in digits; the column with none takes what is left."""

    def __init__(self, widths: Mapping[str, int]) -> None:
        super().__init__(0, len(widths))
        self.setHorizontalHeaderLabels(list(widths))
        self.verticalHeader().hide()
        self.setEditTriggers(QtWidgets.QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QtWidgets.QAbstractItemView.SelectionMode.NoSelection)
        self.setVerticalScrollMode(QtWidgets.QAbstractItemView.ScrollMode.ScrollPerPixel)
        header, digit = self.horizontalHeader(), self.fontMetrics().horizontalAdvance('0')
        for column, width in enumerate(widths.values()):
            if width:
                header.resizeSection(column, width * digit)
            else:
                header.setSectionResizeMode(column, QtWidgets.QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().setMinimumSectionSize(self.fontMetrics().height() + 4)
        self._cells: dict[tuple[int, int], Cell] = {}
        self._height, self._width = 0, 0

    def fill(self, rows: Sequence[Sequence[Cell]]) -> None:
        cells = {(r, c): cell for r, row in enumerate(rows) for c, cell in enumerate(row)}
        if (len(rows), self.width()) != (self.rowCount(), self._width):
            self._height, self._width = 0, self.width()
        self.setRowCount(len(rows))
        for place, cell in cells.items():
            if self._cells.get(place) == cell:
                continue
            if (item := self.item(*place)) is None:
                self.setItem(*place, item := QtWidgets.QTableWidgetItem())
            item.setText(cell.text)
            item.setToolTip(look.as_rich_text(cell.tip or cell.text))
            item.setForeground(QtGui.QColor(cell.colour))
            shade = 'white' if cell.level is None else badge(cell.level).colour
            item.setBackground(QtGui.QColor(shade))
        self._cells = cells
        self.resizeRowsToContents()
        # It only grows, or the plots would jump with each change of words.
        needed = self.horizontalHeader().sizeHint().height() + self.verticalHeader().length() + 4
        self._height = min(max(self._height, needed), _TALLEST)
        self.setFixedHeight(self._height)


class ModelTable(Table):
    ticked = QtCore.Signal(str, bool)

    def __init__(self) -> None:
        diagnostics = {f'{one.title} ({one.unit})': 12 for one in METRICS.values()}
        super().__init__({'Model': 25, 'Level': 10, 'Finding': 0, **diagnostics, 'Scored': 20})
        for column, metric in enumerate(METRICS.values(), 3):
            self.horizontalHeaderItem(column).setToolTip(metric.explanation)
        self._names: list[str] = []
        self.itemChanged.connect(self._on_change)

    def show_models(
        self, models: Sequence[Any], styles: Mapping[str, Style], hidden: Collection[str], why: str
    ) -> None:
        """`why` is not empty if what the models last said no longer holds."""
        self.blockSignals(True)
        self._names = [model.name for model in models]
        self.fill([_model_row(model, styles[model.name], why) for model in models])
        for row, name in enumerate(self._names):
            state = Qt.CheckState.Unchecked if name in hidden else Qt.CheckState.Checked
            self.item(row, 0).setCheckState(state)
        self.blockSignals(False)

    def _on_change(self, item: Any) -> None:
        self.ticked.emit(self._names[item.row()], item.checkState() == Qt.CheckState.Checked)


def _level(level: int) -> Cell:
    return Cell(badge(level).text, level=level)


def _explained(summary: str, findings: Sequence[Any]) -> str:
    named = (f'{one.fault}: {one.evidence}. {view.advice(one)}' for one in findings)
    return '\n\n'.join([*named, summary])


def _model_row(model: Any, style: Style, why: str) -> list[Cell]:
    name = Cell(f'{style.sign} {model.name}', model.name, colour=style.colour)
    if why:
        return [name, _level(STALE), Cell(why), *[Cell('')] * (len(METRICS) + 1)]
    words = model.summary
    if model.findings:
        top = model.findings[0]
        # A finding explains an error's size. It must not hide why the level is worse than that.
        words = f'{top.fault}: {top.evidence}. {top.advice}'
        if all(one.level != model.level for one in model.readings) or model.level == STALE:
            words = f'{model.summary}. {words}'
    readings = {one.name: _reading(one) for one in model.readings if one.name in METRICS}
    share = f' ({100 * model.scored // model.received}%)' if model.received else ''
    unscored = '\n'.join(['Not scored:', *model.unscored]) if model.unscored else ''
    return [
        name,
        _level(model.level),
        Cell(words, _explained(model.summary, model.findings)),
        *(readings.get(key, Cell('no data', colour=look.FAINT)) for key in METRICS),
        Cell(f'{model.scored} of {model.received}{share}', unscored),
    ]


def _reading(one: Any) -> Cell:
    metric = METRICS[one.name]
    found = Diagnostic(one.value, 0, one.baseline, note=one.note)
    tip = str(view.Reading(metric, metric.described(), found, ''))
    figure = '<0.0001' if one.value < 1e-4 else f'{round(one.value, 4):.3g}'
    return Cell(f'{badge(one.level).sign} {figure}', tip, one.level)


class ProbeTable(Table):
    def __init__(self) -> None:
        super().__init__({'Probe': 15, 'Level': 10, 'Result': 0})

    def show_results(self, results: Sequence[Any], *, current: bool) -> None:
        rows = []
        for one in results:
            named = ''.join(f'{finding.fault}: ' for finding in one.findings[:1])
            words = Cell(
                ('' if current else 'earlier: ') + named + one.summary,
                _explained(one.summary, one.findings),
                colour=look.INK if current else look.FAINT,
            )
            rows.append([Cell(one.probe), _level(one.level if current else STALE), words])
        self.fill(rows)
