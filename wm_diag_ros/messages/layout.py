"""Where each field lies in one serialized message, worked out from its definition."""

from __future__ import annotations

import struct
from dataclasses import dataclass, field

from wm_diag_ros.messages.definition import SCALAR, SEQUENCE, Definition

MAX_FIELDS = 200_000
_MAX_DEPTH = 32

PRIMITIVES = {
    'bool': 'u1',
    'byte': 'u1',
    'char': 'u1',
    **{f'int{8 * size}': f'i{size}' for size in (1, 2, 4, 8)},
    **{f'uint{8 * size}': f'u{size}' for size in (1, 2, 4, 8)},
    'float32': 'f4',
    'float64': 'f8',
}


class LayoutError(Exception):
    """The bytes are not a message of this definition."""


@dataclass
class Leaf:
    """A primitive field. It lies in several places if it is inside an array of messages."""

    code: str
    """A NumPy type without its byte order; `u1` for text."""
    runs: list[tuple[int, int]] = field(default_factory=list)
    """Offset and number of elements."""


class Layout:
    """It holds for every message of the same size with the same bytes at `shape_offsets`."""

    def __init__(self, definition: Definition, payload: bytes) -> None:
        self.leaves: dict[str, Leaf] = {}
        self.lengths: dict[str, list[int]] = {}
        """Of each sequence."""
        self.shape_offsets: list[int] = []
        self.byte_order = '<'
        self._definition = definition
        self._payload = payload
        self._is_cdr = definition.encoding == 'cdr'
        self._offset = self._visited = 0
        if self._is_cdr:
            if payload[:2] not in (b'\0\0', b'\0\1'):
                raise LayoutError('it is not plain CDR')
            self.byte_order = '<' if payload[1] else '>'
            self.shape_offsets += [0, 1]
            self._offset = 4
        self._walk(definition.type, '', 0)
        self.spare = len(payload) - self._offset
        # Writers pad to four bytes, and rclpy's serializer overestimates each sequence.
        if self.spare > 3 + 8 * sum(map(len, self.lengths.values())):
            raise LayoutError(f'it has {len(payload)} bytes where {self._offset} are expected')
        self.shape_bytes = bytes(payload[offset] for offset in self.shape_offsets)
        del self._payload

    def _walk(self, message_type: str, prefix: str, depth: int) -> None:
        if depth > _MAX_DEPTH or message_type not in self._definition.fields:
            raise LayoutError(f'its definition does not say what {message_type} is')
        for name, kind, length in self._definition.fields[message_type]:
            path = prefix + name
            count = 1 if length == SCALAR else length
            if length == SEQUENCE:
                count = self._read_length()
                self.lengths.setdefault(path, []).append(count)
            self._visited += 1 if kind in PRIMITIVES else count
            if self._visited > MAX_FIELDS:
                raise LayoutError(f'it has over {MAX_FIELDS:,} fields')
            if kind in PRIMITIVES:
                self._place(path, PRIMITIVES[kind], count)
                continue
            for _ in range(count):
                if kind == 'string':
                    self._place(path, 'u1', self._read_length())
                else:
                    self._walk(kind, f'{path}.', depth + 1)

    def _place(self, path: str, code: str, count: int) -> None:
        start = self._advance(int(code[1]), count)
        self.leaves.setdefault(path, Leaf(code)).runs.append((start, count))

    def _read_length(self) -> int:
        start = self._advance(4, 1)
        self.shape_offsets += range(start, start + 4)
        length: int = struct.unpack_from(f'{self.byte_order}I', self._payload, start)[0]
        if length > len(self._payload):
            raise LayoutError(f'it has {len(self._payload)} bytes, and a field of {length:,}')
        return length

    def _advance(self, size: int, count: int) -> int:
        if self._is_cdr and count:
            self._offset += (4 - self._offset) % size  # alignment counts from after the header
        start = self._offset
        self._offset += size * count
        if self._offset > len(self._payload):
            raise LayoutError(f'it ends early, after {len(self._payload)} bytes')
        return start
