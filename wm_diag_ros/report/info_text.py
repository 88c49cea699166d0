"""`wm-diag info`, in the terminal."""

from __future__ import annotations

from rich.console import Console
from rich.text import Text

from wm_diag_ros.pipeline.info import Info
from wm_diag_ros.report.result import Result
from wm_diag_ros.report.terminal import Columns, Row, labelled, level_text
from wm_diag_ros.report.view import flight_facts


class InfoResult(Result):
    """What `wm-diag info` finds."""

    files = ('info.json',)

    def show(self, console: Console) -> None:
        """Prints it on this rich console."""
        _show(console, self._data)


def _show(out: Console, info: Info) -> None:
    out.print(Text(info.recording, 'bold'), soft_wrap=True)
    out.print(f'{info.storage}, {info.messages} messages in {info.seconds:,.1f} s\n')
    topics = Columns(['topic', 'type'], ['messages', 'Hz'], ['audit uses it as'])
    for name, topic in info.topics.items():
        topics.add_row(
            name,
            topic.type.replace('/msg/', '/'),
            str(topic.count),
            f'{topic.rate:.1f}' if topic.rate else '-',
            ', '.join(topic.roles).replace('_', ' '),
            style='bold' if topic.roles else None,
        )
    out.print(topics)
    rows: list[Row] = [*flight_facts(info.flight, info.breaks)] if info.flight else []
    if info.flight and not info.chosen['prediction']:
        rows.append(('note', 'No predictions are recorded: audit it with --model.'))
    rows += [('note', note) for note in info.notes]
    rows += [(level_text('warn'), problem) for problem in info.problems]
    out.print()
    out.print(labelled(rows))
