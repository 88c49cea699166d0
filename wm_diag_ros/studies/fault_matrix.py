"""Each fault against each diagnostic and probe: seen, or blind."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wm_diag_ros.core.arrays import SECOND, nanoseconds
from wm_diag_ros.core.commands import commands
from wm_diag_ros.core.inputs import Inputs, Series, states
from wm_diag_ros.diagnosis.assessment import assess
from wm_diag_ros.engine.engine import Engine
from wm_diag_ros.models.faults import with_faults
from wm_diag_ros.models.physics import Physics
from wm_diag_ros.models.runner import Runner
from wm_diag_ros.pipeline.probing import probe
from wm_diag_ros.probes.suite import PROBES
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.keys import from_keys
from wm_diag_ros.world.chase import DT, WALL, Chase

_SECONDS = 13
_INJECTED: dict[str, tuple[float, str]] = {
    'none': (0, ''),
    'drift': (0.01, 'drift'),
    'jitter': (0.02, 'jitter'),
    'acceleration_bias': (2, 'acceleration_bias'),
    'scale': (0.3, 'scale'),
    'time_offset': (0.05, 'time_offset'),
    'frame': (True, 'frame'),
    'forget': (1, 'forget'),
    'through_walls': (True, 'optimistic'),
    'through_ground': (True, 'optimistic'),
    'swerve': (True, 'optimistic'),
    'doom': (True, 'pessimistic'),
    'keep_target': (True, 'optimistic'),
    'ignore_commands': (True, 'action_blind'),
    'ignore_velocity': (True, 'velocity_blind'),
    'degrees': (True, 'action_units'),
    'position_bound': (True, 'position_bound'),
}
"""Each fault's size, and the name that it should be given."""


@dataclass
class MatrixRow:
    fault: str
    size: float
    seen: dict[str, bool]
    """Whether each diagnostic and probe leaves `ok`."""
    values: dict[str, float]
    named: list[str]
    matches: bool


def fault_matrix(progress: Callable[[int, int], None] | None = None) -> list[MatrixRow]:
    """The physics model with one fault at a time, on a chase that passes the wall unharmed."""
    base = from_keys(
        {
            'target.topic': 'seen',
            'target.truth_topic': 'truth',
            'obstacles.wall.center': WALL.center,
            'obstacles.wall.size': WALL.size,
        }
    )
    flight, rows = chase_inputs(base, _SECONDS), []
    for fault, (size, expected) in _INJECTED.items():
        settings = from_keys({f'inject.{fault}': size} if size else {}, base)
        model = with_faults(Physics(settings), settings)
        engine = Engine(settings, [Runner(fault, model)])
        engine.feed(flight, final=True)
        result, probed = assess(engine, [])[fault].result, probe(fault, model, settings)
        found = result.metrics
        seen = {key: found[key].level != 'ok' for key in found}
        seen |= dict.fromkeys(PROBES, False) | {
            k: x.level != 'ok' for k, x in probed.outcomes.items()
        }
        names = [finding.fault for finding in (*result.findings, *probed.findings)]
        matches = (
            expected in names and any(seen.values())
            if size
            else not any(seen.values()) and not names
        )
        values = {key: found[key].value for key in found}
        rows.append(MatrixRow(fault, size, seen, values, list(dict.fromkeys(names)), matches))
        if progress:
            progress(len(rows), len(_INJECTED))
    return rows


def chase_inputs(settings: Settings, seconds: float) -> Inputs:
    chase, bodies, sent, seen, truth = Chase(settings), [], [], [], []
    for _ in range(round(seconds / DT)):
        chase.advance()
        bodies.append(chase.body)
        sent.append(chase.command)
        truth.append(chase.target)
        seen.append(np.full(3, np.nan) if chase.observation is None else chase.observation)
    stamp = SECOND + nanoseconds(DT) * np.arange(len(bodies))
    position, velocity, attitude, body_rate = map(np.array, zip(*bodies, strict=True))
    return Inputs(
        {
            'state': states(stamp, stamp, position, velocity, attitude, body_rate),
            'command': commands(stamp, stamp, np.array(sent), velocity=np.array(sent)),
            'target': Series(stamp, stamp, np.array(seen)),
            'target_truth': Series(stamp, stamp, np.array(truth)),
        }
    )
