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
    ranked = [recordings[index] for index in worst_first]
    # One that holds no model has nothing to unfold.
    detailed = [at for at, one in enumerate(ranked) if one.models or not report.recordings]
    write_page(
        stream,
        'audit',
        report=report,
        curves=summary_charts.horizon_curves(plain(report.models)),
        ranked=ranked,
        by_recording=summary_charts.d2_by_recording(ranked),
        flights={
            at + 1: _flight(ranked[at], details(worst_first[at])) for at in detailed[:MOST_DETAILED]
        },
        undrawn=len(detailed[MOST_DETAILED:]),
    )


def _rank(report: Report) -> tuple[int, bool, float]:
    d2 = [one.value for result in report.models.values() if (one := result.metrics.get('d2'))]
    level = 'error' if report.missing else report.level
    return -SEVERITY[level], bool(report.models), -max(d2, default=0.0)


def _flight(report: Report, details: Mapping[str, Detail]) -> dict[str, Any]:
    highest = flight_charts.colour_scales(details)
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
                'paths': flight_charts.paths(report.models[name], detail, highest[name]),
                'sketches': [
                    flight_charts.moment(one.paths) for one in detail.worst if one.paths is not None
                ],
                'd3': summary_charts.d3_by_length(report.models[name]),
            }
            for name, detail in details.items()
        },
    }
