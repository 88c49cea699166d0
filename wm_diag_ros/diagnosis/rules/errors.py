"""Rules on what a model predicts and claims, over stretches of flight."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Floats
from wm_diag_ros.core.frames import length
from wm_diag_ros.diagnosis.forgetting import attribute_forgetting
from wm_diag_ros.diagnosis.windows import Check, Windows
from wm_diag_ros.engine.metrics import END, FIRST, LAST, METRICS, OCCLUSION, Metric
from wm_diag_ros.engine.quantities import BASELINE, MODEL, POSITION, QUANTITIES, Scale
from wm_diag_ros.settings.schema import Limit

Rule = Callable[[Windows], Iterator[Check]]

_FACTOR, _FACTOR_IN_DOUBT = 1.1, 0.4
_MARGIN, _MARGIN_IN_DOUBT = 0.5, 0.5
_GROSS = 3.0
_USUAL_EVIDENCE = 16
"""So many independent errors give a doubt of 1."""
_ONCE, _TWICE = 5.0, 1.5
_LASTING_ACCELERATION = 10.0
_LATE, _LATE_AT_LEAST, _TAIL = 0.4, 0.1, 0.05
_IMPOSSIBLE, _MISJUDGED = 0.25, 0.3


def bounds(
    windows: Windows, baseline: Floats, scale: Scale, lead: Any, count: Any = None
) -> tuple[Floats, Floats]:
    """The mean errors above which a model is `warn`, and `error`, beside this baseline.

    Constant velocity is nearly perfect over one step and in a hover, so being merely worse than it
    is no fault. The excess must be beyond doubt, which shrinks with the `count` of independent
    errors, and must matter, which `tolerance` decides.
    """
    if count is None:
        count = _by_window(windows.evidence_seconds, baseline) / np.maximum(lead, scale.memory)
    doubt = np.sqrt(_USUAL_EVIDENCE / np.maximum(count, 1))
    tolerance = windows.settings.bearable
    # Between samples the truth is a guess, so slow sampling widens the margin of the first steps.
    margin = scale.margin(tolerance, np.maximum(lead, windows.state_period))
    margin = margin * (_MARGIN + _MARGIN_IN_DOUBT * doubt)
    warn = (_FACTOR + _FACTOR_IN_DOUBT * doubt) * baseline + margin
    return warn, np.maximum(np.maximum(_GROSS * baseline, scale.gross * tolerance) + margin, warn)


def _by_window(values: Any, like: Floats) -> Any:
    return values.reshape(-1, *[1] * (like.ndim - 1))


def limits(windows: Windows) -> Iterator[Check]:
    """A metric is over a limit that the user has set."""
    for name, metric in METRICS.items():
        limit = getattr(windows.settings.limits, name, Limit())
        if limit != Limit() and (found := windows.summary(metric)) is not None:
            warn, error = (math.inf if one is None else one for one in (limit.warn, limit.error))
            facts = {'unit': metric.unit}
            yield Check(f'limits.{name}', found[:, MODEL], warn, error, facts, 'limit', name)


def metrics(windows: Windows, chosen: Iterable[Metric] = METRICS.values()) -> Iterator[Check]:
    """A metric is well above its baseline."""
    for metric in chosen:
        if (found := windows.summary(metric)) is None:
            continue
        rare = metric.step == OCCLUSION
        lead, count = (0, windows.size(OCCLUSION)) if rare else (windows.lead(metric.step), None)
        levels = bounds(windows, found[:, BASELINE], metric.scale, lead, count)
        facts = {'unit': metric.unit, 'baseline': found[:, BASELINE]}
        yield Check(metric.name, found[:, MODEL], *levels, facts, 'metric', metric.name)


def curves(windows: Windows) -> Iterator[Check]:
    """At some step, the error of something that it predicts is well above the baseline's."""
    for name, quantity in QUANTITIES.items():
        if found := windows.bands(name):
            model, baseline, lead = found
            facts = {'what': name.replace('_', ' '), 'unit': quantity.unit, 'lead': lead}
            levels = bounds(windows, baseline, quantity.scale, lead)
            yield Check(name, model, *levels, {**facts, 'baseline': baseline}, 'curve')


def outliers(windows: Windows) -> Iterator[Check]:
    """Single rollouts are far off where the baseline is not. A mean would hide them.

    One jolt, such as a touchdown, throws a sound model too. So they must recur, or be very far off.
    """
    if windows.is_whole and windows.evidence.in_order:
        return  # a calm hour says nothing of what is usual in its one wild minute
    tolerance, halves = windows.settings.bearable, windows.halves()
    for name, quantity in QUANTITIES.items():
        if found := windows.bands(name):
            _, baseline, lead = found
            bands = windows.evidence.scores.column(f'{name}_bands')
            excess = -2 * bands[:, BASELINE]
            excess += bands[:, MODEL]
            room = quantity.scale.gross * tolerance + quantity.scale.margin(tolerance, lead)
            once, twice = (2 * baseline + times * room for times in (_ONCE, _TWICE))
            recurs = np.minimum(*(half.highest(excess, END) for half in halves)) > twice
            # Errors that last for seconds, as a hidden target's do, would recur by themselves.
            recurs &= quantity.scale.memory < 1
            facts = {'what': name.replace('_', ' '), 'unit': quantity.unit, 'lead': lead}
            warn = np.where(recurs, twice, once)
            yield Check(
                f'{name}_outliers', windows.highest(excess, END), warn, 2 * once, facts, 'outliers'
            )


def samples(windows: Windows) -> Iterator[Check]:
    """A position drawn from its samples, or from its stated spread, is far off."""
    if found := windows.bands('samples'):
        model, baseline, lead = found
        # An honest draw is further off than the mean, and a spread need not follow each manoeuvre.
        levels = bounds(windows, 2 * baseline, Scale(2.0, 0.2, 1.5), lead)
        yield Check('samples', model, *levels, {'lead': lead, 'baseline': baseline})


def overconfidence(windows: Windows) -> Iterator[Check]:
    """On some axis, its errors are several times the `position_std` that it states.

    Samples alone state nothing: an ensemble may show only what more training data would mend.
    """
    if found := windows.bands('spread'):
        error, spread, lead = found
        warn, _ = bounds(windows, 1.5 * spread, Scale(1.0, 0.01, 0.15), lead[..., None])
        yield Check('overconfident', error, warn, facts={'spread': spread, 'lead': lead[..., None]})


def risk(windows: Windows) -> Iterator[Check]:
    """Its failure probability is high where nothing happens, or low before a crash."""
    if (column := windows.evidence.scores.column('misjudged_risk')) is not None:
        false_alarms, missed = windows.mean(column, END).T
        yield Check('false_alarms', false_alarms, _MISJUDGED)
        yield Check('missed_failures', missed, 1 - _MISJUDGED)


def physics(windows: Windows) -> Iterator[Check]:
    """Many of its rollouts could not be flown."""
    if (column := windows.evidence.scores.column('impossible')) is not None:
        rough, inconsistent = windows.mean(column, END).T
        yield Check('rough', rough, _IMPOSSIBLE)
        yield Check('inconsistent', inconsistent, _IMPOSSIBLE)


def late(windows: Windows) -> Iterator[Check]:
    """Planned rollouts arrive when much of their lead has passed: that is no foresight."""
    scores = windows.evidence.scores
    if windows.evidence.source.conditioning == 'planned':
        allowed = np.maximum(_LATE * scores.lead[:, LAST] / SECOND, _LATE_AT_LEAST)
        if (too_late := scores.age > allowed).any():
            facts = {'age': windows.highest(scores.age, FIRST), 'lead': windows.lead(LAST)}
            yield Check('late', windows.mean(too_late.astype(float), FIRST), _TAIL, facts=facts)


def forgetting(windows: Windows) -> Iterator[Check]:
    """It loses a hidden target. A noisy detector spoils D3's baseline enough to hide that."""
    if (found := windows.summary(METRICS['d3'])) is not None:
        occlusions, (_, first, stop) = windows.evidence.reacquisitions, windows.rows(OCCLUSION)
        spans = list(zip(first.tolist(), stop.tolist(), strict=True))
        named = {
            (a, b): bool(attribute_forgetting(occlusions[a:b]).findings) for a, b in set(spans)
        }
        harm = found[:, MODEL] * [named[span] for span in spans]
        yield Check('forgetting', harm, windows.settings.bearable, metric='d3')


def sudden(windows: Windows) -> Iterator[Check]:
    """D1a is well above its baseline."""
    found = metrics(windows, [METRICS['d1a']])
    return (check._replace(code='sudden', sentence='') for check in found)


def bias(windows: Windows) -> Iterator[Check]:
    """The first step errs to one side. Noise hides that from D1a, but cancels in a signed mean."""
    model, baseline = windows.mean(windows.evidence.scores.column('bias'), FIRST).swapaxes(0, 1)
    dt = windows.lead(FIRST)
    margin = POSITION.margin(windows.settings.bearable, np.maximum(dt, windows.state_period))
    # The baseline's own bias is the estimator's, or an acceleration that lasts.
    excess = np.where(length(model) > length(baseline), length(model - baseline), 0)
    bound = 4 / 3 * margin + _LASTING_ACCELERATION * dt**2 / 2
    yield Check('bias', excess, bound, metric='d1a')


def offset(windows: Windows) -> Iterator[Check]:
    """At the horizon it errs to one side. A brisk flight hides that from D2, but not from this."""
    column, d2 = windows.evidence.scores.column('offset'), windows.summary(METRICS['d2'])
    if column is not None and d2 is not None:
        (model, baseline), lead = windows.mean(column, LAST).swapaxes(0, 1), windows.lead(LAST)
        excess = np.minimum(length(model) - length(baseline) / 2, length(model - baseline))
        margin = POSITION.margin(windows.settings.bearable, np.maximum(lead, windows.state_period))
        bound = 1.5 * margin + d2[:, BASELINE] / 4
        yield Check('offset', excess, bound, facts={'lead': lead}, metric='d2')


RULES: tuple[Rule, ...] = (
    limits,
    metrics,
    curves,
    offset,
    outliers,
    samples,
    overconfidence,
    risk,
    physics,
    late,
    forgetting,
)
"""For the window as it slides, and in an audit for the whole flight too."""
QUICK_RULES: tuple[Rule, ...] = (sudden, bias)
"""For the last quarter of a second, or the last half if that holds few predictions."""
