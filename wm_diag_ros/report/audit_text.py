"""An audit, in the terminal."""

from __future__ import annotations

from rich.console import Console
from rich.text import Text

from wm_diag_ros.diagnosis.result import ModelResult, Problem, Report
from wm_diag_ros.diagnosis.wording import all_codes
from wm_diag_ros.report import view
from wm_diag_ros.report.terminal import Columns, Row, finding_rows, labelled, level_text
from wm_diag_ros.report.view import figure


def show_report(out: Console, report: Report) -> None:
    """The models first, and then the flight. Of several recordings, each and then all together."""
    for part in report.recordings or ():
        show_report(out, part)
        out.print()
    read = sum(not part.failed for part in report.recordings or ())
    pooled = f'{"Only" if report.failed else "All"} {read} recordings, weighed alike'
    for name, result in report.models.items():
        _show_model(out, name, result, report, report.recording or pooled)
        out.print()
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
        rows += map(_problem_row, report.problems)
    lacking = [f'not audited: {path}: {why}' for path, why in report.failed.items()]
    rows += [(level_text('error'), x) for x in report.missing + lacking * bool(report.recordings)]
    out.print(labelled(rows))
    if report.standings:
        out.print()
        _show_table(out, view.ranking(report.standings))


def _problem_row(problem: Problem) -> Row:
    """With the codes that `rules.off` takes."""
    code = f' [{problem.code}]' * (problem.code.partition(',')[0] in all_codes())
    return level_text(problem.level), problem.text + code


def _show_table(out: Console, rows: list[list[str]]) -> None:
    if rows:
        shown = Columns(rows[0][:2], rows[0][2:])
        for row in rows[1:]:
            shown.add_row(*row)
        out.print(shown)


def _show_model(out: Console, name: str, result: ModelResult, report: Report, where: str) -> None:
    whose = f' on {where}' * (not report.recordings) or f': {where}'
    out.print(Text.assemble(level_text(result.level), ' ', (name, 'bold'), whose), soft_wrap=True)
    for sentence in view.verdict(result):
        out.print(sentence)
    rows: list[Row] = [*map(_problem_row, view.grouped(result.problems, report.recordings))]
    if rows := [*rows, *finding_rows(result.findings), *view.places(result)]:
        out.print()
        out.print(labelled(rows))
    lacking: dict[str, list[str]] = {}
    if result.metrics:
        readings = view.readings(result, has_target=bool(report.settings.get('target.topic')))
        out.print()
        _show_table(out, view.curve_table(result))
        out.print()
        _show_metrics(out, readings)
        for reading in (one for one in readings if not one.found):
            lacking.setdefault(reading.why_absent, []).append(reading.metric.title)
    notes = {one.note for one in result.metrics.values() if one.level in (None, 'ok')} - {''}
    rows = [(', '.join(titles), f'not measured: {why}') for why, titles in lacking.items()]
    rows += [*view.model_facts(report, result), *view.claims(result)]
    out.print()
    out.print(labelled([*rows, *(('note', note) for note in (*result.notes, *sorted(notes)))]))


def _show_metrics(out: Console, readings: list[view.Reading]) -> None:
    numbers = Columns(['', '', ''], ['value', '95% interval', 'baseline', 'n'], ['level'])
    for metric, meaning, one, _ in readings:
        if one:
            spread = '-'.join(map(figure, one.ci95)) if one.ci95 else '-'
            cells = figure(one.value), spread, figure(one.baseline), f'{one.n:,}'
            numbers.add_row(metric.title, meaning, metric.unit, *cells, level_text(one.level))
        else:
            numbers.add_row(metric.title, meaning, '', '-', style='dim')
    out.print(numbers)
