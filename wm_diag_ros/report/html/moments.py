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
from wm_diag_ros.engine.scores import WORST_BLOCKS
from wm_diag_ros.report.html.thinning import outline, peaks

MOST_DETAILED = 12
"""Recordings of a fleet whose single predictions are drawn."""
_POINTS = 90_000
"""For a whole page, at about 15 bytes each. Plotly's script is 4.7 of its 8 MB."""
_MOST_IN_A_LINE = 10_000
_WORST = 5
_SKETCHED = 120
"""Moments on a whole page, at about 4 kB each."""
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
    paths: Floats | None
    """(4, points, 3): the way to the start, and the rollout, the baseline and the outcome."""


@dataclass
class Detail:
    lines: dict[tuple[str, int], tuple[Floats, Floats]]
    """Time and error, by step ('first', 'last') and by column (MODEL, BASELINE)."""
    path: Floats
    """Time, error at the horizon, and where the vehicle then was, by the truth topic if any."""
    worst: list[Moment]
    thinned: bool


def details(models: Mapping[str, Evidence], recordings: int = 1) -> dict[str, Detail]:
    """Of one of so many recordings, which share the page."""
    shares = min(recordings, MOST_DETAILED) * max(len(models), 1)
    most = min(_POINTS // (5 * shares), _MOST_IN_A_LINE)
    sketched = max(_SKETCHED // shares, 1)
    return {name: _detail(one, most, sketched) for name, one in models.items() if len(one.scores)}


def _detail(evidence: Evidence, most: int, sketched: int) -> Detail:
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
    command, paths, place = map(scores.column, ('command', 'paths', 'place'))
    if paths is None:
        return detail
    place = scores.column('outcome') if place is None else place
    rows = reached[peaks(error[reached], max(most // 5, 1))]
    detail.path = np.column_stack([time[rows], error[rows], place[rows]])
    # Only the worst of each block is sure to have its paths, wherever the batches were cut.
    kept = reached[np.array([one is not None for one in paths[reached]], bool)]
    ranked = kept[np.argsort(-error[kept], kind='stable')]
    firsts = np.unique(scores.time[ranked] // BLOCK, return_index=True)[1]
    ranked = ranked[np.sort(firsts)[:WORST_BLOCKS]]
    while len(ranked) and len(detail.worst) < _WORST:
        row = ranked[0]
        given = [] if command is None else _named(command[row])
        _, predicted, _, outcome = paths[row][:, -1].tolist()
        drawn = paths[row] if len(detail.worst) < sketched else None
        size, beside = last[row, :2].tolist()
        detail.worst.append(Moment(time[row], given, predicted, outcome, size, beside, drawn))
        # Its neighbours share its error, and would tell of the same event.
        ranked = ranked[np.abs(scores.time[ranked] - scores.time[row]) >= BLOCK]
    return detail


def _named(command: Floats) -> list[tuple[str, float, str]]:
    return [
        (name, float(value), unit)
        for space, names in STANDARD_SPACES.items()
        for name, value, unit in zip(names, command[COLUMNS[space]], _UNITS[space], strict=True)
        if np.isfinite(value)
    ]
