"""The closed loop, as a page that replays the failures."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any, TextIO

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.frames import turned
from wm_diag_ros.report.html.page import write_page
from wm_diag_ros.studies.fly import text
from wm_diag_ros.studies.fly.failures import Failure
from wm_diag_ros.studies.fly.sortie import Sortie

_REPLAYS = 12
"""For each model."""


def write_flights(
    stream: TextIO, report: Mapping[str, Any], sorties: Mapping[str, Mapping[str, Sortie]]
) -> None:
    """`sorties` is by model, and then by task."""
    replays = {}
    for name, flights in report['models'].items():
        # Every kind of failure is shown before a second of any kind.
        turns: defaultdict[object, Iterator[int]] = defaultdict(count)
        failures = sorted(flights.episodes_failed, key=lambda one: next(turns[_kind(one)]))[
            :_REPLAYS
        ]
        replays[name] = [replay(sorties[name][one.task], one) for one in failures]
    write_page(stream, 'fly', report=report, replays=replays, text=text)


def _kind(failure: Failure) -> object:
    return failure.task, failure.perturbed, failure.code, failure.cause


def replay(sortie: Sortie, failure: Failure) -> dict[str, Any]:
    """All that the page draws of one episode, from its start and with its goal to the right."""
    record = sortie.flown.record
    row = failure.episode + failure.perturbed * len(record.episodes) // 2
    flown, end = record.episodes[row], int(record.end[row])
    steps = np.unique(np.append(np.arange(0, end, max(round(0.05 / record.dt), 1)), end))
    target = record.episodes.target_at(record.dt * steps)[row] if len(flown.target) else None
    far = (flown.goal if target is None else target[-1]) - flown.start
    yaw = float(np.arctan2(far[1], far[0]))

    def placed(points: Floats) -> Any:
        return (
            np.nan_to_num(turned(points - flown.start * [1, 1, 0], -yaw), posinf=0, neginf=0)
            .round(2)
            .tolist()
        )

    plans = [
        (plan.step, plan.chosen[int(plan.rows.searchsorted(row)), 0])
        for plan in sortie.flown.plans
        if plan.step < end
    ]
    return {
        'title': f'{failure.task}{", perturbed" * failure.perturbed}, episode {failure.episode}: '
        + failure.code.replace('_', ' '),
        'text': failure.text,
        'time': (record.dt * steps).round(3).tolist(),
        'path': placed(record.state.position[row, steps]),
        'goal': placed(flown.goal) if target is None else None,
        'target': None if target is None else placed(target),
        'boxes': [[*placed(box[:3]), *box[3:5].round(2).tolist()] for box in flown.obstacles],
        'parted': failure.parted and placed(np.array(failure.parted.position)),
        'plans': [
            {
                'time': round(record.dt * step, 3),
                'command': one.plans[0].round(2).tolist(),
                'path': placed(one.path),
                'target': None if target is None else placed(one.target),
                'risk': float(np.nan_to_num(one.risk).round(2)),
            }
            for step, one in plans
        ],
    }
