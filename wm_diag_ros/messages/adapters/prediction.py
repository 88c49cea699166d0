"""wm_diag_ros/Prediction."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from wm_diag_ros.core.arrays import Floats, nanoseconds
from wm_diag_ros.core.inputs import (
    CONDITIONINGS,
    WIDTHS,
    Malformed,
    Predictions,
    Source,
    even_leads,
)
from wm_diag_ros.messages.adapters.common import (
    Context,
    floats,
    header_stamp,
    integers,
    into_enu,
    is_ned,
)
from wm_diag_ros.messages.decoder import equal_rows
from wm_diag_ros.messages.records import Records, UnusableError
from wm_diag_ros.settings.schema import MAX_POINTS, MAX_SAMPLES, MAX_SPAN, MAX_STEPS, MIN_DT


def predictions(records: Records, context: Context) -> Iterator[Predictions | Malformed]:
    names, name = records.texts('model')
    conditioning, samples = integers(records, 'conditioning'), integers(records, 'samples')
    stamp = header_stamp(records) + nanoseconds(context.settings.prediction.time_offset)
    dt, ned = floats(records, 'dt')[:, 0], is_ned(records, context.frame)
    flat = {field: array for field in WIDTHS if (array := floats(records, field)).shape[1]}
    longest_dt = MAX_SPAN * 3 * np.maximum(samples, 1) / flat.get('position', dt).shape[-1]
    dt_fits = (dt >= MIN_DT) & (dt <= longest_dt)

    groups = equal_rows(name << 25 | conditioning << 17 | samples << 1 | dt_fits)
    for group in groups:
        rows, first = group if len(groups) > 1 else slice(None), group[0]
        model = names[name[first]].strip() or context.topic
        try:
            arrays = _shaped({k: array[rows] for k, array in flat.items()}, max(samples[first], 1))
            steps = arrays['position'].shape[2]
            if not dt_fits[first]:
                raise UnusableError(
                    f'dt is {dt[first]:g} s; limits: {MIN_DT:g} s a step, {MAX_SPAN} s in all'
                )
            if conditioning[first] >= len(CONDITIONINGS):
                raise UnusableError(f'conditioning is {conditioning[first]}. Use 0 or 1')
            if (actions := records.numbers('actions').shape[1]) % steps:
                raise UnusableError(f'actions has {actions} numbers for {steps} steps')
        except UnusableError as error:
            yield Malformed(context.topic, model, len(group), str(error))
            continue
        yield Predictions(
            Source(context.topic, model, CONDITIONINGS[conditioning[first]]),
            stamp[rows],
            records.received[rows],
            dt[rows],
            even_leads(dt[rows], steps),
            dt_may_vary=False,
            **into_enu(arrays, ned[rows]),
        )


def _shaped(flat: dict[str, Floats], samples: int) -> dict[str, Floats]:
    if 'position' not in flat:
        raise UnusableError('position is empty')
    steps, rest = divmod(flat['position'].shape[1], 3 * samples)
    if rest:
        size = flat['position'].shape[1]
        raise UnusableError(f'position has {size} numbers, not {samples} samples x steps x 3')
    if steps > MAX_STEPS or samples > MAX_SAMPLES:
        raise UnusableError(
            f'they have {samples} samples of {steps} steps; '
            f'the limits are {MAX_SAMPLES} and {MAX_STEPS}'
        )
    if samples * steps > MAX_POINTS:
        raise UnusableError(f'they have {samples} samples x {steps} steps, over {MAX_POINTS:,}')
    for field, array in flat.items():
        if array.shape[1] != samples * steps * WIDTHS[field]:
            raise UnusableError(
                f'{field} has {array.shape[1]} numbers, '
                f'not {samples} samples x {steps} steps x {WIDTHS[field]}'
            )
    return {field: array.reshape(len(array), samples, steps, -1) for field, array in flat.items()}
