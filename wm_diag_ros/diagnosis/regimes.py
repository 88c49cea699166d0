"""D2 by the conditions at each start, and the regimes in which a model is weak."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.statistics import BLOCK, Bootstrap
from wm_diag_ros.diagnosis.result import Regime, WeakSpot
from wm_diag_ros.engine.conditions import USUAL, Condition, conditions
from wm_diag_ros.engine.evidence import Evidence
from wm_diag_ros.engine.metrics import METRICS
from wm_diag_ros.settings import Settings

FEWEST_BLOCKS = 4
"""In a regime, and outside it, for it to be called weak."""
_CLEARLY, _HIGHER, _MATTERS, _CHANCE = 1.5, 1.2, 0.2, 0.005


def split(evidence: Evidence, settings: Settings) -> tuple[dict[str, list[Regime]], list[WeakSpot]]:
    """Each condition's bins, and the weak spots among them."""
    regimes: dict[str, list[Regime]] = {}
    spots, errors = [], evidence.errors(METRICS['d2'])
    assert errors is not None
    scored = np.flatnonzero(np.isfinite(errors[:, 0] + errors[:, 1]))
    scored = scored[np.argsort(evidence.scores.time[scored], kind='stable')]
    bootstrap = Bootstrap(evidence.scores.time[scored] // BLOCK)
    for condition in conditions(settings):
        values = evidence.scores.column(f'at_{condition.name}')[scored]
        if not (known := np.abs(values) < 1e12).any():
            regimes[condition.name] = []
            continue
        edges = np.array(condition.edges or _round_edges(values[known]))
        bins = np.clip(edges.searchsorted(values[known], 'right') - 1, 0, len(edges) - 2)
        first, count = int(bins.min()), int(np.ptp(bins)) + 1
        cell = bootstrap.block[known] * count + bins - first
        sums: Any = np.stack(
            [
                np.bincount(cell, weights, bootstrap.blocks * count).reshape(-1, count)
                for weights in (None, *errors[scored[known], :2].T)
            ]
        )
        spans = list(zip(edges[first:].tolist(), edges[first + 1 :][:count].tolist(), strict=False))
        regimes[condition.name] = _regimes(spans, sums)
        spots += _weakest(condition, spans, sums, bootstrap, settings.bearable)
    return regimes, _worst_first(spots)


def pooled(
    flights: Sequence[Mapping[str, list[Regime]]], tolerance: float
) -> tuple[dict[str, list[Regime]], list[WeakSpot]]:
    """The same over several recordings, each of which is a block."""
    regimes, spots, bootstrap = {}, [], Bootstrap(np.arange(len(flights)))
    for name in dict.fromkeys(name for flight in flights for name in flight):
        spans = sorted({(one.low, one.high) for flight in flights for one in flight.get(name, ())})
        sums = np.zeros((3, bootstrap.blocks, len(spans)))
        for block, flight in zip(bootstrap.block, flights, strict=True):
            for one in flight.get(name, ()):
                at = spans.index((one.low, one.high))
                sums[:, block, at] += one.n, one.n * one.value, one.n * one.baseline
        regimes[name] = _regimes(spans, sums)
        condition = USUAL.get(name) or Condition(name, lambda matched: matched.seconds)
        spots += _weakest(condition, spans, sums, bootstrap, tolerance)
    return regimes, _worst_first(spots)


def _round_edges(values: Floats) -> list[float]:
    """Four to ten bins of a round width."""
    low, high = float(values.min()), float(values.max())
    rough = max(high - low, 1e-6 * abs(high), 1e-9) / 4
    power = 10.0 ** math.floor(math.log10(rough))
    width = power * max(digit for digit in (1, 2, 5) if digit * power <= rough * (1 + 1e-9))
    steps = range(math.floor(low / width), math.floor(high / width) + 2)
    return [float(f'{step * width:.12g}') for step in steps]


def _regimes(spans: Sequence[tuple[float, float]], sums: Floats) -> list[Regime]:
    """`sums` is (count and error and baseline, blocks, bins)."""
    return [
        Regime(*span, round(n), error / n, baseline / n)
        for span, (n, error, baseline) in zip(spans, sums.sum(axis=1).T.tolist(), strict=True)
        if n
    ]


def _weakest(
    condition: Condition,
    spans: Sequence[tuple[float, float]],
    sums: Floats,
    bootstrap: Bootstrap,
    tolerance: float,
) -> list[WeakSpot]:
    """Of all runs of neighbouring bins, the one that most surely is weak, if any is."""
    runs = [(a, b) for a in range(len(spans)) for b in range(a, len(spans))]
    if len(runs) < 2:
        return []
    members = np.array([[a <= at <= b for a, b in runs] for at in range(len(spans))], float)
    inside, outside = sums @ members, sums @ (1 - members)
    enough = np.minimum(*((side[0] > 0).sum(axis=0) for side in (inside, outside))) >= FEWEST_BLOCKS

    def excess(inside: Floats, outside: Floats) -> Floats:
        """Its error there, less what it would be if it stood to the baseline's as elsewhere."""
        expected = inside[2] * outside[1] / np.maximum(outside[2], 1e-9)
        found: Floats = (inside[1] - expected) / np.maximum(inside[0], 1)
        return found

    here, elsewhere = inside.sum(axis=1), outside.sum(axis=1)
    size = excess(here, elsewhere)
    # A spot is the lesser part of the flight. Else it is the rest that stands out.
    enough &= here[0] <= elsewhere[0]
    weak = enough & (size > _MATTERS * tolerance) & (size * here[0] > here[1] * (1 - 1 / _CLEARLY))
    # An error that is the same everywhere has no spot, however small the baseline's gets.
    weak &= here[1] * elsewhere[0] > _HIGHER * elsewhere[1] * here[0]
    if not weak.any():
        return []
    drawn = excess(*(bootstrap.weights @ side[..., weak] for side in (inside, outside)))
    sure = np.sort(drawn, axis=0)[round(_CHANCE * len(drawn))]
    if sure.max() <= 0:
        return []
    best = np.flatnonzero(weak)[(sure * np.sqrt(here[0, weak])).argmax()]
    (a, b), unit = runs[best], condition.unit
    low, high = spans[a][0], spans[b][1]
    above, below = (f'{edge * condition.shown:.6g}{unit}' for edge in (low, high))
    where = f'between {above} and {below}'
    where = f'below {below}' if a == 0 else f'above {above}' if b == len(spans) - 1 else where
    value, baseline, usual, usual_baseline = (
        float(side[row, best] / side[0, best]) for side in (here, elsewhere) for row in (1, 2)
    )
    text = (
        f"{where} of {condition.name} its error is {value:.2g} m against the baseline's "
        f'{baseline:.2g} m (elsewhere {usual:.2g} against {usual_baseline:.2g} m)'
    )
    return [WeakSpot(condition.name, low, high, value, baseline, float(size[best]), text)]


def _worst_first(spots: list[WeakSpot]) -> list[WeakSpot]:
    return sorted(spots, key=lambda one: -one.excess)
