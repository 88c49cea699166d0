"""What every kind of storage file is reduced to: channels, and blocks that load on demand."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wm_diag_ros.core.arrays import Bytes, Ints

BATCH_BYTES = 8 * 2**20
MAX_BLOCK_BYTES = 512 * 2**20
"""No chunk or message may be larger, unpacked. Recorders write chunks of about 1 MiB."""

UNREADABLE = -1
"""The size of a message that could not be loaded."""

ChannelIds = NDArray[np.uint32]


class DamageError(Exception):
    """A part of a file cannot be read, though the rest may be. The text says why."""


class Channel(NamedTuple):
    """A topic as one file declares it."""

    topic: str
    type: str
    serialization: str
    definition: str
    """Empty where the bag stores none."""
    is_idl: bool = False


class Payloads(NamedTuple):
    """Serialized messages, as places in one buffer."""

    buffer: Bytes
    offsets: Ints
    sizes: Ints
    why: str = 'unreadable data'
    """If any is `UNREADABLE`."""

    @classmethod
    def of(cls, payloads: list[bytes | None]) -> Payloads:
        """Joins them into one buffer. None stands for a message that could not be loaded."""
        sizes = np.array([UNREADABLE if x is None else len(x) for x in payloads], np.int64)
        lengths = sizes.clip(min=0)
        buffer = np.frombuffer(b''.join(filter(None, payloads)), np.uint8)
        return cls(buffer, lengths.cumsum() - lengths, sizes)


class Block(NamedTuple):
    """Messages that are stored together, in the order of writing. Never empty."""

    channels: ChannelIds
    received: Ints
    load: Callable[[Ints], Payloads]
    """Takes ascending row numbers. May raise `DamageError`."""


@dataclass
class Storage:
    """What one file holds, and what it has lost."""

    kind: str
    channels: dict[int, Channel] = field(default_factory=dict)
    blocks: list[Block] = field(default_factory=list)
    is_packed: bool = False
    """The whole file is compressed."""
    declared: int = 0
    """How many messages the file says that it holds, if it says."""
    losses: list[str] = field(default_factory=list)
    """Each continues a sentence that starts with the file's name."""

    def counts(self) -> dict[int, int]:
        """Messages by channel id, whether or not the channel is defined."""
        if not self.blocks:
            return {}
        ids = np.concatenate([block.channels for block in self.blocks])
        found, counts = np.unique(ids, return_counts=True)
        return dict(zip(found.tolist(), counts.tolist(), strict=True))


def full_type_name(name: str) -> str:
    """ROS 1 and early ROS 2 bags leave out the `msg`."""
    return name.replace('/', '/msg/') if name.count('/') == 1 else name


def check_size(size: int) -> None:
    """Raises `DamageError` for a piece that is too large to load."""
    if size > MAX_BLOCK_BYTES:
        raise DamageError(f'{size} bytes in one piece, over the limit of {MAX_BLOCK_BYTES}')
