"""What only the wall clock and the graph can tell: silence, a falling rate, and standing by."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from dataclasses import replace

from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.diagnosis.assessment import Assessed, missing
from wm_diag_ros.diagnosis.issues import worst
from wm_diag_ros.diagnosis.live import LiveAssessment
from wm_diag_ros.diagnosis.result import Coverage, ModelResult, Problem
from wm_diag_ros.diagnosis.rules.coverage import seconds_to_judge
from wm_diag_ros.nodes.listener import Listener

_PATIENCE_S = 2.0
_SLOWED = 0.25
_AS_EXPECTED = {'on_ground', 'invalid', 'no_truth', 'break'}
_NO_MODEL = 'no publisher of wm_diag_ros/Prediction. Start a model, or set prediction.topics'
_WARMING_UP = 'Warming up: too little is scored since the take-off or the change of mode'


class Vitals:
    """Adds to what the rules find in the scores."""

    def __init__(self, listener: Listener[LiveAssessment]) -> None:
        self._listener = listener
        self._advanced = 0, time.monotonic()
        self._ticked, self._unseen = 0.0, (0.0, -math.inf)
        self._heard: dict[str, tuple[int, float]] = {}
        self._rates: dict[str, float] = {}
        self._idle_at = -math.inf
        self._idle = ''

    def standstill(self, problems: list[Problem]) -> list[Problem]:
        """The clock of the messages may stand still and freeze the window, or leap past it."""
        tracks, now = self._listener.follower.tracks, time.monotonic()
        if tracks.head != self._advanced[0] or any(one.level == 'stale' for one in problems):
            self._advanced = tracks.head, now
        waited = now - self._advanced[1]
        if waited < max(_PATIENCE_S, 5 * tracks.state.period.current / SECOND):
            return self._leap(now)
        return [Problem('stale', f"the state's stamps have not advanced for {waited:.0f} s")]

    def _leap(self, now: float) -> list[Problem]:
        """A backlog can carry a fault, or a hole, right through the window between two ticks."""
        tracks = self._listener.follower.tracks
        since = tracks.time / SECOND - tracks.settings.window
        # A hole that reaches into the window is reported by its own rule.
        holes = (one.time for one in tracks.log.breaks.latest if one.time + one.seconds > since)
        if since > self._ticked and (unseen := min([since, *holes]) - self._ticked) > 1:
            self._unseen = unseen, now + tracks.settings.window
        self._ticked = tracks.time / SECOND
        if now > self._unseen[1] or 'hole' in tracks.settings.rules.off:
            return []
        text = (
            f'{self._unseen[0]:.0f} s of the flight passed unjudged, and some of it may be lost: '
            'this computer stalled, or the replay is too fast'
        )
        return [Problem('warn', text, 'hole')]

    def checked(
        self, assessed: Mapping[str, Assessed], problems: list[Problem]
    ) -> dict[str, Assessed]:
        """The results, without numbers that are out of date, and with any reason to stand by."""
        tracks = self._listener.follower.tracks
        stale = [problem for problem in problems if problem.level == 'stale']
        self._idle = '' if stale else tracks.why_idle()
        now = tracks.time / SECOND
        if self._idle:
            self._idle_at = now
        elif now < self._idle_at:  # another topic has become the state, and flight time starts anew
            self._idle_at = -math.inf
        elif not stale and now < self._idle_at + seconds_to_judge(tracks.settings) + 3:
            self._idle = _WARMING_UP
        self._heard = {name: self._heard[name] for name in assessed if name in self._heard}
        self._rates = {name: self._rates[name] for name in assessed if name in self._rates}
        found = {}
        for name, (result, evidence) in assessed.items():
            feed = self._listener.feeds.get(evidence.source.topic)
            obstacle = feed.obstacle if feed else ''
            if why := stale or self._silence(name, result, evidence.arrivals, obstacle):
                result = _without_numbers(result, why)
            elif slowed := self._slowed(name, result):
                result.problems.append(slowed)
                result.level = worst([result.level, slowed.level])
            # A wrong clock or a dead model is best found before the take-off.
            all_well = not obstacle and result.coverage.unscored.keys() <= _AS_EXPECTED
            if self._idle and result.level == 'stale' and all_well:
                result = _without_numbers(result, [])
                result.notes = [self._idle]
            found[name] = Assessed(result, evidence)
        return found

    def absent(self, assessed: Mapping[str, Assessed]) -> list[Problem]:
        """The models that should be heard, and are not."""
        listener, results = self._listener, {name: one.result for name, one in assessed.items()}
        reasons = [] if self._idle else missing(listener.follower.engine.settings.require, results)
        if 'prediction' in listener.choice.unmet:
            reasons.append(listener.choice.unmet['prediction'])
        elif not listener.choice.topic('prediction'):
            reasons.append(_NO_MODEL)
        heard = {one.evidence.source.topic for one in assessed.values()}
        for use in listener.choice.uses:
            feed = listener.feeds[use.topic]
            if (
                use.role == 'prediction'
                and use.topic not in heard
                and (feed.obstacle or not self._idle)
            ):
                reasons.append(feed.silence(_PATIENCE_S) or f'{use.topic} awaits a state')
        return [Problem('stale', reason) for reason in reasons]

    def _silence(
        self, name: str, result: ModelResult, arrivals: int, obstacle: str
    ) -> list[Problem]:
        now, (count, when) = time.monotonic(), self._heard.get(name, (-1, 0.0))
        if count != arrivals:
            count, when = self._heard[name] = arrivals, now
        if now - when < max(_PATIENCE_S, 3 / result.rate if result.rate > 0 else 0):
            return []
        why = f': {obstacle}' * bool(obstacle)
        return [Problem('stale', f'no prediction for {now - when:.0f} s{why}')]

    def _slowed(self, name: str, result: ModelResult) -> Problem | None:
        """A model that all but stops would otherwise be judged by its few rollouts, and pass."""
        settings = self._listener.follower.engine.settings
        if result.seconds_scored >= seconds_to_judge(settings):
            self._rates[name] = max(self._rates.get(name, 0), result.rate)
        usual = self._rates.get(name, 0)
        if not result.rate < _SLOWED * usual or 'rate' in settings.rules.off:
            return None
        text = f'it predicts at {result.rate:.2g} Hz, and earlier did at {usual:.2g} Hz'
        return Problem('warn', text, 'rate')


def standby(result: ModelResult) -> str:
    """Why nothing is scored although nothing is wrong; or empty."""
    return result.notes[0] if result.level == 'stale' and not result.problems else ''


def _without_numbers(result: ModelResult, why: list[Problem]) -> ModelResult:
    """Old numbers would pass for present ones."""
    return replace(
        result,
        level='stale',
        problems=why,
        findings=[],
        coverage=Coverage.of(0, {}),
        rate=math.nan,
        age=math.nan,
        trust=None,
        skill=None,
        metrics={},
        curves={},
    )
