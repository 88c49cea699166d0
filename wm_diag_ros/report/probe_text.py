"""The probes, in the terminal."""

from __future__ import annotations

from rich.console import Console
from rich.text import Text

from wm_diag_ros.probes.probe import SOURCES
from wm_diag_ros.probes.suite import PROBES, Probed
from wm_diag_ros.report.terminal import Columns, Row, finding_rows, labelled, level_text


def show_probes(out: Console, probed: Probed) -> None:
    """Each probe's level and its reason, and then the faults."""
    subject = probed.setup.subject
    out.print(Text.assemble(level_text(probed.level), ' ', (subject.name, 'bold')))
    out.print(f'{subject.steps} steps of {subject.dt:g} s; action space {subject.action_space}\n')
    rows = Columns(['probe', 'level', 'result'], [])
    said: set[str] = set()
    judged: dict[str, list[str]] = {}
    for name in PROBES:
        title = name.replace('_', ' ')
        if outcome := probed.outcomes.get(name):
            rows.add_row(title, level_text(outcome.level), outcome.summary)
            judged.setdefault(outcome.judged_by, []).append(title)
        else:
            why = probed.why_not(name)
            rows.add_row(
                title,
                '-',
                'does not apply, for the same reason' if why in said else why,
                style='dim',
            )
            said |= {why} if name in probed.not_applicable else set()
    out.print(rows)
    out.print()
    notes: list[Row] = [
        (level_text(x.level), x.text) for x in probed.problems if x.code not in PROBES
    ]
    sources = [f'{SOURCES[key]} ({", ".join(names)})' for key, names in judged.items() if key]
    notes += [*finding_rows(probed.findings), *[('judged by', '; '.join(sources))] * bool(sources)]
    out.print(labelled(notes))
