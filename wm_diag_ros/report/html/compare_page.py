"""A comparison, as a page."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TextIO

from wm_diag_ros.diagnosis.result import plain
from wm_diag_ros.report.html import charts
from wm_diag_ros.report.html.charts import Json, axis, figure
from wm_diag_ros.report.html.page import write_page
from wm_diag_ros.report.html.summary_charts import horizon_curves

_SIDES = ('before', 'after')
_MARKERS = {
    'better': (charts.GREEN, 'triangle-left'),
    'worse': (charts.RED, 'triangle-right'),
    'same': (charts.GREY, 'circle'),
    'unknown': (charts.GREY, 'circle-open'),
}


def write_comparison(stream: TextIO, comparison: Any, reports: Mapping[str, Json]) -> None:
    """`reports` holds each side's JSON files, by their names."""
    result = plain(comparison)
    audits, probes = (
        {side: reports[side].get(file, {}) for side in _SIDES}
        for file in ('report.json', 'probes.json')
    )
    models = []
    for one in result['models'].values():
        rows = _rows(one['evidence'])
        sides = {side: audits[side].get('models', {}).get(one[side]) for side in _SIDES}
        sides = {side: found for side, found in sides.items() if found}
        drawn = {'rows': rows, 'changes': _changes(rows), 'curves': horizon_curves(sides)}
        models.append({**one, **drawn, 'sides': sides})
    write_page(
        stream,
        'compare',
        result=result,
        models=models,
        reference_rows=_rows(result['reference']['evidence']) if result['reference'] else [],
        settings={side: (audits[side] or probes[side]).get('settings', {}) for side in _SIDES},
    )


def _rows(evidence: Json) -> list[Json]:
    return [
        {**one, 'key': key}
        for name, kind in evidence.items()
        for key, one in (kind['parts'] or {name: kind}).items()
    ]


def _changes(rows: Sequence[Json]) -> Json | None:
    """As shares, so that millimetres and metres fit one axis. Of the larger, as either may be 0."""
    data = []
    for change, (colour, symbol) in _MARKERS.items():
        if not (chosen := {at: row for at, row in enumerate(rows) if row['change'] == change}):
            continue
        shares, intervals = [], []
        for row in chosen.values():
            factor = 100 / max(row['before'], row['after'], 1e-6)
            shares.append(factor * row['difference'])
            intervals.append(row['ci95'] and [factor * end for end in row['ci95']])
        style = {
            'marker': {'color': colour, 'symbol': symbol, 'size': 11},
            'error_x': charts.whiskers(shares, intervals),
            'hovertemplate': '%{x:+.1f}%',
        }
        data.append(charts.trace(change, shares, list(chosen), 'markers', **style))
    x = axis(
        'after minus before<br>(% of the larger of the two)',
        zerolinecolor=charts.GREY,
        # No share is beyond 100, but the interval of a model that diverges may be.
        autorangeoptions={'include': [-10, 10], 'clipmin': -150, 'clipmax': 150},
    )
    y = charts.rows_axis([row['label'] for row in rows])
    return figure(data, x, y, 115 + 26 * len(rows)) if data else None
