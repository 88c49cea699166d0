"""Rules on the flight's own signals. What they find concerns every model."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable, Iterator
from itertools import takewhile

from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.diagnosis.issues import Issue
from wm_diag_ros.diagnosis.overview import describe_estimator
from wm_diag_ros.engine.engine import MAX_MODELS, Engine

_FEW_BREAKS = 5
_SECONDS_A_BREAK = 5.0
_ENOUGH_MOTION = 3.0
"""Seconds at 1 m/s or more."""
_DISAGREEMENT, _DISAGREEMENT_IN_A_WINDOW = 0.3, 0.5
_ESTIMATOR_ASTRAY = 0.25
_TURNED = 5.0


def many_breaks(engine: Engine) -> Iterator[Issue]:
    """The state breaks so often that little of the flight is whole."""
    log = engine.log.breaks
    seconds, breaks = engine.tracks.time / SECOND, log.counts.total()
    if engine.window:
        since, seconds = seconds - engine.window / SECOND, engine.window / SECOND
        breaks = sum(1 for _ in takewhile(lambda one: one.time > since, reversed(log.latest)))
    if breaks > (most := max(_FEW_BREAKS, seconds / _SECONDS_A_BREAK)):
        facts = {'seconds': seconds, 'kind': log.counts.most_common(1)[0][0].replace('_', ' ')}
        yield Issue('breaks', 'warn', breaks, most, facts)


def stamps(engine: Engine) -> Iterator[Issue]:
    """A topic is on another clock, or the state's stamps repeat."""
    lately = engine.log.lately()
    for stream in engine.log.off_clock:
        if 2 * (count := lately[f'off_clock {stream}']) > lately[stream]:
            facts = {'all': lately[stream], 'stream': stream.replace('_', ' ')}
            yield Issue('clocks', 'warn', count, facts=facts)
    repeats = lately['repeats']
    repeated = repeats / (repeats + lately['state']) if repeats > 20 else 0
    if repeated > 0.9:
        yield Issue('frozen_stamps', 'error', repeated, 0.9)
    elif repeated > 0.4:
        yield Issue('repeated_stamps', 'warn', repeated, 0.4)


def velocity_at_odds(engine: Engine) -> Iterator[Issue]:
    """A state's velocity is not that of its own positions."""
    log = engine.log.breaks
    most = _DISAGREEMENT_IN_A_WINDOW if engine.window else _DISAGREEMENT
    for stream, activity in log.activity.items():
        ratio = log.agreement[stream] / activity if activity > _ENOUGH_MOTION else 1
        if abs(ratio - 1) > most:
            facts = {'stream': stream.replace('_', ' '), 'aside': math.degrees(cmath.phase(ratio))}
            yield Issue('state_velocity', 'error', abs(ratio), facts=facts)


def truth_at_odds(engine: Engine) -> Iterator[Issue]:
    """The estimate and the truth topic move differently."""
    if not (estimator := describe_estimator(engine)):
        return
    if abs(turn := math.degrees(engine.estimator.turn())) > _TURNED:
        yield Issue('truth_heading', 'warn', turn, _TURNED)
    if estimator.p95 > _ESTIMATOR_ASTRAY:
        yield Issue('estimator', 'warn', estimator.p95, _ESTIMATOR_ASTRAY, vars(estimator))


def too_many_models(engine: Engine) -> Iterator[Issue]:
    """Predictions were turned away."""
    lately = not engine.window or engine.tracks.time < engine.refused_at + engine.window
    if engine.refused and lately:
        yield Issue('too_many_models', 'error', engine.refused, MAX_MODELS)


RULES: tuple[Callable[[Engine], Iterator[Issue]], ...] = (
    truth_at_odds,
    many_breaks,
    stamps,
    velocity_at_odds,
    too_many_models,
)
