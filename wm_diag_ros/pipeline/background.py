"""Reads ahead on a second thread, so that reading overlaps with scoring."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator, Iterator
from typing import TypeVar

T = TypeVar('T')
_AHEAD = 2
"""Items that may wait. Each holds a batch in memory."""


def read_ahead(items: Iterator[T]) -> Generator[T]:
    """The same items, none of which may be None. Close it, so that the thread ends."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, items, None) for _ in range(_AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item
