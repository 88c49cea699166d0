"""One model's flights before and after: what differs, and what it has stopped doing."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wm_diag_ros.core.arrays import Flags, Floats, Ints
from wm_diag_ros.errors import InputError
from wm_diag_ros.studies.compare.estimates import Sample, difference
from wm_diag_ros.studies.compare.result import Difference, ModelComparison
from wm_diag_ros.studies.compare.runs import (
    Column,
    Run,
    same_flights,
    same_starts,
    without_copies,
)

_FIGURES = {
    'd1a': ('D1a', 'm'),
    'd1b': ('D1b', 'm'),
    'd4': ('D4', 'm'),
    'd2': ('D2', 'm'),
    'd3': ('D3', 'm'),
    'velocity': ('velocity', 'm/s'),
    'attitude': ('attitude', 'rad'),
}
_ONE_STEP = ('d1a', 'd1b', 'd4')
_LEAD_TOLERANCE = 0.01
_KEPT_PAIRED, _KEPT_UNPAIRED = 0.8, 0.5
"""The share of its coverage that a model must keep. Other flights break at other times."""


def compare_flights(
    before: Sequence[Run], after: Sequence[Run], result: ModelComparison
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
    result.evidence.update(_evidence(before, after, result.paired, of_baseline=False))
    return _evidence(before, after, result.paired, of_baseline=True)


def refuse_other_lead(what: str, leads: tuple[float, float], remedy: str) -> None:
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
    kept = _KEPT_PAIRED if result.paired else _KEPT_UNPAIRED
    for old, new, where in groups:
        shares = {}
        for key, (label, _) in _FIGURES.items():
            was, now = _coverage(old, key), _coverage(new, key)
            if now < kept * was:
                shares[label] = now / was
        if shares:
            listed = ', '.join(f'{label} {share:.0%}' for label, share in shares.items())
            result.losses.append(f'it keeps only part of its coverage{where}: {listed}')
    for key, (label, _) in _FIGURES.items():
        had, has = (any(key in one.columns for one in side) for side in (before, after))
        if had != has:
            result.notes.append(f'Only {"before" if had else "after"} has {label}: not compared.')


def _coverage(flights: Sequence[Run], key: str) -> float:
    """Values for each chance of one. NaN where the flights gave none."""
    chances = sum(one.occlusions if key == 'd3' else one.seconds for one in flights)
    values = sum(len(one.columns[key].values) for one in flights if key in one.columns)
    return values / chances if chances else math.nan


def _evidence(
    before: Sequence[Run], after: Sequence[Run], paired: bool, *, of_baseline: bool
) -> dict[str, Difference]:
    found = {}
    for key, (label, unit) in _FIGURES.items():
        columns = [[_column(one, key, of_baseline) for one in side] for side in (before, after)]
        if paired:
            old, new = [], []
            for a, b in zip(*columns, strict=True):
                if a and b and len((rows := same_starts(a.stamp, b.stamp))[0]):
                    old.append(_sample(a, rows[0]))
                    new.append(_sample(b, rows[1]))
        else:
            old, new = ([Sample(one.values, one.time) for one in side if one] for side in columns)
        if old and new:
            found[key] = difference(label, unit, old, new, paired=paired, tail=key == 'd4')
    parts = {key: found.pop(key) for key in _ONE_STEP if key in found}
    if 'd1a' not in parts:
        return found
    return {'one_step': replace(parts['d1a'], label='one-step position', parts=parts), **found}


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
