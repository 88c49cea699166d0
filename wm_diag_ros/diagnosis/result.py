"""What the monitor and the audit find. The fields are the keys of the JSON report."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from wm_diag_ros.core.breaks import Break
from wm_diag_ros.core.inputs import Conditioning
from wm_diag_ros.core.statistics import Interval
from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.diagnosis.issues import LEVELS, Level
from wm_diag_ros.engine.metrics import METRICS
from wm_diag_ros.engine.occlusions import Reacquisition
from wm_diag_ros.version import VERSION

FORMAT = 1


@dataclass
class Problem:
    """One reason for a level."""

    level: Level
    text: str
    code: str = 'input'
    """The rule that raised it. `input` is trouble with a topic or a file."""
    spoils_models: bool = False
    """An input is so wrong that no model can be judged on it."""


@dataclass
class Diagnostic:
    """One metric of one model."""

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
    bound: float = math.nan
    """Live: the value above which it is `warn`."""


@dataclass
class Coverage:
    """How many predictions were scored, and why the others were not."""

    received: int
    scored: int
    unscored: dict[str, int]

    @classmethod
    def of(cls, scored: int, unscored: dict[str, int]) -> Coverage:
        """With the commonest reason first."""
        counts = dict(sorted(unscored.items(), key=lambda item: (-item[1], item[0])))
        return cls(scored + sum(counts.values()), scored, counts)


@dataclass
class CurveResult:
    """The error of one quantity at each step."""

    mean: list[float]
    p95: list[float]
    n: list[int]
    baseline: list[float]
    """The baseline's mean."""
    baseline_p95: list[float] = field(default_factory=list)
    """Of the position only."""


@dataclass
class Trust:
    """How far ahead 95% of the position errors stay within `tolerance`, at every step."""

    seconds: float
    baseline: float
    """The same for constant velocity."""
    tolerance: float
    at_least: bool
    """It holds to the last step, and may hold longer."""


@dataclass
class Skill:
    """1 - D2 / baseline. At 0 the model adds nothing to constant velocity."""

    value: float
    ci95: Interval | None = None


@dataclass
class AlarmResult:
    """What the monitor would have raised, from `start` to `end` in seconds of flight."""

    start: float
    end: float
    level: Level
    code: str
    text: str


@dataclass
class Regime:
    """D2 over the starts whose condition lies from `low` up to `high`."""

    low: float
    high: float
    n: int
    value: float
    baseline: float


@dataclass
class WeakSpot:
    """A regime in which the model is clearly worse, against the baseline, than elsewhere."""

    by: str
    low: float
    high: float
    value: float
    baseline: float
    excess: float
    """The metres of `value` that it would not have, if it did there as it does elsewhere."""
    text: str


@dataclass
class Standing:
    """One model's line in the ranking of several."""

    model: str
    level: Level
    d2: float
    """On the stretches of flight that all of its kind were scored on."""
    lead: float
    behind: float
    """Its D2 less the first model's. NaN where their leads or conditioning differ."""
    ci95: Interval | None
    """Of `behind`, paired."""
    trust: Trust | None
    skill: float
    inference: float
    """Seconds a rollout, in batches. NaN for recorded predictions."""


@dataclass
class LengthBand:
    """D3 over the occlusions of up to `seconds`, and longer than those of the band before."""

    seconds: float
    n: int
    value: float
    baseline: float


@dataclass
class PhysicsResult:
    """How many rollouts do the impossible, and from which step."""

    n: int
    share: float
    """Of the rollouts, those that break physics within the horizon."""
    drift_point: float
    """The median first step at which they do."""
    violations: dict[str, float]


Verdict = Literal['calibrated', 'overconfident', 'underconfident', 'optimistic', 'pessimistic']


@dataclass
class SpreadCalibration:
    """Whether the errors are as large as the model expects."""

    source: str
    n: int
    coverage: dict[str, list[float]]
    """For the 50, 90 and 95% intervals: how often each held the truth, by step."""
    error_over_spread: float
    verdict: Verdict | None


@dataclass
class FailureCalibration:
    """Whether failures follow as often as the model says."""

    n: int
    predicted: float
    observed: float
    brier: float
    bins: list[tuple[float, float, int]]
    """Predicted, observed and n."""
    verdict: Verdict | None


@dataclass
class BestOfK:
    """The error of the best of `k` samples at the horizon, and their spread."""

    k: int
    value: float
    spread: float


@dataclass
class ModelResult:
    """All that was found of one model. Each metric is also an attribute, such as `d2`."""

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
    trust: Trust | None = None
    skill: Skill | None = None
    metrics: dict[str, Diagnostic] = field(default_factory=dict)
    """Those that have data. In the JSON each is a key of its own."""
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
    alarms: list[AlarmResult] = field(default_factory=list)
    regimes: dict[str, list[Regime]] = field(default_factory=dict)
    weak_spots: list[WeakSpot] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def scalars(self) -> dict[str, float]:
        """Its figures by name, without those that are not known."""
        found = {'level': float(LEVELS.index(self.level)), 'scored': float(self.coverage.scored)}
        if self.trust:
            found |= {'trust': self.trust.seconds, 'trust_baseline': self.trust.baseline}
        if self.skill:
            found['skill'] = self.skill.value
        for name, one in self.metrics.items():
            found |= {name: one.value, f'{name}_baseline': one.baseline}
        return {name: value for name, value in found.items() if math.isfinite(value)}

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Diagnostic | None:
            if name not in METRICS:
                raise AttributeError(name)
            return self.metrics.get(name)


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
class Episode:
    """One of a pool. `time` is the flight time at which it begins."""

    label: str
    time: float


@dataclass
class FlightResult:
    """The flight itself, whatever the model."""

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
    episodes: list[Episode] = field(default_factory=list)
    """Those that it is made of, if any."""


@dataclass
class Report:
    """An audit of one recording, or of several."""

    format: int = FORMAT
    version: str = VERSION
    recording: str | None = None
    level: Level = 'stale'
    models: dict[str, ModelResult] = field(default_factory=dict)
    ranking: list[str] | None = None
    """Of several models, the best first."""
    standings: list[Standing] | None = None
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
    if isinstance(value, ModelResult):
        fields = {key: item for key, item in vars(value).items() if key != 'metrics'}
        value = {**fields, **dict.fromkeys(METRICS), **value.metrics}
    elif dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
