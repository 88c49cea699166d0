"""The same queries, far from where the flights were and facing elsewhere."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.frames import length, turned, yaw_of
from wm_diag_ros.core.table import join
from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.models.motions import moved
from wm_diag_ros.probes.probe import Asking, NotApplicableError, Outcome, Setup, level_by
from wm_diag_ros.probes.scenes import can_move, ordinary_starts, simulated

_STARTS = 32
_SHIFT = np.array([150.0, -120, 0])
_YAW = 2.4
_SMALLEST_MOVE = 0.2
_WARN, _ERROR = 0.2, 0.5
_GROSS = 2.0
"""Tolerances. Over a long horizon even a small share of the move is too much to plan with."""


def ask(setup: Setup) -> Asking[Outcome]:
    """No vehicle flies otherwise for being elsewhere. Some do for facing elsewhere."""
    space = setup.subject.action_space
    if not can_move(setup):
        unknown = 'its commands seem to hold positions, and we cannot move those'
        raise NotApplicableError(unknown if setup.subject.accepts_states else setup.unfit)
    home = ordinary_starts(setup, _STARTS)
    home = replace(home, obstacles=home.obstacles[:, :0])
    # Unknown commands may be in the world's axes, and we cannot turn those.
    yaw = 0 if space == 'custom' else _YAW
    query = join([home, home, moved(home, space, _SHIFT), moved(home, space, 0 * _SHIFT, yaw)])

    def changes(end: Floats) -> Floats:
        original, again, shifted, rotated = end.reshape(4, _STARTS, 3)
        return length(np.array([again, shifted, turned(rotated, -yaw)]) - original)

    end = (yield query).moves[:, -1]
    each, true_turn = changes(end), 0.0
    spread, by_shift, by_turn = each.mean(axis=1).tolist()
    headings = np.exp(1j * yaw_of(home.orientation_xyzw[:, -1]))
    # A vehicle that is seen to turn does not hold one heading.
    source = 'recording' if setup.flown and abs(headings.mean()) < 0.95 else 'any'
    if setup.knows_autopilot and yaw:
        true_end = simulated(setup, query).position[:, -1] - query.position[:, -1]
        source, true_turn = 'simulator', float(changes(true_end)[2].mean())
    usual = max(float(length(end[:_STARTS]).mean()), _SMALLEST_MOVE)
    shift, turn = (max(one - 1.5 * spread, 0) / usual for one in (by_shift, by_turn - true_turn))
    summary = f'moved {length(_SHIFT):.0f} m, its prediction changes by {by_shift:.3f} m'
    summary += f'; turned, by {by_turn:.3f} m' * bool(yaw)

    proven = shift if source == 'any' else max(shift, turn)
    level = level_by(proven, _WARN, _ERROR)
    if level == 'warn' and proven * usual > _GROSS * setup.settings.bearable:
        level = 'error'
    findings = [] if level == 'ok' else [Finding.of('position_bound', summary, proven)]
    if level == 'ok' and turn > _WARN:
        level = 'warn'
        summary += (
            '. That is right only for a vehicle that holds one heading, or in wind. Otherwise '
            'such headings lie outside what it has seen'
        )
    figures = {'ratio': max(shift, turn), 'moved': by_shift, 'turned': by_turn, 'spread': spread}
    cases = {'change': each[1:].max(axis=0).tolist()}
    return Outcome(level, summary, figures, findings, cases, judged_by=source)
