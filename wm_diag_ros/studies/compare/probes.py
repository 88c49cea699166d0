"""The probes of two models, case by case."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.diagnosis.issues import SEVERITY, Level
from wm_diag_ros.probes.probe import SOURCES
from wm_diag_ros.studies.compare.estimates import Sample, difference
from wm_diag_ros.studies.compare.result import Change, Difference, ModelComparison

_UNITS = {'wrong': 'share wrong', 'change': 'm', 'error': 'm'}


class Probe(NamedTuple):
    level: Level
    summary: str
    unit: str
    cases: Floats
    answered: bool
    """With numbers, and not with NaN."""
    asked: str
    """Where its questions and its right answers came from, in words."""


class Probes(NamedTuple):
    model: str
    lead: float
    action_space: str
    settings: dict[str, Any]
    probes: dict[str, Probe]


def read_probes(report: Mapping[str, Any]) -> Probes:
    """From probes.json."""
    probes = {}
    for name, one in report['probes'].items():
        if one:
            what, values = next(iter(one['cases'].items()), ('', []))
            cases = np.array(values, float)
            answered = bool(what) and bool(np.isfinite(cases).all())
            unit = _UNITS.get(what, what.replace('_', ' '))
            asked = _asked(report, one.get('judged_by'))
            probes[name] = Probe(one['level'], one['summary'], unit, cases, answered, asked)
    lead = report['dt'] * report['horizon']
    return Probes(report['model'], lead, report['action_space'], dict(report['settings']), probes)


def _asked(report: Mapping[str, Any], judge: str | None) -> str:
    starts = f'on {Path(report["recording"]).name}' if report.get('recording') else 'with no flight'
    if judge is None:
        return f'{starts}, by an earlier release'
    simulator = f' {report["simulator"]}' if judge == 'simulator' else ''
    return f'{starts}, judged by {SOURCES.get(judge, judge)}{simulator}'


def compare_probes(before: Probes, after: Probes, result: ModelComparison) -> None:
    """Adds their evidence. Probes that were asked other questions count only by their levels."""
    unlike: dict[tuple[str, str], list[str]] = {}
    for name in {**before.probes, **after.probes}:
        old, new, title = before.probes.get(name), after.probes.get(name), name.replace('_', ' ')
        label = f'{title} probe'
        worse = old and new and SEVERITY[new.level] > SEVERITY[old.level]
        by_level: Change = 'worse' if worse else 'better'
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
            if old.asked != new.asked:
                found = replace(found, ci95=None, p=None, paired=False, change='same')
                unlike.setdefault((old.asked, new.asked), []).append(title)
            result.evidence[f'probe_{name}'] = found
            if old.level != new.level:
                result.notes.append(f'The {label} went from {old.level} to {new.level}.')
                # One wrong axis in four is no significant mean, but it is beyond doubt.
                if found.p is None or {old.level, new.level} == {'ok', 'error'}:
                    found.change = by_level
        elif old.level != new.level:
            was, now = (min(SEVERITY[one.level], 2) for one in (old, new))
            result.evidence[f'probe_{name}'] = Difference(
                label, 'level', was, now, now - was, None, None, False, 1, 1, change=by_level
            )
        else:
            result.notes.append(
                f'The {label} did not measure the same thing on both sides, so it has no figure '
                f'here. Its level is still {new.level}.'
            )
    result.notes += [
        f'These probes had other cases, so only their levels are compared: {", ".join(names)}. '
        f'Before, they ran {was}. After, they ran {now}.'
        for (was, now), names in unlike.items()
    ]
    result.notes += ['Probe both models alike to compare the figures too.'] * bool(unlike)
