"""Success rates beside their ceilings, and their level. The fields are the JSON's keys."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from wm_diag_ros.core.arrays import Flags
from wm_diag_ros.core.statistics import Interval, median
from wm_diag_ros.diagnosis.issues import Level, worst
from wm_diag_ros.diagnosis.result import Problem
from wm_diag_ros.studies.fly.failures import Failure
from wm_diag_ros.studies.fly.planner import REPLAN_S
from wm_diag_ros.studies.fly.sortie import Sortie
from wm_diag_ros.studies.fly.tasks import TASKS
from wm_diag_ros.studies.trials.intervals import wilson

FEWEST_EPISODES = 20
_CHANCE, _MATTERS, _GROSS, _FAIR = 0.05, 0.1, 0.5, 0.5


@dataclass
class Rate:
    """One task, plain or perturbed."""

    rate: float
    ci95: Interval
    n: int
    ceiling: float
    """The rate of the same planner on the same episodes, with the simulator as its model."""
    failures: dict[str, int]
    seconds_to_goal: float
    """The median of the successes. A chase has none."""
    perturbed: Rate | None = None


@dataclass
class ModelFlights:
    """All that one model flew."""

    level: Level
    problems: list[Problem]
    tasks: dict[str, Rate | None]
    plan_seconds: float
    """The model's time for one plan, on this machine."""
    seconds_available: float
    episodes_failed: list[Failure]
    notes: list[str] = field(default_factory=list)


def judged(sorties: Mapping[str, Sortie], ceilings: Mapping[str, Sortie]) -> ModelFlights:
    """From one model's sorties and their ceilings, by task."""
    tasks: dict[str, Rate | None] = dict.fromkeys(TASKS)
    problems: list[Problem] = []
    for task, sortie in sorties.items():
        record = sortie.flown.record
        ours, ideal = (one.flown.record.outcome == 'success' for one in (sortie, ceilings[task]))
        plain, perturbed = (
            _rate(sortie, ideal, rows)
            for rows in (~record.episodes.perturbed, record.episodes.perturbed)
        )
        tasks[task], plain.perturbed = plain, perturbed
        problems += _shortfalls(task, ours, ideal, record.episodes.perturbed)
    if broken := sum(one.flown.not_finite for one in sorties.values()):
        problems.insert(0, Problem('error', f'{broken:,} rollouts hold NaN or inf', 'non_finite'))
    if plain.n < FEWEST_EPISODES:
        text = f'{plain.n} episodes a task are too few to pass a model. Fly {FEWEST_EPISODES}'
        problems.append(Problem('warn', text, 'too_short'))
    seconds = max(one.flown.plan_seconds for one in sorties.values())
    available = max(round(REPLAN_S / record.dt), 1) * record.dt
    failures = [failure for one in sorties.values() for failure in one.failures]
    level = worst(['ok', *(one.level for one in problems)])
    found = ModelFlights(level, problems, tasks, seconds, round(available, 9), failures)
    if seconds > available:
        found.notes.append('The simulator waited for each plan. A real vehicle would not.')
    if (lead := sortie.flown.lead) < 1:
        found.notes.append(
            f'It predicts only {lead:.2g} s ahead, which leaves little time to turn.'
        )
    return found


def _rate(sortie: Sortie, ideal: Flags, rows: Flags) -> Rate:
    record = sortie.flown.record
    won, count = rows & (record.outcome == 'success'), int(rows.sum())
    failures = dict(Counter(record.outcome[rows & ~won]).most_common())
    seconds = math.nan if record.episodes.task == 'chase' else median(record.end[won]) * record.dt
    wins = int(won.sum())
    return Rate(
        wins / count,
        wilson(wins, count),
        count,
        float(ideal[rows].mean()),
        failures,
        round(seconds, 6),
    )


def _shortfalls(task: str, ours: Flags, ideal: Flags, perturbed: Flags) -> Iterator[Problem]:
    """Each half by itself; and if neither shows one, both together, which shows a smaller one."""
    found = False
    for name, rows in (
        (task, ~perturbed),
        (f'{task}, perturbed', perturbed),
        (f'{task}, plain and perturbed together', perturbed | True),
    ):
        if found and rows.all():
            return
        rate, ceiling = ours[rows].mean(), ideal[rows].mean()
        lost, won = (int(np.sum(a[rows] & ~b[rows])) for a, b in ((ideal, ours), (ours, ideal)))
        # The sign test: how often equals would differ so much to one side.
        chance = sum(math.comb(lost + won, k) for k in range(won + 1)) / 2 ** (lost + won)
        if chance < _CHANCE and (lost - won) / rows.sum() >= _MATTERS:
            text = (
                f'{name}: {rate:.0%} of the episodes succeed, against {ceiling:.0%} with the '
                'simulator as the model'
            )
            found = True
            yield Problem('error' if rate <= _GROSS * ceiling else 'warn', text, task)
        elif max(ceiling, rate) < _FAIR:
            text = (
                f'{name}: even with the simulator as its model the planner succeeds in only '
                f'{ceiling:.0%}, so this says little of the model'
            )
            found = True
            yield Problem('stale', text, 'low_ceiling')
