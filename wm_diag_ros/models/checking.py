"""A model is the user's code: whatever it does wrong becomes a message."""

from __future__ import annotations

import contextlib
import sys
import traceback
from collections.abc import Iterator, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Floats
from wm_diag_ros.core.cameras import Camera, Depth, Image
from wm_diag_ros.core.clock import MAX_AGE
from wm_diag_ros.core.commands import COLUMNS
from wm_diag_ros.core.inputs import WIDTHS
from wm_diag_ros.errors import InputError
from wm_diag_ros.models.interface import Model, Query, Rollout, Vector, signals_of
from wm_diag_ros.settings.schema import MAX_SAMPLES, MAX_SPAN, MIN_DT

MAX_HISTORY = 1000
MAX_PIXELS = 2**25


class ModelError(InputError):
    """The text completes "the model ..."."""


def describe_failure(error: BaseException) -> str:
    """The exception, and the last line outside this package and the libraries."""
    package = str(Path(__file__).parents[1])
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((package, '<')) and '-packages' not in frame.filename
    ]
    place = f' ({frames[-1].filename}, line {frames[-1].lineno})' if frames else ''
    return f'{type(error).__name__}: {error}{place}'


@contextlib.contextmanager
def guarded() -> Iterator[None]:
    """Around calls into a model. With torch loaded, no gradients are kept."""
    torch = sys.modules.get('torch')
    try:
        with torch.no_grad() if torch else contextlib.nullcontext():
            yield
    except ModelError:
        raise
    except (Exception, SystemExit) as error:
        raise ModelError(f'raised {describe_failure(error)}') from error


def check_attributes(model: Any) -> None:
    """Refuses an object that is no model."""
    if not callable(getattr(model, 'rollout', None)):
        raise ModelError('has no method rollout(query)')
    dt, history, space = (getattr(model, name, None) for name in ('dt', 'history', 'action_space'))
    if not (isinstance(dt, Real) and MIN_DT <= float(dt) <= 10):
        raise ModelError(f'has dt = {dt!r}. Give it the seconds a step, from {MIN_DT:g} to 10')
    if not (isinstance(history, Integral) and 1 <= int(history) <= MAX_HISTORY):
        raise ModelError(f'has history = {history!r}. Give it a number from 1 to {MAX_HISTORY}')
    if (int(history) - 1) * float(dt) > MAX_AGE / SECOND:
        raise ModelError(f'wants {history} steps of history, over {MAX_AGE // SECOND} s')
    if not isinstance(space, str) or space not in COLUMNS:
        raise ModelError(f'has action_space = {space!r}. Use one of: {", ".join(COLUMNS)}')
    signals = signals_of(model)
    kinds = Vector, Depth, Image
    if not isinstance(signals, Mapping) or not all(isinstance(x, kinds) for x in signals.values()):
        raise ModelError(
            "has signals that are not a Vector, a Depth or an Image, as in {'battery': Vector(1)}"
        )
    pixels = sum(x.width * x.height for x in signals.values() if isinstance(x, Camera))
    if pixels * int(history) > MAX_PIXELS:
        raise ModelError(f'wants over {MAX_PIXELS:,} pixels a start. Use smaller or fewer frames')


def check_span(horizon: int, dt: float) -> None:
    """Refuses rollouts that would reach too far ahead."""
    if horizon * dt > MAX_SPAN:
        raise InputError(f'{horizon} steps of {dt:g} s are over {MAX_SPAN} s. Lower horizon.')


def checked_rollout(model: Model, query: Query) -> Rollout:
    """The model's answer, with each array as NumPy, (B, samples, H, width)."""
    with guarded():
        answer = model.rollout(query)
    if getattr(answer, 'position', None) is None:
        raise ModelError(f'returned a {type(answer).__name__}, not a Rollout with a position')

    arrays: dict[str, Floats] = {}
    batch, steps = len(query.stamp), query.steps
    for field, width in WIDTHS.items():
        if (given := getattr(answer, field, None)) is None:
            continue
        array = as_numpy(field, given)
        shape = array.shape
        if array.ndim == 3:
            array = array[:, None]
        if field == 'position' and array.ndim == 4 and 0 < array.shape[2] < steps:
            steps = array.shape[2]  # a model may predict fewer steps than it is asked for
        if array.ndim != 4 or (len(array), *array.shape[2:]) != (batch, steps, width):
            raise ModelError(
                f'returned {field} of shape {shape}, where {(batch, steps, width)} '
                f'or ({batch}, samples, {steps}, {width}) is expected'
            )
        arrays[field] = array
    samples = max(array.shape[1] for array in arrays.values())
    for field, array in arrays.items():
        if array.shape[1] not in (1, samples) or not 0 < samples <= MAX_SAMPLES:
            raise ModelError(
                f'returned {field} of shape {array.shape}, beside {samples} samples elsewhere. '
                f'Give all the same number, at most {MAX_SAMPLES}'
            )
    return Rollout(**arrays)


def as_numpy(field: str, given: Any) -> Floats:
    """An array, a list or a tensor on any device, as an array of its own."""
    if hasattr(given, 'detach'):
        given = given.detach().cpu()
        given = (given if given.element_size() >= 4 else given.float()).numpy()
    try:
        # A copy, since the model may write its next answer into the same buffer.
        return np.array(given, np.float64, order='C')
    except (TypeError, ValueError) as error:
        raise ModelError(f'returned {field} that is not an array of numbers: {error}') from error
