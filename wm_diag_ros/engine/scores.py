"""The table of scored predictions, a row each. A window or a regime is a selection of its rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from wm_diag_ros.core.arrays import Floats, Ints
from wm_diag_ros.core.commands import STANDARD_SPACES
from wm_diag_ros.core.frames import yaw_of
from wm_diag_ros.core.inputs import ORIENTATION, POSITION
from wm_diag_ros.core.reference import Reference
from wm_diag_ros.core.statistics import BLOCK
from wm_diag_ros.core.table import Table
from wm_diag_ros.engine import claims
from wm_diag_ros.engine.matching import Matched
from wm_diag_ros.engine.metrics import FIRST, LAST, METRICS
from wm_diag_ros.engine.quantities import MODEL, QUANTITIES, Errors
from wm_diag_ros.engine.shelf import Keep, as_it_is, release

Worst = dict[int, dict[int, tuple[float, Any, int]]]
"""By length of rollout and by block of time: the largest error, and its column and row."""
WORST_BLOCKS = 13
"""Enough for five moments that are a block apart, as each rules out two neighbours at most."""
_DRAWN_STEPS = 30


@dataclass
class Scores(Table):
    """These fields, and further columns by name. NaN is where a part could not be scored.

    A metric's column is (rows, MODEL and BASELINE and perhaps HOLD). Wide columns are transposed
    in memory, since the rules add up along the rows.
    """

    stamp: Ints
    time: Ints
    """The start, in flight time."""
    arrived: Ints
    """In flight time."""
    dt: Floats
    age: Floats
    last_step: Ints
    """The step at the horizon."""
    lead: Ints
    """(rows, 3): nanoseconds to the steps FIRST, LAST and END."""

    @classmethod
    def empty(cls) -> Scores:
        """A table with no rows."""
        whole, real = np.empty(0, np.int64), np.empty(0)
        return cls(whole, whole, whole, real, real, whole, whole.reshape(0, 3))

    def column(self, name: str) -> Any:
        """None if no row has it."""
        release()  # who asks for a column is mostly done with the one before
        return vars(self).get(name)

    def due(self, step: int) -> Ints:
        """The flight time from which the error at this step could be known."""
        due: Ints = np.maximum(self.time + self.lead[:, step], self.arrived)
        return due


def stacked(parts: Sequence[Scores], names: Sequence[str] = (), keep: Keep = as_it_is) -> Scores:
    """One table of these columns, or of all. What a part lacks is NaN."""
    parts = [part for part in parts if len(part.time)] or [Scores.empty()]
    if len(parts) == 1:
        return parts[0]
    scores = Scores.empty()
    for name in names or dict.fromkeys(name for part in parts for name in vars(part)):
        columns = [vars(part).get(name) for part in parts]
        vars(scores)[name] = keep(_joined(columns, parts))
        release()
    return scores


def _joined(columns: Sequence[Any], parts: Sequence[Scores]) -> Any:
    try:
        whole = np.concatenate(columns)
    except ValueError:
        whole = _padded(columns, [len(part.time) for part in parts])
    release()
    return whole


def _padded(columns: Sequence[Any], lengths: Sequence[int]) -> Any:
    present = [one for one in columns if one is not None]
    if not present:
        return None
    widest = max(present, key=lambda one: one.shape[1:])
    whole = np.full((sum(lengths), *widest.shape[1:]), np.nan, widest.dtype)
    for first, column in zip(np.cumsum([0, *lengths]), columns, strict=False):
        if column is not None:
            whole[first:][tuple(map(slice, column.shape))] = column
    return whole


def measured(errors: Errors, matched: Matched) -> Floats | None:
    """(MODEL and BASELINE and perhaps HOLD, rollouts, steps), with NaN past each cut."""
    if (found := errors(matched)) is None:
        return None
    table = np.array(found)
    if matched.cut.any():
        table[:, matched.cut] = np.nan
    return table


def metric_scores(matched: Matched) -> Scores:
    """A row for each rollout, with the metrics' columns. It reads only two steps."""
    rollouts, ends = matched.rollouts, matched.ends()
    scores = Scores(
        stamp=rollouts.stamp,
        time=matched.time,
        arrived=matched.time + (rollouts.clock - rollouts.stamp),
        dt=rollouts.dt,
        age=rollouts.age,
        last_step=np.full(len(matched.time), rollouts.last_step),
        lead=rollouts.lead.T[[0, rollouts.end_steps.stop - 1, -1]].T,
    )
    columns, found = vars(scores), dict[Errors, Floats | None]()
    for metric in METRICS.values():
        if metric.errors and metric.columns[0] not in columns:
            if metric.errors not in found:
                found[metric.errors] = measured(metric.errors, ends)
            if (errors := found[metric.errors]) is not None:
                step = {FIRST: 0, LAST: -1}[metric.step]
                columns[metric.columns[0]] = errors[..., step].copy().T
    columns['bias'] = _signed_errors(ends, 0)
    return scores


def _signed_errors(matched: Matched, step: int) -> Any:
    """(rows, MODEL and BASELINE, 3)."""
    errors = np.empty((len(matched.time), 2, 3), np.float32, order='F')
    for who, position in enumerate((matched.rollouts.position, matched.baseline)):
        np.subtract(position[:, step].T, matched.truth[:, step].T, errors[:, who].T, order='C')
    errors[matched.cut[:, step]] = np.nan
    return errors


def step_errors(matched: Matched) -> dict[str, Floats]:
    """For each quantity that the model predicts: (MODEL and BASELINE, rollouts, steps)."""
    found = {name: measured(one.errors, matched) for name, one in QUANTITIES.items()}
    return {name: errors for name, errors in found.items() if errors is not None}


def band_starts(steps: int) -> list[int]:
    """The rules read the steps in bands that end at step 1, 2, 4, 8 and so on. From 0."""
    return [0, *(2**power for power in range((steps - 1).bit_length()))]


def rule_columns(matched: Matched, by_step: Mapping[str, Floats]) -> dict[str, Any]:
    """What the rules read of whole rollouts. Bands are (rows, MODEL and its measure, bands)."""
    steps, pairs = matched.cut.shape[1], dict(by_step)
    starts = band_starts(steps)
    if (variance := claims.variance(matched)) is not None:
        error, baseline = by_step['position']
        pairs['samples'] = np.array([claims.sample_errors(matched, error, variance), baseline])
    # The worst step speaks for its band, so that no step can hide.
    columns = {f'{name}_bands': _worst_in_bands(pair, starts) for name, pair in pairs.items()}
    if variance is not None and matched.rollouts.variance is not None:
        ends = [*(start - 1 for start in starts[1:]), steps - 1]
        by_axis = np.abs(matched.rollouts.position[:, ends] - matched.truth[:, ends])
        pair = np.stack([by_axis, np.sqrt(variance[:, ends])], axis=1).astype(np.float32)
        columns['spread_bands'] = np.where(matched.cut[:, None, ends, None], np.nan, pair)
    if (risk := claims.misjudged_risk(matched)) is not None:
        columns['misjudged_risk'] = risk
    columns['offset'] = _signed_errors(matched, matched.rollouts.last_step - 1)
    columns['impossible'] = claims.impossible(matched).astype(np.float32)
    return {**columns, 'steps': np.full(len(matched.time), steps, np.float32)}


def _worst_in_bands(errors: Floats, starts: list[int]) -> Any:
    by_step = np.ascontiguousarray(errors.transpose(2, 0, 1), np.float32)
    bands = [np.fmax.reduce(by_step[a:b]) for a, b in pairwise([*starts, None])]
    return np.array(bands).T


def outcome_columns(
    matched: Matched, by_step: Mapping[str, Floats], worst: Worst | None = None
) -> dict[str, Floats]:
    """What only the files and pages show: the command at the start, and the horizon in detail.

    `paths` is None but for the worst rollouts: of this batch, or of all that share one `worst`.
    """
    rollouts, last = matched.rollouts, matched.rollouts.last_step - 1
    columns = {
        'predicted': rollouts.position[:, last].copy(),
        'outcome': np.where(matched.cut[:, last, None], np.nan, matched.truth[:, last]),
        **{f'{name}_error': errors[MODEL, :, last].copy() for name, errors in by_step.items()},
    }
    for name, errors in by_step.items():
        columns[f'{name}_mean_error'] = errors[MODEL].mean(axis=1)
    if matched.tracks:
        commands, yaw = matched.tracks.commands, yaw_of(matched.start[:, ORIENTATION])
        in_force = (commands.in_force(rollouts.stamp, space, yaw)[0] for space in STANDARD_SPACES)
        columns['command'] = np.hstack(list(in_force))
        if (truth := matched.tracks.truth) is not matched.tracks.state:
            # The outcome is counted from the estimate, which may have drifted far from here.
            columns['place'] = truth.interpolate(truth.bracket(matched.times[:, last]), POSITION)
    error = columns.pop('position_error')
    columns['paths'] = _worst_paths(matched, error, {} if worst is None else worst)
    return columns


def _worst_paths(matched: Matched, error: Floats, worst: Worst) -> Any:
    column = np.full(len(error), None)
    kept = worst.setdefault(matched.rollouts.last_step, {})
    order = np.lexsort((matched.time, -error))
    order = order[np.isfinite(error[order])]
    firsts = np.unique(matched.time[order] // BLOCK, return_index=True)[1]
    for row in order[np.sort(firsts)[:WORST_BLOCKS]].tolist():
        block = int(matched.time[row] // BLOCK)
        if block in kept or len(kept) == WORST_BLOCKS:
            rival = block if block in kept else min(kept, key=lambda one: (kept[one][0], -one))
            if kept[rival][0] >= error[row]:
                continue
            _, earlier, at = kept.pop(rival)
            earlier[at] = None
        kept[block], column[row] = (error[row], column, row), _paths(matched, row)
    return column


def _paths(matched: Matched, row: int) -> Floats:
    """(4, points, 3): the way to the start; from there the rollout, the baseline and the outcome.

    All are in the frame of the truth.
    """
    rollouts, last = matched.rollouts, matched.rollouts.last_step
    steps = np.linspace(0, last - 1, min(last, _DRAWN_STEPS)).round().astype(int)
    ahead = [one[row, steps] for one in (rollouts.position, matched.baseline, matched.truth)]
    paths = np.empty((4, len(steps) + 1, 3))
    paths[0], paths[1:, 1:] = matched.start[row, POSITION], ahead
    if tracks := matched.tracks:
        stamp, truth = rollouts.stamp[row : row + 1], tracks.truth
        since = truth.stamp[truth.segment_start(truth.latest_at(stamp))]
        times = np.maximum(stamp - np.append(rollouts.lead[row, steps[::-1]], 0), since)
        paths[0] = truth.interpolate(truth.bracket(times), POSITION)
        origin, *axes = Reference(tracks, stamp).into_state_frame(np.eye(4, 3, -1)[None])[0]
        paths[1:, 1:] = (np.array(ahead) - origin) @ (axes - origin).T
    paths[1:, 0] = paths[0, -1]
    return paths
