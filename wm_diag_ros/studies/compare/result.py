"""What `compare` finds. The fields are the keys of its JSON."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from wm_diag_ros.core.statistics import Interval
from wm_diag_ros.diagnosis.result import FORMAT
from wm_diag_ros.version import VERSION

Verdict = Literal['regressed', 'mixed', 'repaired', 'improved', 'unchanged']
VERDICTS: tuple[Verdict, ...] = ('regressed', 'mixed', 'repaired', 'improved', 'unchanged')
"""Among several models, the first of these that any has is the verdict on all."""
FAILING = VERDICTS[:2]

Change = Literal['better', 'worse', 'mixed', 'same', 'unknown']
"""`unknown`: too little data for an interval. `mixed`: the parts of one kind disagree."""


@dataclass
class Difference:
    """After minus before. Every figure is an error, so a negative one is a gain."""

    label: str
    unit: str
    before: float
    after: float
    difference: float
    ci95: Interval | None
    p: float | None
    """Two-sided, before the allowance for looking at many figures."""
    paired: bool
    n_before: int
    n_after: int
    change: Change = 'unknown'
    parts: dict[str, Difference] = field(default_factory=dict)
    """Of a kind. Its figures are its first part's, and its change is that of all its parts."""
    least: float = 0.0
    """A smaller difference does not matter, however sure it is."""


@dataclass
class ModelComparison:
    """One model, before and after."""

    before: str
    after: str | None
    """None: the model is gone."""
    verdict: Verdict = 'unchanged'
    reason: str = ''
    paired: bool = False
    recordings: tuple[int, int] = (0, 0)
    """Those compared, before and after."""
    evidence: dict[str, Difference] = field(default_factory=dict)
    losses: list[str] = field(default_factory=list)
    """What it did before and no longer does. Any makes it `regressed`."""
    remaining: dict[str, str] = field(default_factory=dict)
    """The faults, rules and probes that still stand against it, each with its kind of evidence.

    One keeps it from `repaired` if that kind has improved, and so is what the change was about.
    One of no kind always does.
    """
    opposite_orders: str | None = None
    notes: list[str] = field(default_factory=list)


@dataclass
class Reference:
    """Something that was not changed, and should not have moved."""

    model: str | None
    """None: the baseline, on the samples of the model that was judged."""
    moved: bool
    evidence: dict[str, Difference]


@dataclass
class Comparison:
    """`reason` to `opposite_orders` are those of `model`, which decides the verdict."""

    before: str
    after: str
    verdict: Verdict
    model: str
    reason: str
    paired: bool
    evidence: dict[str, Difference]
    reference: Reference | None
    opposite_orders: str | None
    models: dict[str, ModelComparison]
    notes: list[str]
    format: int = FORMAT
    version: str = VERSION


def figures(evidence: dict[str, Difference]) -> list[Difference]:
    """Each figure once: a kind's parts, or else itself."""
    return [one for kind in evidence.values() for one in kind.parts.values() or [kind]]
