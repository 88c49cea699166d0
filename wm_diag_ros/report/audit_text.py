"""An audit, in the terminal."""

from __future__ import annotations

import math

from rich.console import Console
from rich.text import Text

from wm_diag_ros.diagnosis.result import DIAGNOSTICS, ModelResult, Report, title
from wm_diag_ros.report.terminal import (
    counted,
    finding_rows,
    flight_rows,
    labelled,
    level_text,
    metres,
    table,
)


def show_report(out: Console, report: Report) -> None:
    for part in report.recordings or ():
        show_report(out, part)
        out.print()
    read = sum(not part.failed for part in report.recordings or ())
    heading = (
        report.recording or f'{"Only" if report.failed else "All"} {read} recordings, weighed alike'
    )
    out.print(Text(heading, 'bold'), soft_wrap=True)
    rows: list[tuple[str | Text, str]] = [
        (role.replace('_', ' '), ', '.join(topic) if isinstance(topic, list) else topic)
        for role, topic in report.topics.items()
        if topic
    ]
    if report.flight:
        rows += flight_rows(report.flight, report.breaks)
    injected = {k: v for k, v in report.settings.items() if k.startswith('inject.') and v}
    rows += [
        ('injected', key.partition('.')[2] + ('' if size is True else f' {size:g}'))
        for key, size in injected.items()
    ]
    rows += [('note', note) for note in report.notes]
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
    coverage = result.coverage
    scored = f'{coverage.scored:,} of {coverage.received:,}'
    rows: list[tuple[str | Text, str]] = [
        *((level_text(problem.level), problem.text) for problem in result.problems),
        ('scored', scored + (f'; not: {counted(coverage.unscored)}' if coverage.unscored else '')),
    ]
    if coverage.scored:
        rollouts = f'{result.conditioning}, steps of {result.dt:.3g} s'
        rollouts += '' if math.isnan(result.rate) else f', {result.rate:.3g} Hz'
        rollouts += '' if math.isnan(result.age) else f', {1000 * result.age:.0f} ms old on arrival'
        rows.append(('rollouts', rollouts))
    if len(result.d3_by_length) > 1:
        bands = (
            f'{metres(band.value)} m for {band.n} '
            + (f'of up to {band.seconds:g} s' if math.isfinite(band.seconds) else 'longer')
            for band in result.d3_by_length
        )
        rows.append(('D3', '; '.join(bands)))
    rows += _analyses(result)
    rows += [('note', note) for note in result.notes]
    found = result.diagnostics()
    for note in dict.fromkeys(one.note for one in found.values() if one.note and not one.level):
        which = ', '.join(title(key) for key, one in found.items() if one.note == note)
        rows.append(('note', f'{which}: {note}'))
    out.print(labelled(rows))
    if not found:
        return

    numbers = table(['', 'metres'], ['value', '95% interval', 'baseline', 'n'], ['level'])
    for key, meaning in DIAGNOSTICS.items():
        if key == 'd2':
            meaning = f'error at {result.lead:.3g} s (step {result.horizon})'
        if one := found.get(key):
            spread = '-'.join(map(metres, one.ci95)) if one.ci95 else '-'
            cells = metres(one.value), spread, metres(one.baseline), f'{one.n:,}'
            numbers.add_row(title(key), meaning, *cells, level_text(one.level))
        else:
            numbers.add_row(title(key), meaning, '-', _why_absent(key, report), style='dim')
    out.print(numbers)
    if result.findings:
        out.print()
        out.print(labelled(finding_rows(result.findings)))


def _analyses(result: ModelResult) -> list[tuple[str, str]]:
    rows = []
    if (physics := result.physics) and physics.share >= 0.005:
        kinds = ', '.join(
            f'{kind} {share:.0%}' for kind, share in physics.violations.items() if share >= 0.005
        )
        text = (
            f'{physics.share:.0%} of the rollouts break it, '
            f'from step {physics.drift_point:.0f} ({kinds})'
        )
        rows.append(('physics', text))
    if spread := result.calibration:
        text = (
            f'{spread.verdict or "too little to judge"}: at the horizon its 95% interval holds '
            f'{spread.coverage["95"][-1]:.0%}, and errors are '
            f'{spread.error_over_spread:.2g} times its spread'
        )
        rows.append(('spread', text))
    if best := result.best_of_k:
        rows.append((f'best of {best.k}', f'{metres(best.value)} m at the horizon'))
    if (failure := result.failure_calibration) and (failure.predicted or failure.observed):
        text = (
            f'foreseen in {failure.predicted:.1%} of the rollouts, '
            f'followed in {failure.observed:.1%}'
        )
        rows.append(('failure', f'{failure.verdict or "not put to the test"}: {text}'))
    return rows


def _why_absent(key: str, report: Report) -> str:
    no_target = not report.settings.get('target.topic')
    return 'no target.topic' if key in ('d1b', 'd3') and no_target else 'no data'
