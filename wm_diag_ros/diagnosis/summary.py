"""From a model's scored rows to its five diagnostics."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import NEVER, SECOND, Flags, Floats, Ints
from wm_diag_ros.core.ledger import Evidence
from wm_diag_ros.core.occlusions import Reacquisition
from wm_diag_ros.core.scoring import BASELINE, HOLD, MODEL, Errors
from wm_diag_ros.core.statistics import BLOCK, Bootstrap, interval, mean, median, p95
from wm_diag_ros.diagnosis.result import (
    CURVES,
    Coverage,
    CurveResult,
    Diagnostic,
    LengthBand,
    ModelResult,
    Problem,
)

_BANDS = (1.0, 2.0, 4.0, 8.0, math.inf)


def summarise(evidence: Evidence, since: int | None = None) -> ModelResult:
    """The whole flight, with intervals and curves; or the steps after `since`, without."""
    errors, whole = evidence.errors, since is None
    if whole and (np.diff(errors.time) < 0).any():
        errors = errors[np.argsort(errors.time)]
    step_time = errors.time[:, None] + errors.lead
    first, last = (step_time > (-NEVER if since is None else since)).T
    # Errors at different leads do not mix: only rollouts of the commonest length count.
    horizon = commonest_length(errors)
    full_length = errors.last_step == horizon
    scored = int(np.count_nonzero(first))
    rate = _rate(errors.time[first])
    blocks = step_time // BLOCK if whole else None

    def diagnostic(rows: Flags, beside: Floats, end: int, tail: bool = False) -> Diagnostic | None:
        rows = rows & ~np.isnan(beside[:, MODEL])
        chosen = beside.compress(rows, axis=0)
        return _diagnostic(chosen, None if blocks is None else blocks[rows, end], tail)

    result = ModelResult(
        topic=evidence.source.topic or None,
        conditioning=evidence.source.conditioning,
        dt=_typical(errors.dt) if len(errors) else evidence.dt,
        horizon=horizon,
        lead=_typical(errors.lead[:, 1][full_length]) / SECOND,
        coverage=Coverage.of(scored, +evidence.unscored),
        seconds_scored=scored / rate if rate > 0 else 0.0,
        rate=rate,
        age=median(errors.age[first]),
        d1a=diagnostic(first, errors.first, 0),
        d1b=diagnostic(first, errors.joint, 0) if evidence.predicts_target else None,
        d2=diagnostic(last & full_length, errors.last, 1),
        d3=_d3(evidence.reacquisitions, whole),
        d4=diagnostic(first, errors.first, 0, tail=True),
        occlusions=evidence.reacquisitions,
        occlusions_unpredicted=evidence.unpredicted,
    )
    other_lengths = int(np.count_nonzero(first & ~full_length))
    if other_lengths:
        shortest = int(errors.last_step[first].min())
        text = f'D2 leaves out {other_lengths} rollouts of other lengths. Set horizon to {shortest}'
        result.problems += [Problem('warn', text)] if 2 * other_lengths > scored else []
        result.notes += [] if 2 * other_lengths > scored else [f'{text} to have them all.']
    if (
        whole
        and result.d2
        and np.ptp(leads := errors.lead[full_length, 1] / SECOND) > result.lead / 10
    ):
        result.notes.append(f"D2's lead varies from {leads.min():.3g} to {leads.max():.3g} s.")
    if whole:
        result.d3_by_length = _by_length(evidence.reacquisitions)
        result.curves = dict.fromkeys(CURVES)
        for name, curve in evidence.curves.items():
            if curve.count.any():
                columns = curve.mean(), curve.p95(), curve.count
                result.curves[name] = CurveResult(*(column.tolist() for column in columns))
    return result


def commonest_length(errors: Errors) -> int:
    """The step that D2 reads; the longer of two that are as common."""
    counts = np.bincount(errors.last_step, minlength=1)
    return len(counts) - 1 - int(counts[::-1].argmax())


class LastSecond(NamedTuple):
    d1a: Diagnostic
    bias: Floats
    """The mean signed one-step error, of MODEL and BASELINE."""


def last_second(evidence: Evidence, now: int) -> LastSecond | None:
    errors = evidence.errors
    rows = errors.time + errors.lead[:, 0] > now - SECOND
    d1a = _diagnostic(errors.first[rows], None, tail=False)
    return LastSecond(d1a, errors.bias[rows].sum(axis=0, dtype=np.float64) / d1a.n) if d1a else None


def _diagnostic(beside: Floats, blocks: Ints | None, tail: bool) -> Diagnostic | None:
    if not len(beside):
        return None
    reduce = p95 if tail else mean
    baseline = beside[:, BASELINE]
    result = Diagnostic(
        reduce(beside[:, MODEL]), len(beside), reduce(baseline[~np.isnan(baseline)])
    )
    if blocks is not None:
        if beside.shape[1] > HOLD:
            result.hold = reduce(beside[:, HOLD])
        bootstrap = Bootstrap(np.maximum.accumulate(blocks))
        if bootstrap.is_usable:
            result.ci95 = interval((bootstrap.p95s if tail else bootstrap.means)(beside[:, MODEL]))
    return result


def _d3(occlusions: Sequence[Reacquisition], with_interval: bool) -> Diagnostic | None:
    beside = np.array([(one.error, one.baseline, one.frozen) for one in occlusions])
    return _diagnostic(beside, np.arange(len(beside)) if with_interval else None, tail=False)


def _by_length(occlusions: Sequence[Reacquisition]) -> list[LengthBand]:
    bands = []
    for shorter, seconds in zip((0.0, *_BANDS), _BANDS, strict=False):
        if d3 := _d3([one for one in occlusions if shorter < one.duration <= seconds], False):
            bands.append(LengthBand(seconds, d3.n, d3.value, d3.baseline))
    return bands


def _typical(values: Floats | Ints) -> float:
    """The median, of values that are nearly always all the same."""
    return float(values[0]) if len(values) and (values == values[0]).all() else median(values)


def _rate(starts: Ints) -> float:
    """Predictions a second, while they were being scored."""
    starts = np.sort(starts)
    intervals = starts[1:] - starts[:-1]
    regular = intervals[intervals <= 5 * median(intervals)]
    return SECOND * len(regular) / int(regular.sum()) if regular.any() else math.nan
