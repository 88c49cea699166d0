"""Why a prediction was not scored, in words."""

from __future__ import annotations

_REASONS = {
    'on_ground': 'the vehicle is on the ground (state.score_on_ground scores that too)',
    'break': 'the state breaks (a reset, gap or jump) before their first step',
    'no_truth': 'there is no state for their time',
    'no_command': (
        "no command of the model's action space is in force over their horizon: none was sent "
        'within command.timeout, or the autopilot was not armed and in offboard mode'
    ),
    'duplicate': 'they repeat the stamp of an earlier one; stamp each with its own state',
    'non_finite': 'they hold NaN or inf',
    'out_of_range': 'they hold a negative position_std, or a probability outside 0 to 1',
    'malformed': 'they are malformed',
}


def explain(reason: str, clock_offset: float) -> str:
    if reason != 'other_clock':
        return _REASONS[reason]
    side = 'ahead of' if clock_offset > 0 else 'behind'
    return (
        f"the clocks do not overlap: their stamps are {abs(clock_offset):.3f} s {side} the state's."
        ' Stamp each with the stamp of the state that it starts from, or set prediction.time_offset'
    )
