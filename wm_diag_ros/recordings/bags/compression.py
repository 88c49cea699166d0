"""Unpacking, with memory that follows the real output and never a declared size."""

from __future__ import annotations

from collections.abc import Iterator
from io import BytesIO
from typing import BinaryIO

import numpy as np

from wm_diag_ros.core.arrays import Flags
from wm_diag_ros.messages.raw import rows_at
from wm_diag_ros.recordings.bags.storage import DamageError, Payloads, check_size

ZSTD_MAGIC = b'\x28\xb5\x2f\xfd'
_PIECE_BYTES = 2**20


def unpack(compression: str, packed: bytes, size: int, *, is_cut: bool = False) -> bytes:
    """The `size` bytes that `packed` holds or, if it is cut, those that can be had."""
    check_size(size)
    pieces = []
    total = 0
    try:
        for piece in unpacked_pieces(compression, BytesIO(packed)):
            pieces.append(piece)
            total += len(piece)
            if total > size:
                break
    except DamageError:
        if not is_cut:
            raise
    if total > size or (total < size and not is_cut):
        raise DamageError('a chunk is not of its declared size')
    return b''.join(pieces)


def unpacked_pieces(compression: str, packed: BinaryIO) -> Iterator[bytes]:
    """A cut zstd stream just ends early: its content has to show the cut."""
    failures: tuple[type[Exception], ...] = (OSError, EOFError, RuntimeError)
    if compression == 'zstd':
        import zstandard

        read = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True).read
        failures = (zstandard.ZstdError,)
    elif compression == 'lz4':
        import lz4.frame

        read = lz4.frame.LZ4FrameFile(packed).read1
    elif compression == 'bz2':
        import bz2

        read = bz2.BZ2File(packed).read1
    else:
        raise DamageError(f'unknown compression {compression[:20]!r}')
    try:
        while piece := read(_PIECE_BYTES):
            yield piece
    except failures as error:
        raise DamageError(f'{compression} data does not unpack: {error}') from error


def packed_messages(payloads: Payloads) -> Flags:
    """Which messages are zstd frames. CDR starts with a zero, so it cannot be mistaken."""
    packed: Flags = payloads.sizes >= len(ZSTD_MAGIC)
    packed[packed.copy()] = payloads.buffer[payloads.offsets[packed]] == ZSTD_MAGIC[0]
    if packed.any():
        starts = rows_at(payloads.buffer, payloads.offsets[packed], len(ZSTD_MAGIC))
        packed[packed.copy()] = starts.view('<u4')[:, 0] == np.frombuffer(ZSTD_MAGIC, '<u4')
    return packed


def unpack_messages(payloads: Payloads) -> Payloads:
    """Unpacks those that are zstd frames. One that fails becomes `UNREADABLE`."""
    packed = packed_messages(payloads)
    if not packed.any():
        return payloads
    import zstandard

    decompressor = zstandard.ZstdDecompressor()
    data = payloads.buffer.tobytes()
    messages: list[bytes | None] = []
    total = 0
    for start, size, is_packed in zip(
        payloads.offsets.tolist(), payloads.sizes.tolist(), packed.tolist(), strict=True
    ):
        message = data[start : start + size] if size >= 0 else None
        if message and is_packed:
            try:
                declared = zstandard.frame_content_size(message)
                if 0 <= declared <= _PIECE_BYTES:
                    message = decompressor.decompress(message)
                else:
                    message = _whole_frame(message)
            except (zstandard.ZstdError, DamageError):
                message = None
        total += len(message or b'')
        check_size(total)
        messages.append(message)
    return Payloads.of(messages)._replace(why=payloads.why)


def _whole_frame(frame: bytes) -> bytes:
    content = bytearray()
    for piece in unpacked_pieces('zstd', BytesIO(frame)):
        check_size(len(content) + len(piece))
        content += piece
    if not content:
        raise DamageError('a message unpacks to nothing')
    return bytes(content)
