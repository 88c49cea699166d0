"""Error against lead as a small SVG, for a notebook. The pages' charts take 5 MB of script."""

from __future__ import annotations

import html

import numpy as np

from wm_diag_ros.diagnosis.result import Report
from wm_diag_ros.report.html.charts import GREY, marker

_LEFT, _TOP, _WIDTH, _HEIGHT = 60, 15, 380, 180


def horizon_sketch(report: Report) -> str:
    """Each model's mean position error at every step, and the baseline's."""
    lines = []
    for index, (name, result) in enumerate(report.models.items()):
        if curve := result.curves.get('position'):
            lead = result.dt * np.arange(1, len(curve.mean) + 1)
            lines.append((name, marker(index)['color'], lead, np.array(curve.mean)))
            baseline = 'baseline', GREY, lead, np.array(curve.baseline)
    if not lines:
        return ''
    lines.append(baseline)
    longest = max(float(lead[-1]) for _, _, lead, _ in lines)
    highest = max(float(np.fmax.reduce(error, initial=1e-3)) for *_, error in lines)
    bottom, right = _TOP + _HEIGHT, _LEFT + _WIDTH
    parts = [
        f'<path d="M{_LEFT} {_TOP}V{bottom}H{right}" fill="none" stroke="currentColor"/>',
        f'<text x="{_LEFT - 5}" y="{_TOP + 5}" text-anchor="end">{highest:.2g} m</text>',
        f'<text x="{_LEFT - 5}" y="{bottom}" text-anchor="end">0</text>',
        f'<text x="{right}" y="{bottom + 16}" text-anchor="end">{longest:.2g} s ahead</text>',
        f'<text x="{_LEFT + 8}" y="{_TOP + 5}">mean position error</text>',
    ]
    for row, (name, colour, lead, error) in enumerate(lines):
        x, y = _LEFT + _WIDTH * lead / longest, bottom - _HEIGHT * error / highest
        points = ' '.join(f'{a:.1f},{b:.1f}' for a, b in zip(x, y, strict=True) if np.isfinite(b))
        parts += [
            f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>',
            f'<text x="{right + 12}" y="{_TOP + 5 + 16 * row}" fill="{colour}">'
            f'{html.escape(name)}</text>',
        ]
    size = f'width="720" height="{max(bottom + 25, _TOP + 16 * len(lines))}"'
    return f'<svg {size} font-size="12" fill="currentColor">{"".join(parts)}</svg>'
