"""Faults that begin in mid-flight."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Floats
from wm_diag_ros.core.frames import length
from wm_diag_ros.diagnosis.attribution import (
    MOVING,
    NEED_MOTION,
    TOO_LITTLE,
    Attribution,
    attribute,
    speed,
)
from wm_diag_ros.engine.residuals import Residuals

_SHORTEST = SECOND
_LEAP, _WORSE = 0.4, 0.25
_FLOORS: Floats = np.array([0.001, 0.03])
"""Metres at step 1 and at the horizon, below which a ratio of errors means nothing."""


def attribute_from_onset(rollouts: Residuals | None) -> Attribution:
    """Fitted over the whole flight, a late fault would come out too small."""
    if not rollouts or (first := _onset(rollouts)) is None:
        return attribute(rollouts)
    before, after = rollouts[:first], attribute(rollouts[first:])
    earlier = attribute(before)
    if TOO_LITTLE in after.cannot_tell:
        whole = attribute(rollouts)
        # Only what was there already has its right size.
        known = {finding.fault for finding in earlier.findings}
        return whole._replace(findings=[one for one in whole.findings if one.fault in known])
    if TOO_LITTLE in earlier.cannot_tell:
        return after
    old = {finding.fault for finding in earlier.findings}
    old.update(NEED_MOTION if speed(before) < MOVING else ())
    new = [finding for finding in after.findings if finding.fault not in old]
    if not new:
        return attribute(rollouts)
    since = int(rollouts.time[first]) / SECOND
    dated = [
        replace(one, since=since, evidence=f'from {since:.1f} s on, {one.evidence}')
        if one in new
        else one
        for one in after.findings
    ]
    return after._replace(findings=dated)


def _onset(rollouts: Residuals) -> int | None:
    """Where the error leaps against the baseline's, to stay above it."""
    ends, time, count = [0, -1], rollouts.time, len(rollouts)
    truth = rollouts.truth[:, ends]
    paths = rollouts.predicted, rollouts.baseline
    errors = [length(path[:, ends] - truth) + _FLOORS for path in paths]
    total = np.log(errors[0] / errors[1]).cumsum(axis=0)
    split = np.flatnonzero((time > time[0] + _SHORTEST) & (time < time[-1] - _SHORTEST))[:, None]
    if not len(split):
        return None
    before = total[split[:, 0] - 1]
    after = (total[-1] - before) / (count - split)
    leap = after - before / split
    row, end = np.unravel_index((leap * np.sqrt(split * (count - split))).argmax(), leap.shape)
    return int(split[row, 0]) if leap[row, end] > _LEAP and after[row, end] > _WORSE else None
