"""An audit, in the terminal."""

from __future__ import annotations

from rich.console import Console
from rich.text import Text

from wm_diag_ros.diagnosis.result import ModelResult, Report
from wm_diag_ros.report import view
from wm_diag_ros.report.terminal import Row, finding_rows, labelled, level_text, table
from wm_diag_ros.report.view import figure


def show_report(out: Console, report: Report) -> None:
    """Each recording, and then all of them together."""
    for part in report.recordings or ():
        show_report(out, part)
        out.print()
    read = sum(not part.failed for part in report.recordings or ())
    pooled = f'{"Only" if report.failed else "All"} {read} recordings, weighed alike'
    out.print(Text(report.recording or pooled, 'bold'), soft_wrap=True)
    rows: list[Row] = [
        (role.replace('_', ' '), ', '.join(topic) if isinstance(topic, list) else topic)
        for role, topic in report.topics.items()
        if topic and topic != role
    ]
    if report.flight:
        rows += view.flight_facts(report.flight, report.breaks)
    rows += [*view.injected(report.settings), *(('note', note) for note in report.notes)]
    if not report.models:
        rows += [(level_text(problem.level), problem.text) for problem in report.problems]
    out.print(labelled(rows))
    for name, result in report.models.items():
        out.print()
        _show_model(out, name, result, report)
    lacking = [f'not audited: {path}: {why}' for path, why in report.failed.items()]
    if lacking := report.missing + (lacking if report.recordings else []):
        out.print()
        out.print(labelled((level_text('error'), text) for text in lacking))


def _show_model(out: Console, name: str, result: ModelResult, report: Report) -> None:
    out.print(Text.assemble((name, 'bold'), '  ', level_text(result.level)))
    readings = view.readings(result, has_target=bool(report.settings.get('target.topic')))
    rows: list[Row] = [(level_text(problem.level), problem.text) for problem in result.problems]
    rows += [*view.model_facts(result), *view.claims(result)]
    rows += [('note', note) for note in result.notes]
    out.print(labelled(rows))
    if not result.metrics:
        return
    numbers = table(['', '', ''], ['value', '95% interval', 'baseline', 'n'], ['level'])
    for metric, meaning, one, why in readings:
        if one:
            spread = '-'.join(map(figure, one.ci95)) if one.ci95 else '-'
            cells = figure(one.value), spread, figure(one.baseline), f'{one.n:,}'
            numbers.add_row(metric.title, meaning, metric.unit, *cells, level_text(one.level))
        else:
            numbers.add_row(metric.title, meaning, '', '-', why, style='dim')
    out.print(numbers)
    if result.findings:
        out.print()
        out.print(labelled(finding_rows(result.findings)))
