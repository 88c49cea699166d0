"""One unit of work: a model, or the simulator in its place, on one task. It may run in a worker."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from wm_diag_ros.core.cameras import Depth
from wm_diag_ros.core.commands import ActionSpace
from wm_diag_ros.errors import InputError
from wm_diag_ros.models.checking import ModelError, checked_rollout
from wm_diag_ros.models.interface import Model, Signal, has_memory, signals_of
from wm_diag_ros.models.loading import is_torch_module
from wm_diag_ros.models.physics import Physics
from wm_diag_ros.models.process import leaving_no_trace
from wm_diag_ros.models.runner import make_runners
from wm_diag_ros.models.simulators import Simulation
from wm_diag_ros.settings import Settings
from wm_diag_ros.studies.fly.failures import Failure, explain
from wm_diag_ros.studies.fly.loop import Flown, fly_episodes, predicts_target
from wm_diag_ros.studies.fly.planner import Planner, flown_as
from wm_diag_ros.studies.fly.tasks import episodes

_CEILING_DT = 0.1


class Kind(NamedTuple):
    """What a ceiling depends on. Models of one kind share theirs."""

    space: ActionSpace
    dt: float

    @classmethod
    def of(cls, model: Model) -> Kind:
        """Velocities and positions change only with each plan, so their step hardly matters."""
        space = flown_as(model.action_space)
        return cls(space, model.dt if space == 'body_rate' else _CEILING_DT)


class Sortie(NamedTuple):
    """The episodes of one task, plain and then perturbed."""

    flown: Flown
    failures: list[Failure]
    signals: Mapping[str, Signal]


@dataclass
class Flier:
    """Flies (a model's name or a `Kind`, a task). Each is flown as if it were the only one."""

    models: Mapping[str, Any]
    simulator: Any
    settings: Settings
    episodes: int
    seed: int

    def __call__(
        self, work: tuple[str | Kind, str], progress: Callable[[float], None] = lambda share: None
    ) -> Sortie:
        """Raises `InputError` if the model does."""
        who, task = work
        flown = episodes(task, self.episodes, self.seed)
        with leaving_no_trace(self.models.values()):
            world = Simulation(self.simulator, self.settings)
            copies = [self._ideal(who) if isinstance(who, Kind) else self._loaded(who)]
            settings = self.settings
            if copies[0].action_space == 'body_rate' and self.simulator != 'builtin':
                thrust = world.hover_thrust(settings.vehicle.hover_thrust)
                settings = replace(settings, vehicle=replace(settings.vehicle, hover_thrust=thrust))
            if isinstance(who, Kind):
                done = fly_episodes(copies, flown, world, settings, self.seed, progress)
                return Sortie(Flown(done.record), [], {})
            if has_memory(copies[0]):
                copies = [self._loaded(who, own_copy=True) for _ in range(len(flown))]
            try:
                done = fly_episodes(copies, flown, world, settings, self.seed, progress)
            except ModelError as error:
                raise InputError(f"The model '{who}' {error}.") from error
            ideal = self._ideal(kind := Kind.of(copies[0]))
            judge = Planner(lambda query: checked_rollout(ideal, query), *kind, settings.vehicle)
            failures = explain(done, judge, settings, self.episodes)
            return Sortie(done, failures, dict(signals_of(copies[0])))

    def examine(self, name: str) -> tuple[Kind, bool]:
        """The model's kind, and whether it predicts a target. One that cannot fly is refused."""
        with leaving_no_trace(self.models.values()):
            world, model = Simulation(self.simulator, self.settings), self._loaded(name)
            if has_memory(model):
                model = self._loaded(name, own_copy=True)
            if model.action_space == 'custom' or not getattr(model, 'accepts_states', True):
                raise InputError(
                    f"The model '{name}' cannot be flown. It must take velocity, position or "
                    'body_rate commands, and states that come from a simulator.'
                )
            lacking = [key for key, one in signals_of(model).items() if not isinstance(one, Depth)]
            if lacking and not world.has('sense'):
                raise InputError(
                    f"The model '{name}' observes {lacking[0]}. Give a simulator that has sense()."
                )
            try:
                return Kind.of(model), predicts_target(model, world, self.settings)
            except ModelError as error:
                raise InputError(f"The model '{name}' {error}.") from error

    def _loaded(self, name: str, *, own_copy: bool = False) -> Model:
        given = self.models[name]
        try:
            # Each episode needs a memory of its own, but the weights can be shared.
            weights = given.parameters() if is_torch_module(given) else ()
            given = copy.deepcopy(given, {id(x): x for x in weights}) if own_copy else given
        except Exception as error:
            raise InputError(
                f"The model '{name}' has a memory, and cannot be copied ({error}). "
                'Give its class, or file.py:Name.'
            ) from error
        return make_runners({name: given}, self.settings)[0].model

    def _ideal(self, kind: Kind) -> Model:
        settings = replace(self.settings, model=replace(self.settings.model, dt=kind.dt))
        model = Physics(settings, kind.space)
        if self.simulator != 'builtin':  # which `Physics` flies in one go
            model.fly = Simulation(self.simulator, self.settings).fly
        return model
