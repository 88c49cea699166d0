"""Puts every stream on the state's clock, and starts a new run where that clock goes back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wm_diag_ros.core.arrays import NEVER, SECOND, Flags, Ints
from wm_diag_ros.core.inputs import Inputs, Predictions, Series
from wm_diag_ros.core.table import join

WAIT = SECOND
"""How far any stream may lead or trail the state without changing a result."""

MAX_AGE = 30 * SECOND
"""A message this far behind the state is on another clock, or of no use."""

_LONE = SECOND
_LOOKAHEAD = 3


@dataclass
class Stretch:
    """Inputs whose state stamps rise. `rewound`: the clock went back right after them."""

    inputs: Inputs
    rewound: bool


class Sequencer:
    """Drops stray state samples, and cuts the inputs where the state's clock goes back.

    Whether an odd stamp is a stray or a jump shows only in the samples after it. Until then it is
    held, and so is all that was received later.
    """

    def __init__(self, dropped: Counter[str]) -> None:
        self._dropped = dropped
        self._held = Inputs()
        self._last: int | None = None
        self._now = 0

    def feed(self, inputs: Inputs, *, final: bool = False) -> Iterator[Stretch]:
        tables: list[Series | Predictions] = [*inputs.series.values(), *inputs.predictions]
        self._now = max((int(one.received[-1]) for one in tables if len(one)), default=self._now)
        inputs, self._held = _merged(self._held, inputs), Inputs()
        state = inputs.series.pop('state', None)
        if self._last is None:
            first = self._now if state is None else int(state.received[0])
            too_early, inputs = _split(inputs, first - WAIT)
            yield Stretch(too_early, rewound=False)
        if state is None:
            if self._last is None and not final:
                self._held = inputs
            else:
                yield Stretch(inputs, rewound=False)
            return

        keep, rewinds, decided = self._sift(state, NEVER if final else self._now)
        start = 0
        for index, end in enumerate([*rewinds, decided]):
            before = inputs
            if end < len(state):
                before, inputs = _split(inputs, int(state.received[end]))
            kept = state[start:end][keep[start:end]]
            if len(kept):
                before.series['state'] = kept
            yield Stretch(before, rewound=index < len(rewinds))
            start = end
        if decided < len(state):
            self._held = inputs
            self._held.series['state'] = state[decided:]

    def _sift(self, state: Series, now: int) -> tuple[Flags, list[int], int]:
        """Which samples to keep, where new runs start, and how many samples are decided."""
        stamp, count = state.stamp, len(state)
        keep = np.ones(count, bool)
        rewinds: list[int] = []
        interval = stamp[1:] - stamp[:-1]
        odd = np.flatnonzero((interval <= 0) | (interval > _LONE)) + 1
        index = 0
        while index < count:
            this, last = int(stamp[index]), self._last
            if last is None or 0 < this - last <= _LONE:
                following = odd.searchsorted(index, 'right')
                index = int(odd[following]) if following < len(odd) else count
                self._last = int(stamp[index - 1])
                continue
            verdict = 'duplicate'
            if this != last:
                deadline = state.received[index] + WAIT
                ahead = slice(index + 1, index + 1 + _LOOKAHEAD)
                if index + _LOOKAHEAD >= count and now <= deadline:
                    break
                verdict = _judge(last, this, stamp[ahead][state.received[ahead] <= deadline])
            if verdict == 'rewind':
                rewinds.append(index)
            if verdict in ('rewind', 'leap'):
                self._last = this
            else:
                keep[index] = False
                self._dropped[verdict] += 1
            index += 1
        return keep, rewinds, index


def _judge(last: int, this: int, following: Ints) -> str:
    if this > last:
        returns = ((following > last) & (following < this - _LONE)).any()
        return 'lone_stamp' if returns else 'leap'
    if len(following) and not (following > last).any():
        return 'rewind'
    return 'lone_stamp' if last - this > _LONE else 'out_of_order'


def _merged(first: Inputs, second: Inputs) -> Inputs:
    series = dict(first.series)
    for stream, samples in second.series.items():
        if len(samples):
            series[stream] = join([series[stream], samples]) if stream in series else samples
    predictions = [batch for batch in first.predictions + second.predictions if len(batch)]
    return Inputs(series, predictions, first.malformed + second.malformed)


def _split(inputs: Inputs, received: int) -> tuple[Inputs, Inputs]:
    before, after = Inputs(), Inputs()
    for stream, samples in inputs.series.items():
        early = samples.received < received
        before.series[stream], after.series[stream] = samples[early], samples[~early]
    for batch in inputs.predictions:
        early = batch.received < received
        before.predictions.append(batch[early])
        after.predictions.append(batch[~early])
    before.malformed = inputs.malformed
    return _merged(Inputs(), before), _merged(Inputs(), after)


class StateClock:
    """What the state's clock showed when some other message was received."""

    def __init__(self) -> None:
        self._stamp: Ints = np.empty(0, np.int64)
        self._received: Ints = np.empty(0, np.int64)

    def advance(self, state: Series) -> None:
        # A few earlier samples stay, since a live topic is drained a moment after another.
        # They go if the receiving computer's own clock was set back.
        set_back = len(self._received) > 0 and state.received[0] < self._received[-1] - WAIT
        kept = slice(0) if set_back else slice(-64, None)
        self._stamp = np.concatenate([self._stamp[kept], state.stamp])
        self._received = np.maximum.accumulate(
            np.concatenate([self._received[kept], state.received])
        )

    def at(self, received: Ints) -> tuple[Ints, Ints]:
        """The stamp of the last state received by then (else the first), and the time since."""
        index = np.maximum(self._received.searchsorted(received, 'right') - 1, 0)
        return self._stamp[index], received - self._received[index]
