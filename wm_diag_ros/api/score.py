"""`score`: predictions that the caller has made already."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from wm_diag_ros.api.audit import AuditResult
from wm_diag_ros.api.load import settings_for
from wm_diag_ros.api.parts import Rows
from wm_diag_ros.core.arrays import SECOND, Floats, Ints, nanoseconds
from wm_diag_ros.core.inputs import Predictions, Source, even_leads, states
from wm_diag_ros.diagnosis.assessment import assess_whole, check_rules_off, missing
from wm_diag_ros.diagnosis.ranking import paired
from wm_diag_ros.diagnosis.result import FlightResult, Report
from wm_diag_ros.engine.evidence import Evidence, EvidenceStore
from wm_diag_ros.engine.matching import Matched, Rollouts
from wm_diag_ros.engine.pending import CELLS_IN_CACHE, unusable
from wm_diag_ros.errors import InputError
from wm_diag_ros.models.checking import ModelError, as_numpy, check_span
from wm_diag_ros.pipeline.audit import Audit
from wm_diag_ros.settings.given import Given
from wm_diag_ros.settings.keys import from_keys, to_keys
from wm_diag_ros.settings.schema import MAX_SAMPLES, MAX_STEPS


def score(
    predicted: Any,
    true: Any,
    dt: float,
    *,
    start: Any = None,
    velocity: Any = None,
    name: str = 'model',
    settings: Given = None,
) -> AuditResult:
    """Judges predicted positions against true ones, with no model and no recording.

    Args:
        predicted: (N, H, 3) positions in metres, from step 1 on, or (N, samples, H, 3).
        true: (N, H, 3). NaN ends a rollout, as where an episode is padded.
        dt: The seconds a step.
        start: (N, 3), the position that each rollout starts from.
        velocity: (N, 3), the velocity there. With `start` it gives the baseline, without which
            there are figures but no verdict.
        name: What the result calls the model.
        settings: As for `audit`.

    Returns:
        The result, as from `audit`.

    Raises:
        InputError: If the arrays do not fit together.
    """
    chosen = from_keys({'model.dt': dt}, settings_for([], settings))
    dt = chosen.model.dt
    truth = _array('true', true, (None, None, 3))
    count, steps = truth.shape[:2]
    position = _array('predicted', predicted, (count, steps, 3), (count, None, steps, 3))
    position = position.reshape(count, -1, steps, 3)
    known = [
        np.full((count, 3), np.nan) if one is None else _array(what, one, (count, 3))
        for what, one in (('start', start), ('velocity', velocity))
    ]
    if steps > MAX_STEPS or position.shape[1] > MAX_SAMPLES:
        raise InputError(f'Give at most {MAX_STEPS} steps and {MAX_SAMPLES} samples.')
    check_span(steps, dt)

    time, source = _start_times(truth, dt), Source('', name, 'executed')
    dts = np.full(count, dt)
    batch = Predictions(source, time, time, dts, even_leads(dts, steps), position)
    cut = np.maximum.accumulate(~np.isfinite(truth).all(axis=2), axis=1)
    # A model need not predict the padding.
    np.copyto(position, 0.0, where=cut[:, None, :, None])
    refused = {'no_truth': cut[:, 0], **unusable(batch)}
    kept = np.flatnonzero(~np.any(list(refused.values()), axis=0))
    store, sample = EvidenceStore(keep_outcomes=True), states(time, time, *known).values
    for rows in np.array_split(kept, 1 + kept.size * steps // CELLS_IN_CACHE):
        rollouts = Rollouts.of(batch[rows], time[rows], np.full(len(rows), np.nan), chosen.horizon)
        timing = time[rows], sample[rows], rollouts.lead / SECOND
        store.add(Matched(rollouts, truth[rows], cut[rows], *timing, chosen), 0)

    unscored = +Counter({reason: int(rows.sum()) for reason, rows in refused.items()})
    found = store.scores(), unscored, unscored
    evidence = Evidence(source, dt, *found, curves=store.curves(0), residuals=store.residuals)
    evidence.in_order = bool((np.diff(time) < steps * nanoseconds(dt)).any())
    check_rules_off(chosen)
    models = {name: assess_whole(evidence, chosen, dt, 0.0, [])}
    report = Report(
        recording='arrays',
        level=models[name].level,
        models=models,
        missing=missing(chosen.require, models),
        flight=FlightResult(time[-1] / SECOND + steps * dt, None, dt, {}, {}, {}, 0, 0, None),
        settings=to_keys(chosen),
    )
    done = Audit(report, {name: evidence})
    return AuditResult(report, [Rows.of(done)], pairs=[paired(models, done.evidence)])


def _array(name: str, given: Any, *shapes: tuple[int | None, ...]) -> Floats:
    try:
        array = as_numpy(name, given)
    except ModelError as error:
        raise InputError(f'{name} is not an array of numbers.') from error
    for shape in shapes:
        sizes = zip(shape, array.shape, strict=False)
        if array.size and array.ndim == len(shape) and all(a in (None, b) for a, b in sizes):
            return array
    wanted = ' or '.join(str(shape).replace('None', 'any') for shape in shapes)
    raise InputError(f'{name} has the shape {array.shape}, where {wanted} is expected.')


def _start_times(truth: Floats, dt: float) -> Ints:
    """Rollouts that share true positions overlap in time. Any others are laid end to end."""
    shared = (truth[:-1, 1:] == truth[1:, :1]).all(axis=2)
    apart = np.column_stack([shared, np.ones(len(shared), bool)]).argmax(axis=1) + 1
    times: Ints = np.append(0, apart.cumsum()) * nanoseconds(dt)
    return times
