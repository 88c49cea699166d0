"""Every setting, with its default and its range. docs/settings.md explains them."""

import math
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple

MAX_STEPS = 2000
MAX_SAMPLES = 1024
MAX_POINTS = 65_536
"""Samples times steps, in one prediction."""
MAX_SPAN = 120
"""Seconds from the start of a rollout to its last step."""
MAX_OBSTACLES = 256
MIN_DT = 1e-4


class Range(NamedTuple):
    low: float
    high: float


Seconds = Annotated[float, Range(0, 20)]
Step = Annotated[float, Range(MIN_DT, 10)]
Metres = Annotated[float, Range(0, 1e6)]
Fraction = Annotated[float, Range(0, 1)]
Gain = Annotated[float, Range(0.05, 20)]
ProbeName = Literal['wall', 'ground', 'target_reversal', 'action', 'velocity', 'cold_start']
Frame = Literal['auto', 'enu', 'ned']
DiagnosticName = Literal['d1a', 'd1b', 'd2', 'd3', 'd4']


@dataclass(frozen=True)
class State:
    topic: str = ''
    truth_topic: str = ''
    velocity_topic: str = ''
    landed_topic: str = ''
    validity_topic: str = ''
    frame: Frame = 'auto'
    truth_frame: Frame = 'auto'
    truth_yaw: Annotated[float, Range(-2 * math.pi, 2 * math.pi)] | None = None
    truth_delay: Annotated[float, Range(-1, 1)] = 0.0
    twist_frame: Literal['body', 'world'] = 'body'
    score_on_ground: bool = False
    columns: dict[str, str] = field(default_factory=dict)
    truth_columns: dict[str, str] = field(default_factory=dict)
    time_unit: Literal['auto', 's', 'ms', 'us', 'ns'] = 'auto'


@dataclass(frozen=True)
class Prediction:
    topics: tuple[str, ...] = ()
    frame: Frame = 'auto'
    time_offset: Annotated[float, Range(-4e9, 4e9)] = 0.0
    dt: Step | None = None
    first_step: Annotated[int, Range(0, 1)] = 0


@dataclass(frozen=True)
class Target:
    topic: str = ''
    truth_topic: str = ''
    frame: Literal['world', 'body'] = 'world'
    axes: Frame = 'auto'
    min_occlusion: Annotated[float, Range(0, 10)] = 0.5
    guard: Seconds = 0.0
    max_range: Annotated[float, Range(0.1, 1e5)] = 10.0
    velocity_window: Seconds = 1.0
    class_id: str = ''
    id: str = ''


@dataclass(frozen=True)
class Frames:
    world: str = ''
    body: str = ''
    equal: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()


@dataclass(frozen=True)
class Command:
    topic: str = ''
    mode_topic: str = ''
    always_obeyed: bool = False
    columns: tuple[str, ...] = ()
    frame: Literal['auto', 'world', 'body'] = 'auto'
    timeout: Annotated[float, Range(0, 3600)] = 0.5
    delay: Annotated[float, Range(0, 5)] = 0.0


@dataclass(frozen=True)
class SignalSource:
    topic: str = ''
    fields: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Model:
    name: str = ''
    label: str = ''
    conditioning: Literal['planned', 'executed'] = 'planned'
    args: dict[str, Any] = field(default_factory=dict)
    dt: Step = 0.02


@dataclass(frozen=True)
class Vehicle:
    radius: Annotated[float, Range(0.01, 10)] = 0.25
    hover_thrust: Annotated[float, Range(0.05, 0.95)] = 0.5
    max_speed: Annotated[float, Range(0.1, 200)] = 12.0
    max_acceleration: Annotated[float, Range(0.1, 200)] = 15.0
    max_tilt: Annotated[float, Range(0.01, math.pi)] = 0.8
    # The built-in quadrotor's. The gains are in 1/s, and near those of a stock PX4 multicopter.
    drag: Annotated[float, Range(0, 5)] = 0.15
    rate_gain: Annotated[float, Range(1, 200)] = 30.0
    attitude_gain: Annotated[float, Range(0.2, 40)] = 8.0
    speed_gain: Gain = 2.5
    climb_gain: Gain = 2.5
    position_gain: Gain = 1.0
    heading_gain: Gain = 2.5
    speed_scale: Annotated[float, Range(0.1, 3)] = 1.0
    climb_scale: Annotated[float, Range(0.1, 3)] = 1.0
    acceleration_limit: Annotated[float, Range(0.1, 200)] | None = None
    slip_time: Annotated[float, Range(0, 100)] = 0.0


@dataclass(frozen=True)
class Inject:
    drift: Annotated[float, Range(-100, 100)] = 0.0
    jitter: Annotated[float, Range(0, 100)] = 0.0
    acceleration_bias: Annotated[float, Range(-100, 100)] = 0.0
    scale: Annotated[float, Range(-1, 100)] = 0.0
    time_offset: Annotated[float, Range(-10, 10)] = 0.0
    frame: bool = False
    forget: Fraction = 0.0
    through_walls: bool = False
    through_ground: bool = False
    swerve: bool = False
    doom: bool = False
    keep_target: bool = False
    ignore_commands: bool = False
    ignore_velocity: bool = False
    degrees: bool = False
    position_bound: bool = False


@dataclass(frozen=True)
class Obstacle:
    center: tuple[Annotated[float, Range(-1e7, 1e7)], ...] = ()
    size: tuple[Annotated[float, Range(1e-3, 1e6)], ...] = ()
    yaw: Annotated[float, Range(-2 * math.pi, 2 * math.pi)] = 0.0


@dataclass(frozen=True)
class Probe:
    service: str = 'world_model/rollout'
    period: Annotated[float, Range(0, 86400)] = 30.0
    timeout: Annotated[float, Range(0.1, 600)] = 10.0
    only: tuple[ProbeName, ...] = ()
    skip: tuple[ProbeName, ...] = ()
    replay: Annotated[float, Range(0, 10)] = 1.0


@dataclass(frozen=True)
class Limit:
    warn: Metres | None = None
    error: Metres | None = None


@dataclass(frozen=True)
class Limits:
    d1a: Limit = Limit()
    d1b: Limit = Limit()
    d2: Limit = Limit()
    d3: Limit = Limit()
    d4: Limit = Limit()
    coverage: Fraction = 0.5


@dataclass(frozen=True)
class Require:
    models: tuple[str, ...] = ()
    diagnostics: tuple[DiagnosticName, ...] = ()
    trust: Annotated[float, Range(0, MAX_SPAN)] = 0.0


@dataclass(frozen=True)
class Rules:
    off: tuple[str, ...] = ()


@dataclass(frozen=True)
class Regimes:
    by: tuple[str, ...] = ()


@dataclass(frozen=True)
class BlackBox:
    folder: str = ''
    after: Annotated[float, Range(0, 600)] = 5.0
    megabytes: Annotated[float, Range(0.1, 4000)] = 16.0


@dataclass(frozen=True)
class Qos:
    reliability: Literal['auto', 'best_effort', 'reliable'] = 'auto'


@dataclass(frozen=True)
class Sim:
    seed: Annotated[int, Range(0, 2**32)] = 0
    occlusion_period: Annotated[float, Range(0.1, 3600)] = 3.0
    occlusion_length: Annotated[float, Range(0, 3600)] = 1.0
    detector_noise: Metres = 0.01
    depth_width: Annotated[int, Range(1, 2048)] = 64
    depth_height: Annotated[int, Range(1, 2048)] = 48
    depth_fov: Annotated[float, Range(0.1, 3)] = 1.5


@dataclass(frozen=True)
class Settings:
    state: State = field(default_factory=State)
    prediction: Prediction = Prediction()
    target: Target = Target()
    frames: Frames = Frames()
    command: Command = Command()
    signals: dict[str, SignalSource] = field(default_factory=dict)
    model: Model = field(default_factory=Model)
    vehicle: Vehicle = Vehicle()
    obstacles: dict[str, Obstacle] = field(default_factory=dict)
    probe: Probe = Probe()
    inject: Inject = Inject()
    limits: Limits = Limits()
    require: Require = Require()
    rules: Rules = Rules()
    regimes: Regimes = Regimes()
    black_box: BlackBox = BlackBox()
    qos: Qos = Qos()
    sim: Sim = Sim()
    horizon: Annotated[int, Range(1, MAX_STEPS)] = 30
    window: Annotated[float, Range(1, 3600)] = 10.0
    tolerance: Annotated[float, Range(1e-4, 1e4)] | None = None

    @property
    def bearable(self) -> float:
        """The tolerance in force: the position error that the user can bear, in metres."""
        return self.tolerance or self.vehicle.radius
