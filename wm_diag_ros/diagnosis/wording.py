"""The sentence for each issue, and for each reason that a prediction was not scored."""

from __future__ import annotations

from wm_diag_ros.diagnosis.issues import Issue
from wm_diag_ros.diagnosis.result import Problem
from wm_diag_ros.engine.metrics import METRICS
from wm_diag_ros.engine.quantities import QUANTITIES

SENTENCES = {
    # The size of the errors
    'limit': '{value:.3g} {unit} is over your limit of {bound:g} {unit} ({code}.{level})',
    'metric': 'it is {value:.3g} {unit}, against {baseline:.3g} {unit} for the baseline',
    'curve': (
        'by {lead:.2g} s ahead its {what} is {value:.3g} {unit} off, against {baseline:.3g} {unit} '
        'for the baseline'
    ),
    'outliers': (
        'single predictions have their {what} as much as {value:.3g} {unit} off by {lead:.2g} s '
        'ahead, where the baseline is not'
    ),
    'sudden': 'for a moment it is {value:.3g} m, against {baseline:.3g} m for the baseline',
    'bias': 'its first step is {value:.3g} m off in one direction',
    'offset': 'its predictions {lead:.2g} s ahead are {value:.2g} m off in one direction',
    'forgetting': 'its hidden target lags the real one, and is {value:.2g} m off when seen again',
    'trust': (
        'it stays within {tolerance:g} m for {value:g} s, and require.trust asks for {bound:g} s'
    ),
    # What it claims
    'samples': (
        'its spread is far too wide: by {lead:.2g} s ahead a sample is {value:.3g} m off, against '
        '{baseline:.3g} m for the baseline'
    ),
    'overconfident': (
        'it is far too sure of itself: {lead:.2g} s ahead its spread is {spread:.2g} m on an axis '
        'where it is {value:.2g} m off'
    ),
    'false_alarms': 'it gives a failure {value:.0%} on average, where the vehicle stays well clear',
    'missed_failures': 'it gives {value:.0%} to all being well, where the vehicle hits an obstacle',
    'rough': '{value:.0%} of its predictions are physically impossible: their paths are too rough',
    'inconsistent': (
        '{value:.0%} of its predictions are physically impossible: position and velocity disagree'
    ),
    'late': (
        '{value:.0%} of its predictions arrive late, up to {age:.2f} s after their start, with a '
        'lead of {lead:.2g} s. They are too late to plan with, or a record of the past'
    ),
    # What could be scored
    'non_finite': '{value} of {received} predictions hold NaN or inf',
    'out_of_range': (
        '{value} of {received} predictions hold a negative position_std, a probability outside 0 '
        'to 1, or a quaternion that is far from unit length'
    ),
    'malformed': '{value} of {received} predictions are malformed: {why}',
    'nothing_scored': 'nothing is scored{because}',
    'no_baseline': 'there is no baseline to judge it by. Give start= and velocity= as well',
    'spoiled': 'its errors are not judged, since an input is wrong',
    'unjudged': 'it is judged once more of its rollouts have their whole outcome{because}',
    'too_short': 'only {value:.1f} s are scored; judging takes {bound:g} s{because}',
    'coverage': 'only {value:.0%} of the predictions are scored{because}',
    'flight_coverage': (
        'only {value:.0f} s of {bound:.0f} s flown are scored: predictions, or valid states, are '
        'missing'
    ),
    'mixed_lengths': 'D2 leaves out {value} rollouts of other lengths. Set horizon to {shortest}',
    'missed_occlusions': (
        'D3 misses {value} occlusions: no rollout with a target spans their end. The model must '
        'go on predicting while the target is hidden'
    ),
    # The inputs
    'breaks': 'the state breaks {value} times in {seconds:.0f} s, mostly by: {kind}',
    'hole': (
        'the states of {value:.1f} s are missing: they were lost on the way, or this computer '
        'stalled'
    ),
    'invalid_position': 'the estimator declares its position invalid, so nothing is scored',
    'was_invalid': (
        'for {value:.0f} s of the flight the estimator declared its position invalid. That part '
        'is not scored'
    ),
    'empty_episodes': 'no state has a valid position in {value} of the episodes: {listed}',
    'clocks': (
        "the clocks do not overlap: {value} of {all} {stream} stamps are far from the state's"
    ),
    'frozen_stamps': "the state's stamps do not advance. Have its publisher set them",
    'repeated_stamps': (
        "{value:.0%} of the state's samples repeat an earlier time. Has it two publishers?"
    ),
    'state_velocity': (
        "the {stream}'s velocity disagrees with its positions, which move {value:.2g} times as "
        'far and {aside:.0f} degrees aside, so the baselines are wrong. Either the estimator has '
        'failed, or state.twist_frame or the stamps are wrong'
    ),
    'twist_frame': (
        "the state's velocity misses its motion by {value:.2f} m/s, but fits it as a velocity in "
        'the {frame} frame. For the twist of an Odometry, set state.twist_frame={frame}. Any other '
        'velocity must be in the world frame'
    ),
    'velocity_topic': (
        "the velocity on {topic} misses the state's motion by {value:.2f} m/s. "
        "state.velocity_topic must be in the state's world frame, not in the body's"
    ),
    'quaternion_order': (
        "the state's tilt contradicts its acceleration, but fits it if the quaternion was written "
        'with {order}. Correct the order at its source or, for a table, in state.columns'
    ),
    'commands_not_followed': (
        'the vehicle does not follow {topic} as a velocity: it is {value:.3g} m/s from all recent '
        'commands. If they hold angles, rates or thrust, the model needs the action space custom. '
        'Otherwise check command.topic and command.frame'
    ),
    'slow_commands': (
        'the commands on {topic} come every {value:.2g} s and keep changing, while the model steps '
        'by {bound:g} s. If the vehicle got more of them than were recorded, even an exact model '
        'is off by centimetres. Record them at their full rate'
    ),
    'truth_delay': (
        'the truth is stamped {value:.3f} s {side} against the state, and that delay is part of '
        'every error here. Set state.truth_delay={setting:.3f}'
    ),
    'estimator': (
        'the estimator strays from the truth: by {value:.2f} m within {lead:.2g} s (P95), and up '
        'to {drift_max:.2f} m in all. That is part of every error here. If the truth has no '
        'heading, set state.truth_yaw'
    ),
    'truth_heading': (
        'with headings aligned, the truth still moves {value:.0f} degrees aside of the state, '
        'which is part of every error here. Its orientation is absent or offset: set '
        'state.truth_yaw to the angle from its axes to those of the state'
    ),
    'too_many_models': '{value} predictions are ignored: at most {bound} models are scored',
}
"""By an issue's code, or by its `sentence`. Each may quote the issue's fields and facts."""

_REASONS = {
    'on_ground': 'the vehicle is on the ground (state.score_on_ground scores that too)',
    'break': 'the state breaks (a reset, gap or jump) before their first step',
    'invalid': 'the estimator declares its position invalid',
    'no_truth': 'there is no state for their time',
    'no_command': (
        "no command of the model's action space is in force over their horizon: none was sent "
        'within command.timeout, or the autopilot was not armed and in offboard mode'
    ),
    'no_input': (
        'the model needs an input that the flight lacks at their start: an orientation, a body '
        'rate or one of its signals'
    ),
    'no_frame': "one of the model's cameras has sent no frame in the last second",
    'other_clock': (
        "the clocks do not overlap: their stamps are {apart} the state's. Stamp each with the "
        'stamp of the state that it starts from, or set prediction.time_offset'
    ),
    'duplicate': 'they repeat the stamp of an earlier one; stamp each with its own state',
    'non_finite': 'they hold NaN or inf',
    'out_of_range': (
        'they hold a negative position_std, a probability outside 0 to 1, or a quaternion that is '
        'far from unit length'
    ),
    'malformed': 'they are malformed',
}


def all_codes() -> list[str]:
    """The codes that `rules.off` can name. Those that say "not judged" must not turn into `ok`."""
    shared = 'limit', 'metric', 'curve', 'outliers'
    unjudged = 'spoiled', 'nothing_scored', 'too_short', 'unjudged'
    named = [code for code in SENTENCES if code not in (*shared, *unjudged)]
    named = [*(code for code in named if code != 'invalid_position'), 'rate']
    named += [f'{name}_outliers' for name in QUANTITIES]
    return [*METRICS, *QUANTITIES, *(f'limits.{name}' for name in METRICS), *named]


def explain(reason: str, clock_offset: float = 0.0) -> str:
    """Why predictions were not scored. `clock_offset` is how far their stamps were ahead."""
    side = 'ahead of' if clock_offset > 0 else 'behind'
    apart = f'{abs(clock_offset):.3f} s {side}' if clock_offset else 'far from'
    return _REASONS[reason].format(apart=apart)


def sentence(issue: Issue) -> str:
    """What is wrong, without the name of its metric."""
    reason = issue.facts.get('reason')
    because = f': {explain(reason, issue.facts["offset"])}' if reason else ''
    words = {**vars(issue), **issue.facts, 'because': because}
    spell = f'from {issue.when:.1f} to {issue.until:.1f} s, ' if issue.until is not None else ''
    return spell + SENTENCES[issue.sentence or issue.code].format_map(words)


def as_problem(issue: Issue) -> Problem:
    """The issue as results show it."""
    title = f'{METRICS[issue.metric].title}: ' if issue.metric else ''
    return Problem(
        issue.level, title + sentence(issue), issue.code, issue.facts.get('spoils_models', False)
    )
