"""The probes, as a page."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TextIO

from wm_diag_ros.probes.probe import SOURCES
from wm_diag_ros.report.html import charts
from wm_diag_ros.report.html.charts import BLUE, Json, figure, from_zero
from wm_diag_ros.report.html.page import number, write_page

# A probe is drawn as the first of these whose figures it has: axis title, factor, bars.
_BARS = (
    (
        'share of the cases (%); lower is better',
        100,
        {
            'optimism': 'failures missed',
            'pass_through': 'missed, and flown through',
            'false_alarms': 'false alarms',
        },
    ),
    (
        'change of the prediction (m)',
        1,
        {
            'zero': 'commands set to zero',
            'reversed': 'commands reversed',
            'random': 'random commands',
            'spread': 'the same commands again',
        },
    ),
    (
        'change of the prediction (m); lower is better',
        1,
        {'moved': 'moved elsewhere', 'turned': 'turned', 'spread': 'asked again'},
    ),
    ('separation (% of the true one); 100 is right', 100, {'ratio': 'opposite velocities'}),
)


def write_probes(stream: TextIO, report: Mapping[str, Any]) -> None:
    figures = {name: _bars(found or {}) for name, found in report['probes'].items()}
    write_page(stream, 'probe', report=report, figures=figures, sources=SOURCES)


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
            return figure([bars], x, y, 80 + 30 * len(values), showlegend=False)
    return None
