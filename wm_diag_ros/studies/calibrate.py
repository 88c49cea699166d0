"""Limits from good flights, for a chosen rate of false alarms."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wm_diag_ros.core.arrays import NEVER, Floats, nanoseconds
from wm_diag_ros.diagnosis.alarms import LOOKS_A_WINDOW
from wm_diag_ros.diagnosis.result import FORMAT
from wm_diag_ros.diagnosis.summary import summarise
from wm_diag_ros.diagnosis.windows import Windows
from wm_diag_ros.engine.evidence import Evidence
from wm_diag_ros.engine.metrics import FIRST, METRICS
from wm_diag_ros.engine.quantities import MODEL
from wm_diag_ros.errors import InputError
from wm_diag_ros.models.process import leaving_no_trace
from wm_diag_ros.models.runner import make_runners
from wm_diag_ros.pipeline.audit import Progress, audit
from wm_diag_ros.recordings.flight import Flight
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.files import changed_keys, parameter_file

_FEWEST_BLOCKS = 3
_ALARMS_TO_TELL = 3
"""With no alarm where three were allowed, the rate is met at 95% confidence."""


@dataclass
class Calibrated:
    """The limits, and how well the flights support them. The fields are the keys of the JSON."""

    format: int
    model: str
    false_alarms_per_hour: float
    limits: dict[str, float]
    hours_fitted: float
    hours_checked: float
    alarms_in_check: int
    supported: bool
    notes: list[str]


def good_flights(
    flights: Sequence[Flight], models: Mapping[str, Any], settings: Settings, progress: Progress
) -> tuple[str, list[Evidence]]:
    """One model's name, and its evidence on each flight. A flight that went badly is refused."""
    found, kinds = [], set()
    for flight in flights:
        with leaving_no_trace(models.values()):
            report, evidence = audit([flight], settings, make_runners(models, settings))
        chosen = [one for one in evidence if one in (settings.require.models or evidence)]
        if len(chosen) != 1:
            raise InputError(
                f'{flight.name} holds {", ".join(evidence) or "no model"}. Limits are for one: '
                'choose it with --set require.models=NAME.'
            )
        result = report.models[chosen[0]]
        faults = [
            f'{one.fault}: {one.evidence}' for one in result.findings if (one.share or 0) > 0.5
        ]
        if faults or 'd2' not in result.metrics or result.level == 'error':
            why = '; '.join(faults or [problem.text for problem in result.problems])
            raise InputError(f'{flight.name} is not a good flight to calibrate on: {why}.')
        found.append(evidence[chosen[0]])
        kinds.add((chosen[0], result.conditioning, f'{result.lead:.2g} s'))
        progress(len(found), len(flights))
    if len(kinds) > 1:
        listed = ' and '.join(', '.join(kind) for kind in sorted(kinds))
        raise InputError(f'The recordings differ: {listed}. Calibrate them apart.')
    return chosen[0], found


def calibrate(
    name: str, flights: Sequence[Evidence], settings: Settings, per_hour: float
) -> Calibrated:
    """Flights are cut into blocks of a window. Some fit the limits, and the rest check them."""
    peaks = [_block_peaks(evidence, settings) for evidence in flights]
    keys = list(peaks[0])
    table = np.vstack([np.column_stack(list(one.values())) for one in peaks])
    table = table[~np.isnan(table[:, 0])]
    # In runs, since a window that ends in one block began in the one before.
    run = max(min(len(table) // 6, 4), 1)
    checked = np.arange(len(table)) // run % 3 == 2
    fitted = table[~checked]
    usable = np.count_nonzero(~np.isnan(fitted), axis=0) >= _FEWEST_BLOCKS
    if not usable.any() or not checked.any():
        raise InputError(
            f'{len(table) * settings.window:.0f} s of flight are scored: too short for any limit. '
            f'It takes at least {(_FEWEST_BLOCKS + 1) * settings.window:.0f} s.'
        )
    # The blocks at the ends of a flight are only partly flown.
    flown = sum(summarise(evidence, -NEVER).seconds_scored for evidence in flights)
    hours_a_block = min(flown / len(table), settings.window) / 3600
    chance = min(per_hour * hours_a_block / usable.sum(), 0.5)
    bounds = np.array(
        [
            _bound(column, chance) if ok else np.inf
            for column, ok in zip(fitted.T, usable, strict=True)
        ]
    )
    over = (table > bounds).any(axis=1) & checked
    alarms = int(np.count_nonzero(over & ~np.append(False, over[:-1])))

    hours = float(checked.sum()) * hours_a_block
    allowed, notes = per_hour * hours, []
    if allowed < _ALARMS_TO_TELL:
        notes.append(
            f'The flights are too short to support a rate of {per_hour:g} an hour, so the '
            'limits are extrapolated. They can vouch for '
            f'{(_ALARMS_TO_TELL + alarms) / hours:.3g} an hour; '
            f'{per_hour:g} takes {3 * _ALARMS_TO_TELL / per_hour:.3g} hours of flight.'
        )
    if alarms > allowed + 2 * math.sqrt(allowed):
        notes.append(
            f'The check failed: {alarms} alarms in {60 * hours:.3g} minutes that were not fitted, '
            f'where {allowed:.2g} are allowed. The flights differ; fly more of each kind.'
        )
    limits = {key: float(bound) for key, bound in zip(keys, bounds, strict=True) if bound < np.inf}
    fitted_hours, supported = len(fitted) * hours_a_block, not notes
    return Calibrated(FORMAT, name, per_hour, limits, fitted_hours, hours, alarms, supported, notes)


def _block_peaks(evidence: Evidence, settings: Settings) -> dict[str, Floats]:
    """The highest value that the monitor would have judged in each block; NaN where none."""
    span = nanoseconds(settings.window)
    blocks = np.unique(evidence.scores.due(FIRST) // span)
    looks = blocks[:, None] * span + span // LOOKS_A_WINDOW * np.arange(1, LOOKS_A_WINDOW + 1)
    windows = Windows(evidence, settings, 0.0, looks.ravel(), span)
    peaks = {}
    for name, metric in METRICS.items():
        found = windows.summary(metric) if hasattr(settings.limits, name) else None
        shown = np.full(looks.size, np.nan) if found is None else found[:, MODEL]
        peaks[name] = np.fmax.reduce(shown.reshape(looks.shape), axis=1)
    return peaks


def _bound(peaks: Floats, chance: float) -> float:
    """What a block's peak exceeds by that chance.

    Beyond the data the tail is taken as exponential, with the mean excess of the highest peaks.
    """
    ordered = np.sort(peaks[~np.isnan(peaks)])[::-1]
    top = min(
        max(round(math.sqrt(len(ordered))) + 2, round(2 * chance * len(ordered))), len(ordered) - 1
    )
    # Widened by the doubt in a mean of so few.
    excess = float(np.mean(ordered[:top] - ordered[top])) * (1 + 1 / math.sqrt(top))
    bound = ordered[top] + excess * math.log(max(top / len(ordered) / chance, 1))
    return float(f'{max(bound * 1.005, 1e-4):.3g}')


def as_parameter_file(result: Calibrated, settings: Settings) -> str:
    """With the other settings that were changed, so that the file can stand alone."""
    keys = changed_keys(settings) | {'horizon': settings.horizon, 'window': settings.window}
    for key, bound in result.limits.items():
        own_limits = (keys.get(f'limits.{key}.{level}', bound) for level in ('warn', 'error'))
        keys[f'limits.{key}.warn'] = min(bound, *own_limits)
    comments = [
        f'Limits for {json.dumps(result.model)}, for a false-alarm rate of '
        f'{result.false_alarms_per_hour:g} an hour.',
        f'Fitted on {60 * result.hours_fitted:.3g} minutes; {result.alarms_in_check} alarms in '
        f'{60 * result.hours_checked:.3g} others.',
        *result.notes,
    ]
    return parameter_file(keys, comments)
