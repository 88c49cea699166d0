"""The metrics. Every output follows from `METRICS`, so a new one is a function and an entry."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.inputs import POSITION
from wm_diag_ros.core.statistics import mean, p95
from wm_diag_ros.engine import quantities
from wm_diag_ros.engine.matching import Matched, distance
from wm_diag_ros.engine.quantities import Errors, Scale, position_errors, target_errors

FIRST, LAST, END, OCCLUSION = range(4)
"""Step 1, the step at the horizon, a rollout's very last step, or the end of an occlusion."""


@dataclass(frozen=True)
class Metric:
    """One number for a stretch of flight: a summary of one error at one step."""

    name: str
    meaning: str
    """A few words for a table. `{lead}` stands for the time to the horizon."""
    explanation: str
    """A sentence for a reader who has not met it."""
    errors: Errors | None
    """None for the errors of occlusions, which have a table of their own."""
    step: int = LAST
    summary: Callable[[Floats], float] = mean
    unit: str = 'm'
    needs_target: bool = False
    headings: tuple[str, ...] = ()
    """In predictions.csv, of the model's error and the baseline's. The first names the column."""
    scale: Scale = quantities.POSITION
    """Which sizes of it matter. The rules judge it against its baseline by this."""

    @property
    def title(self) -> str:
        """Its name as it is shown."""
        return self.name.capitalize().replace('_', ' ')

    @property
    def columns(self) -> tuple[str, ...]:
        """Its headings, or else the usual ones."""
        return self.headings or (f'error_{self.name}', f'baseline_{self.name}')

    def described(self, lead: str = 'the horizon') -> str:
        """Its meaning, for this time to the horizon."""
        return self.meaning.format(lead=lead)


def _position(matched: Matched) -> tuple[Floats, ...]:
    return *position_errors(matched), distance(matched.truth, matched.start[:, None, POSITION])


def _with_target(matched: Matched) -> list[Floats] | None:
    target = target_errors(matched)
    return target and list(np.hypot(position_errors(matched), target))


METRICS = {
    one.name: one
    for one in (
        Metric(
            'd1a',
            'one-step error',
            'How far off the very next position is, on average.',
            _position,
            FIRST,
            headings=('error_first', 'baseline_first'),
        ),
        Metric(
            'd1b',
            'one-step, with target',
            "The same, with the error in the target's position added.",
            _with_target,
            FIRST,
            needs_target=True,
            headings=('joint_first',),
            scale=quantities.TARGET,
        ),
        Metric(
            'd2',
            'error at {lead}',
            'How far off the position is once errors have piled up.',
            _position,
            headings=('error_last', 'baseline_last'),
        ),
        Metric(
            'd3',
            'target after occlusion',
            'How far off a hidden target is when it is seen again.',
            None,
            OCCLUSION,
            needs_target=True,
            scale=quantities.TARGET,
        ),
        Metric(
            'd4',
            'one-step, 95th percentile',
            'One prediction in 20 is further off than this after one step.',
            _position,
            FIRST,
            summary=p95,
            headings=('error_first', 'baseline_first'),
            scale=Scale(1.0, 0.0, 1.2),
        ),
    )
}
