"""vision_msgs/Detection3DArray, as the target's position."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from wm_diag_ros.core.inputs import Series
from wm_diag_ros.messages.adapters.common import Context, floats
from wm_diag_ros.messages.adapters.points import points
from wm_diag_ros.messages.records import Records, Texts


def target(records: Records, context: Context) -> Series:
    """The one detection of the chosen class and id; NaN, which is hidden, without one."""
    wanted, count = context.settings.target, len(records.received)
    ids = [_spelled(one) for one in records.each_text('detections.id')]
    classes = [_spelled(one) for one in records.each_text('detections.results.hypothesis.class_id')]
    score = floats(records, 'detections.results.hypothesis.score')
    posed = floats(records, 'detections.results.pose.pose.position').reshape(*score.shape, 3)
    boxed = floats(records, 'detections.bbox.center.position').reshape(count, len(ids), 3)

    point, matches = np.full((count, 3), np.nan), np.zeros((len(ids), count), bool)
    rows, first, kinds = np.arange(count), 0, []
    for slot, hypotheses in enumerate(records.lengths('detections.results')):
        kind, position = np.full(count, ''), boxed[:, slot]
        if hypotheses:
            best = score[:, first : first + hypotheses].argmax(axis=1)
            kind = np.array(classes[first : first + hypotheses])[best, rows]
            # Some detectors fill only the box. Others give it in pixels, beside a pose in metres.
            given = posed[rows, first + best]
            position = np.where(given.any(axis=1, keepdims=True), given, position)
        first += hypotheses
        kinds.append(kind)
        matches[slot] = (kind == wanted.class_id) | (not wanted.class_id)
        matches[slot] &= (ids[slot] == wanted.id) | (not wanted.id)
        point[matches[slot]] = position[matches[slot]]

    if len(several := np.flatnonzero(matches.sum(axis=0) > 1)):
        point[several], row = np.nan, several[-1]
        slots = np.flatnonzero(matches[:, row])[:5]
        listed = '; '.join(f"class '{kinds[slot][row]}', id '{ids[slot][row]}'" for slot in slots)
        context.refuse(
            len(several),
            f'several detections could be the target ({listed}). Set target.class_id or target.id',
        )
    return points(point, records, context)


def _spelled(texts: Texts) -> NDArray[np.str_]:
    return np.array(texts[0]).take(texts[1])
