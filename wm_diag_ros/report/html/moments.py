"""What a page shows of a model's single predictions. It is small, however long the flight."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Floats
from wm_diag_ros.core.commands import COLUMNS, STANDARD_SPACES
from wm_diag_ros.core.ledger import Evidence
from wm_diag_ros.core.scoring import BASELINE, MODEL
from wm_diag_ros.core.statistics import BLOCK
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
    return {name: _detail(one, most) for name, one in models.items() if len(one.errors)}


def _detail(evidence: Evidence, most: int) -> Detail:
    errors, outcomes = evidence.errors, evidence.outcomes
    order = np.argsort(errors.time, kind='stable')
    # As in D2, errors at different leads do not mix.
    full = (errors.last_step == errors.last_step.max()) & np.isfinite(errors.last[:, MODEL])
    reached, time = order[full[order]], errors.time / SECOND
    lines = {
        (step, column): outline(time[rows], beside[rows, column], most)
        for step, rows, beside in (('last', reached, errors.last), ('first', order, errors.first))
        for column in (BASELINE, MODEL)
    }
    detail = Detail(lines, np.empty((0, 5)), [], thinned=len(errors) > most)
    if outcomes is None:
        return detail
    error = errors.last[:, MODEL]
    rows = reached[peaks(error[reached], max(most // 5, 1))]
    detail.path = np.column_stack([time[rows], error[rows], outcomes.outcome[rows]])
    while len(reached) and len(detail.worst) < _WORST:
        row = reached[error[reached].argmax()]
        positions = outcomes.predicted[row].tolist(), outcomes.outcome[row].tolist()
        sizes = errors.last[row, [MODEL, BASELINE]].tolist()
        detail.worst.append(Moment(time[row], _named(outcomes.command[row]), *positions, *sizes))
        # Its neighbours share its error, and would tell of the same event.
        reached = reached[np.abs(errors.time[reached] - errors.time[row]) >= BLOCK]
    return detail


def _named(command: Floats) -> list[tuple[str, float, str]]:
    return [
        (name, float(value), unit)
        for space, names in STANDARD_SPACES.items()
        for name, value, unit in zip(names, command[COLUMNS[space]], _UNITS[space], strict=True)
        if np.isfinite(value)
    ]
