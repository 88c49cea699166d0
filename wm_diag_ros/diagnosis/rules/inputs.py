"""Rules on the flight's own signals. What they find concerns every model."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable, Iterator
from itertools import takewhile

import numpy as np

from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.consistency import DELAYS
from wm_diag_ros.core.tracks import InputLog
from wm_diag_ros.diagnosis.issues import Issue
from wm_diag_ros.diagnosis.overview import describe_estimator
from wm_diag_ros.engine.engine import MAX_MODELS, Engine

_FEW_BREAKS = 5
_SECONDS_A_BREAK = 5.0
_HOLE = 1.0
"""Seconds. The clock of PX4's simulator leaps by less, and nothing is lost by that."""
_ENOUGH_MOTION = 3.0
"""Seconds at 1 m/s or more."""
_DISAGREEMENT, _DISAGREEMENT_IN_A_WINDOW = 0.3, 0.5
_ESTIMATOR_ASTRAY = 0.25
_TURNED = 5.0
_MAJORITY = 0.6
_DELAY_SHOWS, _DELAY_SPOILS = 0.03, 0.08
"""The difference in speed, in m/s, that the truth's delay explains."""
_STEPS_A_COMMAND = 4
_SPOILS = {'spoils_models': True}
"""The input is so wrong that a model's errors mean nothing."""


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


def holes(engine: Engine) -> Iterator[Issue]:
    """Live, a stretch of the window is missing. An audit lists its breaks instead."""
    if engine.window:
        since = (engine.tracks.time - engine.window) / SECOND
        recent = takewhile(lambda x: x.time + x.seconds > since, reversed(engine.log.breaks.latest))
        longest = max((x.seconds for x in recent if x.kind in ('gap', 'clock_jump')), default=0)
        if longest > _HOLE:
            yield Issue('hole', 'warn', longest, _HOLE)


def invalid_position(engine: Engine) -> Iterator[Issue]:
    """In flight, the estimator does not vouch for its position."""
    if engine.window and engine.tracks.airborne.is_on and not engine.tracks.valid.is_on:
        yield Issue('invalid_position', 'stale')
    elif not engine.window and engine.log.seconds_invalid > _HOLE:
        yield Issue('was_invalid', 'warn', engine.log.seconds_invalid, _HOLE)


def empty_episodes(engine: Engine) -> Iterator[Issue]:
    """In a pool, an episode that holds nothing would go unnoticed."""
    if labels := engine.log.empty_episodes:
        listed = ', '.join(labels[:5]) + ', ...' * (len(labels) > 5)
        yield Issue('empty_episodes', 'warn', len(labels), facts={'listed': listed})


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


def _suspected(log: InputLog, test: str, *, live: bool) -> float:
    """How large the fault is, if most of the motion bears the suspicion out; else 0."""
    poll = log.consistency.poll(test, lately=live)
    return float(poll[1]) if poll is not None and poll[0] > _MAJORITY else 0.0


def state_at_odds(engine: Engine) -> Iterator[Issue]:
    """A state's orientation or velocity is not that of its own positions."""
    log, live = engine.log, bool(engine.window)
    for order in 'w first', 'w last':
        if _suspected(log, order, live=live):
            yield Issue('quaternion_order', 'warn', facts={'order': order, **_SPOILS})
            break
    if topic := log.topics.get('state_velocity'):
        tests = 'velocity in body', 'velocity astray'
        if miss := max(_suspected(log, test, live=live) for test in tests):
            yield Issue('velocity_topic', 'warn', miss, facts={'topic': topic, **_SPOILS})
    else:
        for frame in 'world', 'body':
            if miss := _suspected(log, f'velocity in {frame}', live=live):
                yield Issue('twist_frame', 'warn', miss, facts={'frame': frame, **_SPOILS})
    most = _DISAGREEMENT_IN_A_WINDOW if live else _DISAGREEMENT
    for stream, activity in log.breaks.activity.items():
        ratio = log.breaks.agreement[stream] / activity if activity > _ENOUGH_MOTION else 1
        if abs(ratio - 1) > most:
            aside = round(math.degrees(cmath.phase(ratio)))
            facts = {'stream': stream.replace('_', ' '), 'aside': aside}
            spoils = _SPOILS if stream == 'state' else {}
            yield Issue('state_velocity', 'error', abs(ratio), facts=facts | spoils)


def command_issues(log: InputLog, *, live: bool) -> Iterator[Issue]:
    """The commands that models were given are no velocities, or come too seldom."""
    topic = log.topics.get('command', 'the command topic')
    as_velocities = any(space == 'velocity' for space, _ in log.commanded)
    if as_velocities and (miss := _suspected(log, 'commands astray', live=live)):
        yield Issue('commands_not_followed', 'warn', miss, facts={'topic': topic, **_SPOILS})
    step = min((dt for _, dt in log.commanded), default=math.inf)
    if (period := _suspected(log, 'command pace', live=live)) > _STEPS_A_COMMAND * step:
        yield Issue('slow_commands', 'ok', period, step, {'topic': topic})


def commands_at_odds(engine: Engine) -> Iterator[Issue]:
    """The `command_issues` of the models that the engine runs."""
    return command_issues(engine.log, live=bool(engine.window))


def _truth_delay(engine: Engine) -> Issue | None:
    misses = engine.log.consistency.poll('truth delay', lately=bool(engine.window))
    if misses is None or (best := int(misses.argmin())) in (0, len(DELAYS) - 1):
        return None
    before, least, after = misses[best - 1 : best + 2]
    shift = (before - after) / (before - 2 * least + after) / 2
    least, as_stamped = least - (before - after) * shift / 4, misses[len(DELAYS) // 2]
    if as_stamped < max(2 * least, least + _DELAY_SHOWS**2):
        return None
    delay = float(np.interp(best + shift, np.arange(len(DELAYS)), DELAYS))
    facts = {
        'side': 'late' if delay > 0 else 'early',
        'setting': delay + engine.settings.state.truth_delay,
        'spoils_models': bool(as_stamped - least > _DELAY_SPOILS**2),
    }
    return Issue('truth_delay', 'warn', abs(delay), facts=facts)


def truth_at_odds(engine: Engine) -> Iterator[Issue]:
    """The estimate and the truth topic move differently."""
    if not (estimator := describe_estimator(engine)):
        return
    # A delay also looks like a turn and like a poor estimate, whose remedies would mislead.
    if delayed := _truth_delay(engine):
        yield delayed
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
    holes,
    invalid_position,
    empty_episodes,
    stamps,
    state_at_odds,
    commands_at_odds,
    too_many_models,
)
