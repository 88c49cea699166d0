"""The project's terms, for a reader who has met none of them."""

from __future__ import annotations

from wm_diag_ros.diagnosis import result
from wm_diag_ros.diagnosis.reasons import explain

LEVELS = {
    'ok': ('✓', 'No limit is exceeded'),
    'warn': ('▲', 'Something needs a look before you rely on this'),
    'error': ('✕', 'Do not rely on this'),
    'stale': ('?', 'Something could not be judged at all'),
}

DIAGNOSTICS = {
    'd1a': 'How far off the very next position is, on average.',
    'd1b': "The same, with the error in the target's position added.",
    'd2': 'How far off the position is once errors have piled up.',
    'd3': 'How far off a hidden target is when it is seen again.',
    'd4': 'One prediction in 20 is further off than this after one step.',
}

CONDITIONING = {
    'planned': 'It assumed the commands planned at the time, so its error includes replanning.',
    'executed': "It was given the commands that were then flown, so the error is the model's own.",
}

FAMILIES = {
    'representation': "the model's state lacks something",
    'dynamics': 'the step from one state to the next is wrong',
    'decision': 'the model is accurate, and plans still fail',
    'interface': 'the wiring around the model is wrong',
}

VIOLATIONS = {
    'speed': 'too fast',
    'acceleration': 'too much acceleration',
    'tilt': 'too much tilt',
    'wall': 'inside an obstacle',
    'ground': 'under the ground',
    'inconsistent': 'position at odds with velocity',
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
    'repaired': 'Two independent kinds of evidence are better, and none is worse',
    'improved': 'Something is better, though not enough to call it a repair',
    'unchanged': 'Nothing differs by more than chance would',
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


def figure(key: str) -> str:
    """What a compared figure measures."""
    if key in result.CURVES:
        return f'How far off the {key} is at the end of a prediction.'
    return DIAGNOSTICS.get(key) or PROBES.get(key.removeprefix('probe_'), '')


def glossed(problem: str) -> str:
    """The verdict names diagnostics before the page has explained them."""
    for key, meaning in result.DIAGNOSTICS.items():
        problem = problem.replace(f'{result.title(key)}: ', f'{result.title(key)} ({meaning}): ')
    return problem


def reason(name: str) -> str:
    if name == 'other_clock':  # a report does not keep the offset that `explain` would quote
        return "their stamps are on another clock than the state's"
    return explain(name, 0.0)
