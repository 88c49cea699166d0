"""One recording, through the scorer, to a report."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from wm_diag_ros.core.inputs import Inputs
from wm_diag_ros.core.ledger import Evidence
from wm_diag_ros.core.scorer import Scorer
from wm_diag_ros.diagnosis.assessment import assess, missing
from wm_diag_ros.diagnosis.flight import describe_flight, flight_problems
from wm_diag_ros.diagnosis.result import Problem, Report, worst
from wm_diag_ros.errors import InputError
from wm_diag_ros.models.runner import Runner
from wm_diag_ros.pipeline.intake import Intake
from wm_diag_ros.pipeline.topics import Choice, choose
from wm_diag_ros.recordings.formats import open_recording
from wm_diag_ros.recordings.recording import Episode, Recording
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.keys import to_keys

Progress = Callable[[int, int], None]
"""Called with the messages read so far, and their total."""


class Audit(NamedTuple):
    report: Report
    evidence: dict[str, Evidence]


def audit(
    path: Path,
    settings: Settings,
    predictors: Sequence[Runner] = (),
    *,
    keep_outcomes: bool = False,
    progress: Progress | None = None,
) -> Audit:
    """Scores the predictions in the recording or, if there are `predictors`, theirs."""
    with open_recording(path, settings) as recording:
        choice = choose_in(recording, settings, _action_space(predictors, keep_outcomes))
        if predictors and not settings.prediction.topics:
            choice.uses = [use for use in choice.uses if use.role != 'prediction']
        if choice.unmet:
            raise InputError(f'{path}: {" ".join([*choice.unmet.values(), *recording.losses])}')
        if not predictors and not choice.topic('prediction'):
            raise InputError(
                f'{path} holds no Prediction topic. Run a model on it, for a start with '
                f'--model {settings.model.name or "constant-velocity"}, or name a Path topic in '
                'prediction.topics.'
            )
        scorer = Scorer(settings, predictors, keep_outcomes=keep_outcomes)
        intake = run(recording, choice, scorer, progress)
        _refuse_if_no_flight(path, intake, scorer)
        return _report(path, recording, choice, intake, scorer)


def _action_space(predictors: Sequence[Runner], commands_shown: bool) -> str | None:
    needed = [one.model.action_space for one in predictors if one.model.action_space != 'none']
    if 'body_rate' in needed and len(set(needed)) > 1:
        raise InputError('A body_rate model needs another command topic. Audit it by itself.')
    return needed[0] if needed else None if commands_shown else 'none'


def choose_in(recording: Recording, settings: Settings, action_space: str | None = None) -> Choice:
    available = {topic.name: topic.type for topic in recording.topics if topic.count}
    return choose(available, settings, action_space=action_space)


def run(recording: Recording, choice: Choice, scorer: Scorer, progress: Progress | None) -> Intake:
    intake = Intake(scorer.settings)
    for use in choice.uses:
        try:
            intake.add(use, recording.definitions(use.topic), optional=use.role in choice.optional)
        except InputError:
            if use.role not in choice.optional:
                raise
    topics = {use.topic for use in intake.readers}
    done, total = 0, sum(topic.count for topic in recording.topics if topic.name in topics)
    for batch in recording.read(topics):
        if isinstance(batch, Episode):
            continue
        scorer.feed(intake.convert(batch))
        done += sum(map(len, batch.values()))
        if progress:
            progress(done, total)
    scorer.feed(Inputs(), final=True)
    return intake


def _refuse_if_no_flight(path: Path, intake: Intake, scorer: Scorer) -> None:
    log = scorer.log
    for use, reader in intake.readers.items():
        needed = use.role != 'prediction' and not reader.optional
        if needed and reader.unusable == reader.received > 0:
            raise InputError(f'{path}: {reader.complaint()}.')
    if (
        log.landed_known
        and not scorer.seconds_airborne
        and not scorer.settings.state.score_on_ground
    ):
        raise InputError(
            f'{path}: the vehicle is never airborne, so there is nothing to score. '
            'To score it on the ground, use --set state.score_on_ground=true.'
        )
    if log.breaks.invalid['state'] >= log.received['state']:
        raise InputError(
            f'{path}: no state sample has a valid position: each is NaN, flagged invalid or in an '
            'unknown frame, so it holds no flight to score. If only the frame is unknown, set '
            'state.frame=ned.'
        )


def _report(
    path: Path, recording: Recording, choice: Choice, intake: Intake, scorer: Scorer
) -> Audit:
    problems = [Problem('warn', text) for text in (*recording.losses, *intake.complaints())]
    problems += flight_problems(scorer)
    notes = list(recording.notes)
    if not scorer.log.landed_known and not scorer.settings.state.score_on_ground:
        notes.append('There is no landed signal, so any time on the ground is scored too.')
    settings = scorer.settings
    has_columns = settings.state.columns or settings.state.truth_columns or settings.command.columns
    if has_columns and not recording.format.lower().startswith('csv'):
        notes.append('The settings for columns apply only to a CSV, and are not used here.')
    assessed = assess(scorer, problems)
    models = {name: one.result for name, one in assessed.items()}
    report = Report(
        recording=str(path),
        level=worst(result.level for result in models.values()),
        models=models,
        missing=missing(scorer.settings.require, models),
        problems=problems,
        notes=notes,
        topics=choice.describe(),
        flight=describe_flight(scorer),
        breaks=sorted(scorer.log.breaks.latest, key=lambda one: one.time),
        settings=to_keys(scorer.settings),
    )
    return Audit(report, {name: one.evidence for name, one in assessed.items()})
