"""Calls that are made in order on a second thread, so that scoring overlaps with reading."""

from __future__ import annotations

import contextlib
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

_AHEAD = 2
"""Calls that may wait. Each holds a batch in memory."""


@contextlib.contextmanager
def in_background(*, wanted: bool) -> Iterator[Callable[..., None]]:
    """Yields `later(function, *arguments)`. Every call is done, or has raised, by the end."""
    if not wanted:
        yield lambda function, *arguments, **keywords: function(*arguments, **keywords)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    calls: deque[Future[Any]] = deque()

    def later(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> None:
        calls.append(thread.submit(function, *arguments, **keywords))
        if len(calls) > _AHEAD:
            calls.popleft().result()

    with ThreadPoolExecutor(1) as thread:
        yield later
        for call in calls:
            call.result()
