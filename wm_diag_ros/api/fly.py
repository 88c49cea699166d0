"""`fly`, and its result."""

from __future__ import annotations

import contextlib
import csv
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np

from wm_diag_ros.api.load import as_models, check_whole, settings_for
from wm_diag_ros.diagnosis.issues import Level, worst
from wm_diag_ros.diagnosis.result import FORMAT
from wm_diag_ros.errors import InputError
from wm_diag_ros.models.loading import name_of
from wm_diag_ros.pipeline.audit import Progress
from wm_diag_ros.pipeline.fleet import Failure, spread_out
from wm_diag_ros.recordings.flight import Flight
from wm_diag_ros.report.folder import Writer
from wm_diag_ros.report.predictions import as_text
from wm_diag_ros.report.result import Result
from wm_diag_ros.settings.given import Given
from wm_diag_ros.settings.keys import to_keys
from wm_diag_ros.studies.fly.result import FEWEST_EPISODES, ModelFlights, judged
from wm_diag_ros.studies.fly.sortie import Flier, Kind, Sortie
from wm_diag_ros.studies.fly.tasks import TASKS
from wm_diag_ros.studies.trials.study import judge_trials
from wm_diag_ros.studies.trials.trial import Trial
from wm_diag_ros.version import VERSION

if TYPE_CHECKING:
    from rich.console import Console

MAX_EPISODES = 1000
_COLUMNS = 'arm', 'environment', 'episode_id', 'success', 'steps', 'failure_code'


class FlyResult(Result):
    """What `fly` finds. It prints as `wm-diag fly` does.

    Attributes:
        models: Each model's figures by name, with the keys of the JSON as attributes.
    """

    files = ('fly.json', 'trials.csv', 'episodes_1.npz')
    page = 'fly'

    def __init__(
        self,
        models: dict[str, ModelFlights],
        sorties: Mapping[str, Mapping[str, Sortie]],
        about: dict[str, Any],
    ) -> None:
        self.models, self._sorties = models, sorties
        # Only the tasks that all have flown can be compared.
        shared = [task for task in TASKS if all(task in one for one in sorties.values())]
        trials = [one for one in self._trials() if one.environment.partition(',')[0] in shared]
        self._compared = judge_trials(trials) if len(models) > 1 and trials else None
        only = {'tasks': next(iter(models.values())).tasks} if len(models) == 1 else {}
        head = {'format': FORMAT, 'version': VERSION, 'level': self.level}
        super().__init__({**head, **only, 'models': models, 'trials': self._compared, **about})

    @property
    def level(self) -> Level:
        """The worst of the models' levels."""
        return worst(one.level for one in self.models.values())

    def flight(self, model: str | None = None) -> Flight:
        """All that a model flew, as episodes for `audit`. By default, the first model's."""
        arrays = self._arrays(model or next(iter(self.models)))
        signals = {key.partition('/')[2]: arrays.pop(key) for key in list(arrays) if '/' in key}
        return Flight.from_arrays(**arrays, signals=signals, name='its own flights')

    def show(self, console: Console) -> None:
        """Prints it on this rich console."""
        from wm_diag_ros.studies.fly.text import show_comparison, show_flights

        for index, (name, flights) in enumerate(self.models.items()):
            console.print(end='\n' * bool(index))
            show_flights(console, name, flights, self._data['simulator'])
        if self._compared:
            show_comparison(console, self._compared)

    def _episodes(self, model: str) -> Iterator[tuple[str, int, Sortie, int]]:
        """Each one's environment and number, and where it is kept."""
        for task, sortie in self._sorties[model].items():
            perturbed = sortie.flown.record.episodes.perturbed.tolist()
            for row, is_perturbed in enumerate(perturbed):
                yield task + ', perturbed' * is_perturbed, row % (len(perturbed) // 2), sortie, row

    def _trials(self) -> Iterator[Trial]:
        for model in self.models:
            for environment, number, sortie, row in self._episodes(model):
                record = sortie.flown.record
                won, steps = record.outcome[row] == 'success', int(record.end[row])
                code = '' if won else record.outcome[row]
                yield Trial(model, str(number), won, environment, steps=steps, failure_code=code)

    def _arrays(self, model: str) -> dict[str, Any]:
        if model not in self.models:
            raise InputError(f"No model is called '{model}'. They are: {', '.join(self.models)}.")
        parts = []
        for environment, number, sortie, row in self._episodes(model):
            parts.append(one := sortie.flown.record.arrays(row, sortie.signals))
            one['episode'] = np.full(len(one['t']), f'{environment} {number}')
        arrays = {name: np.concatenate([one[name] for one in parts]) for name in parts[0]}
        if 'chase' not in self._sorties[model]:
            del arrays['target_position']
        return arrays

    def _writers(self) -> dict[str, Writer]:
        def trials(stream: TextIO) -> None:
            rows = (one._replace(arm=as_text(one.arm))._asdict() for one in self._trials())
            writer = csv.DictWriter(stream, _COLUMNS, extrasaction='ignore')
            writer.writeheader()
            writer.writerows(rows)

        def episodes(model: str, stream: TextIO) -> None:
            np.savez_compressed(stream.buffer, **self._arrays(model))

        each = {f'episodes_{i}.npz': partial(episodes, x) for i, x in enumerate(self.models, 1)}
        return {**super()._writers(), self.files[1]: trials, **each}

    def _write_page(self, stream: TextIO) -> None:
        from wm_diag_ros.studies.fly.page import write_flights

        write_flights(stream, self._data, self._sorties)


def fly(
    model: Any,
    settings: Given = None,
    *,
    simulator: Any = None,
    tasks: str | Iterable[str] = (),
    episodes: int = FEWEST_EPISODES,
    seed: int = 0,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> FlyResult:
    """Has a planner fly with the model, in a simulator. No vehicle and no ROS is involved.

    Args:
        model: One or several, as for `audit`. All fly the same episodes.
        settings: As for `audit`.
        simulator: 'builtin' (the default), 'rotorpy', 'file.py:Name' or an object.
        tasks: Some of 'reach', 'course' and 'chase'. By default, all that apply.
        episodes: So many of each task are flown plain, and again perturbed.
        seed: Chooses the episodes, and the planner's samples.
        jobs: Fly in so many worker processes. The models and the simulator must then pickle.
        cluster: Fly on the workers of the Dask scheduler at this address.
        progress: Called now and then with the work done and its total.

    Returns:
        The result.

    Raises:
        InputError: If a model, the simulator or a setting is wrong.
    """
    models, chosen = as_models(model), settings_for([], settings)
    wanted = [tasks] if isinstance(tasks, str) else list(tasks)
    if not models or set(wanted) - set(TASKS):
        raise InputError(f'Give a model, and tasks among {", ".join(TASKS)}.')
    check_whole('episodes', episodes, 1, MAX_EPISODES)
    check_whole('seed', seed, 0)
    check_whole('jobs', jobs or 1, 1)
    flier = Flier(models, 'builtin' if simulator is None else simulator, chosen, episodes, seed)
    kinds, flies = {}, {}
    for name in models:
        kinds[name], chases = flier.examine(name)
        flies[name] = [x for x in TASKS if x in (wanted or TASKS) and (chases or x != 'chase')]
        if not flies[name]:
            raise InputError(f"The model '{name}' predicts no target, so it cannot fly a chase.")
    work = [(who, task) for name in models for task in flies[name] for who in (kinds[name], name)]
    flown = _flown(flier, list(dict.fromkeys(work)), jobs, cluster, progress or (lambda *_: None))
    sorties = {name: {task: flown[name, task] for task in flies[name]} for name in models}
    results = {
        name: judged(sorties[name], {task: flown[kinds[name], task] for task in flies[name]})
        for name in models
    }
    for name, result in results.items():
        if 'chase' in (wanted or TASKS) and 'chase' not in flies[name]:
            result.notes.append('It predicts no target, so it flew no chase.')
    about = {'simulator': name_of(flier.simulator), 'seed': seed, 'settings': to_keys(chosen)}
    return FlyResult(results, sorties, about)


def _flown(
    flier: Flier,
    work: list[tuple[str | Kind, str]],
    jobs: int | None,
    cluster: str | None,
    progress: Progress,
) -> dict[tuple[str | Kind, str], Sortie]:
    flown: dict[tuple[str | Kind, str], Sortie] = {}

    def report(share: float = 0) -> None:
        progress(round(100 * (len(flown) + share)), 100 * len(work))

    task = flier if jobs or cluster is not None else partial(flier, progress=report)
    with contextlib.closing(spread_out(task, work, jobs, cluster)) as finished:
        for index, sortie in finished:
            if isinstance(sortie, Failure):
                raise InputError(sortie.reason)
            flown[work[index]] = sortie
            report()
    return flown
