"""Markers for RViz, made only while someone subscribes."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.diagnosis.issues import LEVELS

if TYPE_CHECKING:
    from wm_diag_ros.probes.probe import Shown
    from wm_diag_ros.probes.suite import Probed

Colour = tuple[float, float, float, float]

_GREEN, _AMBER, _RED = (0.1, 0.75, 0.4, 1.0), (1.0, 0.7, 0.0, 1.0), (0.9, 0.15, 0.15, 1.0)
_GREY, _WHITE, _VIOLET = (0.6, 0.6, 0.6, 1.0), (1.0, 1.0, 1.0, 1.0), (0.8, 0.45, 0.9, 1.0)
_BY_LEVEL = (_GREEN, _AMBER, _RED, _GREY)
_LIFETIME_S = 2
"""So that what a dead node drew does not pass for the present."""
_BETWEEN_LOOKS_S = 1.0
_LARGEST_BOX = 1e6
_PROBE_POINTS = 8


class Outlet:
    """A publisher that tells cheaply whether anyone listens."""

    def __init__(self, node: Any, kind: Any, topic: str) -> None:
        self._publisher = node.create_publisher(kind, topic, 1)
        self.publish = self._publisher.publish
        self._look_due = 0.0
        self._wanted = False

    def wanted(self, now: float) -> bool:
        if now >= self._look_due:
            self._look_due = now + _BETWEEN_LOOKS_S
            self._wanted = self._publisher.get_subscription_count() > 0
        return self._wanted


def flight_markers(details: Any) -> Any:
    """From a Details message."""
    markers = [
        _lines('flown', _points(details.flown), _WHITE),
        _lines('target', _points(details.target), _GREY),
        *_boxes('obstacles', np.reshape(details.obstacles, (-1, 7)), 0.5),
    ]
    for model in details.models:
        path, colour = _points(model.predicted), _BY_LEVEL[model.level]
        markers += [
            _lines(f'prediction/{model.name}', path, colour, 0.06),
            _lines(f'target belief/{model.name}', _points(model.target_belief), _VIOLET, 0.06),
        ]
        label = _marker(f'level/{model.name}', Marker.TEXT_VIEW_FACING, colour)
        label.text, label.scale.z = f'{model.name}: {LEVELS[model.level].upper()}', 0.35
        if len(path):
            label.pose.position = _point(path[-1] + (0, 0, 0.4))
        else:
            label.action = Marker.DELETE
        markers.append(label)
    return _in_frame(markers, details.header.frame_id)


class ProbeMarkers:
    def __init__(self, node: Any) -> None:
        self._outlet = Outlet(node, MarkerArray, '~/markers')
        self._drawn: tuple[Probed, Any] | None = None
        self._due = 0.0

    def update(self, probed: Probed | None, frame: str) -> None:
        now = time.monotonic()
        if probed is None or now < self._due or not self._outlet.wanted(now):
            return
        self._due = now + _LIFETIME_S / 2
        if self._drawn is None or self._drawn[0] is not probed:
            shown = {name: one.shown for name, one in probed.outcomes.items() if one and one.shown}
            markers = [marker for name in shown for marker in _cases(name, shown[name])]
            self._drawn = probed, _in_frame(markers, frame)
        self._outlet.publish(self._drawn[1])


def _cases(probe: str, shown: Shown) -> Iterator[Any]:
    steps = np.unique(np.linspace(0, shown.path.shape[1] - 1, _PROBE_POINTS).astype(int))
    alarm = shown.predicted_failure > 0.5
    kinds = {
        'failure missed': (shown.doomed & ~alarm, _RED),
        'failure foreseen': (shown.doomed & alarm, _GREEN),
        'false alarm': (~shown.doomed & alarm, _AMBER),
        'control': (~shown.doomed & ~alarm, _GREY),
    }
    for kind, (rows, colour) in kinds.items():
        yield _lines(f'{probe}/{kind}', shown.path[rows][:, steps], colour, 0.02)
    yield from _boxes(f'{probe}/obstacles', np.unique(shown.obstacles.reshape(-1, 7), axis=0), 0.03)


def _points(flat: Any) -> Floats:
    return np.asarray(flat, np.float64).reshape(-1, 3)


def _point(xyz: Floats) -> Any:
    x, y, z = xyz.tolist()
    return Point(x=x, y=y, z=z)


def _marker(name: str, kind: int, colour: Colour) -> Any:
    marker = Marker(ns=name, type=kind, color=ColorRGBA(**dict(zip('rgba', colour, strict=True))))
    marker.lifetime.sec = _LIFETIME_S
    return marker


def _lines(name: str, paths: Floats, colour: Colour, width: float = 0.03) -> Any:
    """`paths` is (..., points, 3). RViz refuses a whole marker for one NaN, so those are cuts."""
    pairs = np.stack([paths[..., :-1, :], paths[..., 1:, :]], axis=-2).reshape(-1, 2, 3)
    pairs = pairs[np.isfinite(pairs).all(axis=(1, 2))]
    marker = _marker(name, Marker.LINE_LIST, colour)
    marker.scale.x = width
    marker.points = [_point(xyz) for xyz in pairs.reshape(-1, 3)]
    marker.action = Marker.ADD if len(pairs) else Marker.DELETE
    return marker


def _boxes(name: str, boxes: Floats, opacity: float) -> Iterator[Any]:
    # The ground is a box too, and would fill the view.
    for number, box in enumerate(boxes[boxes[:, 3:6].max(axis=1) <= _LARGEST_BOX]):
        marker = _marker(name, Marker.CUBE, (*_GREY[:3], opacity))
        marker.id, marker.pose.position = number, _point(box[:3])
        marker.scale.x, marker.scale.y, marker.scale.z = box[3:6].tolist()
        turn = marker.pose.orientation
        turn.z, turn.w = math.sin(box[6] / 2), math.cos(box[6] / 2)
        yield marker


def _in_frame(markers: list[Any], frame: str) -> Any:
    """Their stamps stay 0, which RViz reads as "the latest transform" on any clock."""
    for marker in markers:
        marker.header.frame_id = frame
    return MarkerArray(markers=markers)
