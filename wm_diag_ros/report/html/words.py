"""The project's terms, for a reader who has met none of them."""

from __future__ import annotations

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

CONDITIONING = {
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

_OF_A_QUANTITY = {
    '': 'How far off the {} is at the end of a prediction.',
    '_tail': 'One prediction in 20 has its {} further off than this at its end.',
    '_steps': 'How far off the {} is, averaged along a prediction.',
}


def figure(key: str) -> str:
    """What a compared figure measures."""
    for ending, meaning in _OF_A_QUANTITY.items():
        if (name := key.removesuffix(ending)) in QUANTITIES:
            return meaning.format(name.replace('_', ' '))
    if key in METRICS:
        return METRICS[key].explanation
    return PROBES.get(key.removeprefix('probe_'), '')
