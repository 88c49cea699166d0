"""Moments of a recorded flight, as a model would be asked about them, with what followed."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from wm_diag_ros.core.arrays import Ints
from wm_diag_ros.core.inputs import Predictions, Skipped
from wm_diag_ros.core.table import join
from wm_diag_ros.core.tracks import Tracks
from wm_diag_ros.diagnosis.wording import explain
from wm_diag_ros.errors import InputError
from wm_diag_ros.models.queries import Examples, Shape, examples_at
from wm_diag_ros.models.runner import Runner
from wm_diag_ros.pipeline.audit import Progress, audit
from wm_diag_ros.recordings.flight import Flight
from wm_diag_ros.settings import Settings


class _Collector(Runner):
    """Keeps every start; once there are too many, every second, then every fourth."""

    def __init__(self, shape: Shape, most: int) -> None:
        super().__init__('examples', shape)
        self.parts: list[Examples] = []
        self._samples = 1  # it never answers, and would be given a few starts at a time
        self._most, self._stride, self._seen = most, 1, 0

    def run(self, tracks: Tracks, starts: Ints) -> Iterator[Predictions | Skipped]:
        self._seen += len(starts)
        if len(starts := starts[(len(starts) - self._seen) % self._stride :: self._stride]):
            self.parts.append(examples_at(tracks, starts, self.model))
        while sum(map(len, self.parts)) > self._most:
            self.parts, self._stride = [join(self.parts)[::2].copy()], 2 * self._stride
        return iter(())


def examples(
    flights: Sequence[Flight],
    settings: Settings,
    shape: Shape,
    most: int,
    progress: Progress | None = None,
) -> Examples:
    """Up to `most` of them: an equal share for each flight, spread evenly over it."""
    share = math.ceil(most / len(flights))
    parts = [_of_one(flight, settings, shape, share, progress) for flight in flights]
    if len({part.query.actions.shape[2] for part in parts}) > 1:
        raise InputError('The recordings differ in their commands. Fit on those of one kind.')
    return join(parts)


def _of_one(
    flight: Flight, settings: Settings, shape: Shape, most: int, progress: Progress | None
) -> Examples:
    collector = _Collector(shape, most)
    report = audit([flight], settings, [collector], progress=progress).report
    if spoiling := [one.text for one in report.problems if one.spoils_models]:
        raise InputError(f'{flight.name} cannot be used: {spoiling[0]}.')
    if not sum(map(len, collector.parts)):
        why = '' if shape.action_space == 'none' else f' Most likely, {explain("no_command")}.'
        raise InputError(f'{flight.name} has no unbroken stretch as long as the horizon.{why}')
    return join([part for part in collector.parts if len(part)])
