"""Would the same commands predict far better if they were handed over in another way?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.frames import dot, length
from wm_diag_ros.core.table import join
from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.models.interface import Query
from wm_diag_ros.probes.probe import Asking, Setup

_MOST_MIRRORED = 16
_FINEST = 0.001
_FACTORS = 0.25, 0.5, 2.0, 4.0
_LEFT, _MOST_STARTS = 0.6, 0.75
"""Of its error at most so much may be left, and so many of the starts must gain."""


def miswired(
    setup: Setup, base: Query, rest: Floats, real: Floats, truth: Floats
) -> Asking[list[Finding]]:
    """`real` is each start's predicted move with the real commands, and `truth` its true one."""
    width, error = base.actions.shape[2], length(real - truth)
    wirings = list(_orders(width, rest)) if setup.subject.action_space == 'custom' else []
    # A vehicle that is a little nimbler than its model is no matter of units.
    if error.mean() > setup.settings.bearable:
        wirings += [(f'multiplied by {x:g}', x * np.eye(width), (1 - x) * rest) for x in _FACTORS]
    if not wirings:
        return []
    parts = [
        replace(
            base, actions=base.actions @ by + shift, past_actions=base.past_actions @ by + shift
        )
        for _, by, shift in wirings
    ]
    errors = length((yield join(parts)).moves[:, -1].reshape(len(parts), -1, 3) - truth)
    best = int(_typical(errors).argmin())
    usual, left = float(_typical(error)), float(_typical(errors[best]))
    # A model that runs ahead, or too far, also gains from smaller commands.
    velocity = base.velocity[:, -1]
    early = dot(real - truth, velocity).sum() / max(dot(velocity, velocity).sum(), 1e-9)
    rival = min(usual, float(_typical(length(real - early * velocity - truth))))
    if left > min(_LEFT * rival, rival - 0.002) or np.mean(errors[best] < error) < _MOST_STARTS:
        return []
    text = (
        f'it is typically {usual:.3g} m off with the real commands, and {left:.3g} m with them '
        f'{wirings[best][0]}'
    )
    return [Finding.of('action_units', text, left / usual)]


def _typical(errors: Floats) -> Floats:
    """A geometric mean over the starts, so that a few violent moments do not hide the rest."""
    typical: Floats = np.expm1(np.log1p(errors / _FINEST).mean(axis=-1)) * _FINEST
    return typical


def _orders(width: int, rest: Floats) -> Iterator[tuple[str, Floats, Floats]]:
    """Motors in the wrong order still give the right thrust, which is most of what they do."""
    columns = list(range(width))
    few = [columns[::-1], columns[1:] + columns[:1], columns[-1:] + columns[:-1]]
    for order in map(list, list(permutations(columns))[1:]) if width <= 4 else few:
        numbers = ', '.join(str(column + 1) for column in order)
        yield f'in the order {numbers}', np.eye(width)[:, order], 0 * rest
    for column in columns[:_MOST_MIRRORED]:
        sign = np.where(np.arange(width) == column, -1.0, 1)
        yield f'mirrored in number {column + 1}', np.diag(sign), (1 - sign) * rest
