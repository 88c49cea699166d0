"""Each recording's part of an audit, made in this process or in a worker."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from wm_diag_ros.diagnosis.ranking import Paired, paired
from wm_diag_ros.diagnosis.result import Report
from wm_diag_ros.models.process import leaving_no_trace
from wm_diag_ros.models.runner import make_runners
from wm_diag_ros.pipeline.audit import Audit, Progress, TooShortError, audit
from wm_diag_ros.recordings.flight import Flight
from wm_diag_ros.report.html.moments import Detail, details
from wm_diag_ros.report.predictions import Columns, prediction_tables
from wm_diag_ros.settings import Settings


class Rows(NamedTuple):
    """The single predictions of one recording: for the table, and for the page."""

    tables: Sequence[Columns] = ()
    drawn: Mapping[str, Detail] = {}

    @classmethod
    def of(cls, done: Audit, recordings: int = 1) -> Rows:
        """The page is shared by so many recordings."""
        return cls(prediction_tables(*done), details(done.evidence, recordings))


class Part(NamedTuple):
    """One recording's results."""

    report: Report
    rows: Rows = Rows()
    paired: Mapping[str, Paired] = {}


@dataclass
class Auditor:
    """Audits one recording, or one pool of episodes, as if it were the only one."""

    settings: Settings
    models: Mapping[str, Any]
    recordings: int
    keep_rows: bool
    shortest: float = 0.0

    def __call__(self, flights: Sequence[Flight], progress: Progress | None = None) -> Part | None:
        """None for a recording of under `shortest` seconds, which is left for the pool."""
        with leaving_no_trace(self.models.values()):
            runners = make_runners(self.models, self.settings)
            try:
                done = audit(
                    flights,
                    self.settings,
                    runners,
                    keep_outcomes=self.keep_rows,
                    progress=progress,
                    shortest=self.shortest,
                )
            except TooShortError:
                return None
        pairs = paired(done.report.models, done.evidence)
        for one in runners:
            if (name := one.source.model) in pairs:
                pairs[name] = pairs[name]._replace(rollouts=one.rollouts, seconds=one.seconds)
        rows = Rows.of(done, self.recordings) if self.keep_rows else Rows()
        return Part(done.report, rows, pairs)
