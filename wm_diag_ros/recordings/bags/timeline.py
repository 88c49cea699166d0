"""The blocks of all files of a bag, placed in runs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Ints
from wm_diag_ros.recordings.bags.runs import find_runs
from wm_diag_ros.recordings.bags.storage import Block, Storage

MAX_PAUSE_SECONDS = 60
MAX_OVERLAP_SECONDS = 1


class Stretch(NamedTuple):
    """The rows of one block that belong to one run."""

    path: Path
    block: Block
    rows: slice
    run: int

    @property
    def received(self) -> Ints:
        """The receive times of its messages."""
        return self.block.received[self.rows]


class Seam(NamedTuple):
    """Where one file follows another and does not continue it."""

    before: Path
    after: Path
    pause: float
    """Seconds; negative where files with a topic in common overlap."""

    def __str__(self) -> str:
        side = 'after' if self.pause > 0 else 'before'
        return f'{self.after.name} starts {abs(self.pause):.1f} s {side} {self.before.name} ends'


class Timeline:
    """The stretches of every run, from files that are given in the order of recording."""

    def __init__(self, parts: Mapping[Path, Storage]) -> None:
        self._parts = {path: storage for path, storage in parts.items() if storage.blocks}
        self.runs: list[list[Stretch]] = [[]]
        self._spans: dict[Path, dict[int, tuple[int, int]]] = {}
        for path, storage in self._parts.items():
            # A file goes on in the run that the file before it ended in.
            for stretch in _stretches(path, storage, len(self.runs) - 1):
                if stretch.run == len(self.runs):
                    self.runs.append([])
                self.runs[stretch.run].append(stretch)
                _widen(
                    self._spans.setdefault(path, {}),
                    stretch.run,
                    (int(stretch.received.min()), int(stretch.received.max())),
                )

    @property
    def duration(self) -> float:
        """The sum over the runs."""
        runs: dict[int, tuple[int, int]] = {}
        for spans in self._spans.values():
            for run, span in spans.items():
                _widen(runs, run, span)
        return sum(last - first for first, last in runs.values()) / SECOND

    def seams(self) -> Iterator[Seam]:
        """The long pauses and the overlaps between one file and the next."""
        for before, after in pairwise(self._parts):
            run = min(self._spans[after])
            pause = (self._spans[after][run][0] - self._spans[before][run][1]) / SECOND
            if pause > MAX_PAUSE_SECONDS or (
                pause < -MAX_OVERLAP_SECONDS and self._topics(before) & self._topics(after)
            ):
                yield Seam(before, after, pause)

    def _topics(self, path: Path) -> set[str]:
        storage = self._parts[path]
        return {storage.channels[x].topic for x in storage.counts() if x in storage.channels}


def _widen(spans: dict[int, tuple[int, int]], run: int, span: tuple[int, int]) -> None:
    first, last = spans.get(run, span)
    spans[run] = (min(first, span[0]), max(last, span[1]))


def _stretches(path: Path, storage: Storage, first_run: int) -> Iterator[Stretch]:
    runs = find_runs(
        np.concatenate([block.channels for block in storage.blocks]),
        np.concatenate([block.received for block in storage.blocks]),
    )
    start = 0
    for block in storage.blocks:
        end = start + len(block.received)
        first, last = runs.starts.searchsorted([start + 1, end]).tolist()
        bounds = [start, *runs.starts[first:last].tolist(), end]
        for run, (low, high) in zip(runs.numbers[first - 1 : last], pairwise(bounds), strict=True):
            yield Stretch(path, block, slice(low - start, high - start), first_run + int(run))
        start = end
