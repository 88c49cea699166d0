"""Slides the rules over a flight: bit by bit in the monitor, and all at once in an audit."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from wm_diag_ros.core.arrays import NEVER, SECOND, Flags, Ints, nanoseconds
from wm_diag_ros.diagnosis.issues import SEVERITY, Issue, Level
from wm_diag_ros.diagnosis.rules.coverage import seconds_to_judge
from wm_diag_ros.diagnosis.rules.errors import QUICK_RULES, RULES, Rule
from wm_diag_ros.diagnosis.windows import Check, Windows
from wm_diag_ros.engine.evidence import Evidence
from wm_diag_ros.engine.metrics import END, FIRST, LAST
from wm_diag_ros.settings import Settings

HOLD = 3 * SECOND
"""An alarm rises at once, and falls after this long without a cause."""
_QUICK, _QUICK_STRIDE, _QUICK_ROWS = SECOND // 2, SECOND // 20, 8
LOOKS_A_WINDOW, _MOST_LOOKS = 10, 100


@dataclass
class Alarm:
    """One spell in which a rule was breached. Times are flight times."""

    start: int
    worst: Issue
    latest: dict[Level, tuple[int, Issue]] = field(default_factory=dict)
    """At each level, when it was last breached, and how."""

    @property
    def end(self) -> int:
        """When it falls, unless it is breached again."""
        return max(time for time, _ in self.latest.values()) + HOLD


def checks(windows: Windows, rules: Iterable[Rule] = RULES) -> Iterator[Check]:
    """What the rules find in these windows, but for those that are switched off."""
    off = windows.settings.rules.off
    return (check for rule in rules for check in rule(windows) if check.code not in off)


def stride(settings: Settings) -> int:
    """The flight time from one look at the window to the next."""
    window = nanoseconds(settings.window)
    return min(window // LOOKS_A_WINDOW, max(SECOND, window // _MOST_LOOKS))


class AlarmLog:
    """One model's alarms. Windows end on a grid of flight time, so batching changes nothing."""

    def __init__(self) -> None:
        self.alarms: list[Alarm] = []
        self.judged = False
        """Whether the latest window held enough to judge."""
        self.bounds: dict[str, float] = {}
        """Each metric's bound for `warn`, in that window."""
        self._open: dict[str, Alarm] = {}
        self._until = -NEVER

    def advance(
        self, evidence: Evidence, settings: Settings, state_period: float, now: int
    ) -> None:
        """Applies the rules to the windows that have ended since the last call."""
        since, self._until = self._until, now
        if now < NEVER:
            since = max(since, now - HOLD)
            self.alarms = [alarm for alarm in self.alarms if alarm.end > since]
        same = evidence, settings, state_period
        if len(ends := _ends(evidence, (FIRST, LAST, END), stride(settings), since, now)):
            windows = Windows(*same, ends, nanoseconds(settings.window))
            enough = windows.evidence_seconds >= seconds_to_judge(settings)
            self.judged, self.bounds = bool(enough[-1]), {}
            for check in checks(windows):
                self._note(check, ends, enough)
                if check.metric and check.sentence:
                    bound = float(np.ravel(check.warn)[-1])
                    self.bounds[check.metric] = min(bound, self.bounds.get(check.metric, np.inf))
        if len(ends := _ends(evidence, (FIRST,), _QUICK_STRIDE, since, now)):
            # Half the time is enough for a model that predicts often.
            half = Windows(*same, ends, _QUICK // 2)
            often = (half.size(FIRST) >= _QUICK_ROWS) & _is_filled(half)
            windows = Windows(*same, ends, np.where(often, _QUICK // 2, _QUICK))
            for check in checks(windows, QUICK_RULES):
                self._note(check, ends, _is_filled(windows))

    def _note(self, check: Check, ends: Ints, enough: Flags) -> None:
        if not (levels := check.levels()).any():
            return
        levels = levels.reshape(len(ends), -1).max(axis=1) * enough
        raised = np.flatnonzero(levels)
        for spell in np.split(raised, 1 + np.flatnonzero(np.diff(ends[raised]) >= HOLD)):
            if not len(spell):
                continue
            start, issue = int(ends[spell[0]]), check.issue(spell)
            alarm = self._open.get(check.code)
            if alarm is None or alarm.end <= start:
                alarm = self._open[check.code] = Alarm(start, issue)
                self.alarms.append(alarm)
            alarm.worst = max(alarm.worst, issue, key=badness)
            for level in np.unique(levels[spell]).tolist():
                last = spell[levels[spell] == level][-1:]
                latest = issue if len(spell) == 1 else check.issue(last)
                alarm.latest[latest.level] = int(ends[last[0]]), latest

    def raised(self, now: int) -> list[Issue]:
        """The alarms that stand at this flight time, each by its latest breach."""
        issues = []
        for alarm in self.alarms:
            if standing := [one for time, one in alarm.latest.values() if now < time + HOLD]:
                issues.append(replace(max(standing, key=badness), when=alarm.start / SECOND))
        return issues


def _is_filled(windows: Windows) -> Flags:
    return windows.evidence_seconds >= 0.7 * windows.length / SECOND


def badness(issue: Issue) -> tuple[int, float]:
    """For finding the worst of several breaches."""
    return SEVERITY[issue.level], issue.value / max(issue.bound, 1e-9)


def _ends(evidence: Evidence, steps: Iterable[int], stride: int, since: int, now: int) -> Ints:
    """The points of the grid at which something new was known. A clock may leap by years."""
    if now // stride == since // stride:
        return np.empty(0, np.int64)
    first = since // stride + 1
    points = [_once(-(-evidence.scores.due(step) // stride)) for step in steps]
    ends = _once(np.sort(np.concatenate(points)))
    return ends[ends.searchsorted(first) : ends.searchsorted(now // stride, 'right')] * stride


def _once(values: Ints) -> Ints:
    """Without the repeats that follow one another."""
    return values.compress(np.diff(values, append=NEVER) != 0)
