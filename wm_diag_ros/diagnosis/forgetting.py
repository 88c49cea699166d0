"""Does the model's target stop when it is out of sight?"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from wm_diag_ros.diagnosis.attribution import Attribution
from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.engine.occlusions import Reacquisition

_FEWEST = 3
_CLEAR_MOVE = 0.3
_MOST_KEPT, _HARDLY_ANY = 0.6, 0.25


def attribute_forgetting(occlusions: Sequence[Reacquisition]) -> Attribution:
    """Names `forget` if the hidden target falls behind over these occlusions."""
    return _attributed(tuple(occlusions))


@lru_cache(maxsize=64)  # live, the same occlusions are judged on every tick
def _attributed(occlusions: tuple[Reacquisition, ...]) -> Attribution:
    """Against the line, since no tracker follows a target that turns while it is hidden."""
    if not occlusions:
        return Attribution([], [])
    if len(occlusions) < _FEWEST:
        return Attribution([], [f'It takes {_FEWEST} occlusions to tell whether it forgets.'])
    rows = np.array(
        [(o.frozen, o.believed_along, o.line_along, o.error, o.baseline) for o in occlusions]
    )
    moved, believed, line, error, baseline = rows.T
    if line.mean() < _CLEAR_MOVE:
        return Attribution([], ['The hidden target hardly moves on, so forgetting cannot be told.'])
    kept = float(believed @ moved / (line @ moved))
    doubt = float(np.sqrt(((believed - kept * line) ** 2 * moved**2).sum()) / (line @ moved))
    doubt *= len(rows) / (len(rows) - 2)
    # A good tracker also holds back, where that beats the line.
    most = _MOST_KEPT if error.sum() > baseline.sum() else _HARDLY_ANY
    if kept > most or kept + 2 * doubt > 1:
        return Attribution([], [])
    # Undoing it gives the line. Where that is no better, forgetting has no share to claim.
    share = 1 - float(baseline @ baseline / (error @ error))
    followed = max(believed @ moved / (moved @ moved), 0)
    text = (
        f'over {len(rows)} occlusions its target moves {followed:.0%} '
        'as far as the real one' + f' ({share:.0%} of the squared error in D3)' * (share > 0)
    )
    return Attribution(
        [
            replace(
                Finding.of('forget', text, 1 - kept, 'share lost'),
                share=share if share > 0 else None,
            )
        ],
        [],
    )
