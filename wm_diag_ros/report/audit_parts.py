"""Each recording's part of an audit: made wherever it is audited, and gathered in order."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from wm_diag_ros.diagnosis.pooling import failed_report, pool
from wm_diag_ros.diagnosis.result import Report
from wm_diag_ros.errors import InputError
from wm_diag_ros.pipeline.audit import Progress, audit
from wm_diag_ros.pipeline.fleet import Failure, fresh_runners
from wm_diag_ros.report.predictions_csv import HEADER, write_predictions
from wm_diag_ros.report.spool import Spool
from wm_diag_ros.settings import Settings

_REASONS_SHOWN = 5


class Part(NamedTuple):
    report: Report
    rows: str = ''
    drawn: Any = None
    """What the page shows of single predictions."""


@dataclass
class Auditor:
    settings: Settings
    names: Sequence[str]
    recordings: int
    for_folder: bool

    def __call__(self, path: Path, progress: Progress | None = None) -> Part:
        runners = fresh_runners(self.names, self.settings)
        one = audit(path, self.settings, runners, keep_outcomes=self.for_folder, progress=progress)
        if not self.for_folder:
            return Part(one.report)
        from wm_diag_ros.report.html.moments import details

        rows = io.StringIO()
        write_predictions(one, rows)
        return Part(one.report, rows.getvalue(), details(one.evidence, self.recordings))


class Gathered:
    """Only the reports stay in memory."""

    def __init__(self, paths: Sequence[Path], out: Path | None) -> None:
        self._paths = paths
        self._reports: dict[int, Report] = {}
        self._spools = [Spool(out, len(paths), ''), Spool(out, len(paths), {})] if out else []

    def add(self, index: int, part: Part | Failure) -> None:
        if isinstance(part, Failure):
            self._reports[index] = failed_report(str(self._paths[index]), part.reason)
            return
        self._reports[index] = part.report
        for spool, item in zip(self._spools, (part.rows, part.drawn), strict=False):
            spool[index] = item

    def report(self) -> Report:
        reports = [self._reports[index] for index in range(len(self._paths))]
        if all(one.failed for one in reports):
            # A model that cannot be loaded fails alike on each.
            reasons = {text: path for one in reports for path, text in one.failed.items()}
            lines = [text if path in text else f'{path}: {text}' for text, path in reasons.items()]
            raise InputError('\n'.join(['No recording could be audited.', *lines[:_REASONS_SHOWN]]))
        return pool(reports) if reports[1:] else reports[0]

    def write_rows(self, stream: TextIO) -> None:
        stream.writelines(chain([HEADER], self._spools[0]))

    @property
    def drawn(self) -> Sequence[Any]:
        return self._spools[1]

    def close(self) -> None:
        for spool in self._spools:
            spool.close()
