"""Stretches of the table of scores. A rule judges many at once, or the monitor's newest one."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import NEVER, SECOND, Floats, Ints, rising_order
from wm_diag_ros.core.statistics import mean
from wm_diag_ros.diagnosis.issues import LEVELS, Issue
from wm_diag_ros.engine.evidence import LIVE_OCCLUSIONS, Evidence
from wm_diag_ros.engine.metrics import END, FIRST, OCCLUSION, Metric
from wm_diag_ros.engine.shelf import release
from wm_diag_ros.settings import Settings

_CELLS_AT_ONCE = 2**18


class Windows:
    """The rows that became known in the `length` before each of `ends`, in flight time.

    Without `ends` there is one window, the whole flight. Every result has a row for each window.
    """

    def __init__(
        self,
        evidence: Evidence,
        settings: Settings,
        state_period: float,
        ends: Ints | None = None,
        length: Ints | int = NEVER,
    ) -> None:
        self.evidence = evidence
        self.settings = settings
        self.state_period = state_period
        self.is_whole = ends is None
        self.ends: Ints = np.array([NEVER // 2]) if ends is None else ends
        self.length = length
        self._rows: dict[int, tuple[Ints | slice, Ints, Ints]] = {}
        self._edges: dict[int, tuple[Ints, Ints]] = {}
        self._leads: dict[int, Floats] = {}
        self._bands: dict[str, tuple[Floats, Floats, Floats] | None] = {}
        self._summaries: dict[str, Floats | None] = {}

    def rows(self, step: int) -> tuple[Ints | slice, Ints, Ints]:
        """The order in which the errors at this step became known, and each window's part of it."""
        if step not in self._rows:
            if step == OCCLUSION:
                due = np.array([one.time * SECOND for one in self.evidence.reacquisitions])
            else:
                due = self.evidence.scores.due(step)
            order = rising_order(due)
            first, stop = due[order].searchsorted([self.ends - self.length, self.ends], 'right')
            if step == OCCLUSION and not self.is_whole:
                first = np.maximum(stop - LIVE_OCCLUSIONS, 0)
            self._rows[step] = order, first, stop
        return self._rows[step]

    def halves(self) -> tuple[Windows, Windows]:
        """The older and the newer part of each window, with a gap that one event cannot span."""
        last = np.array([self.evidence.scores.due(END).max()])
        ends, length = (last, int(last[0])) if self.is_whole else (self.ends, self.length)
        part, same = length * 9 // 20, (self.evidence, self.settings, self.state_period)
        return Windows(*same, ends - length + part, part), Windows(*same, ends, part)

    def size(self, step: int) -> Ints:
        """The number of rows."""
        _, first, stop = self.rows(step)
        return stop - first

    @cached_property
    def evidence_seconds(self) -> Floats:
        """How much flight the rows speak for. None speaks for more than a second, or for a gap."""
        order, first, stop = self.rows(FIRST)
        due = self.evidence.scores.due(FIRST)[order]
        covered = np.append(0, np.minimum(np.diff(due), SECOND).cumsum())
        seconds: Floats = (covered[stop - 1] - covered[np.minimum(first, stop - 1)]) / SECOND
        return seconds

    def lead(self, step: int) -> Floats:
        """The mean seconds from a start to this step."""
        if step not in self._leads:
            self._leads[step] = self.mean(self.evidence.scores.lead[:, step] / SECOND, step)
        return self._leads[step]

    def bands(self, name: str) -> tuple[Floats, Floats, Floats] | None:
        """(windows, bands): the mean error, that of its measure, and the seconds ahead."""
        if name not in self._bands:
            self._bands[name], scores = None, self.evidence.scores
            if (column := scores.column(f'{name}_bands')) is not None:
                found, steps = self.mean(column, END), scores.column('steps')
                share = np.minimum(
                    2.0 ** np.arange(column.shape[2]) / self.mean(steps, END)[:, None], 1
                )
                self._bands[name] = found[:, 0], found[:, 1], share * self.lead(END)[:, None]
        return self._bands[name]

    def mean(self, column: Any, step: int) -> Floats:
        """Of a column of any shape, leaving out NaN. NaN where nothing is left."""
        if parts := _in_parts(column):
            return np.stack([self.mean(one, step) for one in parts], 1)
        total = self._reduce(np.add, column, step)
        count: Any = self.size(step).reshape(-1, *[1] * (column.ndim - 1))
        if (np.isnan(total) & (count > 0)).any():
            missing = np.isnan(column)
            count = count - self._reduce(np.add, missing, step)
            total = self._reduce(np.add, np.where(missing, 0, column), step)
        found: Floats = total / np.where(count > 0, count, np.nan)
        return found

    def highest(self, column: Any, step: int) -> Floats:
        """As `mean`."""
        if parts := _in_parts(column):
            return np.stack([self.highest(one, step) for one in parts], 1)
        return self._reduce(np.fmax, column, step)

    def summary(self, metric: Metric) -> Floats | None:
        """(windows, MODEL and BASELINE)."""
        if metric.name not in self._summaries:
            errors = self.evidence.errors(metric)
            self._summaries[metric.name] = None if errors is None else self._sum_up(metric, errors)
        return self._summaries[metric.name]

    def _sum_up(self, metric: Metric, errors: Floats) -> Floats:
        if metric.summary is mean:
            return self.mean(errors[:, :2], metric.step)
        order, first, stop = self.rows(metric.step)
        found = []
        for column in errors[order].T[:2]:
            known = ~np.isnan(column)
            values, place = column[known], np.append(0, known.cumsum())
            spans = zip(place[first].tolist(), place[stop].tolist(), strict=True)
            found.append([metric.summary(values[a:b]) if a < b else math.nan for a, b in spans])
        return np.array(found).T

    def _reduce(self, how: np.ufunc, column: Any, step: int) -> Floats:
        order, first, stop = self.rows(step)
        column = column[order]
        result = np.full((len(first), *column.shape[1:]), np.nan)
        filled = np.flatnonzero(stop > first)
        if len(filled) <= 2:
            for i in filled.tolist():
                result[i] = how.reduce(column[first[i] : stop[i]], dtype=np.float64)
            return result
        # Windows overlap, so the rows between their edges are reduced first, and only once.
        if step not in self._edges:
            spans = np.column_stack([first, stop])[filled].ravel()
            is_edge = np.bincount(spans) > 0
            self._edges[step] = np.flatnonzero(is_edge), (is_edge.cumsum() - 1)[spans]
        edges, spans = self._edges[step]
        pieces = how.reduceat(column[: edges[-1]], edges[:-1], dtype=np.float64)
        result[filled] = how.reduceat(np.concatenate([pieces, pieces[:1]]), spans)[::2]
        return result


def _in_parts(column: Any) -> list[Any]:
    """Those of a large column with several values a row. Each then fits in the cache."""
    release()
    return list(column.swapaxes(0, 1)) if column.size > _CELLS_AT_ONCE and column.ndim > 1 else []


class Check(NamedTuple):
    """What a rule finds: a value against its bounds. Arrays are (windows,) or (windows, cases).

    The other fields are those of the `Issue` that it gives where the value is over a bound.
    """

    code: str
    value: Floats
    warn: Floats | float
    error: Floats | float = math.inf
    facts: Mapping[str, Any] = {}
    sentence: str = ''
    metric: str = ''

    def levels(self) -> Ints:
        """Of each window and case, as an index into `LEVELS`."""
        return np.where(self.value > self.error, 2, self.value > self.warn)

    def issue(self, windows: Ints | list[int]) -> Issue:
        """The worst breach in these windows, of which one at least must have one."""

        def part(values: Any) -> Any:
            return np.broadcast_to(values, self.value.shape)[windows].ravel()

        levels = part(self.levels())
        level = int(levels.max())
        value, bound = part(self.value), part(self.error if level == 2 else self.warn)
        at = int(np.where(levels == level, value / np.maximum(bound, 1e-9), -np.inf).argmax())
        facts = {
            k: float(part(v)[at]) if isinstance(v, np.ndarray) else v for k, v in self.facts.items()
        }
        figures = float(value[at]), float(bound[at])
        return Issue(self.code, LEVELS[level], *figures, facts, self.sentence, self.metric)
