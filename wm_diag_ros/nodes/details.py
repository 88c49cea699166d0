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
from wm_diag_ros.core.inputs import POSITION, Inputs, Predictions, Source
from wm_diag_ros.core.track import Track
from wm_diag_ros.core.tracks import Tracks
from wm_diag_ros.diagnosis.assessment import Assessed
from wm_diag_ros.diagnosis.issues import LEVELS
from wm_diag_ros.diagnosis.logbook import Logbook
from wm_diag_ros.diagnosis.result import Problem
from wm_diag_ros.diagnosis.wording import explain
from wm_diag_ros.engine.engine import Engine
from wm_diag_ros.engine.quantities import MODEL
from wm_diag_ros.msg import Alarm, Details, ModelDetails
from wm_diag_ros.nodes.markers import Outlet, flight_markers
from wm_diag_ros.nodes.numbers import finding_messages, reading_message, set_stamp
from wm_diag_ros.nodes.statuses import Status
from wm_diag_ros.nodes.vitals import standby
from wm_diag_ros.pipeline.intake import Intake
from wm_diag_ros.report import view
from wm_diag_ros.settings.schema import Limit
from wm_diag_ros.world.obstacles import boxes

_PERIOD_S = 0.48
_TRAIL = 10 * SECOND
_TRAIL_POINTS = 100
_EVENTS = 20


class DetailsPublisher:
    """Publishes ~/details and ~/markers."""

    def __init__(self, node: Any) -> None:
        self._details = Outlet(node, Details, '~/details')
        self._markers = Outlet(node, MarkerArray, '~/markers')
        self._newest: dict[Source, Predictions] = {}
        self._due = 0.0

    def update(
        self,
        engine: Engine,
        intake: Intake,
        inputs: Inputs,
        problems: Sequence[Problem],
        assessed: Mapping[str, Assessed],
        logbook: Logbook,
    ) -> None:
        """Publishes, if it is due and anyone listens."""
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

        message = _tracks(engine.tracks)
        status = Status.of(problems, '', {})
        message.inputs_level, message.inputs = LEVELS.index(status.level), status.message
        message.header.frame_id = intake.world_frame
        message.models = [self._model(engine, name, one) for name, one in assessed.items()]
        message.alarms = [
            Alarm(who=x.who, level=LEVELS.index(x.level), text=x.text, start=x.start, end=x.end)
            for back, x in enumerate(logbook.alarms, -len(logbook.alarms))
            if back >= -_EVENTS or math.isnan(x.end)
        ]
        if details:
            self._details.publish(message)
        if markers:
            self._markers.publish(flight_markers(message))

    def _model(self, engine: Engine, name: str, assessed: Assessed) -> Any:
        result, evidence = assessed
        limits = engine.settings.limits
        message = ModelDetails(
            name=name,
            level=LEVELS.index(result.level),
            summary=standby(result) or view.one_line(result),
            standby=standby(result),
            trust=result.trust.seconds if result.trust else math.nan,
            trust_at_least=bool(result.trust and result.trust.at_least),
            trust_baseline=result.trust.baseline if result.trust else math.nan,
            skill=result.skill.value if result.skill else math.nan,
            findings=finding_messages(result.findings),
            readings=[
                reading_message(key, one, getattr(limits, key, Limit()).error)
                for key, one in result.metrics.items()
            ],
            received=result.coverage.received,
            scored=result.coverage.scored,
            unscored=[
                f'{count}: {explain(reason, evidence.clock_offset)}'
                for reason, count in result.coverage.unscored.items()
            ],
        )
        if 'd2' in result.metrics and (curve := evidence.curves.get('position')):
            message.error_mean, message.baseline_mean = curve.mean().tolist()
            message.error_p95 = curve.p95(MODEL).tolist()
            message.lead = (result.dt * np.arange(1, curve.count.shape[1] + 1)).tolist()
        if result.coverage.scored and (batch := self._newest.get(evidence.source)):
            message.predicted = _last_rollout(batch.position)
            message.target_belief = _last_rollout(batch.target_position)
        return message


def _last_rollout(array: Floats | None) -> list[float]:
    if array is None or not (np.abs(array[-1]) < 1e12).all():
        return []
    flat: list[float] = array[-1].mean(axis=0).ravel().tolist()
    return flat


def _tracks(tracks: Tracks) -> Any:
    breaks = list(islice(reversed(tracks.log.breaks.latest), _EVENTS))[::-1]
    hidden = [one[:2] for one in list(tracks.occlusions)[-_EVENTS:]]
    if tracks.target_hidden:
        hidden.append((tracks.target.newest, tracks.head))
    message = Details(
        time=tracks.time / SECOND,
        flight_mode=tracks.mode,
        estimator=('valid' if tracks.valid.is_on else 'invalid')
        * ('validity' in tracks.log.received),
        on_ground=not tracks.airborne.is_on,
        has_target=bool(tracks.settings.target.topic or tracks.settings.target.truth_topic),
        flown=_trail(tracks.state, tracks.head),
        target=_trail(tracks.target, tracks.head),
        obstacles=boxes(tracks.settings.obstacles).astype(float).ravel().tolist(),
        break_times=[one.time for one in breaks],
        break_kinds=[one.kind for one in breaks],
        occlusions=[(stamp - tracks.origin) / SECOND for pair in hidden for stamp in pair],
    )
    set_stamp(message, tracks.head)
    return message


def _trail(track: Track, now: int) -> list[float]:
    first = int(track.stamp.searchsorted(now - _TRAIL))
    stride = max(math.ceil((len(track) - first) / _TRAIL_POINTS), 1)
    index = np.arange(len(track) - 1, first - 1, -stride)[::-1]
    cuts = np.flatnonzero(np.diff(track.segment[index])) + 1
    points = np.insert(track.samples(index, POSITION), cuts, np.nan, axis=0)
    flat: list[float] = points.ravel().tolist()
    return flat
