"""What the widget needs of the outside, so that it runs without ROS's graph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol


class Probes(NamedTuple):
    results: Sequence[Any] = ()
    """ProbeResult messages."""
    current: bool = False
    """False: the prober no longer stands by them."""
    can_run: bool = False
    text: str = 'No prober. Launch with probe:=true.'


class Source(Protocol):
    def monitors(self) -> list[str]:
        """Their full node names, the nearest first."""

    def watch(self, monitor: str) -> None: ...

    def take(self) -> list[Any]:
        """The Details messages that have come since the last call."""

    def probes(self) -> Probes: ...

    def run_probes(self) -> None: ...
