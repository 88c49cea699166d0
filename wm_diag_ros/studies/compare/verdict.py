"""From differences to changes, and from changes to a verdict."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from wm_diag_ros.report.view import amount
from wm_diag_ros.studies.compare.result import (
    Change,
    Difference,
    ModelComparison,
    Reference,
    Verdict,
    figures,
)

_CHANCE = 0.03
"""Of calling anything changed between equals. Under 5%, as short flights flatter a p-value."""
_ROUNDING = 2e-6
_NEGLIGIBLE = 1e-3


def is_negligible(one: Difference) -> bool:
    """Far below the tolerance, or a thousandth of the error itself."""
    return abs(one.difference) <= max(_ROUNDING, one.least, _NEGLIGIBLE * one.before)


def mark_changes(evidences: Sequence[dict[str, Difference]]) -> None:
    """Benjamini and Hochberg's rule: among a dozen 95% intervals, one often misses 0 by chance."""
    open_ = [
        (one.p, one)
        for evidence in evidences
        for one in figures(evidence)
        if one.p is not None and one.change == 'unknown'
    ]
    # A figure that the change did not touch had no chance to mislead.
    ranked = sorted(p for p, one in open_ if not _is_untouched(one))
    passing = (p for rank, p in enumerate(ranked, 1) if p <= _CHANCE * rank / len(ranked))
    bound = max(passing, default=-1.0)
    for p, one in open_:
        if p > bound or is_negligible(one):
            one.change = 'same'
        else:
            one.change = 'better' if one.difference < 0 else 'worse'
    for kind in (kind for evidence in evidences for kind in evidence.values() if kind.parts):
        kind.change = _joint({part.change for part in kind.parts.values()})


def _is_untouched(one: Difference) -> bool:
    return one.ci95 is not None and max(map(abs, one.ci95)) <= _ROUNDING


def _joint(changes: set[Change]) -> Change:
    if {'better', 'worse'} <= changes:
        return 'mixed'
    order: tuple[Change, ...] = ('worse', 'better', 'same', 'unknown')
    return min(changes, key=order.index)


def labels(found: Iterable[Difference], change: Change) -> str:
    """Of the figures that changed in this way."""
    return ', '.join(one.label for one in found if one.change == change)


def amounts(found: Sequence[Difference], change: Change) -> str:
    """As `labels`, and then how far one of them moved: D2, or else the one that moved most."""
    sized = [
        one for one in found if one.change == change and one.unit != 'level' and one.difference
    ]
    if not sized:
        return labels(found, change)
    one = max(sized, key=lambda x: (x.label == 'D2', abs(x.difference) / max(x.before, x.after)))
    name = f'{one.label} ' * (labels(found, change) != one.label)
    return f'{labels(found, change)} ({name}{amount(one.before, one.after, one.unit)})'


def reference_of(model: str | None, evidence: dict[str, Difference]) -> Reference:
    """Judges whether it has moved."""
    mark_changes([evidence])
    moved = any(one.change in ('better', 'worse') for one in figures(evidence))
    return Reference(model, moved, evidence)


def judge(result: ModelComparison, reference: Reference | None) -> None:
    """Gives the model its verdict."""
    found = figures(result.evidence)
    better, worse = labels(found, 'better'), labels(found, 'worse')
    if better and worse:
        result.opposite_orders = (
            f'The evidence disagrees. Better: {better}. Worse: {worse}. '
            'Choose by what the planner relies on, or by closed-loop trials.'
        )
    for one in found:
        if one.change == 'same' and one.ci95 and one.ci95[0] > 0 and not is_negligible(one):
            result.notes.append(
                f'{one.label} may be worse, though among this many figures chance can do as much. '
                'More flight would tell.'
            )
    if unknown := labels(found, 'unknown'):
        result.notes.append(f'These are not judged, as they have no interval: {unknown}.')
    better, worse = amounts(found, 'better'), amounts(found, 'worse')
    result.verdict, result.reason = _verdict(result, better, worse, reference)


def _verdict(
    result: ModelComparison, better: str, worse: str, reference: Reference | None
) -> tuple[Verdict, str]:
    if result.losses:
        more = len(result.losses) - 1
        return 'regressed', result.losses[0] + f', and {more} more such losses' * bool(more)
    if worse and better:
        return 'mixed', f'better: {better}; worse: {worse}'
    reason = f'worse: {worse}' if worse else f'better: {better}'
    if not (worse or better):
        reason = 'nothing differs beyond chance, by an amount that matters'
    if reference and reference.moved:
        reason += '; but the reference moved too'
        easier = better and labels(figures(reference.evidence), 'better')
        # On the same flights, a reference model moves only if something touched it.
        if not worse and (easier or (result.paired and reference.model)):
            return 'mixed', f'{reason}, so more changed than this model'
    if worse or not better:
        return 'regressed' if worse else 'unchanged', reason
    improved = {name for name, kind in result.evidence.items() if kind.change == 'better'}
    if len(improved) < 2:
        return 'improved', f'{reason}; a repair takes two kinds of evidence'
    if left := [what for what, kind in result.remaining.items() if kind in ('', *improved)]:
        return 'improved', f'{reason}; but the fault is not gone: {", ".join(left)}'
    return 'improved' if reference and reference.moved else 'repaired', reason
