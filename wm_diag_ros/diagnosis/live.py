"""Judges a flight as it unfolds, by the rules that an audit applies afterwards."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from wm_diag_ros.core.arrays import NEVER, SECOND, nanoseconds
from wm_diag_ros.core.tracks import Tracks
from wm_diag_ros.diagnosis.alarms import AlarmLog, stride
from wm_diag_ros.diagnosis.assessment import Assessed, check_rules_off, judge, named
from wm_diag_ros.diagnosis.naming import Namer
from wm_diag_ros.diagnosis.result import Problem
from wm_diag_ros.diagnosis.rules.coverage import Case, seconds_to_judge
from wm_diag_ros.diagnosis.summary import add_verdict, summarise
from wm_diag_ros.engine.engine import Engine
from wm_diag_ros.engine.evidence import Evidence
from wm_diag_ros.settings import Settings


@dataclass
class _Memory:
    log: AlarmLog = field(default_factory=AlarmLog)
    namer: Namer = field(default_factory=Namer)


class LiveAssessment:
    """An engine with a window, and what must be remembered of each model between ticks."""

    def __init__(self, settings: Settings) -> None:
        self.engine = Engine(settings, live=True)
        self._models: dict[str, _Memory] = {}
        self._found: dict[str, Evidence] = {}
        self._look = -NEVER
        check_rules_off(settings)

    @property
    def tracks(self) -> Tracks:
        """What has happened lately."""
        return self.engine.tracks

    def assess(self, problems: Sequence[Problem] = ()) -> dict[str, Assessed]:
        """Each model's result over the window. `problems` are the inputs', and concern all."""
        tracks, settings = self.tracks, self.engine.settings
        period = tracks.truth.period.current / SECOND
        # A window is complete once the truth has passed its end.
        known = min(tracks.time, max(tracks.truth.newest, tracks.head - SECOND) - tracks.origin) - 1
        look = known // stride(settings)
        found = self._found = named(self.engine.evidence(whole=look != self._look), self._found)
        self._look = look
        self._models = {name: self._models.get(name) or _Memory() for name in found}
        assessed = {}
        for name, evidence in found.items():
            memory = self._models[name]
            result = summarise(evidence, tracks.time - nanoseconds(settings.window))
            add_verdict(result, evidence, settings.bearable, whole=False)
            memory.log.advance(evidence, settings, period, known)
            issues = memory.log.raised(known)
            judged = memory.log.judged and result.seconds_scored >= seconds_to_judge(settings)
            raised = bool(issues) and not any(one.spoils_models for one in problems)
            result.findings = memory.namer.findings(evidence, known, raised=raised, judged=judged)
            judge(Case(result, evidence, settings, True, judged, period, 0.0), issues, problems)
            for key, diagnostic in result.metrics.items():
                diagnostic.bound = memory.log.bounds.get(key, diagnostic.bound)
            assessed[name] = Assessed(result, evidence)
        return assessed
