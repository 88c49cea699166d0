"""Live judgement over time: levels that do not flap, and when each fault began."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from wm_diag_ros.core.arrays import NEVER, SECOND
from wm_diag_ros.core.scorer import Scorer
from wm_diag_ros.diagnosis.assessment import Assessed, assess, name_faults
from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.diagnosis.result import LEVELS, Diagnostic, Level, Problem, title, worst

HOLD = 3 * SECOND
"""A level rises at once, and falls after this long without a cause."""
_BETWEEN_ANALYSES = SECOND


@dataclass
class _Alarm:
    level: Level
    since: int
    last_caused: int


@dataclass
class _Memory:
    alarms: dict[str, _Alarm] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    analysed_at: int = -NEVER


class Watch:
    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._models: dict[str, _Memory] = {}

    def assess(self, problems: Sequence[Problem]) -> dict[str, Assessed]:
        assessed, now = assess(self._scorer, problems), self._scorer.flight.time
        self._models = {name: self._models.get(name) or _Memory() for name in assessed}
        for name, (result, evidence) in assessed.items():
            memory, diagnostics = self._models[name], result.diagnostics()
            memory.alarms = {key: one for key, one in memory.alarms.items() if key in diagnostics}
            for key, diagnostic in diagnostics.items():
                if held := _steady(memory.alarms, key, diagnostic, now):
                    result.problems.append(Problem(held, f'{title(key)}: {diagnostic.note}'))
                    result.level = worst([result.level, held])
            # Ten seconds of any model's residual can look like a fault, so one is only looked
            # for once there is something to explain.
            if not memory.alarms:
                memory.findings = []
            elif now >= memory.analysed_at + _BETWEEN_ANALYSES:
                memory.findings = name_faults(evidence).findings or memory.findings
                memory.analysed_at = now
            result.findings = memory.findings
        return assessed


def _steady(alarms: dict[str, _Alarm], key: str, diagnostic: Diagnostic, now: int) -> Level | None:
    """Returns the level if it is only being held."""
    level, alarm, held = diagnostic.level or 'ok', alarms.get(key), None
    if alarm and LEVELS.index(level) < LEVELS.index(alarm.level) and now < alarm.last_caused + HOLD:
        held = diagnostic.level = alarm.level
        diagnostic.note = f'it was over its limit {(now - alarm.last_caused) / SECOND:.0f} s ago'
    elif level == 'ok':
        alarms.pop(key, None)
    else:
        alarms[key] = _Alarm(level, alarm.since if alarm else now, now)
    if key in alarms:
        diagnostic.since = alarms[key].since / SECOND
    return held
