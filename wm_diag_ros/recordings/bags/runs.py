"""Runs: the stretches of a file between resets of the recorder's clock.

Time that falls from one topic to the next only shows how the writer ordered its work. Time that
falls within one topic shows a reset, and sorting across it would shuffle two flights together.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Ints
from wm_diag_ros.recordings.bags.storage import ChannelIds

JITTER = SECOND // 10
"""A topic's receive time may fall by this much without a reset."""

MAX_RESETS = 10_000
"""With more, the file is taken to be in no order at all, and is sorted."""


class Runs(NamedTuple):
    """From message `starts[i]` of the file onwards, the run is `numbers[i]`."""

    starts: Ints
    numbers: Ints


def find_runs(channels: ChannelIds, received: Ints) -> Runs:
    """Takes one file's messages in the order of writing."""
    one_run = Runs(np.zeros(1, np.int64), np.zeros(1, np.int64))
    if not (np.maximum.accumulate(received) - received > JITTER).any():
        return one_run
    order = channels.argsort(kind='stable')
    same_channel = np.diff(channels[order]) == 0
    falls = np.flatnonzero(same_channel & (np.diff(received[order]) < -JITTER))
    falls = falls[order[falls + 1].argsort()]
    before, after = order[falls], order[falls + 1]

    channel_starts = np.flatnonzero(channels[1:] != channels[:-1]) + 1
    if len(channel_starts) == np.count_nonzero(~same_channel):
        runs = _topic_after_topic(np.append(0, channel_starts), after)
    else:
        runs = _interleaved(received, before, after)
    return runs if runs.numbers.max() <= MAX_RESETS else one_run


def _topic_after_topic(channel_starts: Ints, resets: Ints) -> Runs:
    """Each topic passes through the runs by itself."""
    starts = np.sort(np.concatenate([channel_starts, resets]))
    own_start = channel_starts[channel_starts.searchsorted(starts, 'right') - 1]
    return Runs(starts, np.arange(len(starts)) - starts.searchsorted(own_start))


def _interleaved(received: Ints, before: Ints, after: Ints) -> Runs:
    starts = [0]
    for last, first in zip(before.tolist(), after.tolist(), strict=True):
        # Otherwise this topic only now shows a reset that another has shown already.
        if last >= starts[-1]:
            starts.append(last + 1 + int(np.diff(received[last : first + 1]).argmin()))
    return Runs(np.array(starts, np.int64), np.arange(len(starts), dtype=np.int64))
