"""Names a fault during a flight, once the evidence holds, and then keeps to that name."""

from __future__ import annotations

from wm_diag_ros.core.arrays import NEVER, SECOND
from wm_diag_ros.diagnosis.assessment import fitted_findings
from wm_diag_ros.diagnosis.attribution import attribute
from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.diagnosis.forgetting import attribute_forgetting
from wm_diag_ros.diagnosis.onset import onset
from wm_diag_ros.engine.evidence import Evidence

_BETWEEN_LOOKS = SECOND
_LOOKS = 3
"""A name comes, and goes, only after so many looks in a row agree."""


class Namer:
    """Ten seconds of any residual can look like a fault, and a sound past spoils the fit of one.

    So it looks only while an alarm stands, and only at what was predicted since that began.
    """

    def __init__(self) -> None:
        self._began, self._looked_at = NEVER, -NEVER
        self._was_sound = False
        self._streaks: dict[str, int] = {}
        self._named: dict[str, Finding] = {}

    def findings(
        self, evidence: Evidence, now: int, *, raised: bool, judged: bool
    ) -> list[Finding]:
        """Those that stand at this flight time."""
        if not raised:
            self._began, self._streaks, self._named = NEVER, {}, {}
            self._was_sound = judged
            return []
        self._began = min(self._began, now)
        if now >= self._looked_at + _BETWEEN_LOOKS:
            self._looked_at = now
            self._look(evidence)
        return fitted_findings(evidence, self._named.values())

    def _look(self, evidence: Evidence) -> None:
        rollouts = evidence.residuals.all()
        if rollouts and self._was_sound:
            rollouts = rollouts[rollouts.time >= self._began]
        # The alarm may have begun for another reason, before the fault did.
        if rollouts:
            rollouts = rollouts[onset(rollouts) :]
        found = {one.fault: one for one in attribute(rollouts).findings}
        for fault in {*found, *self._streaks}:
            streak = self._streaks.get(fault, 0)
            streak = max(streak, 0) + 1 if fault in found else min(streak, 0) - 1
            self._streaks[fault] = streak
            if streak >= _LOOKS or (fault in found and fault in self._named):
                self._named[fault] = found[fault]
            elif streak <= -_LOOKS:
                self._named.pop(fault, None)
        # Occlusions are few and far between, and their own test already asks for several.
        self._named.pop('forget', None)
        for one in attribute_forgetting(evidence.reacquisitions).findings:
            self._named[one.fault] = one
