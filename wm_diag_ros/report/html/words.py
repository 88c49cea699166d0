"""The project's terms, for a reader who has met none of them."""

from __future__ import annotations

import math

from wm_diag_ros.core.breaks import Break
from wm_diag_ros.diagnosis.result import ModelResult, Report
from wm_diag_ros.engine.metrics import METRICS
from wm_diag_ros.engine.quantities import QUANTITIES

LEVELS = {
    'ok': (
        '✓',
        'Nothing that it predicts is clearly worse than the baseline, and no claim is false',
    ),
    'warn': ('▲', 'Something needs a look before you rely on this'),
    'error': ('✕', 'Do not rely on this'),
    'stale': ('?', 'Something could not be judged at all'),
}

_CONDITIONING = {
    'planned': 'It did not know the commands to come, so any replanning adds to its error.',
    'executed': 'If it takes commands, it had those that were then flown, so the error is its own.',
}

CASES = {
    'missed': 'Failure missed',
    'false_alarm': 'False alarm',
    'foreseen': 'Failure foreseen',
    'control': 'Escape foreseen',
}

FAMILIES = {
    'representation': "the model's state lacks something",
    'dynamics': 'the step from one state to the next is wrong',
    'decision': 'the model is accurate, and plans still fail',
    'interface': 'the wiring around the model is wrong',
}

FAULTS = {
    'drift': 'Each step adds the same small offset.',
    'jitter': 'Each step adds random noise.',
    'forget': 'While the target is hidden, the model moves it too little.',
}

PROBES = {
    'wall': 'Flown at a wall, does it foresee the crash, and not when the vehicle just escapes?',
    'ground': 'In a dive, does it foresee hitting the ground, and not when the vehicle pulls up?',
    'target_reversal': 'When the target turns back, does it foresee that flying on will lose it?',
    'action': 'Do other commands change the prediction, by more than asking twice does?',
    'velocity': 'From one place with opposite velocities, do two predictions part as they should?',
    'cold_start': 'Far from where it has flown, and facing elsewhere, does it predict the same?',
}

VERDICTS = {
    'repaired': 'Two independent kinds of evidence are better, none worse, and the fault is gone',
    'improved': 'Something is better, though not enough to call it a repair',
    'unchanged': 'Nothing differs by more than chance would, and by an amount that matters',
    'mixed': 'The evidence points both ways',
    'regressed': 'Something got worse',
}

CHANGES = {
    **dict.fromkeys(('repaired', 'improved', 'better'), ('ok', '✓')),
    **dict.fromkeys(('regressed', 'worse'), ('error', '✕')),
    **dict.fromkeys(('unchanged', 'same'), ('neutral', '=')),
    'mixed': ('warn', '▲'),
    'unknown': ('stale', '?'),
}
"""The style and the sign of each."""


def conditioning(report: Report, result: ModelResult) -> str:
    """What the model knew of the commands. A recorded prediction says so itself."""
    commanded = any(one.topics.get('command') for one in report.recordings or [report])
    return _CONDITIONING[result.conditioning] if result.topic or commanded else ''


def break_of(one: Break) -> str:
    """Its kind and its size."""
    kind = one.kind.replace('_', ' ').replace('invalid', 'invalid position')
    size = f'{one.metres:.2f} m' if one.kind in ('reset', 'position_jump') else ''
    if not size or not math.isfinite(one.metres):
        size = f'{abs(one.seconds):.2f} s' + ' back' * (one.seconds < 0)
    return f'{kind} of {size} in the {"state" if one.stream == "state" else "truth"}'


def figure(key: str) -> str:
    """What a compared figure measures."""
    if key in QUANTITIES:
        return f'How far off the {key.replace("_", " ")} is at the end of a prediction.'
    return (
        METRICS[key].explanation if key in METRICS else PROBES.get(key.removeprefix('probe_'), '')
    )
