"""Small drawings of paths, to scale. They are plain SVG, since a page may hold a hundred."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import Floats

_WIDTH, _MARGIN = 200, 12
_LEAST_SPAN = 0.05
"""Metres across, so that a hover's noise does not fill the drawing."""
_FAR = 1e4
"""Units of the drawing. Browsers lose shapes that reach much further."""


class Sketch(NamedTuple):
    """In the units of the drawing, which is 200 wide."""

    view: str
    height: int
    lines: dict[str, list[list[float]]]
    """By style."""
    solids: list[list[list[float]]]
    per_metre: float
    ruler: float
    """A round number of metres."""


def scale_for(views: Sequence[Floats], height: int) -> float:
    """The units a metre at which each of these sets of points, (N, 2), fits its drawing."""
    span = np.max([np.ptp(_finite(points), axis=0) for points in views], axis=0)
    room = np.array([_WIDTH, height]) - 2 * _MARGIN
    return float((room / np.maximum(span, _LEAST_SPAN)).min())


def sketch(
    view: str,
    lines: Mapping[str, Floats],
    around: Floats,
    per_metre: float,
    height: int,
    solids: Sequence[Floats] = (),
) -> Sketch:
    """Centred on the points `around`. All points are (N, 2) in metres, to the right and up."""
    around = _finite(around)
    centre = (around.min(axis=0) + around.max(axis=0)) / 2

    def placed(points: Floats) -> list[list[float]]:
        offset = np.clip((points - centre) * per_metre, -_FAR, _FAR) * [1, -1]
        found: list[list[float]] = (offset + np.array([_WIDTH, height]) / 2).round(1).tolist()
        return found

    known = {style: line[np.isfinite(line).all(axis=1)] for style, line in lines.items()}
    drawn = {style: placed(line) for style, line in known.items() if len(line)}
    most = _WIDTH / 3 / per_metre
    decade = 10.0 ** math.floor(math.log10(most))
    ruler = max(decade * digit for digit in (1, 2, 5) if digit == 1 or decade * digit <= most)
    return Sketch(view, height, drawn, [placed(one) for one in solids], per_metre, ruler)


def _finite(points: Floats) -> Floats:
    known: Floats = points[np.isfinite(points).all(axis=1)]
    return known if len(known) else np.zeros((1, 2))
