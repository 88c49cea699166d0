"""How each diagnostic responds to each fault, as a page."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TextIO

from wm_diag_ros.diagnosis.result import plain
from wm_diag_ros.engine.metrics import METRICS
from wm_diag_ros.report.html import charts
from wm_diag_ros.report.html.charts import BLUE, GREY, Json, axis, figure, trace
from wm_diag_ros.report.html.page import write_page

_SIZES = {'drift': 'drift (m a step)', 'jitter': 'jitter (m a step)', 'forget': 'share forgotten'}


def write_selftest(stream: TextIO, result: Mapping[str, Any]) -> None:
    result = plain(result)
    table = result['table']
    responses = {
        fault: {key: _response(table, fault, key) for key in table[0]['published']}
        for fault in dict.fromkeys(row['fault'] for row in table[1:])
    }
    write_page(stream, 'selftest', result=result, responses=responses)


def _response(table: Sequence[Json], fault: str, key: str) -> Json:
    rows = [table[0], *(row for row in table if row['fault'] == fault)]
    styles = {
        'published': ('markers', {'color': GREY, 'symbol': 'square-open', 'size': 12}),
        'measured': ('lines+markers', {'color': BLUE, 'size': 6}),
    }
    sizes = [row['size'] for row in rows]
    data = [
        trace(name, sizes, [row[name][key] for row in rows], mode, marker=marker, cliponaxis=False)
        for name, (mode, marker) in styles.items()
    ]
    # One scale down each column, so that a flat line means blind.
    top = max(row[name][key] or 0 for row in table for name in styles)
    y = axis(f'{METRICS[key].title} (m)', range=charts.numbers([-0.08 * top, 1.1 * top]))
    return figure(data, axis(_SIZES.get(fault, 'size')), y, 190, showlegend=False)
