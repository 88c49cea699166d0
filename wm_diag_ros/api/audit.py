"""`audit`, and its result."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from wm_diag_ros.api.load import FlightLike, as_flights, as_models, check_whole, settings_for
from wm_diag_ros.api.parts import Auditor, Part, Rows
from wm_diag_ros.diagnosis.issues import Level
from wm_diag_ros.diagnosis.pooling import failed_report, pool
from wm_diag_ros.diagnosis.ranking import Paired, standings
from wm_diag_ros.diagnosis.result import ModelResult, Report
from wm_diag_ros.errors import InputError
from wm_diag_ros.pipeline.audit import Progress
from wm_diag_ros.pipeline.fleet import Failure, spread_out
from wm_diag_ros.recordings.flight import Flight
from wm_diag_ros.report import predictions
from wm_diag_ros.report.folder import Writer, check_file, write_folder
from wm_diag_ros.report.ranking_table import form_of
from wm_diag_ros.report.result import Result
from wm_diag_ros.report.spool import Spool
from wm_diag_ros.settings.given import Given
from wm_diag_ros.settings.schema import Regimes

if TYPE_CHECKING:
    from rich.console import Console

_REASONS_SHOWN = 5


class AuditResult(Result):
    """What `audit` and `score` find. It prints as `wm-diag audit` does."""

    files = ('report.json', 'predictions.csv')
    page = 'audit'

    def __init__(
        self,
        report: Report,
        rows: Sequence[Rows] | None,
        flights: Sequence[Flight] = (),
        pairs: Sequence[Mapping[str, Paired]] = (),
    ) -> None:
        super().__init__(report, [one.path for one in flights if one.path])
        self.report = report
        self._rows = rows
        self._standings = standings(report, pairs)
        if len(report.models) > 1:
            report.standings = self._standings
            report.ranking = [one.model for one in self._standings]

    @property
    def level(self) -> Level:
        """The worst of the models' levels: `ok`, `warn`, `stale` or `error`."""
        return self.report.level

    @property
    def models(self) -> dict[str, ModelResult]:
        """Each model's figures by name, with the keys of the JSON as attributes."""
        return self.report.models

    def scalars(self) -> dict[str, float]:
        """The figures as a flat dictionary for a logger, such as `{'Lag/d2': 0.12, ...}`."""
        return {
            f'{name}/{key}': value
            for name, result in self.models.items()
            for key, value in result.scalars().items()
        }

    def to_frame(self) -> Any:
        """A pandas table with a row for each scored prediction, as in `predictions.csv`."""
        return predictions.as_frame(self._tables())

    def save_table(self, file: str | os.PathLike[str], *, force: bool = False) -> None:
        """Writes the ranking as `.md`, `.tex` or `.csv`. `force` replaces a file that is there."""
        file = Path(file).expanduser()
        text = form_of(file)(self._standings)
        check_file(file, self._recordings, force=force)
        write_folder(file.parent, {file.name: lambda stream: stream.write(text)}, force=force)

    def show(self, console: Console) -> None:
        """Prints it on this rich console."""
        from wm_diag_ros.report.audit_text import show_report

        show_report(console, self.report)

    def _tables(self) -> Iterator[predictions.Columns]:
        if self._rows is None:
            raise InputError('This audit kept no rows. Run it without keep_rows=False.')
        return (table for rows in self._rows for table in rows.tables)

    def _writers(self) -> dict[str, Writer]:
        tables = self._tables()
        rows = {self.files[1]: lambda stream: predictions.write_csv(tables, stream)}
        return {**super()._writers(), **rows}

    def _write_page(self, stream: TextIO) -> None:
        from wm_diag_ros.report.html.audit_page import write_audit

        rows = self._rows or []
        write_audit(stream, self.report, lambda index: rows[index].drawn)

    def _picture(self) -> str:
        from wm_diag_ros.report.sketch import horizon_sketch

        return horizon_sketch(self.report)


def audit(
    flight: FlightLike | Iterable[FlightLike],
    model: Any = None,
    settings: Given = None,
    *,
    by: str | Iterable[str] = (),
    jobs: int | None = None,
    cluster: str | None = None,
    keep_rows: bool = True,
    scratch: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> AuditResult:
    """Runs models on flights, compares their predictions with what happened, and judges them.

    Args:
        flight: A `Flight`, a path, or a list of them. Each recording of a list weighs the same.
            Those that are shorter than `window` (10 s) are episodes, and are judged as one pool.
        model: A model, the text of `--model`, or a list or dictionary of them by name. Without
            one, the predictions in the recording are scored.
        settings: Dotted keys or nested dictionaries, as in `{'horizon': 50}`, or a file's path.
        by: Further signals to split the error by, beside speed, acceleration, tilt and height.
        jobs: Audit a list in so many worker processes. The models must then pickle.
        cluster: Audit on the workers of the Dask scheduler at this address.
        keep_rows: False saves time and memory, but leaves out `to_frame` and `save`.
        scratch: A folder on whose disk the rows of a list are kept. By default the temporary one.
        progress: Called now and then with the work done and its total.

    Returns:
        The result. A recording of a list that cannot be audited is named in it, as an `error`.

    Raises:
        InputError: If a model or a setting is wrong, or no flight can be audited.
    """
    check_whole('jobs', jobs or 1, 1)
    flights, models = as_flights(flight), as_models(model)
    chosen = settings_for(flights, settings)
    by = (*chosen.regimes.by, *([by] if isinstance(by, str) else by))
    chosen = replace(chosen, regimes=Regimes(tuple(dict.fromkeys(by))))
    if not models and any(vars(chosen.inject).values()):
        raise InputError('Faults are injected into a model that is run here. Add --model.')
    auditor = Auditor(chosen, models, len(flights), keep_rows)
    if cluster is None and not flights[1:]:
        part = auditor(flights, progress)
        assert part
        return AuditResult(part.report, [part.rows] if keep_rows else None, flights, [part.paired])

    reports: dict[int, Report] = {}
    pairs = {}
    spool = Spool(Path(scratch) if scratch else None, Rows())
    for done, (index, name, found) in enumerate(_parts(auditor, flights, jobs, cluster), 1):
        reports[index] = found.report if isinstance(found, Part) else failed_report(name, found[0])
        if isinstance(found, Part):
            pairs[index] = found.paired
            spool.put(index, found.rows)
        if progress:
            progress(done, len(flights))
    spool.order = sorted(reports)
    report = _joined([reports[index] for index in spool.order])
    return AuditResult(
        report, spool if keep_rows else None, flights, [pairs[i] for i in sorted(pairs)]
    )


def _parts(
    auditor: Auditor, flights: list[Flight], jobs: int | None, cluster: str | None
) -> Iterator[tuple[int, str, Part | Failure]]:
    """Each recording's place, name and part, as they come. The pool of episodes comes last."""
    window = auditor.settings.window
    short = [i for i, one in enumerate(flights) if one.duration < window]
    others = sorted(set(range(len(flights))) - set(short))
    each = replace(auditor, shortest=window if flights[1:] else 0)
    with contextlib.closing(
        spread_out(each, [[flights[i]] for i in others], jobs, cluster)
    ) as parts:
        for at, part in parts:
            if part:
                yield others[at], flights[others[at]].name, part
            else:
                short.append(others[at])
    if episodes := [flights[index] for index in sorted(short)]:
        name = f'{len(episodes)} episodes' if episodes[1:] else episodes[0].name
        with contextlib.closing(spread_out(auditor, [episodes], jobs, cluster)) as parts:
            yield from ((min(short), name, part) for _, part in parts if part)


def _joined(reports: Sequence[Report]) -> Report:
    if all(one.failed for one in reports):
        # A model that cannot be loaded fails alike on each.
        reasons = {text: path for one in reports for path, text in one.failed.items()}
        lines = [text if path in text else f'{path}: {text}' for text, path in reasons.items()]
        raise InputError('\n'.join(['No recording could be audited.', *lines[:_REASONS_SHOWN]]))
    return pool(reports) if reports[1:] else reports[0]
