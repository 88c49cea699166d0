"""One model's flights before and after: what differs, and what it has stopped doing."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wm_diag_ros.core.arrays import Flags, Floats, Ints
from wm_diag_ros.diagnosis.issues import SEVERITY
from wm_diag_ros.engine.metrics import METRICS
from wm_diag_ros.engine.quantities import QUANTITIES
from wm_diag_ros.errors import InputError
from wm_diag_ros.studies.compare.estimates import Sample, difference
from wm_diag_ros.studies.compare.figures import FIGURES, Figure
from wm_diag_ros.studies.compare.result import Difference, ModelComparison
from wm_diag_ros.studies.compare.runs import (
    Column,
    Run,
    same_flights,
    same_starts,
    without_copies,
)

_CLAIMS = ('overconfident', 'samples', 'false_alarms', 'missed_failures', 'late')
"""The rules whose matter no figure here measures."""
_OF_THE_MODEL = {
    **{name: FIGURES[name].kind for name in METRICS},
    **{
        name + end: FIGURES[f'{name}_tail'].kind for name in QUANTITIES for end in ('', '_outliers')
    },
    **{code: f'rule_{code}' for code in _CLAIMS},
    'bias': 'one_step',
    'sudden': 'one_step',
    'forgetting': 'd3',
    'rough': 'd2',
    'inconsistent': 'd2',
}
"""The rules on the model itself, each with the kind of evidence that it is about."""
_LEAD_TOLERANCE = 0.01
_KEPT_PAIRED, _KEPT_UNPAIRED = 0.8, 0.5
"""The share of its coverage that a model must keep. Other flights break at other times."""


def compare_flights(
    before: Sequence[Run], after: Sequence[Run], result: ModelComparison, tolerance: float
) -> dict[str, Difference]:
    """Fills in `result`, and returns the baseline's evidence on the same samples."""
    old_share, new_share = (_broken_share(side) for side in (before, after))
    if new_share > old_share:
        result.losses.append(
            f'{sum(one.broken for one in after):,} predictions hold NaN, inf or impossible values, '
            f'or are malformed, against {sum(one.broken for one in before):,} before'
        )
    scored = [[one for one in side if len(one.stamp)] for side in (before, after)]
    before, after = map(without_copies, scored)
    if len(before) + len(after) < sum(map(len, scored)):
        result.notes.append('Recordings with the same content are counted once.')
    if not after:
        result.losses.append('nothing is scored')
        return {}
    if not before:
        result.notes.append('Nothing was scored before.')
        return {}
    _refuse_if_unlike(result.before, before, after)

    pairs = same_flights(before, after)
    result.paired = 2 * len(pairs) >= min(len(before), len(after))
    if result.paired:
        used = {id(one) for pair in pairs for one in pair}
        for when, side in (('before', before), ('after', after)):
            if alone := [one.recording for one in side if id(one) not in used]:
                result.notes.append(f'Left out, as scored only {when}: {", ".join(alone)}.')
        before, after = zip(*pairs, strict=True)
    else:
        result.notes.append(
            "Unpaired: the flights or their starts differ, so a difference may be the flights'. "
            'Audit both models on the same recordings to pair them.'
        )
    result.recordings = len(before), len(after)
    _check_coverage(before, after, result)
    result.evidence.update(_evidence(before, after, result.paired, tolerance, of_baseline=False))
    _compare_rules(before, after, result)
    result.remaining |= _still_wrong(before, after)
    return _evidence(before, after, result.paired, tolerance, of_baseline=True)


def refuse_other_lead(what: str, leads: tuple[float, float], remedy: str) -> None:
    """Errors at different leads cannot be compared."""
    if not math.isclose(*leads, rel_tol=_LEAD_TOLERANCE):
        raise InputError(
            f'The lead of {what} differs: {leads[0]:.4g} s against {leads[1]:.4g} s. {remedy}'
        )


def _refuse_if_unlike(name: str, before: Sequence[Run], after: Sequence[Run]) -> None:
    first = before[0]
    for other in (*after, *before):
        where = f'{name!r} on {first.recording} and {other.recording}'
        if other.conditioning != first.conditioning:
            raise InputError(
                f'The conditioning of {where} differs: {first.conditioning} against '
                f'{other.conditioning}. Audit both as recorded, or both with --model.'
            )
        remedy = 'Errors grow with the lead, so audit both with the same horizon and dt.'
        refuse_other_lead(f'D2 for {where}', (first.lead, other.lead), remedy)
        refuse_other_lead(f'one step (dt) for {where}', (first.dt, other.dt), remedy)


def _broken_share(flights: Sequence[Run]) -> float:
    return sum(one.broken for one in flights) / max(sum(one.received for one in flights), 1)


def _check_coverage(before: Sequence[Run], after: Sequence[Run], result: ModelComparison) -> None:
    """A model must not gain by keeping quiet where it would be wrong."""
    groups = [(before, after, '')]
    if result.paired:
        groups = [([a], [b], f' on {b.recording}') for a, b in zip(before, after, strict=True)]
    main = {
        k: one.label
        for k, one in _shared([*before, *after]).items()
        if k in (*METRICS, *QUANTITIES)
    }
    kept = _KEPT_PAIRED if result.paired else _KEPT_UNPAIRED
    for old, new, where in groups:
        shares = {}
        for key, label in main.items():
            was, now = _coverage(old, key), _coverage(new, key)
            if now < kept * was:
                shares[label] = now / was
        if shares:
            listed = ', '.join(f'{label} {share:.0%}' for label, share in shares.items())
            result.losses.append(f'it keeps only part of its coverage{where}: {listed}')
    for key, label in main.items():
        had, has = (any(key in one.columns for one in side) for side in (before, after))
        if had != has:
            result.notes.append(f'Only {"before" if had else "after"} has {label}: not compared.')


def _coverage(flights: Sequence[Run], key: str) -> float:
    """Values for each chance of one. NaN where the flights gave none."""
    chances = sum(one.occlusions if key == 'd3' else one.seconds for one in flights)
    values = sum(len(one.columns[key].values) for one in flights if key in one.columns)
    return values / chances if chances else math.nan


def _shared(runs: Sequence[Run]) -> dict[str, Figure]:
    return {key: one for key, one in FIGURES.items() if all(key in run.figures for run in runs)}


def _evidence(
    before: Sequence[Run],
    after: Sequence[Run],
    paired: bool,
    tolerance: float,
    *,
    of_baseline: bool,
) -> dict[str, Difference]:
    kinds: dict[str, dict[str, Difference]] = {}
    for key, figure in _shared([*before, *after]).items():
        if of_baseline and key not in METRICS:
            continue
        columns = [[_column(one, key, of_baseline) for one in side] for side in (before, after)]
        if paired:
            old, new, slack = [], [], after[0].slack * bool(figure.columns)
            for a, b in zip(*columns, strict=True):
                if a and b and len((rows := same_starts(a.stamp, b.stamp, slack))[0]):
                    old.append(_sample(a, rows[0]))
                    new.append(_sample(b, rows[1]))
        else:
            old, new = ([Sample(one.values, one.time) for one in side if one] for side in columns)
        if old and new:
            found = difference(figure.label, figure.unit, old, new, paired=paired, tail=figure.tail)
            found.least = figure.least(
                tolerance, after[0].dt if figure.at_first_step else after[0].lead
            )
            kinds.setdefault(figure.kind, {})[key] = found
    evidence = {}
    for kind, parts in kinds.items():
        first = next(iter(parts.values()))
        label = 'one-step position' if kind == 'one_step' else first.label
        evidence[kind] = replace(first, label=label, parts=parts) if len(parts) > 1 else first
    return evidence


def _compare_rules(before: Sequence[Run], after: Sequence[Run], result: ModelComparison) -> None:
    """What the rules find needs no interval: it is beyond doubt, and matters, or they would not."""
    if any(run.raised is None or 'too_short' in run.raised for run in (*before, *after)):
        return
    old, new = (
        {
            code: max(SEVERITY.get((run.raised or {}).get(code, 'ok'), 0) for run in side)
            for code in _OF_THE_MODEL
        }
        for side in (before, after)
    )
    for code in _OF_THE_MODEL:
        # On other flights, a warning may be the flight's.
        changed = abs(old[code] - new[code]) > (0 if result.paired else 1)
        # A rule that no longer fires is no second piece of evidence beside its own figure.
        if changed and ((worse := new[code] > old[code]) or code in _CLAIMS):
            was, now = min(old[code], 2), min(new[code], 2)
            counts = len(before), len(after)
            found = Difference(
                f'the rule {code}',
                'level',
                was,
                now,
                now - was,
                None,
                None,
                result.paired,
                *counts,
            )
            found.change = 'worse' if worse else 'better'
            result.evidence[f'rule_{code}'] = found


def _still_wrong(before: Sequence[Run], after: Sequence[Run]) -> dict[str, str]:
    """Its main fault if that is still named, and the rules that it still breaks."""
    main = {run.faults[0] for run in before if run.faults and run.raised != {}}
    found = dict.fromkeys(sorted(main & {fault for run in after for fault in run.faults}), '')
    for run in after:
        for code, level in (run.raised or {}).items():
            if code in _OF_THE_MODEL and found.get(code) != '':
                found[code] = '' if level == 'error' else _OF_THE_MODEL[code]
    return found


def _column(flight: Run, key: str, of_baseline: bool) -> Column | None:
    column = flight.columns.get(key)
    if not (column and of_baseline):
        return column
    if column.baseline is None or not (known := np.isfinite(column.baseline)).any():
        return None
    return Column(column.stamp[known], column.baseline[known], time=_times(column, known))


def _sample(column: Column, rows: Ints) -> Sample:
    return Sample(column.values[rows], _times(column, rows))


def _times(column: Column, rows: Ints | Flags) -> Floats | None:
    return None if column.time is None else column.time[rows]
