"""When and where in a flight a model was wrong."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.frames import turned
from wm_diag_ros.diagnosis.result import ModelResult, Report
from wm_diag_ros.engine.quantities import BASELINE, MODEL
from wm_diag_ros.report.html import charts
from wm_diag_ros.report.html.charts import BLUE, GREY, RED, Json, axis, figure, from_zero, trace
from wm_diag_ros.report.html.moments import Detail
from wm_diag_ros.report.html.sketches import Sketch, scale_for, sketch
from wm_diag_ros.report.view import break_of

_LINES = {BASELINE: ('baseline: constant velocity', GREY, 1), MODEL: ('model', BLUE, 1.5)}
_HEAT = [[0, '#f6d55c'], [0.35, '#f08a24'], [0.7, '#d62f4b'], [1, '#8e2fc9']]
_TIME = 'start of the prediction (s of flight time)'
_MOMENT = ('before', 'rollout', 'baseline', 'outcome')
_MOMENT_HEIGHT = 130
_LEAST_ERROR = 1e-3


def occlusions(report: Report) -> list[tuple[float, float]]:
    """Start and end of those on which any model was scored."""
    models = report.models.values()
    return sorted({(one.time - one.duration, one.time) for m in models for one in m.occlusions})


def timeline(report: Report, result: ModelResult, detail: Detail) -> Json:
    data = _marks(report)
    for (step, column), (time, error) in detail.lines.items():
        name, colour, width = _LINES[column]
        style = {
            'line': {'color': colour, 'width': width},
            'yaxis': 'y2' if step == 'last' else 'y3',
            'legendgroup': name,
            'showlegend': step == 'first',
            'hovertemplate': '%{y} m at %{x} s',
        }
        data.append(trace(name, time, error, 'lines' if time[1:].size else 'markers', **style))
    worst = [one.time for one in detail.worst], [one.error for one in detail.worst]
    data.append({**_numbered(*worst), 'yaxis': 'y2'})
    seconds = report.flight.seconds if report.flight else 0
    # The marks have an axis of their own, behind both panels. Only time zooms.
    return figure(
        data,
        axis(_TIME, anchor='y3', **({'range': [0, seconds]} if seconds else {})),
        {'range': [0, 1], 'visible': False, 'fixedrange': True},
        height=420,
        yaxis2=from_zero(f'error at {result.lead:.3g} s (m)', domain=[0.45, 1], fixedrange=True),
        yaxis3=from_zero('one-step error (m)', domain=[0, 0.39], fixedrange=True),
    )


def _marks(report: Report) -> list[Json]:
    """One trace for each kind, as thousands of shapes would be slow."""
    marks = []
    if hidden := occlusions(report):
        x = [time for start, end in hidden for time in (start, start, end, end)]
        fill = {'fill': 'toself', 'fillcolor': 'rgba(230,159,0,0.22)', 'hoverinfo': 'skip'}
        marks.append(trace('target hidden', x, [0, 1, 1, 0] * len(hidden), 'none', **fill))
    if breaks := report.breaks:
        x = [time for one in breaks for time in (one.time, one.time, math.nan)]
        style = {
            'line': {'color': RED, 'dash': 'dash', 'width': 1},
            'text': [text for one in breaks for text in ('', break_of(one), '')],
            'hovertemplate': 'at %{x} s: %{text}<extra></extra>',
        }
        marks.append(trace('break', x, [0, 1, math.nan] * len(breaks), 'lines', **style))
    return marks


def colour_scales(details: Mapping[str, Detail]) -> dict[str, float]:
    """The error at which each model's colours end. They share it, but for those far worse."""
    peaks = {name: one.worst[0].error if one.worst else 0.0 for name, one in details.items()}
    usual = max(min(filter(None, peaks.values()), default=0.0), _LEAST_ERROR)
    shared = charts.peak(one for one in peaks.values() if one <= charts.OFF_SCALE * usual)
    return {name: max(one, shared, _LEAST_ERROR) for name, one in peaks.items()}


def moment(paths: Floats) -> list[Sketch]:
    """One prediction from above and from the side, at one scale, flying to the right."""
    moved = paths - paths[3, -1]  # not the start, which bare arrays may lack
    east, north, _ = np.nan_to_num(paths[3, -1] - paths[0, 0])
    moved = turned(moved, -math.atan2(north, east))
    views = {'from above': moved[..., :2], 'from the side': moved[..., ::2]}
    scale = scale_for([one.reshape(-1, 2) for one in views.values()], _MOMENT_HEIGHT)
    return [
        sketch(
            view, dict(zip(_MOMENT, one, strict=True)), one.reshape(-1, 2), scale, _MOMENT_HEIGHT
        )
        for view, one in views.items()
    ]


def paths(result: ModelResult, detail: Detail, highest: float) -> list[Json]:
    """From above and from the side. The colours end at the error `highest`."""
    if not len(detail.path):
        return []
    # The largest errors are drawn last, so that a later lap cannot hide them.
    time, error, east, north, up = detail.path[detail.path[:, 1].argsort()].T
    worst = np.array([(one.time, *one.outcome) for one in detail.worst]).T
    marker = {
        'color': charts.numbers(error),
        'colorscale': _HEAT,
        'cmin': 0,
        'cmax': highest,
        'size': 6,
        'colorbar': {
            'title': {'text': f'error at {result.lead:.3g} s (m)', 'side': 'right'},
            'thickness': 12,
            'outlinewidth': 0,
        },
    }
    dots = {
        'mode': 'markers',
        'marker': marker,
        'hovertemplate': '%{marker.color} m<extra></extra>',
    }
    above = {
        **dots,
        'marker': {**marker, 'showscale': False},
        'x': charts.places(east),
        'y': charts.places(north),
    }
    side = {**dots, 'x': charts.places(time), 'y': charts.places(up)}
    views = (
        ([above, _numbered(worst[1], worst[2])], 'east (m)', axis('north (m)', scaleanchor='x')),
        ([side, _numbered(worst[0], worst[3])], _TIME, axis('up (m)')),
    )
    return [figure(data, axis(x), y, 360, showlegend=False) for data, x, y in views]


def _numbered(x: Sequence[float], y: Sequence[float]) -> Json:
    return {
        'name': 'worst moments',
        'x': charts.places(x),
        'y': charts.numbers(y, '%.10g'),
        'mode': 'markers+text',
        'text': [str(rank + 1) for rank in range(len(x))],
        'textposition': 'top center',
        'textfont': {'size': 13},
        'marker': {
            'symbol': 'circle-open',
            'size': 11,
            'color': charts.GREEN,
            'line': {'width': 2},
        },
        'cliponaxis': False,
        'hoverinfo': 'skip',
    }
