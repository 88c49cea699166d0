"""The dashboard's top line, in words."""

from __future__ import annotations

from typing import Any

from wm_diag_ros.diagnosis.issues import LEVELS, SEVERITY
from wm_diag_ros.rqt.look import STALE, STANDBY, Badge, badge, model_badge
from wm_diag_ros.rqt.source import Probes


def overall(details: Any, probes: Probes) -> tuple[Badge, str]:
    """The worst level in sight, and whose it is. A probe that does not apply has none."""
    idle = [one for one in details.models if model_badge(one) is STANDBY]
    parts = [
        (one.level, one.name, one.findings)
        for one in details.models
        if model_badge(one) is not STANDBY
    ]
    if probes.current:
        parts += [
            (one.level, f'{one.probe} probe', one.findings)
            for one in probes.results
            if one.level < STALE
        ]
    texts = [
        f'{name}: {findings[0].fault if findings else badge(level).word}'
        for level, name, findings in parts
        if level
    ]
    texts += [f'Inputs: {details.inputs}'] if details.inputs else []
    for reason in dict.fromkeys(one.standby for one in idle):
        texts.append(f'{", ".join(one.name for one in idle if one.standby == reason)}: {reason}')
    levels = details.inputs_level, *(level for level, *_ in parts)
    level = max(levels, key=lambda one: SEVERITY[LEVELS[min(one, STALE)]])
    # OK would vouch for a model that is not being scored.
    if not level and (idle or not details.models):
        return STANDBY, ';  '.join(texts) or 'Inputs arrive, and no model has predicted yet.'
    return badge(level), ';  '.join(texts) or 'Inputs arrive, and every model is within its limits.'


def vehicle(details: Any) -> str:
    """What the autopilot says of itself, if anything."""
    facts = (
        'on the ground' * details.on_ground,
        details.flight_mode and f'mode: {details.flight_mode}',
        details.estimator and f'estimator: {details.estimator}',
    )
    text = ' · '.join(filter(None, facts))
    return f'last heard: {text}' if text and details.inputs_level == STALE else text
