"""From the files of trials, and any audits, to the result."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from wm_diag_ros.studies.trials.admission import admit_and_rank, audit_notes
from wm_diag_ros.studies.trials.audits import read_audits
from wm_diag_ros.studies.trials.pairing import pair
from wm_diag_ros.studies.trials.reader import read_trials
from wm_diag_ros.studies.trials.result import TrialsResult
from wm_diag_ros.studies.trials.summary import summarise
from wm_diag_ros.studies.trials.trial import Trial


def study(
    files: Sequence[Path],
    audit_arguments: Sequence[str] = (),
    min_success: float = 0.0,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> TrialsResult:
    """Compares the arms in the CSV files. `audit_arguments` are those of `--audit`."""
    trials, notes = read_trials(files)
    result = judge_trials(trials, audit_arguments, min_success, progress)
    return replace(result, files=list(map(str, files)), notes=notes + result.notes)


def judge_trials(
    trials: Sequence[Trial],
    audit_arguments: Sequence[str] = (),
    min_success: float = 0.0,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> TrialsResult:
    """The same, for trials that are at hand."""
    paired = pair(trials)
    arms = list(next(iter(paired.values())))
    audits = read_audits(audit_arguments, arms)
    done, comparisons = count(1), len(paired) * (2 * len(arms) - 3)
    environments = {
        name: summarise(flown, lambda: progress(next(done), comparisons))
        for name, flown in paired.items()
    }
    if audits:
        for name, environment in environments.items():
            admit_and_rank(name, environment, audits, min_success)
    return TrialsResult(
        files=[],
        baseline=arms[0],
        environments=environments,
        open_loop=audits,
        min_success=min_success,
        findings=[finding for one in environments.values() for finding in one.findings],
        notes=audit_notes(audits, arms) if audits else [],
    )
