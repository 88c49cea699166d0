"""Plotly's figures as plain JSON. What all of them share is in page.js."""

from __future__ import annotations

import html
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Json = dict[str, Any]

# Each of these stands out on white and on the dark theme's background.
BLUE, ORANGE, GREEN, GREY, RED = '#2b7fc9', '#d55e00', '#12966f', '#858e9a', '#dc4437'
_COLOURS = (BLUE, ORANGE, GREEN, '#c0579f', '#b07d00', '#2a9bb5', '#8a6fe0')
_SYMBOLS = ('circle', 'square', 'diamond', 'triangle-up', 'x')
_LONGEST_LABEL = 40
OFF_SCALE = 10
"""Times the usual size, from which a series would flatten the others."""


def label(text: str) -> str:
    """Plotly reads tags and entities in every label, so a user's text must pass through here."""
    if len(text) > _LONGEST_LABEL:
        text = f'{text[:12]}…{text[13 - _LONGEST_LABEL :]}'
    return html.escape(text, quote=False)


def numbers(values: ArrayLike, spec: str = '%.4g') -> list[float | None]:
    """Rounded, as digits are most of a page's data."""
    listed = np.asarray(values, np.float64).tolist()
    return [float(spec % value) if math.isfinite(value) else None for value in listed]


def places(values: ArrayLike) -> list[float | None]:
    """Times and positions, which need their thousandths however large they are."""
    return numbers(values, '%.3f')


def marker(index: int, size: int = 6) -> Json:
    """Series differ in shape as well as in colour."""
    colour, symbol = _COLOURS[index % len(_COLOURS)], _SYMBOLS[index % len(_SYMBOLS)]
    return {'color': colour, 'symbol': symbol, 'size': size}


def trace(name: str, x: ArrayLike, y: ArrayLike, mode: str, **more: Any) -> Json:
    return {'name': label(name), 'x': places(x), 'y': numbers(y), 'mode': mode, **more}


def axis(title: str, **more: Any) -> Json:
    return {'title': {'text': title}, **more}


def from_zero(title: str, **more: Any) -> Json:
    return axis(title, rangemode='tozero', **more)


def peak(values: Iterable[float | None]) -> float:
    """The largest that is known, or 0."""
    return max((one for one in values if one is not None and math.isfinite(one)), default=0.0)


def ceiling(peaks: Sequence[float], usual: float) -> float | None:
    """Where an axis must end so that the largest peaks do not flatten the rest, if anywhere."""
    fitting = [one for one in peaks if one <= OFF_SCALE * usual]
    return 1.15 * max([usual, *fitting]) if usual > 0 and len(fitting) < len(peaks) else None


def rows_axis(names: Sequence[str]) -> Json:
    """Row 0 on top. By number, since Plotly would merge equal names and read some as dates."""
    return {
        'tickvals': list(range(len(names))),
        'ticktext': [label(name) for name in names],
        'range': [len(names) - 0.5, -0.5],
        'showgrid': False,
        'zeroline': False,
        'fixedrange': True,
        'ticks': '',
        'ticklabelstandoff': 6,
    }


def whiskers(values: ArrayLike, intervals: Sequence[Sequence[float] | None]) -> Json:
    low, high = np.array([one or (math.nan, math.nan) for one in intervals], np.float64).T
    centre = np.asarray(values, np.float64)
    return {'array': numbers(high - centre), 'arrayminus': numbers(centre - low), 'width': 4}


def figure(
    data: Sequence[Json], x: Json, y: Json, height: int = 300, note: str = '', **layout: Any
) -> Json:
    """The `note` is plain text, and goes under it."""
    layout = {'xaxis': x, 'yaxis': y, 'height': height, **layout}
    return {'data': list(data), 'layout': layout, 'note': note}
