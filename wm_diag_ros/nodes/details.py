"""What the dashboard and RViz show of the monitor, made only while someone subscribes."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from visualization_msgs.msg import MarkerArray

from wm_diag_ros.core.arrays import SECOND, Floats
from wm_diag_ros.core.flight import Flight
from wm_diag_ros.core.frames import length
from wm_diag_ros.core.inputs import POSITION, Inputs, Predictions, Source
from wm_diag_ros.core.ledger import Evidence
from wm_diag_ros.core.scorer import Scorer
from wm_diag_ros.core.track import Track
from wm_diag_ros.diagnosis.assessment import Assessed
from wm_diag_ros.diagnosis.levels import RULES
from wm_diag_ros.diagnosis.reasons import explain
from wm_diag_ros.diagnosis.result import LEVELS, Diagnostic, Problem
from wm_diag_ros.msg import Details, ModelDetails, Reading
from wm_diag_ros.nodes.markers import Outlet, flight_markers
from wm_diag_ros.nodes.numbers import finding_messages, set_stamp
from wm_diag_ros.nodes.statuses import Status
from wm_diag_ros.pipeline.intake import Intake
from wm_diag_ros.settings.schema import Limit
from wm_diag_ros.world.obstacles import boxes

_PERIOD_S = 0.48
_TRAIL = 10 * SECOND
_TRAIL_POINTS = 100
_EVENTS = 20


class DetailsPublisher:
    def __init__(self, node: Any) -> None:
        self._details = Outlet(node, Details, '~/details')
        self._markers = Outlet(node, MarkerArray, '~/markers')
        self._newest: dict[Source, Predictions] = {}
        self._due = 0.0

    def update(
        self,
        scorer: Scorer,
        intake: Intake,
        inputs: Inputs,
        problems: Sequence[Problem],
        assessed: Mapping[str, Assessed],
    ) -> None:
        now = time.monotonic()
        details, markers = self._details.wanted(now), self._markers.wanted(now)
        if not (details or markers):
            self._newest.clear()
            return
        self._newest.update((batch.source, batch) for batch in inputs.predictions if len(batch))
        if now < self._due:
            return
        self._due = now + _PERIOD_S
        sources = {one.evidence.source for one in assessed.values()}
        self._newest = {key: batch for key, batch in self._newest.items() if key in sources}

        message = _flight(scorer.flight)
        status = Status.of(problems, '', {})
        message.inputs_level, message.inputs = LEVELS.index(status.level), status.message
        message.header.frame_id = intake.world_frame
        message.models = [self._model(scorer, name, one) for name, one in assessed.items()]
        if details:
            self._details.publish(message)
        if markers:
            self._markers.publish(flight_markers(message))

    def _model(self, scorer: Scorer, name: str, assessed: Assessed) -> Any:
        result, evidence = assessed
        model = scorer.models.get((evidence.source, evidence.dt))
        offset, limits = model.clock_offset if model else 0.0, scorer.settings.limits
        message = ModelDetails(
            name=name,
            level=LEVELS.index(result.level),
            summary=Status.of(result.problems, 'within limits', {}).message,
            findings=finding_messages(result.findings),
            readings=[
                _reading(key, one, getattr(limits, key))
                for key, one in result.diagnostics().items()
            ],
            received=result.coverage.received,
            scored=result.coverage.scored,
            unscored=[
                f'{count}: {explain(reason, offset)}'
                for reason, count in result.coverage.unscored.items()
            ],
        )
        if result.d2:
            _add_curves(message, evidence, scorer.flight.time - (scorer.window or 0))
        if result.coverage.scored and (batch := self._newest.get(evidence.source)):
            message.predicted = _last_rollout(batch.position)
            message.target_belief = _last_rollout(batch.target_position)
        return message


def _reading(name: str, diagnostic: Diagnostic, limit: Limit) -> Any:
    by_rule = RULES[name].bound(diagnostic) if diagnostic.level else math.nan
    return Reading(
        name=name,
        level=LEVELS.index(diagnostic.level or 'stale'),
        note=diagnostic.note,
        value=diagnostic.value,
        baseline=diagnostic.baseline,
        warn=float(by_rule if limit.warn is None else limit.warn),
        error=float(math.nan if limit.error is None else limit.error),
    )


def _add_curves(message: Any, evidence: Evidence, since: int) -> None:
    found = evidence.specimens.all()
    if found is None or not len(found := found[found.time > since]):
        return
    error = length(found.predicted - found.truth)
    coasted = found.start[:, None] + found.start_velocity[:, None] * found.lead[..., None]
    baseline = length(coasted - found.truth)
    baseline = baseline[np.isfinite(baseline).all(axis=1)]
    message.lead = np.median(found.lead, axis=0).tolist()
    message.error_mean = error.mean(axis=0).tolist()
    message.error_p95 = np.percentile(error, 95, axis=0).tolist()
    message.baseline_mean = baseline.mean(axis=0).tolist() if len(baseline) else []


def _last_rollout(array: Floats | None) -> list[float]:
    if array is None or not (np.abs(array[-1]) < 1e12).all():
        return []
    flat: list[float] = array[-1].mean(axis=0).ravel().tolist()
    return flat


def _flight(flight: Flight) -> Any:
    breaks = list(islice(reversed(flight.log.breaks.latest), _EVENTS))[::-1]
    hidden = [one[:2] for one in list(flight.occlusions)[-_EVENTS:]]
    if flight.target_hidden:
        hidden.append((flight.target.newest, flight.head))
    message = Details(
        time=flight.time / SECOND,
        flown=_trail(flight.state, flight.head),
        target=_trail(flight.target, flight.head),
        obstacles=boxes(flight.settings.obstacles).astype(float).ravel().tolist(),
        break_times=[one.time for one in breaks],
        break_kinds=[one.kind for one in breaks],
        occlusions=[(stamp - flight.origin) / SECOND for pair in hidden for stamp in pair],
    )
    set_stamp(message, flight.head)
    return message


def _trail(track: Track, now: int) -> list[float]:
    first = int(track.stamp.searchsorted(now - _TRAIL))
    stride = max(math.ceil((len(track) - first) / _TRAIL_POINTS), 1)
    index = np.arange(len(track) - 1, first - 1, -stride)[::-1]
    cuts = np.flatnonzero(np.diff(track.segment[index])) + 1
    points = np.insert(track.samples(index, POSITION), cuts, np.nan, axis=0)
    flat: list[float] = points.ravel().tolist()
    return flat
