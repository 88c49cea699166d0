"""The figures that a report's own numbers give."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from statistics import median_low
from typing import Any

import numpy as np

from wm_diag_ros.core.arrays import Ints
from wm_diag_ros.diagnosis.result import Diagnostic, ModelResult, Report
from wm_diag_ros.engine.conditions import USUAL
from wm_diag_ros.engine.quantities import QUANTITIES
from wm_diag_ros.report.html import charts
from wm_diag_ros.report.html.charts import GREY, Json, axis, figure, from_zero, trace

_MOST_STEPS = 100


def horizon_curves(models: Mapping[str, Json]) -> list[Json]:
    """Of models as report.json holds them, which is how a comparison finds them."""
    return [
        _horizon(kind, models)
        for kind in QUANTITIES
        if any(result['curves'].get(kind) for result in models.values())
    ]


def _horizon(kind: str, models: Mapping[str, Json]) -> Json:
    unit, reach, tolerance = QUANTITIES[kind].unit, 0.0, 0.0
    data: list[Json] = []
    beside: list[Json] = []
    peaks = {}
    for index, (name, result) in enumerate(models.items()):
        if not (curve := result['curves'].get(kind)):
            continue
        own = _curves(name, result['dt'], curve['mean'], curve['p95'], unit, index)
        data += own
        peaks[name] = charts.peak(value for one in own for value in one['y'])
        # Each model has its own samples, and so its own baseline.
        beside += _curves(
            'baseline', result['dt'], curve.get('baseline'), curve.get('baseline_p95'), unit
        )
        reach = max(reach, result['dt'] * len(curve['mean']))
        if kind == 'position' and result.get('trust'):
            tolerance = result['trust']['tolerance']
    for one in beside[1:]:
        one['showlegend'] = False
    if tolerance:
        line = {'color': charts.RED, 'dash': 'dash', 'width': 1}
        beside.append(trace('tolerance', [0, reach], [tolerance] * 2, 'lines', line=line))
    # The crossing of the tolerance must stay in view, even if every model diverges.
    usual = charts.peak(value for one in beside for value in one['y'])
    usual = usual if tolerance else max(usual, min(peaks.values()))
    y, note = from_zero(f'{kind.replace("_", " ")} error ({unit})'), ''
    if top := charts.ceiling(list(peaks.values()), usual):
        y['range'] = [0, top]
        off = (f'{name} reaches {size:.3g} {unit}' for name, size in peaks.items() if size > top)
        note = f'Off the scale: {"; ".join(off)}.'
    return figure([*beside, *data], from_zero('time ahead (s)'), y, note=note)


def _curves(
    name: str, dt: float, mean: Any, p95: Any, unit: str, index: int | None = None
) -> list[Json]:
    """Those that are known. `index` is the model's, and the baseline has none."""
    marker = {'color': GREY} if index is None else charts.marker(index, 5)
    found = []
    for what, values, dash in (('mean', mean, 'solid'), ('p95', p95, 'dot')):
        if all(value is None for value in values or ()):
            continue
        steps = _steps(len(values))
        style = {
            'line': {'color': marker['color'], 'dash': dash},
            'marker': {**marker, 'maxdisplayed': 10},
            'legendgroup': str(index),
            'showlegend': what == 'mean',
            'hovertemplate': f'{what}: %{{y}} {unit} at %{{x}} s',
        }
        marked = (what == 'mean' and index is not None) or len(steps) == 1
        mode = 'lines+markers' if marked else 'lines'
        found.append(trace(name, dt * (steps + 1), np.array(values, float)[steps], mode, **style))
    return found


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
    """Numbered in the order given."""
    models: dict[str, dict[int, Diagnostic]] = {}
    for number, report in enumerate(recordings, 1):
        for name, result in report.models.items():
            if (d2 := result.metrics.get('d2')) and math.isfinite(d2.value):
                models.setdefault(name, {})[number] = d2
    if not models:
        return None
    every = [d2 for found in models.values() for d2 in found.values()]
    best = min(median_low(d2.value for d2 in found.values()) for found in models.values())
    usual = max(best, median_low(charts.peak([d2.baseline]) for d2 in every))
    top = charts.ceiling([charts.peak([d2.value, *(d2.ci95 or ())]) for d2 in every], usual)
    data = []
    for index, (name, found) in enumerate(models.items()):
        values, marker = np.array([d2.value for d2 in found.values()]), charts.marker(index, 10)
        off = values > (top or math.inf)
        intervals = [None if out else d2.ci95 for d2, out in zip(found.values(), off, strict=True)]
        style = {
            'marker': {**marker, 'symbol': np.where(off, 'arrow-up', marker['symbol']).tolist()},
            'error_y': charts.whiskers(values, intervals),
            'customdata': charts.numbers(values),
            'hovertemplate': 'recording %{x}: %{customdata} m',
        }
        data.append(trace(name, list(found), np.where(off, top or 0, values), 'markers', **style))
    x = axis('recording (number in the table)', dtick=1 + len(recordings) // 20, zeroline=False)
    y = from_zero('D2, error at the horizon (m)', **({'range': [0, 1.02 * top]} if top else {}))
    note = 'An arrow at the top is off the scale. The table has its figure.' * bool(top)
    return figure(data, x, y, note=note)
