"""Rules on the size of a model's errors, over stretches of flight."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

import numpy as np

from wm_diag_ros.core.frames import length
from wm_diag_ros.diagnosis.forgetting import attribute_forgetting
from wm_diag_ros.diagnosis.windows import Check, Windows
from wm_diag_ros.engine.metrics import FIRST, METRICS, OCCLUSION, Metric
from wm_diag_ros.engine.quantities import BASELINE, MODEL
from wm_diag_ros.settings.schema import Limit

Rule = Callable[[Windows], Iterator[Check]]

_ONE_OCCLUSION = 0.4
_BIAS, _LASTING_ACCELERATION, _FEWEST_FOR_BIAS = 0.004, 10.0, 5


def limit_of(windows: Windows, metric: Metric) -> Limit:
    """The user's limits for it."""
    return getattr(windows.settings.limits, metric.name, Limit())


def is_sampled_too_slowly(metric: Metric, state_period: float, dt: float) -> bool:
    return metric.step == FIRST and state_period > 2.02 * dt


def _has_default(windows: Windows, metric: Metric) -> bool:
    slow = is_sampled_too_slowly(metric, windows.state_period, windows.evidence.dt)
    return limit_of(windows, metric).warn is None and not slow


def limits(windows: Windows) -> Iterator[Check]:
    """A metric is over a limit that the user has set."""
    for name, metric in METRICS.items():
        limit = limit_of(windows, metric)
        if limit != Limit() and (found := windows.summary(metric)) is not None:
            warn, error = (math.inf if one is None else one for one in (limit.warn, limit.error))
            facts = {'unit': metric.unit}
            yield Check(f'limits.{name}', found[:, MODEL], warn, error, facts, 'limit', name)


def metrics(windows: Windows, names: tuple[str, ...] = ()) -> Iterator[Check]:
    """A metric is well above its baseline."""
    for name in names or METRICS:
        metric = METRICS[name]
        if _has_default(windows, metric) and (found := windows.summary(metric)) is not None:
            factor, margin = metric.bound[0], np.array(metric.bound[1])
            if metric.step == OCCLUSION:
                margin = margin + _ONE_OCCLUSION / np.sqrt(np.maximum(windows.size(OCCLUSION), 1))
            facts = {'unit': metric.unit, 'factor': factor, 'margin': margin}
            bound = factor * found[:, BASELINE] + margin
            yield Check(name, found[:, MODEL], bound, math.inf, facts, 'metric', name)


def forgetting(windows: Windows) -> Iterator[Check]:
    """A noisy detector spoils D3's baseline so much that forgetting can hide below it."""
    if (occlusions := windows.evidence.reacquisitions) and _has_default(windows, METRICS['d3']):
        spans = zip(*windows.rows(OCCLUSION)[1:], strict=True)
        named = [len(attribute_forgetting(occlusions[a:b]).findings) for a, b in spans]
        yield Check('forgetting', np.array(named, float), 0.0, metric='d3')


def sudden(windows: Windows) -> Iterator[Check]:
    """D1a is well above its baseline."""
    return metrics(windows, ('d1a',))


def bias(windows: Windows) -> Iterator[Check]:
    """The estimator's noise hides a drift from the mean length, but cancels in the signed mean."""
    if _has_default(windows, METRICS['d1a']):
        model, baseline = windows.mean(windows.evidence.scores.column('bias'), FIRST).swapaxes(0, 1)
        # No acceleration that a multicopter holds for a second parts the two by more.
        bound = _BIAS + _LASTING_ACCELERATION * windows.evidence.dt**2 / 2
        counts = (length(model) > length(baseline)) & (windows.size(FIRST) >= _FEWEST_FOR_BIAS)
        yield Check('bias', length(model - baseline) * counts, bound, metric='d1a')


RULES: tuple[Rule, ...] = (limits, metrics, forgetting)
"""For the window, and in an audit for the whole flight too."""
QUICK_RULES: tuple[Rule, ...] = (sudden, bias)
"""For the last second."""
