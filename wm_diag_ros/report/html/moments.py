"""What a page shows of a model's single predictions. It is small, however long the flight."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Floats
from wm_diag_ros.core.commands import COLUMNS, STANDARD_SPACES
from wm_diag_ros.core.statistics import BLOCK
from wm_diag_ros.engine.evidence import Evidence
from wm_diag_ros.engine.metrics import METRICS
from wm_diag_ros.engine.quantities import BASELINE, MODEL
from wm_diag_ros.report.html.thinning import outline, peaks

MOST_DETAILED = 12
"""Recordings of a fleet whose single predictions are drawn."""
_POINTS = 90_000
"""For a whole page, at about 15 bytes each. Plotly's script is 4.7 of its 8 MB."""
_MOST_IN_A_LINE = 10_000
_WORST = 5
_UNITS = {
    'velocity': ('m/s', 'm/s', 'm/s', 'rad/s'),
    'position': ('m', 'm', 'm', 'rad'),
    'body_rate': ('of 1', 'rad/s', 'rad/s', 'rad/s'),
}


@dataclass
class Moment:
    time: float
    command: list[tuple[str, float, str]]
    """Name, value and unit of all that it controlled."""
    predicted: list[float]
    outcome: list[float]
    error: float
    baseline: float


@dataclass
class Detail:
    lines: dict[tuple[str, int], tuple[Floats, Floats]]
    """Time and error, by step ('first', 'last') and by column (MODEL, BASELINE)."""
    path: Floats
    """Time, error at the horizon, and where the vehicle then was."""
    worst: list[Moment]
    thinned: bool


def details(models: Mapping[str, Evidence], recordings: int = 1) -> dict[str, Detail]:
    """Of one of so many recordings, which share the page."""
    shares = min(recordings, MOST_DETAILED) * max(len(models), 1)
    most = min(_POINTS // (5 * shares), _MOST_IN_A_LINE)
    return {name: _detail(one, most) for name, one in models.items() if len(one.scores)}


def _detail(evidence: Evidence, most: int) -> Detail:
    scores = evidence.scores
    first, last = (evidence.errors(METRICS[name]) for name in ('d1a', 'd2'))
    assert first is not None
    assert last is not None
    order, time, error = (
        np.argsort(scores.time, kind='stable'),
        scores.time / SECOND,
        last[:, MODEL],
    )
    reached = order[np.isfinite(error[order])]
    lines = {
        (step, column): outline(time[rows], beside[rows, column], most)
        for step, rows, beside in (('last', reached, last), ('first', order, first))
        for column in (BASELINE, MODEL)
    }
    detail = Detail(lines, np.empty((0, 5)), [], thinned=len(scores) > most)
    predicted, outcome, command = map(scores.column, ('predicted', 'outcome', 'command'))
    if outcome is None:
        return detail
    rows = reached[peaks(error[reached], max(most // 5, 1))]
    detail.path = np.column_stack([time[rows], error[rows], outcome[rows]])
    while len(reached) and len(detail.worst) < _WORST:
        row = reached[error[reached].argmax()]
        given = [] if command is None else _named(command[row])
        positions, sizes = (predicted[row].tolist(), outcome[row].tolist()), last[row, :2].tolist()
        detail.worst.append(Moment(time[row], given, *positions, *sizes))
        # Its neighbours share its error, and would tell of the same event.
        reached = reached[np.abs(scores.time[reached] - scores.time[row]) >= BLOCK]
    return detail


def _named(command: Floats) -> list[tuple[str, float, str]]:
    return [
        (name, float(value), unit)
        for space, names in STANDARD_SPACES.items()
        for name, value, unit in zip(names, command[COLUMNS[space]], _UNITS[space], strict=True)
        if np.isfinite(value)
    ]
