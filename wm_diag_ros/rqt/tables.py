"""The models, the alarms and the probes, in words. A table's cells are plain text."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from wm_diag_ros.diagnosis.result import Diagnostic
from wm_diag_ros.engine.metrics import METRICS
from wm_diag_ros.report import view
from wm_diag_ros.rqt import look
from wm_diag_ros.rqt.look import STALE, STANDBY, Badge, Qt, Style, badge

_FILLS_BEFORE_SHRINKING = 20
_TRUST = (
    "How far ahead 95% of its positions are within the tolerance. Constant velocity's is in "
    'brackets. With ≥, every scored step holds.'
)
_SKILL = '1 - D2 / baseline. A perfect model has 1. At 0 it adds nothing to constant velocity.'


class Cell(NamedTuple):
    text: str
    tip: str = ''
    shade: str = 'white'
    colour: str = look.INK
    bold: bool = False


class Table(QtWidgets.QTableWidget):
    """`widths` are in digits; the column with none takes what is left."""

    def __init__(self, widths: Mapping[str, int], tallest: int = 260) -> None:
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
        self._heights: deque[int] = deque(maxlen=_FILLS_BEFORE_SHRINKING)
        self._width, self._tallest = 0, tallest

    def fill(self, rows: Sequence[Sequence[Cell]]) -> None:
        cells = {(r, c): cell for r, row in enumerate(rows) for c, cell in enumerate(row)}
        if (len(rows), self.width()) != (self.rowCount(), self._width):
            self._heights.clear()
            self._width = self.width()
        self.setRowCount(len(rows))
        for place, cell in cells.items():
            if self._cells.get(place) == cell:
                continue
            if (item := self.item(*place)) is None:
                self.setItem(*place, item := QtWidgets.QTableWidgetItem())
            item.setText(cell.text)
            item.setToolTip(look.as_rich_text(cell.tip or cell.text))
            item.setForeground(QtGui.QColor(cell.colour))
            item.setBackground(QtGui.QColor(cell.shade))
            font = item.font()
            font.setBold(cell.bold)
            item.setFont(font)
        self._cells = cells
        self.resizeRowsToContents()
        # It shrinks late, or the plots would jump with each change of words.
        needed = self.horizontalHeader().sizeHint().height() + self.verticalHeader().length() + 4
        self._heights.append(min(needed, self._tallest))
        self.setFixedHeight(max(self._heights))


class ModelTable(Table):
    ticked = QtCore.Signal(str, bool)

    def __init__(self) -> None:
        first = {'Model': 22, 'Level': 13, 'Trust (baseline)': 20, 'Skill': 9, 'Finding': 0}
        diagnostics = {f'{one.title} ({one.unit})': 11 for one in METRICS.values()}
        super().__init__({**first, **diagnostics, 'Scored': 13})
        self._metrics = dict(enumerate(METRICS.values(), len(first)))
        tips = {column: metric.explanation for column, metric in self._metrics.items()}
        for column, tip in {2: _TRUST, 3: _SKILL, **tips}.items():
            self.horizontalHeaderItem(column).setToolTip(tip)
        self._names: list[str] = []
        self.itemChanged.connect(self._on_change)

    def set_target(self, *, has_target: bool) -> None:
        """Without a target, the columns that need one are hidden."""
        for column, metric in self._metrics.items():
            self.setColumnHidden(column, metric.needs_target and not has_target)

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


def _level(state: Badge) -> Cell:
    return Cell(state.text, shade=state.colour)


def _explained(summary: str, findings: Sequence[Any]) -> str:
    named = (f'{one.fault}: {one.evidence}. {view.advice(one)}' for one in findings)
    return '\n\n'.join([*named, summary])


def _model_row(model: Any, style: Style, why: str) -> list[Cell]:
    name = Cell(f'{style.sign} {model.name}', model.name, colour=style.colour)
    state = badge(STALE) if why else look.model_badge(model)
    if why or state is STANDBY:
        blank, reason = Cell(''), Cell(why or model.standby)
        return [name, _level(state), blank, blank, reason, *[blank] * (len(METRICS) + 1)]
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
        _level(state),
        _headline(model, model.trust, _trust(model), f'{model.summary}\n\n{_TRUST}'),
        _headline(model, model.skill, f'{round(model.skill, 2) + 0:.2f}', _SKILL),
        Cell(words, _explained(model.summary, model.findings)),
        *(readings.get(key, Cell('no data', colour=look.FAINT)) for key in METRICS),
        Cell(f'{model.scored} of {model.received}{share}', unscored),
    ]


def _trust(model: Any) -> str:
    own = f'{"≥ " * model.trust_at_least}{model.trust:.3g} s'
    return own if math.isnan(model.trust_baseline) else f'{own} ({model.trust_baseline:.3g} s)'


def _headline(model: Any, value: float, text: str, tip: str) -> Cell:
    if math.isnan(value):
        return Cell('no data', colour=look.FAINT)
    if model.level >= look.ERROR:
        # A good figure must not vouch for a model that is broken, or not judged.
        return Cell(f'{badge(model.level).sign} {text}', tip, badge(model.level).colour)
    return Cell(text, tip, bold=True)


def _reading(one: Any) -> Cell:
    metric = METRICS[one.name]
    found = Diagnostic(one.value, 0, one.baseline, note=one.note)
    tip = str(view.Reading(metric, metric.described(), found, ''))
    figure = '<0.0001' if one.value < 1e-4 else f'{round(one.value, 4):.3g}'
    return Cell(f'{badge(one.level).sign} {figure}', tip, badge(one.level).colour)


class AlarmTable(Table):
    """The alarms of this flight: those that stand, and then the newest first."""

    def __init__(self) -> None:
        super().__init__({'Time (s)': 19, 'Who': 14, 'Level': 10, 'Alarm': 0}, tallest=140)

    def show_alarms(self, alarms: Sequence[Any], *, current: bool) -> None:
        """Unless they are `current`, nobody knows whether one still stands."""
        rows = []
        for one in sorted(alarms, key=lambda x: (math.isnan(x.end), x.start), reverse=True):
            state, stands = badge(one.level), current and math.isnan(one.end)
            end = '?' if math.isnan(one.end) else f'{one.end:.1f}'
            when = f'since {one.start:.1f}, stands' if stands else f'{one.start:.1f} to {end}'
            shade = state.colour if stands else 'white'
            others = (Cell(text, shade=shade) for text in (one.who, state.text, one.text))
            rows.append([Cell(when, shade=shade, bold=stands), *others])
        none = Cell('No alarm so far.' * current, colour=look.FAINT)
        self.fill(rows or [[*[Cell('')] * 3, none]])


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
            rows.append([Cell(one.probe), _level(badge(one.level if current else STALE)), words])
        self.fill(rows)
