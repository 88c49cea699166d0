"""The same queries, far from where the flights were and facing elsewhere."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wm_diag_ros.core.frames import length, turned
from wm_diag_ros.core.table import join
from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.models.motions import moved
from wm_diag_ros.probes.probe import (
    Answer,
    Outcome,
    Question,
    Setup,
    level_by,
    require_known_commands,
    require_made_up_states,
    spread_rows,
)

_STARTS = 32
_SHIFT = np.array([150.0, -120, 0])
_YAW = 2.4
_SMALLEST_MOVE = 0.2


def ask(setup: Setup) -> Question:
    space = setup.subject.action_space
    require_known_commands(setup.subject)
    require_made_up_states(setup.subject)
    home = spread_rows(setup.starts, _STARTS)
    home = replace(home, obstacles=home.obstacles[:, :0])
    query = join([home, home, moved(home, space, _SHIFT), moved(home, space, 0 * _SHIFT, _YAW)])

    def judge(answer: Answer) -> Outcome:
        move = answer.position[:, -1] - answer.start.position
        original, again, shifted, rotated = move.reshape(4, _STARTS, 3)
        spread = float(length(again - original).mean())
        changes = length(np.array([shifted, turned(rotated, -_YAW)]) - original)
        by_shift, by_turn = changes.mean(axis=1).tolist()
        usual = max(float(length(original).mean()), _SMALLEST_MOVE)
        ratio = max(max(by_shift, by_turn) - 1.5 * spread, 0) / usual
        summary = (
            f'moved {length(_SHIFT):.0f} m, its prediction changes by {by_shift:.3f} m; '
            f'turned, by {by_turn:.3f} m'
        )
        level = level_by(ratio, 0.2, 0.5)
        findings = [] if level == 'ok' else [Finding.of('position_bound', summary, ratio)]
        figures = {'ratio': ratio, 'moved': by_shift, 'turned': by_turn, 'spread': spread}
        return Outcome(level, summary, figures, findings, {'change': changes.max(axis=0).tolist()})

    return Question(query, judge)
