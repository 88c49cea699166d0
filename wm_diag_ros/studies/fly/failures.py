"""Why an episode failed: was the model wrong, or was there no good plan to be had?

The real path follows each plan only until the next. So the simulator is asked about the last
plans in full, and its answers are set beside the model's.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.frames import length
from wm_diag_ros.settings import Settings
from wm_diag_ros.studies.fly.loop import Flown, Plan
from wm_diag_ros.studies.fly.planner import LEAD_S, Planner

_BEFORE_S = 1.5, 0.6
"""The plans that are looked at were made so long before the end."""
_BETTER = 0.5
"""Of the planner's cost, in which a metre from the goal counts 1. Near it, less will do."""
_WORDS = {
    'collision': 'It hit an obstacle',
    'fall': 'It hit the ground',
    'target_lost': 'It lost the target',
    'planner_stuck': 'It was stuck',
    'timeout': 'Its time ran out',
}


@dataclass
class Parting:
    """Where an imagined path first left what would really have followed, by over the tolerance."""

    planned_at: float
    time: float
    position: list[float]
    what: str
    """`vehicle` or `target`."""


@dataclass
class Failure:
    """One failed episode. Times are seconds from its start."""

    task: str
    perturbed: bool
    episode: int
    code: str
    time: float
    cause: str
    """`model` if a wrong prediction led to it; `plan` if the simulator would do no better."""
    warning: float
    """For how long before the end the model had said that the plan in force would fail."""
    parted: Parting | None
    text: str = ''


def explain(flown: Flown, judge: Planner, settings: Settings, count: int) -> list[Failure]:
    """`judge` plans with the simulator as its model. There are `count` episodes of each kind."""
    record, dt = flown.record, flown.record.dt
    failed, found = np.flatnonzero(record.outcome != 'success'), []
    cases = [
        (row, _plan_before(flown, row, seconds)) for row in failed.tolist() for seconds in _BEFORE_S
    ]
    if not cases:
        return []
    rows, steps = np.array([(row, plan.step) for row, plan in cases]).T
    at = [int(plan.rows.searchsorted(row)) for row, plan in cases]
    chosen = [plan.chosen[i, 0] for i, (_, plan) in zip(at, cases, strict=True)]
    others = [plan.candidates[i, ::2] for i, (_, plan) in zip(at, cases, strict=True)]
    plans = np.array([[one.plans, *rest] for one, rest in zip(chosen, others, strict=True)])
    present = record.query(rows, steps, 1, 4, np.random.default_rng(0))
    true = judge.weigh(present, plans, record.episodes.goal[rows])
    best = true.cost.min(axis=1)
    misled = true.cost[:, 0] - best > np.minimum(_BETTER, _BETTER / 5 + best / 4)
    misled = misled.reshape(len(failed), -1)

    for index, row in enumerate(failed.tolist()):
        partings = (
            _parting(
                flown,
                row,
                steps[case],
                chosen[case].path,
                chosen[case].target,
                true.path[case, 0],
                settings,
            )
            for case in range(index * len(_BEFORE_S), (index + 1) * len(_BEFORE_S))
        )
        parted = next(filter(None, partings), None)
        # Near its goal every plan costs little, and an error that keeps it away is cause enough.
        kept_away = parted and record.outcome[row] not in ('collision', 'fall')
        failure = Failure(
            task=record.episodes.task,
            perturbed=bool(record.episodes.perturbed[row]),
            episode=row % count,
            code=record.outcome[row],
            time=round(dt * int(record.end[row]), 6),
            cause='model' if misled[index].any() or kept_away else 'plan',
            warning=_warning(flown, row),
            parted=parted,
        )
        failure.text = _in_words(failure)
        found.append(failure)
    return found


def _plan_before(flown: Flown, row: int, seconds: float) -> Plan:
    latest = flown.record.end[row] - seconds / flown.record.dt
    return [plan for plan in flown.plans if plan.step <= max(latest, 0)][-1]


def _parting(
    flown: Flown,
    row: int,
    step: int,
    path: Floats,
    target: Floats,
    true: Floats,
    settings: Settings,
) -> Parting | None:
    began, lead = step * flown.record.dt, flown.lead
    ahead = lead * np.arange(1, len(path) + 1) / len(path)
    known = LEAD_S * np.arange(1, len(true) + 1) / len(true)
    true = np.column_stack([np.interp(ahead, known, axis) for axis in true.T])
    pairs = [('vehicle', path, true, settings.bearable)]
    if flown.record.episodes.task == 'chase':
        # Nobody can know a turn that is yet to come, so only a gross miss counts.
        real = flown.record.episodes.target_at(began + ahead)[row]
        pairs.append(('target', target, real, 8 * settings.bearable))
    partings = [
        Parting(
            round(began, 6), round(began + ahead[first], 6), real[first].round(3).tolist(), what
        )
        for what, imagined, real, most in pairs
        for first in np.flatnonzero(~(length(imagined - real) <= most))[:1]
    ]
    return min(partings, key=lambda one: one.time, default=None)


def _warning(flown: Flown, row: int) -> float:
    since = end = int(flown.record.end[row])
    for plan in reversed([plan for plan in flown.plans if plan.step < end]):
        if not plan.chosen.risk[plan.rows.searchsorted(row), 0] > 0.5:
            break
        since = plan.step
    return round((end - since) * flown.record.dt, 6)


def _in_words(failure: Failure) -> str:
    sentences = [f'{_WORDS[failure.code]} at {failure.time:.1f} s.']
    if (one := failure.parted) and one.time <= failure.time:
        sentences.append(
            f'The plan made at {one.planned_at:.1f} s was wrong about the {one.what} from '
            f'{one.time:.1f} s on.'
        )
    if failure.code in ('collision', 'fall', 'target_lost'):
        foresaw = (
            f'saw it coming {failure.warning:.1f} s before'
            if failure.warning
            else 'did not foresee it'
        )
        sentences.append(f'The model {foresaw}.')
    sentences.append(
        'The model misled the planner.'
        if failure.cause == 'model'
        else 'The simulator would have chosen no better from the same plans.'
    )
    return ' '.join(sentences)
