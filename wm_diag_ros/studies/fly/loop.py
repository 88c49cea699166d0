"""Flies one model through a batch of episodes: plan, fly a little, plan again."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wm_diag_ros.core.arrays import Floats, Ints
from wm_diag_ros.core.cameras import Depth
from wm_diag_ros.core.table import join
from wm_diag_ros.models.checking import checked_rollout, guarded
from wm_diag_ros.models.interface import Model, Query, Rollout, has_memory, signals_of
from wm_diag_ros.models.motions import resting_command
from wm_diag_ros.models.simulators import Simulation
from wm_diag_ros.models.views import rows_a_call, with_pixels
from wm_diag_ros.models.what_if import joined
from wm_diag_ros.settings import Settings
from wm_diag_ros.studies.fly.planner import (
    REPLAN_S,
    SAMPLES,
    Planner,
    Weighed,
    aim_of,
    carried_on,
    flown_as,
)
from wm_diag_ros.studies.fly.record import Record
from wm_diag_ros.studies.fly.tasks import Episodes, episodes, outcomes

_FIRST_ROUNDS = 3
_CELLS_A_CALL = 2**17


@dataclass
class Plan:
    """One planning of the episodes that were still flying."""

    step: int
    rows: Ints
    candidates: Floats
    chosen: Weighed
    """With one sample: the plan that was flown."""


@dataclass
class Flown:
    """A batch of episodes that have ended."""

    record: Record
    plans: list[Plan] = field(default_factory=list)
    lead: float = 0.0
    """How far ahead the model predicted, in seconds."""
    plan_seconds: float = 0.0
    """The model's time for one plan of one episode."""
    not_finite: int = 0
    """The rollouts that held NaN or inf."""


class _Pilot:
    """The model as the planner asks it. `copies` has one for each episode, if it has a memory."""

    def __init__(
        self, copies: Sequence[Model], record: Record, settings: Settings, seed: int
    ) -> None:
        self.model, self._copies, self._record = copies[0], copies, record
        self._rng = np.random.default_rng(seed)
        self._rows: Ints = np.arange(len(record.episodes))
        self.seconds = self.lead = 0.0
        self.planner = Planner(self._ask, self.model.action_space, self.model.dt, settings.vehicle)

    def present(self, rows: Ints, step: int) -> Query:
        model, self._rows = self.model, rows
        width = 4 * (model.action_space != 'none')
        query = self._record.query(rows, step, model.history, width, self._rng)
        return with_pixels(query, signals_of(model))

    def observe(self, rows: Ints, step: int) -> None:
        if has_memory(self.model):
            query = self.present(rows, step)
            with guarded():
                for at, row in enumerate(rows.tolist()):
                    if not step and hasattr(self.model, 'reset'):
                        self._copies[row].reset()
                    self._copies[row].observe(query[at : at + 1].copy())

    def weigh(self, rows: Ints, step: int, plans: Floats) -> Weighed:
        """A few episodes at a time, which bounds the memory that their pixels take."""
        goal, model = self._record.episodes.goal, self.model
        most = min(
            rows_a_call(signals_of(model), model.history), _CELLS_A_CALL // self.planner.steps
        )
        size = max(most // SAMPLES, 1)
        parts = (slice(first, first + size) for first in range(0, len(rows), size))
        return join(
            [
                self.planner.weigh(self.present(rows[x], step), plans[x], goal[rows[x]])
                for x in parts
            ]
        )

    def time_a_plan(self, plans: Floats) -> float:
        """For the first episode alone. A batch of vehicles would flatter the model."""
        times = []
        for _ in range(3):
            self.weigh(np.array([0]), 0, plans)
            times.append(self.seconds)
        return min(times)

    def _ask(self, query: Query) -> Rollout:
        began, calls = time.perf_counter(), [(self.model, query.copy())]
        if has_memory(self.model):
            size = SAMPLES if getattr(self.model, 'forks', False) else 1
            calls = [
                (self._copies[self._rows[first // SAMPLES]], query[first : first + size].copy())
                for first in range(0, len(query), size)
            ]
        rollout = joined([checked_rollout(*call) for call in calls])
        self.seconds = time.perf_counter() - began
        self.lead = rollout.position.shape[2] * self.model.dt
        return rollout


def _sensed(model: Model, world: Simulation) -> dict[str, Any]:
    signals = signals_of(model).items()
    return {name: world.sense(name, one) for name, one in signals if not isinstance(one, Depth)}


def _take_off(model: Model, record: Record, world: Simulation, settings: Settings) -> None:
    flown, space = record.episodes, flown_as(model.action_space)
    world.reset(flown.body(), space, model.dt, flown.obstacles, flown.wind, flown.mass)
    start = record.query(np.arange(len(flown)), 0, 1, 4, None)
    hover = resting_command(start, space, settings.vehicle.hover_thrust)[:, 0]
    record.put(0, flown.body(), hover, _sensed(model, world))


def predicts_target(model: Model, world: Simulation, settings: Settings) -> bool:
    """Asks it once, at the start of a chase."""
    record, row = Record(episodes('chase', 1, 0), model.dt, settings), np.array([0])
    _take_off(model, record, world, settings)
    (pilot := _Pilot([model], record, settings, 0)).observe(row, 0)
    return bool(np.isfinite(pilot.weigh(row, 0, np.zeros((1, 1, 2, 3))).target).any())


def fly_episodes(
    copies: Sequence[Model],
    flown: Episodes,
    world: Simulation,
    settings: Settings,
    seed: int,
    progress: Callable[[float], None] = lambda share: None,
) -> Flown:
    """Until each episode has succeeded or failed."""
    result = Flown(Record(flown, copies[0].dt, settings))
    model, record, rng = copies[0], result.record, np.random.default_rng(seed)
    pilot, everyone = _Pilot(copies, record, settings, seed), np.arange(len(flown))
    period, state = max(round(REPLAN_S / model.dt), 1), flown.body()
    plans = np.zeros((len(flown), 2, 3))
    _take_off(model, record, world, settings)
    for step in range(record.actions.shape[1] - 1):
        if not len(rows := np.flatnonzero(record.outcome == '')):
            break
        pilot.observe(rows, step)
        if not step % period:
            progress(step / record.actions.shape[1])
            plans = carried_on(plans) * (record.outcome == '')[:, None, None]
            for _ in range(1 if step else _FIRST_ROUNDS):
                weighed = pilot.weigh(rows, step, pilot.planner.sampled(plans[rows], rng))
                result.not_finite += int(np.count_nonzero(broken := ~np.isfinite(weighed.cost)))
                best = np.where(broken, np.inf, weighed.cost).argmin(axis=1)
                chosen = weighed[np.arange(len(rows))[:, None], best[:, None]]
                plans[rows] = chosen.plans[:, 0]
            if not step:
                result.plan_seconds, result.lead = pilot.time_a_plan(weighed.plans[:1]), pilot.lead
            result.plans.append(Plan(step, rows, weighed.plans, chosen))
            aim = aim_of(record.query(everyone, step, 1, 4, rng), flown.goal)
            actions = pilot.planner.commands(state, plans, aim, period)
        state = world.step(actions[:, step % period])
        record.put(step + 1, state, actions[:, step % period], _sensed(model, world))
        path = record.state.position[:, : step + 2]
        for name, ends in outcomes(flown, path, model.dt, settings.vehicle.radius):
            ends &= record.outcome == ''
            record.outcome[ends], record.end[ends] = name, step + 1
    return result
