"""Faults that begin in mid-flight."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Floats
from wm_diag_ros.core.frames import length
from wm_diag_ros.diagnosis.attribution import Attribution, attribute
from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.engine.residuals import Residuals

_SHORTEST = SECOND
_LEAP, _WORSE = 0.4, 0.25
_FLOORS: Floats = np.array([0.001, 0.03])
"""Metres at step 1 and at the horizon, below which a ratio of errors means nothing."""


def attribute_from_onset(rollouts: Residuals | None) -> Attribution:
    """Fitted over the whole flight, a late fault would come out too small."""
    if not rollouts or (first := onset(rollouts)) is None:
        return attribute(rollouts)
    earlier, later = attribute(rollouts[:first]), attribute(rollouts[first:])
    if not (later.findings or later.at_most):
        # The rest is too short to fit. Only what was there already has its right size.
        whole, known = attribute(rollouts), {finding.fault for finding in earlier.findings}
        return whole._replace(findings=[one for one in whole.findings if one.fault in known])
    if not (earlier.findings or earlier.at_most):
        return later
    new = [one for one in later.findings if _was_absent(one, earlier)]
    # A mirror does not show until the vehicle moves across it. The whole flight tells.
    if not new or any(one.size is None for one in new):
        whole = attribute(rollouts)
        if not new or any(one.size is None for one in whole.findings):
            return whole
    since = int(rollouts.time[first]) / SECOND
    dated = [
        replace(one, since=since, evidence=f'from {since:.1f} s on, {one.evidence}')
        if one in new
        else one
        for one in later.findings
    ]
    return later._replace(findings=dated)


def _was_absent(finding: Finding, earlier: Attribution) -> bool:
    """Not being found is not enough: the flight before must have been able to show it."""
    if finding.size is None or (finding.fault == 'drag' and 'drag' not in earlier.at_most):
        return 'scale' in earlier.at_most
    size = abs(finding.size - (finding.fault == 'scale'))
    return (
        earlier.at_most.get(finding.fault.replace('wind', 'acceleration_bias'), np.inf)
        < 0.75 * size
    )


def onset(rollouts: Residuals) -> int | None:
    """Where the error leaps, both by itself and against the baseline's, to stay above that.

    The ratio alone leaps in any hover, and the error alone in any manoeuvre.
    """
    ends, time, count = [0, -1], rollouts.time, len(rollouts)
    split = np.flatnonzero((time > time[0] + _SHORTEST) & (time < time[-1] - _SHORTEST))[:, None]
    if not len(split):
        return None
    model, baseline = (
        np.log(length(path[:, ends] - rollouts.truth[:, ends]) + _FLOORS)
        for path in (rollouts.predicted, rollouts.baseline)
    )
    total = np.array([model - baseline, model]).cumsum(axis=1)
    before = total[:, split[:, 0] - 1]
    after = (total[:, -1:] - before) / (count - split)
    leap, rise = after - before / split
    row, end = np.unravel_index((leap * np.sqrt(split * (count - split))).argmax(), leap.shape)
    is_onset = min(leap[row, end], rise[row, end]) > _LEAP and after[0, row, end] > _WORSE
    return int(split[row, 0]) if is_onset else None
