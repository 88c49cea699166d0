"""Which vehicle a topic belongs to, as far as its name tells."""

from __future__ import annotations

import re
from collections.abc import Iterable

_STACK = re.compile(r'(?<=/)(played/.*|(fmu|mavros|sim|world_model)/.*|odom(etry)?)$')
"""What flight stacks, and our own nodes, put behind a vehicle's namespace."""


def is_of_a_stack(topic: str) -> bool:
    """Then its vehicle is certain. Any other folder may as well be a sensor's or a planner's."""
    return bool(_STACK.search(topic))


def vehicle_of(topic: str) -> str:
    """Its namespace, with the last slash: `/px4_1/` for `/px4_1/fmu/out/vehicle_odometry`."""
    found = _STACK.search(topic)
    return topic[: found.start() if found else topic.rfind('/') + 1]


def other_vehicles(state: str | None, states: Iterable[str]) -> tuple[str, ...]:
    """The namespaces that have a state of their own, and do not hold ours."""
    vehicles = {vehicle_of(topic) for topic in states if is_of_a_stack(topic)}
    return tuple(one for one in vehicles if state and one and not state.startswith(one))
