"""What a recording holds, and what an audit would make of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from wm_diag_ros.core.breaks import Break
from wm_diag_ros.diagnosis.assessment import input_problems
from wm_diag_ros.diagnosis.overview import describe_flight
from wm_diag_ros.diagnosis.result import FORMAT, FlightResult
from wm_diag_ros.engine.engine import Engine
from wm_diag_ros.errors import InputError
from wm_diag_ros.pipeline.audit import Progress, choose_in, implied_settings, run
from wm_diag_ros.recordings.flight import Flight
from wm_diag_ros.settings import Settings


@dataclass
class TopicInfo:
    type: str
    count: int
    rate: float | None
    roles: list[str]


@dataclass
class Info:
    format: int
    recording: str
    storage: str
    seconds: float
    messages: int
    topics: dict[str, TopicInfo]
    chosen: dict[str, Any]
    flight: FlightResult | None = None
    breaks: list[Break] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def describe(flight: Flight, settings: Settings, progress: Progress | None = None) -> Info:
    """Reads the flight without scoring anything."""
    with flight.open(settings) as recording:
        settings = implied_settings(recording, settings)
        choice, seconds = choose_in(recording, settings), recording.duration
        topics = {
            topic.name: TopicInfo(
                topic.type,
                topic.count,
                topic.count / seconds if seconds and topic.count else None,
                [use.role for use in choice.uses if use.topic == topic.name],
            )
            for topic in sorted(recording.topics, key=lambda topic: topic.name)
        }
        messages = sum(topic.count for topic in topics.values())
        info = Info(
            FORMAT, flight.name, recording.format, seconds, messages, topics, choice.describe()
        )
        info.problems += choice.unmet.values()
        if choice.topic('state'):
            choice.uses = [use for use in choice.uses if use.role != 'prediction']
            engine = Engine(settings)
            try:
                intake = run(recording, choice, engine, progress)
            except InputError as error:
                info.problems.append(str(error))
            else:
                info.flight = describe_flight(engine)
                info.breaks = sorted(engine.log.breaks.latest, key=lambda one: one.time)
                info.problems += intake.complaints()
                info.problems += [problem.text for problem in input_problems(engine)]
        info.problems += recording.losses
        info.notes += recording.notes
        return info
