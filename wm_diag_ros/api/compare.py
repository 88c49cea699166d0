"""`compare`, and its result."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from wm_diag_ros.errors import InputError
from wm_diag_ros.report.result import Result
from wm_diag_ros.studies.compare import study
from wm_diag_ros.studies.compare.folders import Side, read_side
from wm_diag_ros.studies.compare.result import Comparison, Verdict

if TYPE_CHECKING:
    from rich.console import Console

Results = Result | Sequence[Result] | str | os.PathLike[str]


class CompareResult(Result):
    """What `compare` finds. It prints as `wm-diag compare` does."""

    files = ('compare.json',)
    page = 'compare'

    def __init__(self, comparison: Comparison, before: Side, after: Side) -> None:
        super().__init__(comparison)
        self._reports = {'before': before.reports, 'after': after.reports}

    @property
    def verdict(self) -> Verdict:
        """`repaired`, `improved`, `unchanged`, `mixed` or `regressed`."""
        verdict: Verdict = self._data.verdict
        return verdict

    def show(self, console: Console) -> None:
        """Prints it on this rich console."""
        from wm_diag_ros.studies.compare.text import show_comparison

        show_comparison(console, self._data)

    def _write_page(self, stream: TextIO) -> None:
        from wm_diag_ros.report.html.compare_page import write_comparison

        write_comparison(stream, self._data, self._reports)


def compare(before: Results, after: Results, *, reference: str | None = None) -> CompareResult:
    """Judges whether a change to a model helped.

    Args:
        before: The result of `audit` or of `probe`, a list of both, or a folder that holds them.
        after: The same, after the change.
        reference: A model in both audits that was not changed.

    Returns:
        The result, with a verdict.

    Raises:
        InputError: If the two cannot be compared.
    """
    sides = _side(before, 'before'), _side(after, 'after')
    return CompareResult(study.compare(*sides, reference), *sides)


def _side(given: Results, name: str) -> Side:
    if isinstance(given, str | os.PathLike):
        return read_side(Path(given).expanduser())
    results: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(one, Result) for one in results):
        raise InputError(f'{name} is neither a result of audit or probe, nor a folder.')
    if len(set(map(type, results))) < len(results):
        raise InputError(f'{name} has two results of one kind. Audit all flights in one call.')
    # By way of their files, so that results and folders are judged exactly alike.
    with tempfile.TemporaryDirectory(prefix='wm-diag-') as folder:
        for result in results:
            result.save(folder, page=False)
        return replace(read_side(Path(folder)), folder=Path(name))
