"""What there is to say of the flight itself, whatever the model."""

from __future__ import annotations

import cmath
import math
from itertools import takewhile

import numpy as np

from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.scorer import MAX_MODELS, Scorer
from wm_diag_ros.core.statistics import mean, p95
from wm_diag_ros.diagnosis.result import (
    EstimatorResult,
    FlightResult,
    Problem,
)

_FEW_BREAKS = 5
_SECONDS_A_BREAK = 5.0
_ENOUGH_MOTION = 3.0
"""Seconds at 1 m/s or more."""
_DISAGREEMENT, _DISAGREEMENT_IN_A_WINDOW = 0.3, 0.5
_ESTIMATOR_ASTRAY = 0.25
_TURNED = math.radians(5)


def flight_problems(scorer: Scorer) -> list[Problem]:
    log, problems = scorer.log, []
    seconds, breaks = scorer.flight.time / SECOND, log.breaks.counts.total()
    if scorer.window:
        since, seconds = seconds - scorer.window / SECOND, scorer.window / SECOND
        recent = takewhile(lambda one: one.time > since, reversed(log.breaks.latest))
        breaks = sum(1 for _ in recent)
    if breaks > max(_FEW_BREAKS, seconds / _SECONDS_A_BREAK):
        kind = log.breaks.counts.most_common(1)[0][0].replace('_', ' ')
        text = f'the state breaks {breaks} times in {seconds:.0f} s, mostly by: {kind}'
        problems.append(Problem('warn', text))
    lately = log.lately()
    for stream in log.off_clock:
        if 2 * (count := lately[f'off_clock {stream}']) > lately[stream]:
            text = (
                f'the clocks do not overlap: {count} of {lately[stream]} '
                f"{stream.replace('_', ' ')} stamps are far from the state's"
            )
            problems.append(Problem('warn', text))
    repeats = lately['repeats']
    repeated = repeats / (repeats + lately['state']) if repeats > 20 else 0
    if repeated > 0.9:
        problems.append(
            Problem('error', "the state's stamps do not advance. Have its publisher set them")
        )
    elif repeated > 0.4:
        text = (
            f"{repeated:.0%} of the state's samples repeat an earlier time. Has it two publishers?"
        )
        problems.append(Problem('warn', text))
    for stream, activity in log.breaks.activity.items():
        ratio = log.breaks.agreement[stream] / activity if activity > _ENOUGH_MOTION else 1
        if abs(ratio - 1) > (_DISAGREEMENT_IN_A_WINDOW if scorer.window else _DISAGREEMENT):
            text = (
                f"the {stream.replace('_', ' ')}'s velocity disagrees with its positions, which "
                f'move {abs(ratio):.2g} times as far and {math.degrees(cmath.phase(ratio)):.0f} '
                'degrees aside, so the baselines are wrong. Either the estimator has failed, or '
                'state.twist_frame or the stamps are wrong'
            )
            problems.append(Problem('error', text))
    if (estimator := describe_estimator(scorer)) and estimator.p95 > _ESTIMATOR_ASTRAY:
        text = (
            f'the estimator strays from the truth: by {estimator.p95:.2f} m within '
            f'{estimator.lead:.2g} s (P95), and up to {estimator.drift_max:.2f} m in all. '
            'That is part of every error here. If the truth has no heading, set state.truth_yaw'
        )
        problems.append(Problem('warn', text))
    if estimator and abs(turn := scorer.estimator.turn()) > _TURNED:
        text = (
            f'with headings aligned, the truth still moves {math.degrees(turn):.0f} degrees aside '
            'of the state, which is part of every error here. Its orientation is absent or offset: '
            'set state.truth_yaw to the angle from its axes to those of the state'
        )
        problems.insert(0, Problem('warn', text))
    if scorer.refused and (
        not scorer.window or scorer.flight.time < scorer.refused_at + scorer.window
    ):
        text = f'{scorer.refused} predictions are ignored: at most {MAX_MODELS} models are scored'
        problems.append(Problem('error', text))
    return problems


def describe_estimator(scorer: Scorer) -> EstimatorResult | None:
    errors = scorer.estimator.errors()
    if not len(errors):
        return None
    over_lead, drift = errors.over_lead[~np.isnan(errors.over_lead)], errors.drift
    figures = mean(over_lead), p95(over_lead), mean(drift), float(drift.max()), float(drift[-1])
    return EstimatorResult(len(over_lead), scorer.estimator.lead, *figures)


def describe_flight(scorer: Scorer) -> FlightResult:
    log = scorer.log
    dropped = {
        **log.dropped,
        **{f'{stream}_invalid': count for stream, count in log.breaks.invalid.items()},
        **{f'{stream}_other_clock': count for stream, count in log.off_clock.items()},
    }
    return FlightResult(
        seconds=scorer.flight.time / SECOND,
        seconds_airborne=scorer.seconds_airborne if log.landed_known else None,
        state_period=scorer.flight.state.period.typical / SECOND,
        samples=dict(sorted(log.received.items())),
        dropped={reason: count for reason, count in sorted(dropped.items()) if count},
        break_counts=dict(sorted(log.breaks.counts.items())),
        occlusions=log.occlusions,
        targets_lost=log.targets_lost,
        estimator=describe_estimator(scorer),
    )
