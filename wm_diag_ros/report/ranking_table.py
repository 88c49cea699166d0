"""The ranking as a table for a paper: Markdown, LaTeX or CSV."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from wm_diag_ros.diagnosis.result import Standing
from wm_diag_ros.errors import InputError
from wm_diag_ros.report import view
from wm_diag_ros.report.predictions import as_text

_TEX = {
    **{sign: f'\\{sign}' for sign in '&%$#_{}'},
    '\\': r'\textbackslash{}',
    '~': r'\textasciitilde{}',
    '^': r'\textasciicircum{}',
    '<': r'\textless{}',
    '>': r'\textgreater{}',
    '|': r'\textbar{}',
    '"': "''",
    '[': '{[}',
    '*': '{*}',
    '≥': r'$\geq$',
    '\n': ' ',
}


def _markdown(standings: Sequence[Standing]) -> str:
    head, *rows = view.ranking(standings)
    rule = ['---', '---', *['--:'] * (len(head) - 2)]
    rows = [
        [re.sub(r'([\\`*_|<>\[\]&~$])', r'\\\1', ' '.join(c.split())) for c in row] for row in rows
    ]
    return ''.join(f'| {" | ".join(row)} |\n' for row in (head, rule, *rows))


def _latex(standings: Sequence[Standing]) -> str:
    table = view.ranking(standings)
    head, *rows = (
        ' & '.join(cell.translate(str.maketrans(_TEX)) for cell in row) + r' \\' for row in table
    )
    columns = 'll' + 'r' * (len(table[0]) - 2)
    lines = [rf'\begin{{tabular}}{{{columns}}}', r'\hline', head, r'\hline', *rows, r'\hline']
    return '\n'.join([*lines, r'\end{tabular}', ''])


def _csv(standings: Sequence[Standing]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator='\n')
    names = 'model level d2 lead behind behind_low behind_high trust trust_at_least skill inference'
    writer.writerow(names.split())
    for one in standings:
        trust = (one.trust.seconds, one.trust.at_least) if one.trust else (None, None)
        cells = one.d2, one.lead, one.behind, *(one.ci95 or (None, None)), *trust, one.skill
        numbers = [cell if cell == cell else None for cell in (*cells, one.inference)]
        writer.writerow([as_text(one.model), one.level, *numbers])
    return text.getvalue()


_FORMS = {'.md': _markdown, '.tex': _latex, '.csv': _csv}


def form_of(file: Path) -> Callable[[Sequence[Standing]], str]:
    """What makes the text for a file of this name."""
    if file.suffix.lower() not in _FORMS:
        raise InputError(f'{file}: the table can be written as {", ".join(_FORMS)}.')
    return _FORMS[file.suffix.lower()]
