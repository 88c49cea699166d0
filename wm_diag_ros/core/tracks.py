"""What happened, as far as it is known: the tracks of one run of the state's clock."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wm_diag_ros.core.arrays import NEVER, SECOND, Ints, nanoseconds
from wm_diag_ros.core.breaks import Break, BreakLog, VehicleTrack
from wm_diag_ros.core.cameras import FrameTrack
from wm_diag_ros.core.clock import MAX_AGE, WAIT, Sequencer, StateClock
from wm_diag_ros.core.commands import ActionSpace, CommandTrack
from wm_diag_ros.core.consistency import Consistency
from wm_diag_ros.core.frames import rotate
from wm_diag_ros.core.inputs import POSITION, Inputs, Series
from wm_diag_ros.core.modes import MODES
from wm_diag_ros.core.signals import STANDARD, HeldTrack
from wm_diag_ros.core.switch import FIRST_WORD, Switch
from wm_diag_ros.core.table import join
from wm_diag_ros.core.target import ObservedTarget, Occlusion, PointTrack
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.schema import MAX_SPAN

LONGEST_OCCLUSION = 300 * SECOND
KEPT = 2 * MAX_AGE
KEPT_FOR_MODELS = KEPT + MAX_SPAN * SECOND
"""How much of the past is needed to score predictions, and to make them on executed commands."""


@dataclass
class InputLog:
    """Counts over all runs of the clock."""

    breaks: BreakLog = field(default_factory=BreakLog)
    consistency: Consistency = field(default_factory=Consistency)
    topics: dict[str, str] = field(default_factory=dict)
    """By stream, where they are known."""
    commanded: set[tuple[ActionSpace, float]] = field(default_factory=set)
    """The action space and the step of each model that was given commands."""
    received: Counter[str] = field(default_factory=Counter)
    """Samples, by stream."""
    off_clock: Counter[str] = field(default_factory=Counter)
    """Samples whose stamps were far from the state's, by stream."""
    dropped: Counter[str] = field(default_factory=Counter)
    """Samples with unusable stamps, by reason."""
    occlusions: int = 0
    targets_lost: int = 0
    landed_known: bool = False
    seconds_invalid: float = 0.0
    """Flown without a valid position, in the runs of the clock that have ended."""
    episodes: list[tuple[int, str]] = field(default_factory=list)
    """The flight time at which each begins, and its label."""
    empty_episodes: list[str] = field(default_factory=list)
    """The labels of those without one valid state."""
    _before: Counter[str] = field(default_factory=Counter)
    _earlier: Counter[str] = field(default_factory=Counter)

    def _counts(self) -> Counter[str]:
        counts = Counter({f'off_clock {stream}': count for stream, count in self.off_clock.items()})
        counts.update(
            self.received, repeats=self.dropped['duplicate'] + self.dropped['out_of_order']
        )
        return counts

    def lately(self) -> Counter[str]:
        """Each stream's samples, `off_clock STREAM` and `repeats`; live, of about a window."""
        return self._counts() - self._earlier

    def fade(self) -> None:
        """Live, a trouble that has passed must stop being reported."""
        self._earlier, self._before = self._before, self._counts()
        # Slowly, since a topic keeps its meaning, and the jolt of one touchdown must not decide.
        for stream in self.breaks.activity:
            self.breaks.activity[stream] *= 0.8
            self.breaks.agreement[stream] *= 0.8


class Tracks:
    """Every signal's recent past. `time` is the flight time at its first state.

    `rewound_from` is the stamp that the clock went back from, if that is why these tracks began.
    """

    def __init__(
        self, settings: Settings, log: InputLog, time: int = 0, rewound_from: int | None = None
    ) -> None:
        self.settings = settings
        self.log = log
        has_truth = bool(settings.state.truth_topic)
        self.state = VehicleTrack('state', log.breaks, trust_jumps=has_truth)
        self.truth = VehicleTrack('state_truth', log.breaks) if has_truth else self.state
        self.velocity = HeldTrack(3)
        """From `state.velocity_topic`."""
        self.airborne = Switch()
        self.valid = Switch()
        """Whether the estimator vouches for its position."""
        self.mode = ''
        """The latest of `MODES`, if any is known."""
        self.commands = CommandTrack(settings.command)
        self.target = ObservedTarget(settings.target)
        self.target_truth = PointTrack() if settings.target.truth_topic else self.target
        self.signals: dict[str, HeldTrack] = {}
        """The further signals, by name."""
        self.frames: dict[str, FrameTrack] = {}
        """Those of them that are cameras."""
        self.occlusions: deque[Occlusion] = deque()
        """The latest of the `log.occlusions` so far."""
        self.clock = StateClock()
        self.start = NEVER
        self.head = -NEVER
        """The newest state stamp, valid or not."""
        self.origin = 0
        """A stamp less this is flight time, which runs on across rewinds."""
        self.ended = False
        self.rewound_from = rewound_from
        self._earlier_time = time
        self._newest: dict[str, int] = {}
        self._in_body_frame: Series | None = None

    @property
    def started(self) -> bool:
        return self.start < NEVER

    @property
    def time(self) -> int:
        return self.head - self.origin if self.started else self._earlier_time

    @property
    def settled(self) -> int:
        """Up to this stamp, nothing that is still to come can change what happened."""
        if self.ended:
            return NEVER
        if self.head < self.start + FIRST_WORD + WAIT:
            return -NEVER
        # Interpolating needs the sample after, which a slow topic sends later.
        pause = 0
        if self.truth is not self.state:
            pause = 5 * self.truth.period.current
        if self.settings.target.truth_topic:
            pause = max(pause, 5 * self.target_truth.period.current)
        elif self.settings.target.topic:
            pause = max(pause, self.target.longest_pause)
        return self.head - WAIT - min(pause, MAX_AGE)

    @property
    def target_hidden(self) -> bool:
        return len(self.target) > 0 and self.head - self.target.newest > self.target.longest_pause

    @property
    def is_flying(self) -> bool:
        """Or on the ground, if that is scored too."""
        return self.airborne.is_on or self.settings.state.score_on_ground

    def why_idle(self) -> str:
        """The reason, if the vehicle is doing nothing that a model can be expected to predict."""
        if not self.is_flying:
            ready = 'and ready' if self.valid.is_on else 'with no valid position yet'
            return f'Parked, {ready}: nothing is scored on the ground'
        if self.mode not in ('', 'offboard'):
            return f'Standing by: the autopilot is not in offboard mode, but {self.mode}'
        return ''

    def airborne_until(self, times: Ints) -> Ints:
        """The end of the flight that each time lies in; `-NEVER` on the ground."""
        if self.settings.state.score_on_ground:
            return np.full(times.shape, NEVER)
        return self.airborne.on_until(times)

    def scorable_until(self, times: Ints) -> Ints:
        """The same, but also only while the estimate is valid."""
        until: Ints = np.minimum(self.airborne_until(times), self.valid.on_until(times))
        return until

    def extend(self, series: Mapping[str, Series]) -> None:
        for stream, samples in series.items():
            self.log.received[stream] += len(samples)
        before = self.head
        if state := series.get('state'):
            self._extend_state(state)
        landed = series.get('landed')
        if landed and (landed := landed[~np.isnan(landed.values[:, 0])]):
            self.airborne.extend(self._placed(landed), landed.values[:, 0] == 0, self.start)
            self.log.landed_known = True
        if mode := series.get('mode'):
            self.commands.obeyed.extend(self._placed(mode), mode.values[:, 0] > 0, self.start)
            self.mode = MODES[int(mode.values[-1, -1])]
        if valid := series.get('validity'):
            self.valid.extend(self._placed(valid), valid.values[:, 0] > 0, self.start)
        if not self.started:
            return
        moving = series.get('state_velocity')
        if moving and (moving := moving[np.isfinite(moving.values).all(axis=1)]):
            self.velocity.extend(self._placed(moving), moving.values)
        if len(self.velocity):
            self.state.take_velocity(self.velocity, before - 2 * WAIT)
        if given := series.get('command'):
            self.commands.extend(self._placed(given), given.values)
        for name, samples in series.items():
            if samples.values.dtype == object:
                frames: Any = samples.values
                self.frames.setdefault(name, FrameTrack()).extend(self._placed(samples), frames)
            elif name not in STANDARD and samples:
                track = self.signals.get(name) or self.signals.setdefault(name, HeldTrack(1))
                track.extend(self._placed(samples), samples.values)
        if truth := self._on_clock('state_truth', series, self.settings.state.truth_delay):
            self.truth.extend(truth, self.origin)
        if truth := self._on_clock('target_truth', series):
            self.target_truth.extend(truth)
        observed = self._on_clock('target', series)
        if self.settings.target.frame == 'body':
            observed = self._into_world(observed)
        if observed:
            self.target.extend(observed)
            self.log.occlusions += len(self.target.ended)
            self.occlusions.extend(self.target.ended)
            self.target.ended.clear()

    def _placed(self, samples: Series) -> Ints:
        """Their stamps; for those that are 0 or on another clock, the state's clock on receipt."""
        if not self.started:
            return np.full(len(samples), -NEVER)
        clock, since = self.clock.at(samples.received)
        on_receipt = clock + np.minimum(since, WAIT)
        trusted = (np.abs(samples.stamp - on_receipt) <= WAIT) & (samples.stamp != 0)
        return np.where(trusted, samples.stamp, on_receipt)

    def forget_before(self, stamp: int, frames: int) -> None:
        """Frees what is older. `frames` is that stamp for the cameras, whose samples are large."""
        for camera in self.frames.values():
            camera.forget_before(frames)
        further = self.velocity, *self.signals.values()
        for track in (self.truth, self.target, self.target_truth, self.commands.track, *further):
            track.forget_before(stamp)
        # Scoring an occlusion asks whether the state broke at any time since it began.
        self.state.forget_before(stamp - LONGEST_OCCLUSION * bool(self.settings.target.topic))
        while self.occlusions and self.occlusions[0].seen_again < stamp:
            self.occlusions.popleft()

    def end(self) -> None:
        """Nothing more will come."""
        self.ended = True
        self.log.targets_lost += self.target_hidden
        self.log.seconds_invalid += self.valid.seconds_off_while(
            self.airborne, self.start, self.head
        )

    def _extend_state(self, state: Series) -> None:
        if not self.started:
            self.start = int(state.stamp[0])
            self.origin = self.start - self._earlier_time
            if self.rewound_from is not None:
                time = (self._earlier_time - WAIT) / SECOND
                back = (self.start - self.rewound_from) / SECOND
                self.log.breaks.add(Break('clock_jump', self.rewound_from, time, back, np.nan))
        self.head = int(state.stamp[-1])
        self.clock.advance(state)
        self.state.extend(state, self.origin)

    def _on_clock(
        self, stream: str, series: Mapping[str, Series], delay: float = 0
    ) -> Series | None:
        """The stream's new samples that are near the state's clock and in order."""
        if not (samples := series.get(stream)):
            return None
        if delay:
            samples = Series(samples.stamp - nanoseconds(delay), samples.received, samples.values)
        clock, since = self.clock.at(samples.received)
        ahead = samples.stamp - clock
        near = (ahead <= WAIT) & (ahead >= -MAX_AGE)
        self.log.off_clock[stream] += int(np.count_nonzero(~near & (since < WAIT // 2)))
        samples = samples[near]
        newest = np.maximum.accumulate(np.append(self._newest.get(stream, -NEVER), samples.stamp))
        self._newest[stream] = int(newest[-1])
        rising = samples[samples.stamp > newest[:-1]]
        self.log.dropped[f'{stream}_out_of_order'] += len(samples) - len(rising)
        return rising

    def _into_world(self, observed: Series | None) -> Series | None:
        """Observations wait here for the pose at their stamp."""
        parts = [part for part in (self._in_body_frame, observed) if part]
        if not parts:
            return None
        waiting = join(parts)
        ready = waiting.stamp <= max(self.state.newest, self.head - WAIT)
        observed, self._in_body_frame = waiting[ready], waiting[~ready]
        observed = observed[self.state.reach(observed.stamp) > -NEVER]
        at = self.state.bracket(observed.stamp)
        offset = rotate(self.state.full_attitude(at), observed.values)
        world = self.state.interpolate(at, POSITION) + offset
        return Series(observed.stamp, observed.received, world)


class Follower:
    """Keeps `tracks` up to date, and replaces them where the clock goes back."""

    def __init__(self, settings: Settings) -> None:
        self.log = InputLog()
        self.tracks = Tracks(settings, self.log)
        self._sequencer = Sequencer(self.log.dropped)

    def feed(self, inputs: Inputs, *, final: bool = False) -> Iterator[tuple[Inputs, bool]]:
        """Yields each part of the inputs once `tracks` hold it, and whether a rewind follows."""
        self.log.topics.update(inputs.topics)
        for stretch in self._sequencer.feed(inputs, final=final):
            self.tracks.extend(stretch.inputs.series)
            self.log.consistency.update(self.tracks, final=stretch.rewound)
            if stretch.rewound:
                self.tracks.end()
            yield stretch.inputs, stretch.rewound
            if stretch.rewound:
                ended = self.tracks
                self.tracks = Tracks(ended.settings, self.log, ended.time + WAIT, ended.head)
        if final:
            self.log.consistency.update(self.tracks, final=True)
            if self.log.episodes and self.tracks.started and not len(self.tracks.state):
                self.log.empty_episodes.append(self.log.episodes[-1][1])

    def start_episode(self, label: str) -> None:
        """Forgets the episode before, which must have had its final batch. Flight time runs on."""
        ended = self.tracks
        time = ended.time + ended.state.period.current * ended.started
        if self.log.episodes and not ended.started:  # a file of episodes, in a pool of files
            label = f'{self.log.episodes.pop()[1]}: {label}'
        self.log.episodes.append((time, label))
        self.tracks = Tracks(ended.settings, self.log, time)
        # The flight's period is read from the last episode, which may be too short to have one.
        self.tracks.state.period.earlier = ended.state.period.typical
        self.tracks.truth.period.earlier = ended.truth.period.typical
        self._sequencer = Sequencer(self.log.dropped)
