"""What the monitor remembers of one flight: each model's verdict, and every alarm."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.tracks import Tracks
from wm_diag_ros.diagnosis.assessment import Assessed
from wm_diag_ros.diagnosis.issues import SEVERITY, Level, worst
from wm_diag_ros.diagnosis.result import ModelResult, Problem, Skill
from wm_diag_ros.diagnosis.summary import trust
from wm_diag_ros.engine.curves import Curve
from wm_diag_ros.engine.quantities import BASELINE, MODEL

INPUTS = 'inputs'
MAX_ALARMS = 200


@dataclass
class Entry:
    """One spell in which a model, or the inputs, were not `ok`. Times are seconds of flight."""

    who: str
    level: Level
    text: str
    """Of its worst moment, with any fault that was named."""
    start: float
    stamp: int
    """The state's, at the start."""
    end: float = math.nan


class Logbook:
    """From one take-off to the next. Without a landed signal, all is one flight."""

    def __init__(self) -> None:
        self.alarms: deque[Entry] = deque(maxlen=MAX_ALARMS)
        self.began = math.nan
        """The flight time of the take-off, or of the first state."""
        self.took_off = False
        self._open: dict[str, Entry] = {}
        self._worst: dict[str, Level] = {}
        """Of all alarms, also of those that `alarms` has had to let go."""
        self._judged: dict[str, tuple[ModelResult, Curve]] = {}

    def note(
        self, tracks: Tracks, problems: Sequence[Problem], assessed: Mapping[str, Assessed]
    ) -> list[Entry]:
        """Takes in one moment of flight, and returns the alarms that begin with it."""
        now, raised = tracks.time / SECOND, []
        if math.isnan(self.began):
            self.took_off = tracks.airborne.came_on > tracks.start
            self.began = (max(tracks.airborne.came_on, tracks.start) - tracks.origin) / SECOND
        troubles = {INPUTS: (list(problems), '')}
        for name, (result, evidence) in assessed.items():
            if result.metrics and result.level != 'stale':
                self._judged[name] = result, evidence.flight_curve
            own = [one for one in result.problems if one not in problems]
            troubles[name] = own, ''.join(f'{x.fault}: {x.evidence}. ' for x in result.findings)
        for who in {*troubles, *self._open}:
            found, named = troubles.get(who, ([], ''))
            # A model that is not judged yet, or again, has done nothing wrong.
            found = [x for x in found if x.level != 'stale' or who in (INPUTS, *self._judged)]
            found = [x for x in found if x.code not in ('too_short', 'nothing_scored')]
            if not (found := [x for x in found if x.level != 'ok']):
                if who in self._open:
                    self._open.pop(who).end = now
                continue
            first = max(found, key=lambda one: SEVERITY[one.level])
            # That it went unjudged for a while is among the alarms, and is no verdict.
            level: Level = 'warn' if first.level == 'stale' else first.level
            self._worst[who] = worst([self._worst.get(who, 'ok'), level])
            if not (entry := self._open.get(who)):
                entry = self._open[who] = Entry(who, first.level, first.text, now, tracks.head)
                self.alarms.append(entry)
                raised.append(entry)
            if SEVERITY[first.level] > SEVERITY[entry.level] or (
                named and first.level == entry.level
            ):
                entry.level, entry.text = first.level, named + first.text
        return raised

    def close(self, now: float) -> None:
        """Ends the alarms that still stand."""
        while self._open:
            self._open.popitem()[1].end = now

    def verdicts(self, tolerance: float) -> dict[str, ModelResult]:
        """For each model that was judged: its level, trust horizon and skill over the flight."""
        found = {}
        for name, (last, curve) in self._judged.items():
            level = worst(self._worst.get(who, 'ok') for who in (name, INPUTS))
            result = found[name] = replace(last, level=level, trust=None, skill=None)
            if curve.count.size and curve.count.shape[1] >= last.horizon:
                result.trust = trust(last, curve.p95(MODEL), curve.p95(BASELINE), tolerance)
                model, baseline = curve.mean()[:, last.horizon - 1].tolist()
                result.skill = Skill(1 - model / baseline) if baseline > 1e-9 else None
        return found
