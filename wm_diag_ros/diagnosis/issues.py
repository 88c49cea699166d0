"""Levels, and what a rule gives: an issue with a code. `wording` makes sentences of them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Level = Literal['ok', 'warn', 'error', 'stale']
LEVELS: tuple[Level, ...] = ('ok', 'warn', 'error', 'stale')
"""In the order, and with the numbers, of DiagnosticStatus."""
SEVERITY: dict[Level, int] = {'ok': 0, 'warn': 1, 'stale': 2, 'error': 3}
"""What is known to be wrong outranks what could not be judged."""


def worst(levels: Iterable[Level]) -> Level:
    """The most severe of them. Of none at all, nothing is known: that is `stale`."""
    return max(levels, key=SEVERITY.__getitem__, default='stale')


@dataclass(frozen=True)
class Issue:
    """One breach of one rule."""

    code: str
    level: Level
    value: float = math.nan
    bound: float = math.nan
    facts: Mapping[str, Any] = field(default_factory=dict)
    """Whatever else its sentence quotes."""
    sentence: str = ''
    """The key of that sentence, where several codes share one."""
    metric: str = ''
    """The metric whose level it sets, if any."""
    when: float | None = None
    """The flight time at which its alarm began. None for an issue of the whole flight."""
    until: float | None = None
    """When that alarm ended, if it has."""
