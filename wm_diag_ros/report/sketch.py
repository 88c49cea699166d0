"""Errors against the lead as a small SVG, for a notebook. The pages' charts take 5 MB of script."""

from __future__ import annotations

import html
from collections.abc import Sequence

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.diagnosis.result import Report
from wm_diag_ros.report.html.charts import GREY, marker

_LEFT, _TOP, _WIDTH, _HEIGHT = 60, 15, 380, 180
_Line = tuple[str, str, Floats, Floats]
"""Its name, colour, x and y."""


def horizon_sketch(report: Report) -> str:
    """Each model's mean position error at every step, and the baseline's."""
    lines: list[_Line] = []
    for index, (name, result) in enumerate(report.models.items()):
        if curve := result.curves.get('position'):
            lead: Floats = result.dt * np.arange(1.0, len(curve.mean) + 1)
            lines.append((name, marker(index)['color'], lead, np.array(curve.mean)))
            baseline = 'baseline', GREY, lead, np.array(curve.baseline)
    if not lines:
        return ''
    lines.append(baseline)
    longest = max(float(lead[-1]) for _, _, lead, _ in lines)
    highest = max(float(np.fmax.reduce(error, initial=1e-3)) for *_, error in lines)
    return line_sketch(lines, 'mean position error (m)', highest, longest, f'{longest:.2g} s ahead')


def line_sketch(lines: Sequence[_Line], title: str, top: float, end: float, last: str) -> str:
    """The axes reach `top`, and `end`, which reads `last`."""
    bottom, right = _TOP + _HEIGHT, _LEFT + _WIDTH
    parts = [
        f'<path d="M{_LEFT} {_TOP}V{bottom}H{right}" fill="none" stroke="currentColor"/>',
        f'<text x="{_LEFT - 5}" y="{_TOP + 5}" text-anchor="end">{top:.2g}</text>',
        f'<text x="{_LEFT - 5}" y="{bottom}" text-anchor="end">0</text>',
        f'<text x="{right}" y="{bottom + 16}" text-anchor="end">{last}</text>',
        f'<text x="{_LEFT + 8}" y="{_TOP + 5}">{title}</text>',
    ]
    for row, (name, colour, lead, error) in enumerate(lines):
        x, y = _LEFT + _WIDTH * lead / end, bottom - _HEIGHT * error / top
        points = ' '.join(f'{a:.1f},{b:.1f}' for a, b in zip(x, y, strict=True) if np.isfinite(b))
        parts += [
            f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>',
            f'<text x="{right + 12}" y="{_TOP + 5 + 16 * row}" fill="{colour}">'
            f'{html.escape(name)}</text>',
        ]
    size = f'width="720" height="{max(bottom + 25, _TOP + 16 * len(lines))}"'
    return f'<svg {size} font-size="12" fill="currentColor">{"".join(parts)}</svg>'
