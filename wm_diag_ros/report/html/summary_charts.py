"""The figures that a report's own numbers give."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from wm_diag_ros.core.arrays import Ints
from wm_diag_ros.diagnosis.result import ModelResult, Report
from wm_diag_ros.engine.quantities import QUANTITIES
from wm_diag_ros.report.html import charts
from wm_diag_ros.report.html.charts import GREY, Json, axis, figure, from_zero, trace

_MOST_STEPS = 100


def horizon_curves(models: Mapping[str, Json]) -> list[Json]:
    """Of models as report.json holds them, which is how a comparison finds them."""
    figures = []
    for kind, quantity in QUANTITIES.items():
        data, unit = [], quantity.unit
        for index, (name, result) in enumerate(models.items()):
            if not (curve := result['curves'].get(kind)):
                continue
            steps = _steps(len(curve['mean']))
            lead, marker = result['dt'] * (steps + 1), charts.marker(index, 5)
            for what, dash in (('mean', 'solid'), ('p95', 'dot')):
                style = {
                    'line': {'color': marker['color'], 'dash': dash},
                    'marker': {**marker, 'maxdisplayed': 10},
                    'legendgroup': str(index),
                    'showlegend': what == 'mean',
                    'hovertemplate': f'{what}: %{{y}} {unit} at %{{x}} s',
                }
                mode = 'lines+markers' if what == 'mean' or len(steps) == 1 else 'lines'
                data.append(
                    trace(name, lead, np.array(curve[what], np.float64)[steps], mode, **style)
                )
        if data and kind == 'position':
            data += _baselines(models)
        if data:
            y = from_zero(f'{kind.replace("_", " ")} error ({unit})')
            figures.append(figure(data, from_zero('time ahead (s)'), y))
    return figures


def _baselines(models: Mapping[str, Json]) -> list[Json]:
    """Only at D2's step, where it is scored. Each model has its own samples, so its own point."""
    lead = [result['lead'] for result in models.values() if result['d2']]
    error = [result['d2']['baseline'] for result in models.values() if result['d2']]
    style = {'marker': {'color': GREY, 'symbol': 'x', 'size': 9}, 'hovertemplate': '%{y} m'}
    return [trace('baseline', lead, error, 'markers', **style)] if lead else []


def d3_by_length(result: ModelResult) -> Json | None:
    if not result.occlusions:
        return None
    duration, *errors = np.array(
        [(one.duration, one.frozen, one.baseline, one.error) for one in result.occlusions]
    ).T
    markers = {
        'where last seen': {'color': GREY, 'symbol': 'square-open', 'size': 7},
        'baseline: constant velocity': {'color': GREY, 'symbol': 'x', 'size': 7},
        'model': charts.marker(0, 8),
    }
    hover = '%{y} m after %{x} s hidden'
    data = [
        trace(name, duration, error, 'markers', marker=marker, hovertemplate=hover)
        for (name, marker), error in zip(markers.items(), errors, strict=True)
    ]
    return figure(data, from_zero('length of the occlusion (s)'), from_zero('target error (m)'))


def spread_coverage(result: ModelResult) -> Json | None:
    if not result.calibration:
        return None
    data, coverage = [], result.calibration.coverage
    for index, (level, held) in enumerate(coverage.items()):
        steps, marker = _steps(len(held)), {**charts.marker(index, 5), 'maxdisplayed': 10}
        lead, percent = result.dt * (steps + 1), 100 * np.array(held)[steps]
        data.append(trace(f'its {level}% interval', lead, percent, 'lines+markers', marker=marker))
    y = axis('holds the truth (%)', range=[0, 102], tickvals=[0, *map(int, coverage)])
    return figure(data, from_zero('time ahead (s)'), y)


def _steps(count: int) -> Ints:
    """Curves are smooth, and may have thousands of steps."""
    return np.unique(np.linspace(0, count - 1, _MOST_STEPS).round().astype(np.int64))


def d2_by_recording(recordings: Sequence[Report]) -> Json | None:
    data = []
    names = dict.fromkeys(name for report in recordings for name in report.models)
    for index, name in enumerate(names):
        found = {
            number: d2
            for number, report in enumerate(recordings, 1)
            if name in report.models and (d2 := report.models[name].metrics.get('d2'))
        }
        if found:
            values = [d2.value for d2 in found.values()]
            style = {
                'marker': charts.marker(index, 8),
                'error_y': charts.whiskers(values, [d2.ci95 for d2 in found.values()]),
                'hovertemplate': 'recording %{x}: %{y} m',
            }
            data.append(trace(name, list(found), values, 'markers', **style))
    x = axis('recording (number in the table)', dtick=1 + len(recordings) // 20, zeroline=False)
    return figure(data, x, from_zero('D2, error at the horizon (m)')) if data else None
