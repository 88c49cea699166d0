"""A comparison, in the terminal."""

from __future__ import annotations

from rich.console import Console
from rich.text import Text

from wm_diag_ros.report.terminal import Columns, labelled
from wm_diag_ros.report.view import figure, number
from wm_diag_ros.studies.compare.result import Comparison, ModelComparison, Reference, figures
from wm_diag_ros.studies.compare.verdict import labels

_STYLES = {
    **dict.fromkeys(('better', 'improved', 'repaired'), 'green'),
    **dict.fromkeys(('worse', 'regressed'), 'bold red'),
    'mixed': 'bold yellow',
}


def show_comparison(out: Console, result: Comparison) -> None:
    out.print(Text(f'{result.before} -> {result.after}', 'bold'), soft_wrap=True)
    for one in result.models.values():
        out.print()
        _show_model(out, one)
    out.print()
    rows: list[tuple[str | Text, str]] = [('note', note) for note in result.notes]
    rows += [('reference', _reference(result.reference))] if result.reference else []
    whose = f'{result.model}: ' if len(result.models) > 1 else ''
    rows.append((_styled(result.verdict.upper()), whose + result.reason))
    out.print(labelled(rows))


def _show_model(out: Console, one: ModelComparison) -> None:
    name = one.before if one.after in (None, one.before) else f'{one.before} -> {one.after}'
    out.print(Text.assemble((name, 'bold'), '  ', _styled(one.verdict.upper())))
    rows: list[tuple[str | Text, str]] = []
    old, new = one.recordings
    if old:
        paired = f'on the same starts of {old} recording{"s" * (old > 1)}'
        unpaired = f'recordings: {old} before, {new} after'
        rows.append(('paired', paired) if one.paired else ('unpaired', unpaired))
    if one.evidence:
        numbers = Columns(['', ''], ['before', 'after', 'difference', '95% interval', 'n'], [''])
        for row in figures(one.evidence):
            numbers.add_row(
                row.label,
                row.unit,
                figure(row.before),
                figure(row.after),
                number(row.difference, '+.3g'),
                ' to '.join(number(end, '+.3g') for end in row.ci95) if row.ci95 else '-',
                f'{row.n_after:,}' if row.paired else f'{row.n_before:,} | {row.n_after:,}',
                _styled(row.change),
            )
        out.print(numbers)
    rows += [(Text('lost', _STYLES['worse']), loss) for loss in one.losses]
    rows += [('notice', one.opposite_orders)] if one.opposite_orders else []
    out.print(labelled([*rows, *(('note', note) for note in one.notes)]))


def _reference(reference: Reference) -> str:
    name, found = reference.model or 'the baseline', figures(reference.evidence)
    moves = (('better', labels(found, 'better')), ('worse', labels(found, 'worse')))
    listed = '; '.join(f'{change}: {which}' for change, which in moves if which)
    return f'{name} moved ({listed})' if reference.moved else f'{name} has not moved'


def _styled(word: str) -> Text:
    return Text(word, _STYLES.get(word.lower(), ''))
