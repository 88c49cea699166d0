"""The probes, in the terminal."""

from __future__ import annotations

from rich.console import Console
from rich.text import Text

from wm_diag_ros.probes.suite import PROBES, Probed
from wm_diag_ros.report.terminal import finding_rows, labelled, level_text, table


def show_probes(out: Console, probed: Probed) -> None:
    subject = probed.setup.subject
    out.print(Text.assemble((subject.name, 'bold'), '  ', level_text(probed.level)))
    out.print(f'{subject.steps} steps of {subject.dt:g} s; action space {subject.action_space}\n')
    rows = table(['probe', 'level', 'result'], [])
    for name in PROBES:
        if outcome := probed.outcomes.get(name):
            auroc = f'; AUROC {outcome.figures["auroc"]:.2f}' if 'auroc' in outcome.figures else ''
            rows.add_row(name.replace('_', ' '), level_text(outcome.level), outcome.summary + auroc)
        else:
            why = f'does not apply: {probed.not_applicable[name]}'
            rows.add_row(name.replace('_', ' '), '-', why, style='dim')
    out.print(rows)
    if probed.findings:
        out.print()
        out.print(labelled(finding_rows(probed.findings)))
