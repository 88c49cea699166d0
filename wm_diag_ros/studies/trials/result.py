"""What `wm-diag trials` finds. The fields are the keys of its JSON."""

from __future__ import annotations

from dataclasses import dataclass, field

from wm_diag_ros.core.statistics import Interval
from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.diagnosis.result import FORMAT
from wm_diag_ros.version import VERSION

MIN_TRIALS = 20


@dataclass
class Rate:
    """A success rate, with its Wilson interval."""

    rate: float
    ci95: Interval
    n: int
    successes: int


@dataclass
class Steps:
    """How many steps the successful trials took."""

    n: int
    mean: float
    median: float
    p95: float


@dataclass
class Arm(Rate):
    """One arm's outcomes in one environment."""

    steps_to_success: Steps | None
    failures: dict[str, int]
    vehicles: dict[str, Rate]
    admitted: bool | None = None
    """None without audits, or with too few trials to say."""


@dataclass
class Comparison:
    """The rate of `arm` less that of `against`."""

    arm: str
    against: str
    difference: float
    ci95: Interval
    bootstrap_ci95: Interval
    only_arm_succeeded: int
    only_against_succeeded: int
    winner: str | None

    def describe(self) -> str:
        """The difference and its interval, in percentage points."""
        low, high = map(points, self.ci95)
        return f'{points(self.difference)} points ({low} to {high})'


@dataclass
class NoiseFloor:
    """How much the baseline's rate varies from seed to seed."""

    across: str
    range: float
    rates: dict[str, float]


@dataclass
class Environment:
    """The arms, their comparisons and the verdict on one task."""

    arms: dict[str, Arm]
    challenger: str | None
    """The most successful arm beside the baseline. `difference` and `ci95` are its."""
    difference: float | None
    ci95: Interval | None
    winner: str | None
    """The arm that beats every other."""
    reason: str
    training_seeds: int
    indicative: bool
    noise_floor: NoiseFloor | None
    comparisons: list[Comparison]
    ranking: list[str] | None = None
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class OpenLoop:
    """An arm's D2, and the audit that it comes from."""

    report: str
    model: str
    conditioning: str
    lead: float
    level: str
    d2: float
    ci95: Interval | None
    baseline: float


@dataclass(kw_only=True)
class TrialsResult:
    """The verdict of each environment, and the audits that were given."""

    format: int = FORMAT
    version: str = VERSION
    files: list[str]
    baseline: str
    environments: dict[str, Environment]
    open_loop: dict[str, OpenLoop]
    min_success: float
    findings: list[Finding]
    """Those of every environment."""
    notes: list[str]


def points(difference: float) -> str:
    """A difference of rates, as signed percentage points."""
    return f'{100 * difference:+.1f}'
