"""One recording, or one pool of episodes, through the engine to a report."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from wm_diag_ros.core.inputs import Inputs
from wm_diag_ros.diagnosis.assessment import assess, check_rules_off, input_problems, missing
from wm_diag_ros.diagnosis.issues import worst
from wm_diag_ros.diagnosis.overview import describe_flight
from wm_diag_ros.diagnosis.result import Problem, Report
from wm_diag_ros.engine.conditions import USUAL
from wm_diag_ros.engine.engine import Engine
from wm_diag_ros.engine.evidence import Evidence
from wm_diag_ros.errors import InputError
from wm_diag_ros.messages.adapters import table
from wm_diag_ros.models.interface import signals_of
from wm_diag_ros.models.runner import Runner
from wm_diag_ros.pipeline.background import read_ahead
from wm_diag_ros.pipeline.intake import Intake
from wm_diag_ros.pipeline.topics import Choice, asking_for, choose
from wm_diag_ros.recordings.flight import Flight
from wm_diag_ros.recordings.recording import Episode, Recording
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.keys import to_keys

Progress = Callable[[int, int], None]
"""Called with the work done so far, and its total."""


_LONG = 30_000
"""Messages, from which a second thread pays."""


class Audit(NamedTuple):
    """A report, and each model's evidence by name."""

    report: Report
    evidence: dict[str, Evidence]


class TooShortError(Exception):
    """The recording is an episode: it is to be judged together with others."""


def audit(
    flights: Sequence[Flight],
    settings: Settings,
    runners: Sequence[Runner] = (),
    *,
    keep_outcomes: bool = False,
    progress: Progress | None = None,
    shortest: float = 0.0,
) -> Audit:
    """Scores the recorded predictions or, if there are `runners`, theirs.

    Several flights are the episodes of one pool. One of under `shortest` seconds is turned down.
    """
    check_rules_off(settings)
    wanted = [name for one in runners for name in signals_of(one.model)]
    settings = asking_for(
        [*wanted, *(by for by in settings.regimes.by if by not in USUAL)], settings
    )
    name = flights[0].name if len(flights) == 1 else f'{len(flights)} episodes'
    engine, troubles, notes = None, [], []
    alike = len({one.name for one in flights}) < len(flights)
    for index, flight in enumerate(flights):
        with flight.open(settings) as recording:
            engine = engine or Engine(
                implied_settings(recording, settings), runners, keep_outcomes=keep_outcomes
            )
            choice = _choice(flight.name, recording, engine.settings, runners, keep_outcomes)
            if recording.duration < shortest:
                raise TooShortError
            if flights[1:]:
                engine.start_episode(f'{flight.name} {index}' if alike else flight.name)
            intake = run(recording, choice, engine, None if flights[1:] else progress)
            _refuse_if_unusable(flight.name, intake)
            whose = f'{flight.name}: ' * bool(flights[1:])
            troubles += [whose + text for text in (*recording.losses, *intake.complaints())]
            notes += [*recording.notes, *_unused_columns(recording, settings), *intake.notes()]
        if progress and flights[1:]:
            progress(index + 1, len(flights))
    assert engine
    _refuse_if_no_flight(name, engine)
    return _report(name, engine, choice, troubles, list(dict.fromkeys(notes)))


def implied_settings(recording: Recording, settings: Settings) -> Settings:
    """A table that holds a target need not be told that it is one."""
    topics = [topic.name for topic in recording.topics if topic.type == table.TARGET]
    if settings.target.topic or not topics:
        return settings
    return replace(settings, target=replace(settings.target, topic=topics[0]))


def choose_in(
    recording: Recording,
    settings: Settings,
    action_space: str | None = None,
    runners: Sequence[Runner] = (),
) -> Choice:
    """Which of its topics play which role."""
    available = {topic.name: topic.type for topic in recording.topics if topic.count}
    declared = [signals_of(one.model) for one in runners]
    return choose(available, settings, action_space=action_space, declared=declared)


def _choice(
    name: str, recording: Recording, settings: Settings, runners: Sequence[Runner], shown: bool
) -> Choice:
    """`shown`: the commands are wanted for the files, even if no model takes any."""
    needed = [one.model.action_space for one in runners if one.model.action_space != 'none']
    if 'body_rate' in needed and len(set(needed)) > 1:
        raise InputError('A body_rate model needs another command topic. Audit it by itself.')
    space = needed[0] if needed else None if shown else 'none'
    choice = choose_in(recording, settings, space, runners)
    if runners and not settings.prediction.topics:
        choice.uses = [use for use in choice.uses if use.role != 'prediction']
    if choice.unmet:
        raise InputError(f'{name}: {" ".join([*choice.unmet.values(), *recording.losses])}')
    if not runners and not choice.topic('prediction'):
        raise InputError(
            f'{name} holds no Prediction topic. Run a model on it, for a start with '
            f'--model {settings.model.name or "constant-velocity"}, or name a Path topic in '
            'prediction.topics.'
        )
    return choice


def run(recording: Recording, choice: Choice, engine: Engine, progress: Progress | None) -> Intake:
    """Feeds the engine the chosen topics, to their end."""
    intake = Intake(engine.settings)
    for use in choice.uses:
        try:
            intake.add(use, recording.definitions(use.topic), optional=use.role in choice.optional)
        except InputError:
            if use.role not in choice.optional:
                raise
    intake.placer.offered = list(choice.transforms)
    topics = {use.topic for use in intake.readers}
    total = sum(topic.count for topic in recording.topics if topic.name in topics)

    def converted() -> Generator[tuple[Inputs | Episode, int]]:
        for batch in intake.batches(recording):
            inputs = batch if isinstance(batch, Episode) else intake.convert(batch)
            read = {use.topic: reader.received for use, reader in intake.readers.items()}
            yield inputs, sum(read[topic] for topic in topics)

    # Each batch waits for the next, since a short episode is quickest scored in one final go.
    waiting = None
    with closing(read_ahead(converted()) if total > _LONG else converted()) as batches:
        for inputs, done in batches:
            if waiting:
                engine.feed(waiting, final=isinstance(inputs, Episode))
            if isinstance(inputs, Episode):
                waiting = None
                engine.start_episode(inputs.label)
                continue
            waiting = inputs
            if progress:
                progress(done, total)
    if waiting and (intake.placer.held or intake.placer.tf_state):
        engine.feed(waiting)
        waiting = intake.convert({}, final=True)
    engine.feed(waiting or Inputs(), final=True)
    return intake


def _unused_columns(recording: Recording, settings: Settings) -> list[str]:
    named = settings.state.columns or settings.state.truth_columns or settings.command.columns
    is_table = any(topic.type == table.STATE for topic in recording.topics)
    text = 'The settings for columns apply only to a table, and are not used here.'
    return [text] if named and not is_table else []


def _refuse_if_unusable(name: str, intake: Intake) -> None:
    for use, reader in intake.readers.items():
        needed = use.role != 'prediction' and not reader.optional
        if needed and reader.unusable == reader.received > 0:
            raise InputError(f'{name}: {reader.complaint()}.')


def _refuse_if_no_flight(name: str, engine: Engine) -> None:
    log = engine.log
    if log.landed_known and not (engine.seconds_airborne or engine.settings.state.score_on_ground):
        raise InputError(
            f'{name}: the vehicle is never airborne, so there is nothing to score. '
            'To score it on the ground, use --set state.score_on_ground=true.'
        )
    if log.breaks.invalid['state'] >= log.received['state']:
        raise InputError(
            f'{name}: no state sample has a valid position: each is NaN, flagged invalid or in an '
            'unknown frame, so it holds no flight to score. If only the frame is unknown, set '
            'state.frame=ned.'
        )


def _report(
    name: str, engine: Engine, choice: Choice, troubles: list[str], notes: list[str]
) -> Audit:
    problems = [*(Problem('warn', text) for text in troubles), *input_problems(engine)]
    if not engine.log.landed_known and not engine.settings.state.score_on_ground:
        notes.append('There is no landed signal, so any time on the ground is scored too.')
    assessed = assess(engine, problems)
    models = {model: one.result for model, one in assessed.items()}
    report = Report(
        recording=name,
        level=worst(result.level for result in models.values()),
        models=models,
        missing=missing(engine.settings.require, models),
        problems=[one for one in problems if one.level != 'ok'],
        notes=notes,
        topics=choice.describe(),
        flight=describe_flight(engine),
        breaks=sorted(engine.log.breaks.latest, key=lambda one: one.time),
        settings=to_keys(engine.settings),
    )
    return Audit(report, {model: one.evidence for model, one in assessed.items()})
