"""The probes, as a page."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TextIO

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.frames import length, turned
from wm_diag_ros.probes.probe import SOURCES, Outcome, Shown, spread
from wm_diag_ros.report.html import charts
from wm_diag_ros.report.html.charts import BLUE, Json, figure, from_zero
from wm_diag_ros.report.html.page import write_page
from wm_diag_ros.report.html.sketches import Sketch, scale_for, sketch
from wm_diag_ros.report.view import number
from wm_diag_ros.world.obstacles import offsets

_CASES, _POINTS, _HEIGHT = 5, 30, 130
_SQUARE = np.array([[-1, -1, 0], [-1, 1, 0], [1, 1, 0], [1, -1, 0]]) / 2

# A probe is drawn as the first of these whose figures it has: axis title, factor, bars.
_BARS = (
    (
        'share of the cases (%)<br>lower is better',
        100,
        {
            'optimism': 'failures missed',
            'pass_through': 'missed, and flown through',
            'false_alarms': 'false alarms',
        },
    ),
    (
        'change of prediction (m)',
        1,
        {
            'zero': 'commands set to zero',
            'reversed': 'commands reversed',
            'random': 'random commands',
            'spread': 'the same commands again',
        },
    ),
    (
        'change of prediction (m)<br>lower is better',
        1,
        {'moved': 'moved elsewhere', 'turned': 'turned', 'spread': 'asked again'},
    ),
    ('separation (% of the truth)<br>100 is right', 100, {'ratio': 'opposite velocities'}),
)


def write_probes(
    stream: TextIO, report: Mapping[str, Any], outcomes: Mapping[str, Outcome]
) -> None:
    """`outcomes` has the rollouts, which the report leaves out."""
    figures = {name: _bars(found or {}) for name, found in report['probes'].items()}
    cases = {
        name: _cases(name, one.shown, report['settings'])
        for name, one in outcomes.items()
        if one.shown
    }
    write_page(stream, 'probe', report=report, figures=figures, cases=cases, sources=SOURCES)


def _cases(probe: str, shown: Shown, settings: Mapping[str, Any]) -> list[Json]:
    """One of each kind that occurred, and more of the first, which is a mistake if any is."""
    alarm = shown.predicted_failure > 0.5
    flags = {
        'missed': shown.doomed & ~alarm,
        'false_alarm': ~shown.doomed & alarm,
        'foreseen': shown.doomed & alarm,
        'control': ~shown.doomed & ~alarm,
    }
    kinds = {kind: np.flatnonzero(rows) for kind, rows in flags.items() if rows.any()}
    cases: list[Json] = []
    for kind, rows in kinds.items():
        longest_first = rows[np.argsort(-length(shown.path[rows, -1] - shown.start[rows]))]
        count = 1 if cases else min(_CASES + 1 - len(kinds), len(rows))
        cases += [
            {'kind': kind, 'of': len(rows), 'sketch': _sketch(probe, shown[row], settings)}
            for row in longest_first[spread(len(rows), count)]
        ]
    return cases


def _sketch(probe: str, case: Shown, settings: Mapping[str, Any]) -> Sketch:
    """A wall from above and to the right, a target to the left, and the ground from the side."""
    steps = np.unique(np.linspace(0, len(case.path) - 1, _POINTS).round().astype(int))
    path = np.vstack([case.start, case.path[steps]]) - case.start
    turn, lines = np.linspace(0, 2 * np.pi, 73), {}
    circle = np.column_stack([np.cos(turn), np.sin(turn)])
    if case.target is not None:
        real, imagined = case.target[:, steps] - case.start
        yaw = np.arctan2(-real[-1, 1], -real[-1, 0])
        line, real, imagined = (turned(one, -yaw)[:, :2] for one in (path, real, imagined))
        lines = {'outcome': real, 'imagined': imagined}
        # The range is a ball, which the drawing cuts at the height where the rollout ends.
        below = case.path[-1, 2] - case.target[0, -1, 2]
        reach = np.sqrt(np.fmax(settings['target.max_range'] ** 2 - below**2, 0))
        solids = [real[-1] + reach * np.vstack([circle, 10 * circle[::-1]])]
        touch = np.vstack([real, real[-1] + [reach, 0]])
    elif probe == 'wall':
        away = offsets(case.start, case.obstacles)
        nearest = -away[length(away).argmin()]
        yaw = np.arctan2(nearest[1], nearest[0])
        corners = [box[:3] + turned(_SQUARE * box[3:6], box[6]) for box in case.obstacles]
        solids = [turned(one - case.start, -yaw)[:, :2] for one in corners]
        line, touch = turned(path, -yaw)[:, :2], turned(nearest, -yaw)[:2]
    else:
        line = turned(path, -np.arctan2(path[-1, 1], path[-1, 0]))[:, ::2]
        touch = np.array([0, -case.start[2]])
        solids = [(_SQUARE[:, :2] - [0, 0.5]) * 1e4 + touch]
    body: Floats = line[-1] + settings['vehicle.radius'] * circle[::3]
    around = np.vstack([line, body, touch])
    view = 'from the side' if probe == 'ground' else 'from above'
    lines |= {'body': body, 'rollout': line}
    return sketch(view, lines, around, scale_for([around], _HEIGHT), _HEIGHT, solids)


def _bars(found: Mapping[str, Any]) -> Json | None:
    for title, factor, names in _BARS:
        if names.keys() <= found.keys():
            values = [round(factor * found[key], 6) for key in names]
            bars = {
                'type': 'bar',
                'orientation': 'h',
                'x': charts.numbers(values),
                'y': list(range(len(values))),
                'text': [number(value) for value in values],
                'textposition': 'outside',
                'cliponaxis': False,
                'marker': {'color': BLUE},
                'hoverinfo': 'skip',
            }
            # Without a floor, a negligible change would fill the chart.
            span = [min(1.2 * min(values), 0), max(1.15 * max(values), 110 if factor > 1 else 0.1)]
            x, y = from_zero(title, range=charts.numbers(span)), charts.rows_axis([*names.values()])
            return figure([bars], x, y, 95 + 30 * len(values), showlegend=False)
    return None
