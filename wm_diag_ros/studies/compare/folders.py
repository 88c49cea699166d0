"""One side of a comparison: what `audit --out` and `probe --out` left in a folder."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wm_diag_ros.diagnosis.result import FORMAT
from wm_diag_ros.errors import InputError
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.keys import to_keys
from wm_diag_ros.studies.compare.probes import Probes, read_probes
from wm_diag_ros.studies.compare.rows import Rows
from wm_diag_ros.studies.compare.runs import Run

_REMEDY = 'Give a folder written by `wm-diag audit --out` or `wm-diag probe --out`.'
THE_MODEL = ('model.', 'inject.')
"""The settings that make a model what it is."""


@dataclass
class Audited:
    models: dict[str, list[Run]]
    recordings: int
    """Those that could be read."""
    settings: dict[str, Any] = field(default_factory=dict)
    failed: list[str] = field(default_factory=list)
    level: str = 'ok'
    missing: list[str] = field(default_factory=list)


@dataclass
class Side:
    folder: Path
    audit: Audited | None = None
    probes: Probes | None = None
    reports: dict[str, Any] = field(default_factory=dict)
    """The JSON files, by name."""


def read_side(folder: Path) -> Side:
    if not folder.is_dir():
        raise InputError(f'{folder} is not a folder. {_REMEDY}')
    side, run_here = Side(folder), []
    if (folder / 'report.json').exists():
        with _opened(folder / 'report.json') as report:
            side.reports['report.json'] = report
            side.audit = _audited(report, Rows(folder / 'predictions.csv'))
            if not any(one['topic'] for one in report['models'].values()):
                run_here = list(side.audit.models)
    if (folder / 'probes.json').exists():
        with _opened(folder / 'probes.json') as report:
            side.reports['probes.json'], side.probes = report, read_probes(report)
    if not (side.audit or side.probes):
        raise InputError(f'{folder} holds neither report.json nor probes.json. {_REMEDY}')
    if side.audit and side.probes and run_here:
        others = differing(side.audit.settings, side.probes.settings)
        reasons = [text for key, text in others.items() if key.startswith(THE_MODEL)]
        if side.probes.model not in run_here:
            reasons = [f'{", ".join(run_here)} against {side.probes.model}']
        if reasons:
            raise InputError(
                f'The audit and the probes in {folder} are of different models '
                f'({"; ".join(reasons)}). Run the older one again, or remove its files.'
            )
    return side


def differing(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> dict[str, str]:
    """The settings that differ, in words. One that an earlier release lacked has its default."""
    defaults = to_keys(Settings())
    return {
        key: f'{key} is {ours.get(key)} against {theirs.get(key)}'
        for key in {**ours, **theirs}
        if ours.get(key, defaults.get(key)) != theirs.get(key, defaults.get(key))
    }


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        report = json.loads(path.read_bytes())
        if report['format'] != FORMAT:
            raise InputError(f'{path} has format {report["format"]!r}, not {FORMAT}. {_REMEDY}')
        yield report
    except OSError as error:
        raise InputError(f'Cannot read {path}: {error.strerror}.') from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f'{path} is damaged, or is some other file. {_REMEDY}') from error


def _audited(report: Mapping[str, Any], rows: Rows) -> Audited:
    failed = list(report.get('failed') or ())
    parts = [one for one in report['recordings'] or [report] if one['recording'] not in failed]
    models: dict[str, list[Run]] = {}
    for part in parts:
        for name in part['models']:
            models.setdefault(name, []).append(rows.flight(part, name))
    settings = dict(report['settings'])
    return Audited(models, len(parts), settings, failed, report['level'], list(report['missing']))
