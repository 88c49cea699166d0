"""The faults that can be named, their families, and the repair that fits each."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

Family = Literal['representation', 'dynamics', 'decision', 'interface']

_FAULTS: dict[str, tuple[Family, str]] = {
    'drift': (
        'dynamics',
        'The transition has a constant bias. Check the mean that its outputs are normalised by, '
        'and train on rollouts of several steps.',
    ),
    'jitter': (
        'dynamics',
        'Its steps are rough. Predict velocity or acceleration and integrate it, or add a term for '
        'smoothness to the loss.',
    ),
    'acceleration_bias': (
        'dynamics',
        'A force is wrong. Check mass, hover thrust and gravity.',
    ),
    'drag': (
        'dynamics',
        'It keeps or loses speed wrongly. Add or refit a drag term, and train on fast flight.',
    ),
    'wind': (
        'representation',
        'Its state lacks the wind. Give it a history or a memory to infer that from, and train it '
        'on windy flights.',
    ),
    'scale': (
        'dynamics',
        'Displacements are scaled. Check dt, and the standard deviation that scales its outputs.',
    ),
    'optimistic': (
        'dynamics',
        'It has not learned what failure looks like. Train on crashes and near misses, from '
        'simulation if need be, or add contact physics. Until then, check plans outside the model.',
    ),
    'pessimistic': (
        'dynamics',
        'It cries wolf, so a planner will freeze. Add near misses that end well to the training '
        'data, and recalibrate its failure probability.',
    ),
    'forget': (
        'representation',
        "Its state loses the hidden target. Give it a memory, or train it to predict the target's "
        'position through occlusions.',
    ),
    'velocity_blind': (
        'representation',
        'Its state lacks velocity. Feed it velocity or several frames, or add a task that predicts '
        'velocity.',
    ),
    'missing_state': (
        'representation',
        'Its state lacks this. Check that the observations show it, then add a task that predicts '
        'it. A better predictor will not help.',
    ),
    'action_blind': (
        'representation',
        'It predicts without its commands. Train on more varied commands, or add a task that '
        'recovers the command from two states.',
    ),
    'position_bound': (
        'representation',
        'It has learned the place, not the motion. Give it positions relative to the vehicle, and '
        'move and turn the training flights at random.',
    ),
    'objective': (
        'decision',
        "More accuracy will not help. Change the planner's objective, or replan sooner, and check "
        'D3 and the probes for what D2 cannot see.',
    ),
    'time_offset': (
        'interface',
        'Stamp each prediction with the stamp of its starting state, and begin at step 1. For a '
        'Path, check prediction.first_step. prediction.time_offset corrects a known lag.',
    ),
    'frame': (
        'interface',
        'Publish in the frame of the state, and name it in the frame_id. For NED, end that in _ned '
        'or set prediction.frame.',
    ),
    'action_units': (
        'interface',
        'Commands are SI: metres, radians and seconds, world ENU, body FLU. Convert them to what '
        'the model was trained on, and check their order and normalisation.',
    ),
}


_IF_RUN_HERE = {
    'time_offset': 'Its first row must be step 1, not the present. Check dt, and command.delay.',
    'frame': 'Queries are in world ENU, with x east, y north and z up. Answer in the same frame.',
}
_IF_IT_DRAWS = {
    'jitter': 'Its samples are noisy. Draw more of them, or lower the sampling temperature.',
}


class Kind(NamedTuple):
    """What decides which advice can apply to a model."""

    run_here: bool
    draws: bool


@dataclass
class Finding:
    """A named fault, with its size and its repair."""

    fault: str
    family: Family
    evidence: str
    advice: str
    size: float | None = None
    unit: str | None = None
    axis: list[float] | None = None
    """A unit vector, ENU."""
    share: float | None = None
    """Of the squared error at the horizon; for `time_offset` at step 1, for `forget` in D3."""
    since: float | None = None
    """Seconds of flight time, if it began in mid-flight."""

    @classmethod
    def of(
        cls, fault: str, evidence: str, size: float | None = None, unit: str | None = None
    ) -> Finding:
        """With the family and the advice of that fault."""
        family, advice = _FAULTS[fault]
        return cls(fault, family, evidence, advice, size, unit)


def fitted_to(finding: Finding, kind: Kind) -> Finding:
    """With the advice for this kind of model."""
    advice = {**(_IF_RUN_HERE if kind.run_here else {}), **(_IF_IT_DRAWS if kind.draws else {})}
    return replace(finding, advice=advice.get(finding.fault, finding.advice))
