"""An audit, as a page."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TextIO

from wm_diag_ros.diagnosis.issues import SEVERITY
from wm_diag_ros.diagnosis.result import Report, plain
from wm_diag_ros.report.html import flight_charts, summary_charts
from wm_diag_ros.report.html.moments import MOST_DETAILED, Detail
from wm_diag_ros.report.html.page import write_page
from wm_diag_ros.report.view import flight_facts


def write_audit(
    stream: TextIO, report: Report, details: Callable[[int], Mapping[str, Detail]]
) -> None:
    """`details` gives those of a recording, by its place in the report."""
    recordings = report.recordings or [report]
    worst_first = sorted(range(len(recordings)), key=lambda index: _rank(recordings[index]))
    write_page(
        stream,
        'audit',
        report=report,
        curves=summary_charts.horizon_curves(plain(report.models)),
        by_recording=summary_charts.d2_by_recording(report.recordings or ()),
        flights={
            index + 1: _flight(recordings[index], details(index))
            for index in sorted(worst_first[:MOST_DETAILED])
        },
    )


def _rank(report: Report) -> tuple[bool, int, float]:
    d2 = [one.value for result in report.models.values() if (one := result.metrics.get('d2'))]
    return not report.models, -SEVERITY[report.level], -max(d2, default=0.0)


def _flight(report: Report, details: Mapping[str, Detail]) -> dict[str, Any]:
    highest = max((one.worst[0].error for one in details.values() if one.worst), default=0.0)
    return {
        'report': report,
        'facts': flight_facts(report.flight, report.breaks) if report.flight else [],
        'spreads': {
            name: summary_charts.spread_coverage(one) for name, one in report.models.items()
        },
        'occlusions_marked': len(flight_charts.occlusions(report)),
        'models': {
            name: {
                'detail': detail,
                'timeline': flight_charts.timeline(report, report.models[name], detail),
                'paths': flight_charts.paths(report.models[name], detail, highest),
                'd3': summary_charts.d3_by_length(report.models[name]),
            }
            for name, detail in details.items()
        },
    }
