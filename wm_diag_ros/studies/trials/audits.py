"""Each arm's open-loop error, from the folders that `audit --out` writes."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wm_diag_ros.diagnosis.result import FORMAT
from wm_diag_ros.errors import InputError
from wm_diag_ros.studies.trials.result import OpenLoop

_LEAD_TOLERANCE = 0.01


def read_audits(arguments: Sequence[str], arms: Sequence[str]) -> dict[str, OpenLoop]:
    """Each argument is ARM=FOLDER, or a folder whose models are named as the arms are."""
    found: dict[str, OpenLoop] = {}
    for argument in arguments:
        # Both an arm's name and a path may hold "=".
        named = max((arm for arm in arms if argument.startswith(f'{arm}=')), key=len, default='')
        path = Path(argument[len(named) + 1 :] if named else argument).expanduser()
        if not named and '=' in argument and not path.exists():
            raise InputError(f'--audit {argument} names no arm. Use one of {list(arms)}.')
        path = path / 'report.json' if path.is_dir() else path
        for arm, audit in _read(path, [named] if named else arms, is_named=bool(named)).items():
            if found.setdefault(arm, audit) is not audit:
                raise InputError(f'Arm {arm!r} has two audits. Give one --audit ARM=FOLDER each.')
    _check_comparable(found)
    return {arm: found[arm] for arm in arms if arm in found}


def _read(path: Path, arms: Sequence[str], *, is_named: bool) -> dict[str, OpenLoop]:
    remedy = 'Give --audit a folder written by `wm-diag audit --out`.'
    try:
        report = json.loads(path.read_bytes())
        if report['format'] != FORMAT:
            raise InputError(f'{path} has format {report["format"]!r}, not {FORMAT}. {remedy}')
        models = report['models']
        chosen = {arm: arm for arm in arms if arm in models}
        if is_named and len(models) == 1:
            chosen = dict(zip(arms, models, strict=True))
        if not chosen:
            raise InputError(
                f'{path} holds the models {list(models)}, and none is named as an arm of '
                f'{list(arms)}. Audit each model into its own folder, and give --audit ARM=FOLDER.'
            )
        return {arm: _open_loop(path, name, models[name]) for arm, name in chosen.items()}
    except OSError as error:
        raise InputError(f'Cannot read {path}: {error.strerror}. {remedy}') from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f'{path} is not the report of an audit. {remedy}') from error


def _open_loop(path: Path, name: str, model: dict[str, Any]) -> OpenLoop:
    d2 = model['d2']
    if not d2 or d2['value'] is None or not math.isfinite(d2['value']):
        raise InputError(f'{name!r} has no D2 in {path}. Audit it on a flight that can be scored.')
    return OpenLoop(
        report=str(path),
        model=name,
        conditioning=str(model['conditioning']),
        lead=float(model.get('lead') or model['dt'] * model['horizon']),
        level=str(model['level']),
        d2=float(d2['value']),
        ci95=(float(ends[0]), float(ends[1])) if (ends := d2.get('ci95')) else None,
        baseline=math.nan if d2.get('baseline') is None else float(d2['baseline']),
    )


def _check_comparable(audits: dict[str, OpenLoop]) -> None:
    for arm, audit in audits.items():
        first_arm, first = next(iter(audits.items()))
        if audit.conditioning != first.conditioning:
            raise InputError(
                f'The conditioning differs: {first_arm!r} is {first.conditioning} and {arm!r} is '
                f'{audit.conditioning}. Audit both live, or both with --model.'
            )
        if not math.isclose(audit.lead, first.lead, rel_tol=_LEAD_TOLERANCE):
            raise InputError(
                f"D2's lead differs: {first.lead:g} s for {first_arm!r} and {audit.lead:g} s for "
                f'{arm!r}. Audit again with --set horizon=STEPS, so that the leads agree.'
            )
