"""The figures that a report's own numbers give."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from wm_diag_ros.core.arrays import Ints
from wm_diag_ros.diagnosis.result import ModelResult, Report
from wm_diag_ros.engine.conditions import USUAL
from wm_diag_ros.engine.quantities import QUANTITIES
from wm_diag_ros.report.html import charts
from wm_diag_ros.report.html.charts import GREY, Json, axis, figure, from_zero, trace

_MOST_STEPS = 100


def horizon_curves(models: Mapping[str, Json]) -> list[Json]:
    """Of models as report.json holds them, which is how a comparison finds them."""
    figures = []
    for kind, quantity in QUANTITIES.items():
        data, unit, reach, trust = [], quantity.unit, 0.0, None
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
            if baseline := curve.get('baseline'):
                # Each model has its own samples, and so its own baseline.
                style = {
                    'line': {'color': GREY},
                    'legendgroup': 'baseline',
                    'showlegend': not reach,
                }
                data.append(
                    trace('baseline', lead, np.array(baseline, float)[steps], 'lines', **style)
                )
            reach, trust = max(reach, lead[-1]), result.get('trust')
        if data and kind == 'position' and trust:
            line = {'color': charts.RED, 'dash': 'dash', 'width': 1}
            data.append(
                trace('tolerance', [0, reach], [trust['tolerance']] * 2, 'lines', line=line)
            )
        if data:
            y = from_zero(f'{kind.replace("_", " ")} error ({unit})')
            figures.append(figure(data, from_zero('time ahead (s)'), y))
    return figures


def regime_charts(result: ModelResult) -> list[Json]:
    """D2 and its baseline by each condition that has several bins."""
    figures = []
    for name, bins in result.regimes.items():
        if len(bins) < 2:
            continue
        unit, shown = (USUAL[name].unit.strip(), USUAL[name].shown) if name in USUAL else ('', 1)
        labels = [f'{one.low * shown:.6g} to {one.high * shown:.6g}' for one in bins]
        data = [
            trace(who, range(len(bins)), values, '', type='bar', marker={'color': colour})
            for who, colour, values in (
                ('model', charts.BLUE, [one.value for one in bins]),
                ('baseline', GREY, [one.baseline for one in bins]),
            )
        ]
        title = charts.label(name) + f' ({unit})' * bool(unit)
        x = axis(title, tickvals=list(range(len(bins))), ticktext=labels)
        figures.append(figure(data, x, from_zero('D2 (m)'), 240))
    return figures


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
