"""What happened, as far as it is known: the tracks of one run of the state's clock."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from wm_diag_ros.core.arrays import NEVER, SECOND, Ints
from wm_diag_ros.core.breaks import Break, BreakLog, VehicleTrack
from wm_diag_ros.core.clock import MAX_AGE, WAIT, Sequencer, StateClock
from wm_diag_ros.core.commands import CommandTrack
from wm_diag_ros.core.frames import rotate
from wm_diag_ros.core.inputs import POSITION, Inputs, Series, Stream
from wm_diag_ros.core.switch import FIRST_WORD, Switch
from wm_diag_ros.core.table import join
from wm_diag_ros.core.target import ObservedTarget, Occlusion, PointTrack
from wm_diag_ros.settings import Settings

LONGEST_OCCLUSION = 300 * SECOND


@dataclass
class FlightLog:
    """Counts over all runs of the clock."""

    breaks: BreakLog = field(default_factory=BreakLog)
    received: Counter[str] = field(default_factory=Counter)
    """Samples, by stream."""
    off_clock: Counter[str] = field(default_factory=Counter)
    """Samples whose stamps were far from the state's, by stream."""
    dropped: Counter[str] = field(default_factory=Counter)
    """Samples with unusable stamps, by reason."""
    occlusions: int = 0
    targets_lost: int = 0
    landed_known: bool = False
    _before: Counter[str] = field(default_factory=Counter)
    _earlier: Counter[str] = field(default_factory=Counter)

    def _counts(self) -> Counter[str]:
        counts = Counter({f'off_clock {stream}': count for stream, count in self.off_clock.items()})
        counts.update(
            self.received, repeats=self.dropped['duplicate'] + self.dropped['out_of_order']
        )
        return counts

    def lately(self) -> Counter[str]:
        """Each stream's samples, `off_clock STREAM` and `repeats`, since two fades ago."""
        return self._counts() - self._earlier

    def fade(self) -> None:
        """Live, a trouble that has passed must stop being reported."""
        self._earlier, self._before = self._before, self._counts()
        for stream in self.breaks.activity:
            self.breaks.activity[stream] /= 4
            self.breaks.agreement[stream] /= 4


class Flight:
    def __init__(self, settings: Settings, log: FlightLog, earlier: Flight | None = None) -> None:
        self.settings = settings
        self.log = log
        has_truth = bool(settings.state.truth_topic)
        self.state = VehicleTrack('state', log.breaks, trust_jumps=has_truth)
        self.truth = VehicleTrack('state_truth', log.breaks) if has_truth else self.state
        self.airborne = Switch()
        self.commands = CommandTrack(settings.command)
        self.target = ObservedTarget(settings.target)
        self.target_truth = PointTrack() if settings.target.truth_topic else self.target
        self.occlusions: deque[Occlusion] = deque()
        """The latest of the `log.occlusions` so far."""
        self.clock = StateClock()
        self.start = NEVER
        self.head = -NEVER
        """The newest state stamp, valid or not."""
        self.origin = 0
        """A stamp less this is flight time, which runs on across rewinds."""
        self.ended = False
        self.follows_rewind = earlier is not None
        self._earlier_head = earlier.head if earlier else 0
        self._earlier_time = earlier.time + WAIT if earlier else 0
        self._newest: dict[Stream, int] = {}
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

    def airborne_until(self, times: Ints) -> Ints:
        if self.settings.state.score_on_ground:
            return np.full(times.shape, NEVER)
        return self.airborne.on_until(times)

    def extend(self, series: Mapping[Stream, Series]) -> None:
        for stream, samples in series.items():
            self.log.received[stream] += len(samples)
        if state := series.get('state'):
            self._extend_state(state)
        landed = series.get('landed')
        if landed and (landed := landed[~np.isnan(landed.values[:, 0])]):
            self.airborne.extend(self._placed(landed), landed.values[:, 0] == 0, self.start)
            self.log.landed_known = True
        if mode := series.get('mode'):
            self.commands.obeyed.extend(self._placed(mode), mode.values[:, 0] > 0, self.start)
        if not self.started:
            return
        if given := series.get('command'):
            self.commands.extend(self._placed(given), given.values)
        if truth := self._on_clock('state_truth', series):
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

    def forget_before(self, stamp: int) -> None:
        for track in (self.truth, self.target, self.target_truth, self.commands.track):
            track.forget_before(stamp)
        # Scoring an occlusion asks whether the state broke at any time since it began.
        self.state.forget_before(stamp - LONGEST_OCCLUSION * bool(self.settings.target.topic))
        while self.occlusions and self.occlusions[0].seen_again < stamp:
            self.occlusions.popleft()

    def end(self) -> None:
        self.ended = True
        self.log.targets_lost += self.target_hidden

    def _extend_state(self, state: Series) -> None:
        if not self.started:
            self.start = int(state.stamp[0])
            self.origin = self.start - self._earlier_time
            if self.follows_rewind:
                time = (self._earlier_time - WAIT) / SECOND
                back = (self.start - self._earlier_head) / SECOND
                self.log.breaks.add(Break('clock_jump', self._earlier_head, time, back, np.nan))
        self.head = int(state.stamp[-1])
        self.clock.advance(state)
        self.state.extend(state, self.origin)

    def _on_clock(self, stream: Stream, series: Mapping[Stream, Series]) -> Series | None:
        """The stream's new samples that are near the state's clock and in order."""
        if not (samples := series.get(stream)):
            return None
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
    """Keeps `flight` up to date, and replaces it where the clock goes back."""

    def __init__(self, settings: Settings) -> None:
        self.log = FlightLog()
        self.flight = Flight(settings, self.log)
        self._sequencer = Sequencer(self.log.dropped)

    def feed(self, inputs: Inputs, *, final: bool = False) -> Iterator[tuple[Inputs, bool]]:
        """Yields each part of the inputs once `flight` holds it, and whether a rewind follows."""
        for stretch in self._sequencer.feed(inputs, final=final):
            self.flight.extend(stretch.inputs.series)
            if stretch.rewound:
                self.flight.end()
            yield stretch.inputs, stretch.rewound
            if stretch.rewound:
                self.flight = Flight(self.flight.settings, self.log, earlier=self.flight)
