"""One flight of one arm, and the standard ways in which it fails."""

from __future__ import annotations

import re
from typing import NamedTuple

_SPELLINGS = {
    'collision': 'collisions collide collided crash crashed',
    'timeout': 'timeouts timedout timelimit outoftime',
    'fall': 'falls fell fallen',
    'target_lost': 'losttarget targetloss lossoftarget',
    'planner_stuck': 'stuck stuckplanner planningstuck',
}
FAILURE_CODES = tuple(_SPELLINGS)
UNSPECIFIED = 'unspecified'
_CODES = {
    spelling: code
    for code, others in _SPELLINGS.items()
    for spelling in (code.replace('_', ''), *others.split())
}


class Trial(NamedTuple):
    """A label that the file does not give is empty."""

    arm: str
    episode_id: str
    success: bool
    environment: str = ''
    training_seed: str = ''
    evaluation_seed: str = ''
    vehicle: str = ''
    steps: int | None = None
    failure_code: str = ''
    place: str = ''


def squeezed(text: str) -> str:
    """Without letter case, spaces and punctuation."""
    return re.sub(r'[\W_]', '', text.casefold())


def standard_code(text: str) -> str:
    """The standard failure code that `text` spells, or else `text`."""
    return _CODES.get(squeezed(text), text)
