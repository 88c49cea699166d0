"""The nested bootstrap of a paired difference, with every replicate drawn at once.

Resampling a group m times is one multinomial draw of m times its size, and members that hold the
same outcomes are interchangeable. So the work grows with the kinds of group, not with the episodes.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from wm_diag_ros.core.arrays import Floats, Ints

REPLICATES = 10_000

Labels = Sequence[Hashable]
_Kinds = tuple[tuple[Any, int], ...]
"""Each kind of member and how many there are. A member is a difference, or a group in turn."""


def resample(
    differences: Ints, levels: Sequence[Labels], replicates: int = REPLICATES, seed: int = 0
) -> Floats:
    """The mean difference in each replicate. `levels` label the groups, outermost first."""
    kinds = _kinds(range(len(differences)), differences.tolist(), levels)
    total, count = _draw(kinds, np.ones(replicates, np.int64), np.random.default_rng(seed))
    return total / count


def _kinds(rows: Sequence[int], differences: list[int], levels: Sequence[Labels]) -> _Kinds:
    members: list[Any] = [differences[row] for row in rows]
    if levels:
        groups = defaultdict(list)
        for row in rows:
            groups[levels[0][row]].append(row)
        members = [_kinds(group, differences, levels[1:]) for group in groups.values()]
    # Sorted, so that neither the order of the rows nor the labels change the draws.
    return tuple(sorted(Counter(members).items()))


def _draw(kinds: _Kinds, times: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """The sum and the number of the differences, when the group is resampled `times` times."""
    members_left = sum(members for _, members in kinds)
    draws_left = times * members_left
    total, count = np.zeros_like(times), np.zeros_like(times)
    for kind, members in kinds:
        # A multinomial, one kind at a time, which needs no replicates x kinds array.
        share = members / members_left
        drawn = draws_left if share == 1 else rng.binomial(draws_left, share)
        part, size = (kind * drawn, drawn) if isinstance(kind, int) else _draw(kind, drawn, rng)
        total += part
        count += size
        draws_left, members_left = draws_left - drawn, members_left - members
    return total, count
