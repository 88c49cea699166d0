"""The probes of two models, case by case."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.studies.compare.estimates import Sample, difference
from wm_diag_ros.studies.compare.result import ModelComparison

_UNITS = {'wrong': 'share wrong', 'change': 'm', 'error': 'm'}


class Probe(NamedTuple):
    level: str
    summary: str
    unit: str
    cases: Floats
    answered: bool
    """With numbers, and not with NaN."""


class Probes(NamedTuple):
    model: str
    lead: float
    action_space: str
    settings: dict[str, Any]
    probes: dict[str, Probe]


def read_probes(report: Mapping[str, Any]) -> Probes:
    probes = {}
    for name, one in report['probes'].items():
        if one:
            what, values = next(iter(one['cases'].items()), ('', []))
            cases = np.array(values, float)
            answered = bool(what) and bool(np.isfinite(cases).all())
            unit = _UNITS.get(what, what.replace('_', ' '))
            probes[name] = Probe(one['level'], one['summary'], unit, cases, answered)
    lead = report['dt'] * report['horizon']
    return Probes(report['model'], lead, report['action_space'], dict(report['settings']), probes)


def compare_probes(before: Probes, after: Probes, result: ModelComparison) -> None:
    for name in {**before.probes, **after.probes}:
        old, new, label = before.probes.get(name), after.probes.get(name), f'{name} probe'
        if new and new.level != 'ok':
            result.remaining[f'the {label}'] = f'probe_{name}'
        if not new:
            result.losses.append(f'the {label} applied before, and no longer does')
        elif not new.answered:
            result.losses.append(f'it answers the {label} with NaN or inf')
        elif not (old and old.answered):
            result.notes.append(f'The {label} has a result only after: {new.level}.')
        elif len(old.cases) and len(new.cases) and old.unit == new.unit:
            paired = len(old.cases) == len(new.cases) and before.action_space == after.action_space
            found = difference(
                label, new.unit, [Sample(old.cases)], [Sample(new.cases)], paired=paired
            )
            result.evidence[f'probe_{name}'] = found
            if old.level != new.level:
                result.notes.append(f'The {label} went from {old.level} to {new.level}.')
            # One wrong axis in four is no significant mean, but it is beyond doubt.
            if {old.level, new.level} == {'ok', 'error'}:
                found.change = 'better' if new.level == 'ok' else 'worse'
        elif new.level == 'error' != old.level:
            result.losses.append(f'it now fails the {label}: {new.summary}')
        else:
            result.notes.append(
                f'The {label} has no cases to compare: {old.level}, then {new.level}.'
            )
