"""What there is to say of the flight itself, whatever the model."""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.statistics import mean, p95
from wm_diag_ros.diagnosis.result import (
    Episode,
    EstimatorResult,
    FlightResult,
)
from wm_diag_ros.engine.engine import Engine


def describe_estimator(engine: Engine) -> EstimatorResult | None:
    """None without a truth topic."""
    errors = engine.estimator.errors()
    if not len(errors):
        return None
    over_lead, drift = errors.over_lead[~np.isnan(errors.over_lead)], errors.drift
    figures = mean(over_lead), p95(over_lead), mean(drift), float(drift.max()), float(drift[-1])
    return EstimatorResult(len(over_lead), engine.estimator.lead, *figures)


def describe_flight(engine: Engine) -> FlightResult:
    """Its length, its samples and its breaks."""
    log = engine.log
    dropped = {
        **log.dropped,
        **{f'{stream}_invalid': count for stream, count in log.breaks.invalid.items()},
        **{f'{stream}_other_clock': count for stream, count in log.off_clock.items()},
    }
    return FlightResult(
        seconds=engine.tracks.time / SECOND,
        seconds_airborne=engine.seconds_airborne if log.landed_known else None,
        state_period=engine.tracks.state.period.typical / SECOND,
        samples=dict(sorted(log.received.items())),
        dropped={reason: count for reason, count in sorted(dropped.items()) if count},
        break_counts=dict(sorted(log.breaks.counts.items())),
        occlusions=log.occlusions,
        targets_lost=log.targets_lost,
        estimator=describe_estimator(engine),
        episodes=[Episode(label, time / SECOND) for time, label in log.episodes],
    )
