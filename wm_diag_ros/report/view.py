"""A result in words. The terminal, the pages, /diagnostics and the dashboard all show these."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from wm_diag_ros.core.breaks import Break
from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.diagnosis.issues import SEVERITY
from wm_diag_ros.diagnosis.result import (
    Diagnostic,
    FlightResult,
    ModelResult,
    Problem,
    Report,
    Standing,
)
from wm_diag_ros.engine.metrics import METRICS, OCCLUSION, Metric
from wm_diag_ros.engine.quantities import QUANTITIES

Fact = tuple[str, str]
"""A label, and what there is to say."""

_BREAKS_SHOWN, _SPOTS_SHOWN, _SPELLS_SHOWN = 8, 3, 4
_NO_SKILL = 0.005
_VIOLATIONS = {
    'speed': 'too fast',
    'acceleration': 'too much acceleration',
    'tilt': 'too much tilt',
    'wall': 'inside an obstacle',
    'ground': 'under the ground',
    'inconsistent': 'position and velocity disagree',
}
_SKIPPED = {
    'on_ground': 'on the ground',
    'invalid': 'with an invalid position',
    'no_truth': 'without a truth',
    'break': 'at a break',
    'other_clock': 'on another clock',
    'duplicate': 'with a duplicate stamp',
    'no_command': 'without a command',
    'no_frame': 'without a camera frame',
    'no_input': 'without an input',
    'non_finite': 'with NaN or inf',
    'out_of_range': 'out of range',
}
_ONE_MATTER = ('d2', 'd1a', 'd1b', 'd4', 'position')
"""These all say that the position is too far off. The most telling comes first."""


class Reading(NamedTuple):
    """One line of a model's table of metrics."""

    metric: Metric
    meaning: str
    found: Diagnostic | None
    why_absent: str

    def __str__(self) -> str:
        if not (found := self.found):
            return self.why_absent
        unit, note = self.metric.unit, f': {found.note}' if found.note else ''
        figures = f'{found.value:.3g} {unit}, baseline {found.baseline:.3g} {unit}'
        return f'{self.meaning}: {figures}{note}'


def figure(value: float) -> str:
    """An error, as tables show it."""
    return number(value, '.4f' if value < 1e4 else '.3g')


def number(value: float | None, spec: str = '.3g') -> str:
    """A dash for what is unknown, and no sign before a zero."""
    if value is None or math.isnan(value):
        return '-'
    text = format(value, spec)
    return text if text.strip('+-0.%') else text.lstrip('+-')


def amount(before: float, after: float, unit: str) -> str:
    """How far a figure has moved."""
    if unit == 'share wrong':
        return f'from {before:.0%} to {after:.0%} of the cases wrong'
    return f'from {before:.3g} to {after:.3g} {unit}'


def counted(counts: Mapping[str, int]) -> str:
    """As in "collision (3), timeout (1)"."""
    return ', '.join(f'{name.replace("_", " ")} ({n:,})' for name, n in counts.items() if n)


def grouped(problems: Iterable[Problem], parts: Sequence[Report] | None = None) -> list[Problem]:
    """Problems that say nearly the same become one, whose `code` lists all of theirs.

    The worst come first. In a pool, those of each of its `parts` are kept apart.
    """
    groups: dict[object, list[Problem]] = {}
    prefixes = [f'{part.recording}: ' for part in parts or ()]
    for index, problem in enumerate(sorted(problems, key=lambda one: -SEVERITY[one.level])):
        kind, _, name = problem.code.rpartition('.')
        where = next(filter(problem.text.startswith, prefixes), '')
        groups.setdefault((where, kind) if name in _ONE_MATTER else index, []).append(problem)
    return [_as_one(group) if group[1:] else group[0] for group in groups.values()]


def _as_one(group: Sequence[Problem]) -> Problem:
    def name(problem: Problem) -> str:
        return problem.code.rpartition('.')[2]

    first, *others = sorted(group, key=lambda x: (-SEVERITY[x.level], _ONE_MATTER.index(name(x))))
    titles = (METRICS[key].title if key in METRICS else key for key in map(name, others))
    text = f'{first.text}. Also too high: {", ".join(dict.fromkeys(titles))}'
    codes = dict.fromkeys(one.code for one in (first, *others))
    return replace(first, text=text, code=', '.join(codes))


def summary(problems: Iterable[Problem], all_well: str) -> str:
    """The problems on one line, the worst first."""
    return '; '.join(one.text.rstrip('.') for one in grouped(problems)) or all_well


def one_line(result: ModelResult) -> str:
    """For a status: the trust horizon, and then what is wrong."""
    trust = verdict(result)[:1] if result.trust and result.level != 'stale' else []
    return ' '.join([*trust, summary(result.problems, 'Nothing is wrong.')])


def advice(finding: Finding) -> str:
    """Where the repair lies, and what to try."""
    return f'Family: {finding.family}. {finding.advice}'


def verdict(result: ModelResult) -> list[str]:
    """The answer to "can I use it?", which comes first wherever a result is shown."""
    sentences = []
    if trust := result.trust:
        beside = (
            '' if math.isnan(trust.baseline) else f' (constant velocity: {trust.baseline:.3g} s)'
        )
        span = f'{"at least " * trust.at_least}{trust.seconds:.3g} s'
        if warning := {'error': 'Do not rely on it', 'stale': 'It is not judged'}.get(result.level):
            holds = f'Its positions hold for {span}' if trust.seconds else 'No step holds'
            opening = f'{warning}. {holds}'
        else:
            opening = f'Trust it for {span}' if trust.seconds else 'Not even its first step holds'
        sentences.append(f'{opening}{beside}, to within {trust.tolerance:g} m.')
    if skill := result.skill:
        low, high = skill.ci95 or (skill.value, skill.value)
        size = f'{round(skill.value, 2) + 0:.2f}'
        size += f' ({low:.2f} to {high:.2f})' * (high - low >= _NO_SKILL)
        if low > _NO_SKILL:
            meaning = f'its error is {skill.value:.0%} below that of constant velocity'
        elif high < -_NO_SKILL:
            meaning = f'its error is {1 - skill.value:.3g} times that of constant velocity'
        elif high < 0.1:
            meaning = 'it adds nothing to constant velocity'
        else:
            meaning = 'it is not clearly better than constant velocity'
        sentences.append(f'Skill {size}: {meaning}.')
    return sentences


def curve_table(result: ModelResult) -> list[list[str]]:
    """A heading, and each quantity's mean error at a few leads, with the baseline's."""
    curves = {name: curve for name, curve in result.curves.items() if curve}
    if not curves:
        return []
    steps = max(len(curve.mean) for curve in curves.values())
    shown = sorted({1, *(math.ceil(steps * part / 3) for part in (1, 2, 3))})
    step = result.lead / result.horizon
    rows = [['error (baseline)', '', *(f'at {k * step:.3g} s' for k in shown)]]
    for name, curve in curves.items():
        cells = [
            f'{_short(curve.mean[k - 1])} ({_short(curve.baseline[k - 1])})'
            if k <= len(curve.mean)
            else '-'
            for k in shown
        ]
        rows.append([name.replace('_', ' '), QUANTITIES[name].unit, *cells])
    return rows


def _short(value: float) -> str:
    return number(value, '.3f' if value < 100 else '.3g')


def ranking(standings: Sequence[Standing]) -> list[list[str]]:
    """A heading, and a row for each model."""
    head = ['Model', 'Level', 'D2 (m)', 'Lead (s)', 'Behind the first (m)', '95% interval (m)']
    rows = [[*head, 'Trust (s)', 'Skill', 'ms a rollout']]
    for one in standings:
        ci95 = ' to '.join(f'{end:+.4f}' for end in one.ci95) if one.ci95 else '-'
        trust = f'{"≥ " * one.trust.at_least}{one.trust.seconds:.3g}' if one.trust else '-'
        lead, behind = number(one.lead), number(one.behind, '+.4f')
        skill, time = number(one.skill, '.2f'), number(1e3 * one.inference, '.2g')
        rows.append([one.model, one.level, figure(one.d2), lead, behind, ci95, trust, skill, time])
    return rows


def places(result: ModelResult) -> list[Fact]:
    """Where and when it fails."""
    facts = [('weak spot', spot.text) for spot in result.weak_spots[:_SPOTS_SHOWN]]
    spells: list[list[float]] = []
    for alarm in result.alarms:
        if spells and alarm.start <= spells[-1][1]:
            spells[-1][1] = max(spells[-1][1], alarm.end)
        else:
            spells.append([alarm.start, alarm.end])
    if spells:
        listed = ', '.join(f'from {a:.1f} to {b:.1f} s' for a, b in spells[:_SPELLS_SHOWN])
        more = f', and {len(spells) - _SPELLS_SHOWN} more times' * (len(spells) > _SPELLS_SHOWN)
        facts.append(('alarms', f'the monitor would have raised its level {listed}{more}'))
    return facts


def readings(result: ModelResult, *, has_target: bool) -> list[Reading]:
    """Every metric, with the reason why it is absent if it is."""
    lead = f'{result.lead:.3g} s (step {result.horizon})' if result.horizon else 'the horizon'
    rows = []
    for name, metric in METRICS.items():
        why = 'no prediction could be scored that far'
        if metric.needs_target:
            why = 'no occlusion scored' if metric.step == OCCLUSION else 'no target predicted'
            why = why if has_target else 'needs a target (set target.topic)'
        rows.append(Reading(metric, metric.described(lead), result.metrics.get(name), why))
    return rows


def has_commands(report: Report, result: ModelResult) -> bool:
    """Whether its conditioning means anything. A recorded prediction states its own."""
    parts = report.recordings or [report]
    return bool(result.topic) or any(one.topics.get('command') for one in parts)


def model_facts(report: Report, result: ModelResult) -> list[Fact]:
    """What was scored, and of what kind the rollouts are."""
    coverage = result.coverage
    skipped = ', '.join(f'{n:,} {_SKIPPED.get(why, why)}' for why, n in coverage.unscored.items())
    facts = [('scored', f'{coverage.scored:,} of {coverage.received:,} predictions')]
    facts += [('skipped', skipped)] * bool(skipped)
    if coverage.scored:
        text = f'on the {result.conditioning} commands, ' * has_commands(report, result)
        text += f'steps of {result.dt:.3g} s'
        text += '' if math.isnan(result.rate) else f', {result.rate:.3g} Hz'
        text += '' if math.isnan(result.age) else f', {1000 * result.age:.0f} ms old on arrival'
        facts.append(('rollouts', text))
    if len(result.d3_by_length) > 1:
        bands = (
            f'{figure(band.value)} m for {band.n} '
            + (f'of up to {band.seconds:g} s' if math.isfinite(band.seconds) else 'longer')
            for band in result.d3_by_length
        )
        facts.append(('D3', '; '.join(bands)))
    return facts


def claims(result: ModelResult) -> list[Fact]:
    """Beyond accuracy: are its predictions possible, and is it as sure as it should be?"""
    facts = []
    if (physics := result.physics) and physics.share >= 0.005:
        kinds = [(kind, share) for kind, share in physics.violations.items() if share >= 0.005]
        listed = ', '.join(f'{_VIOLATIONS[kind]} ({share:.0%})' for kind, share in kinds)
        text = (
            f'{physics.share:.0%} of the predictions are physically impossible, typically from '
            f'step {physics.drift_point:.0f} on: {listed}'
        )
        facts.append(('physics', text))
    if spread := result.calibration:
        text = (
            f'{spread.verdict or "too little to judge"}: at the horizon its 95% interval holds '
            f'the truth {spread.coverage["95"][-1]:.0%} of the time, and its errors are '
            f'{spread.error_over_spread:,.{2 * (spread.error_over_spread < 10)}f} times as large '
            'as it expects on the worst axis'
        )
        facts.append(('spread', text))
    if best := result.best_of_k:
        text = f'the nearest of its samples is {figure(best.value)} m off at the horizon'
        facts.append((f'best of {best.k}', text))
    if (failure := result.failure_calibration) and (failure.predicted or failure.observed):
        text = (
            f'{failure.verdict or "not put to the test"}: it foresaw a crash or a lost target in '
            f'{failure.predicted:.1%} of the predictions, and one followed in '
            f'{failure.observed:.1%}'
        )
        facts.append(('failure', text))
    return facts


def injected(settings: Mapping[str, Any]) -> list[Fact]:
    """The faults that were put in on purpose."""
    return [
        ('injected', key.partition('.')[2] + ('' if size is True else f' {size:g}'))
        for key, size in settings.items()
        if key.startswith('inject.') and size
    ]


def flight_facts(flight: FlightResult, breaks: Sequence[Break]) -> list[Fact]:
    """Its length, its breaks and what else is to be said of the flight itself."""
    airborne, episodes = flight.seconds_airborne, len(flight.episodes)
    text = f'{flight.seconds:,.1f} s' + f' in {episodes:,} episodes' * bool(episodes)
    text += '' if airborne is None else f', {airborne:,.1f} s of it airborne'
    facts = [('flight', f'{text}; a state every {1000 * flight.state_period:.3g} ms')]
    lines = [f'at {one.time:.1f} s: {break_of(one)}' for one in breaks[:_BREAKS_SHOWN]]
    if len(breaks) > _BREAKS_SHOWN:
        lines.append(f'all of them: {counted(flight.break_counts)}')
    facts.append(('breaks', '\n'.join(lines) or 'none'))
    if flight.dropped:
        facts.append(('dropped', counted(flight.dropped)))
    if flight.occlusions or flight.targets_lost:
        lost = f', and {flight.targets_lost} that never ended' if flight.targets_lost else ''
        facts.append(('occlusions', f'{flight.occlusions}{lost}'))
    if one := flight.estimator:
        text = (
            f'off by {figure(one.mean)} m over {one.lead:.2g} s (P95 {figure(one.p95)}); '
            f'drifts up to {figure(one.drift_max)} m from the truth'
        )
        facts.append(('estimator', text))
    return facts


def break_of(one: Break) -> str:
    """Its kind and its size."""
    kind = one.kind.replace('_', ' ').replace('invalid', 'invalid position')
    size = f'{one.metres:.2f} m' if one.kind in ('reset', 'position_jump') else ''
    if not size or not math.isfinite(one.metres):
        size = f'{abs(one.seconds):.2f} s' + ' back' * (one.seconds < 0)
    return f'{kind} of {size} in the {"state" if one.stream == "state" else "truth"}'
