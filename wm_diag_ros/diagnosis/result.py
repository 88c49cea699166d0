"""What the monitor and the audit find. The fields are the keys of the JSON report."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from wm_diag_ros.core.breaks import Break
from wm_diag_ros.core.inputs import Conditioning
from wm_diag_ros.core.occlusions import Reacquisition
from wm_diag_ros.core.statistics import Interval
from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.version import VERSION

FORMAT = 1

Level = Literal['ok', 'warn', 'error', 'stale']
LEVELS: tuple[Level, ...] = ('ok', 'warn', 'error', 'stale')
"""In the order, and with the numbers, of DiagnosticStatus."""

DIAGNOSTICS = {
    'd1a': 'one-step error',
    'd1b': 'one-step, with target',
    'd2': 'error at the horizon',
    'd3': 'target after occlusion',
    'd4': 'one-step, 95th percentile',
}
CURVES = ('position', 'velocity', 'attitude', 'body_rate')


def title(diagnostic: str) -> str:
    return diagnostic.capitalize()


def worst(levels: Iterable[Level]) -> Level:
    return max(levels, key=LEVELS.index, default='stale')


@dataclass
class Problem:
    level: Level
    text: str


@dataclass
class Diagnostic:
    value: float
    n: int
    baseline: float
    ci95: Interval | None = None
    hold: float = math.nan
    """The error of standing still: the vehicle's last state or, for D3, the target's."""
    level: Level | None = None
    """None where no rule applies; `note` then says why."""
    note: str = ''
    since: float | None = None
    """Live: the flight time at which the level rose."""


@dataclass
class Coverage:
    received: int
    scored: int
    unscored: dict[str, int]

    @classmethod
    def of(cls, scored: int, unscored: dict[str, int]) -> Coverage:
        counts = dict(sorted(unscored.items(), key=lambda item: (-item[1], item[0])))
        return cls(scored + sum(counts.values()), scored, counts)


@dataclass
class CurveResult:
    mean: list[float]
    p95: list[float]
    n: list[int]


@dataclass
class LengthBand:
    """D3 over the occlusions of up to `seconds`, and longer than those of the band before."""

    seconds: float
    n: int
    value: float
    baseline: float


@dataclass
class PhysicsResult:
    n: int
    share: float
    """Of the rollouts, those that break physics within the horizon."""
    drift_point: float
    """The median first step at which they do."""
    violations: dict[str, float]


Verdict = Literal['calibrated', 'overconfident', 'underconfident', 'optimistic', 'pessimistic']


@dataclass
class SpreadCalibration:
    source: str
    n: int
    coverage: dict[str, list[float]]
    """For the 50, 90 and 95% intervals: how often each held the truth, by step."""
    error_over_spread: float
    verdict: Verdict | None


@dataclass
class FailureCalibration:
    n: int
    predicted: float
    observed: float
    brier: float
    bins: list[tuple[float, float, int]]
    """Predicted, observed and n."""
    verdict: Verdict | None


@dataclass
class BestOfK:
    k: int
    value: float
    spread: float


@dataclass
class ModelResult:
    topic: str | None
    conditioning: Conditioning
    dt: float
    horizon: int
    lead: float
    coverage: Coverage
    seconds_scored: float
    rate: float
    age: float
    level: Level = 'stale'
    problems: list[Problem] = field(default_factory=list)
    d1a: Diagnostic | None = None
    d1b: Diagnostic | None = None
    d2: Diagnostic | None = None
    d3: Diagnostic | None = None
    d4: Diagnostic | None = None
    curves: dict[str, CurveResult | None] = field(default_factory=dict)
    occlusions: list[Reacquisition] = field(default_factory=list)
    d3_by_length: list[LengthBand] = field(default_factory=list)
    occlusions_unpredicted: int = 0
    """Those whose end no rollout spans."""
    physics: PhysicsResult | None = None
    calibration: SpreadCalibration | None = None
    failure_calibration: FailureCalibration | None = None
    best_of_k: BestOfK | None = None
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def diagnostics(self) -> dict[str, Diagnostic]:
        return {name: found for name in DIAGNOSTICS if (found := getattr(self, name))}


@dataclass
class EstimatorResult:
    """The state against the truth topic: its displacement over `lead` seconds, and its drift."""

    n: int
    lead: float
    mean: float
    p95: float
    drift_mean: float
    drift_max: float
    drift_final: float


@dataclass
class FlightResult:
    seconds: float
    seconds_airborne: float | None
    """None without a landed signal."""
    state_period: float
    samples: dict[str, int]
    dropped: dict[str, int]
    break_counts: dict[str, int]
    occlusions: int
    targets_lost: int
    estimator: EstimatorResult | None


@dataclass
class Report:
    format: int = FORMAT
    version: str = VERSION
    recording: str | None = None
    level: Level = 'stale'
    models: dict[str, ModelResult] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    """What `require.*` asks for and did not get."""
    problems: list[Problem] = field(default_factory=list)
    """With the inputs. They raise the level of every model."""
    notes: list[str] = field(default_factory=list)
    topics: dict[str, Any] = field(default_factory=dict)
    flight: FlightResult | None = None
    breaks: list[Break] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    recordings: list[Report] | None = None
    failed: dict[str, str] = field(default_factory=dict)
    """The recordings of a fleet that could not be audited, and why."""


def plain(value: Any) -> Any:
    """As strict JSON allows: null in place of NaN and inf."""
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
