"""Serialized messages of one topic, many to a buffer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wm_diag_ros.core.arrays import Bytes, Ints


@dataclass(frozen=True)
class Raw:
    """Message i is `buffer[offsets[i]:offsets[i] + sizes[i]]`. They are in order of receipt."""

    buffer: Bytes
    offsets: Ints
    sizes: Ints
    received: Ints

    @classmethod
    def of(cls, payloads: Sequence[bytes], received: Sequence[int]) -> Raw:
        sizes = np.fromiter(map(len, payloads), np.int64, len(payloads))
        buffer = np.frombuffer(b''.join(payloads), np.uint8)
        return cls(buffer, sizes.cumsum() - sizes, sizes, np.array(received, np.int64))

    def __len__(self) -> int:
        return len(self.offsets)

    def after(self, count: int) -> Raw:
        """Without the first so many."""
        return Raw(self.buffer, self.offsets[count:], self.sizes[count:], self.received[count:])

    def payload(self, index: int) -> bytes:
        start = self.offsets[index]
        return self.buffer[start : start + self.sizes[index]].tobytes()


def rows_at(buffer: Bytes, offsets: Ints, width: int) -> Bytes:
    """A copy of the `width` bytes at each offset."""
    windows: Bytes = np.ndarray((len(buffer) - width + 1, width), np.uint8, buffer, 0, (1, 1))
    return windows[offsets]
