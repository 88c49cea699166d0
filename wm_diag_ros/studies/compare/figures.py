"""The figures that are compared. They follow from the metrics and the quantities."""

from __future__ import annotations

from typing import NamedTuple

from wm_diag_ros.core.statistics import p95
from wm_diag_ros.engine.metrics import FIRST, METRICS
from wm_diag_ros.engine.quantities import QUANTITIES, Scale

_MATTERS, _LEAST = 0.1, 0.004


class Figure(NamedTuple):
    """One number that both sides have."""

    label: str
    unit: str
    kind: str
    """Figures of one kind move together, so they count as one piece of evidence."""
    scale: Scale
    columns: tuple[str, ...] = ()
    """In predictions.csv: of the model, and perhaps of the baseline."""
    at_first_step: bool = False
    tail: bool = False

    def least(self, tolerance: float, lead: float) -> float:
        """A difference under this is far below the tolerance, and is none."""
        return float(max(_MATTERS * self.scale.margin(tolerance, lead), _LEAST * tolerance))


def _figures() -> dict[str, Figure]:
    figures = {}
    for name, one in METRICS.items():
        first, columns = one.step == FIRST, one.columns if one.errors else ()
        kind = 'one_step' if first else name
        figures[name] = Figure(
            one.title, one.unit, kind, one.scale, columns, first, one.summary is p95
        )
    for name, quantity in QUANTITIES.items():
        words, kind = name.replace('_', ' '), {'position': 'd2', 'target': 'd3'}.get(name, name)
        last = 'error_last' if name == 'position' else f'{name}_error'
        figure = Figure(words, quantity.unit, kind, quantity.scale, (last,))
        if name != 'position':
            figures[name] = figure
        figures[f'{name}_tail'] = figure._replace(label=f'{words} P95', tail=True)
        steps = (f'{name}_mean_error',)
        figures[f'{name}_steps'] = figure._replace(label=f'{words} over all steps', columns=steps)
    return figures


FIGURES = _figures()
