"""Serialized messages to arrays: one NumPy gather a field, for all messages of a layout."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wm_diag_ros.core.arrays import Bytes, Ints
from wm_diag_ros.messages.definition import Definition
from wm_diag_ros.messages.layout import Layout, LayoutError
from wm_diag_ros.messages.raw import Raw
from wm_diag_ros.messages.records import Decoded, Texts, UnusableError

MAX_TEXT = 200
_MAX_CACHED = 512


class _Plan:
    """A layout, with what has been worked out about reading it."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.shape_offsets = np.array(layout.shape_offsets, np.int64)
        self.shape_bytes = np.frombuffer(layout.shape_bytes, np.uint8)
        self._places: dict[str, tuple[np.dtype[Any], Ints | range, bool]] = {}

    def place(self, path: str) -> tuple[np.dtype[Any], Ints | range, bool]:
        """The type and offsets of a field's elements, and whether they are side by side."""
        if path not in self._places:
            leaves = [
                leaf
                for name, leaf in self.layout.leaves.items()
                if name == path or name.startswith(f'{path}.')
            ]
            codes = {leaf.code for leaf in leaves}
            in_empty_sequence = any(
                f'{path}.'.startswith(f'{name}.') and not any(lengths)
                for name, lengths in self.layout.lengths.items()
            )
            if len(codes) > 1 or not (codes or in_empty_sequence):
                raise UnusableError(f'its definition has no field {path} of the usual kind')
            dtype = np.dtype(self.layout.byte_order + (codes.pop() if codes else 'f8'))
            runs = sorted(run for leaf in leaves for run in leaf.runs)
            # One run stays a range, since an image's offsets would be larger than the image.
            parts = [range(at, at + dtype.itemsize * count, dtype.itemsize) for at, count in runs]
            offsets = parts[0] if len(parts) == 1 else np.fromiter(chain(*parts), np.int64)
            adjacent = len(parts) == 1 or bool((np.diff(offsets) == dtype.itemsize).all())
            self._places[path] = dtype, offsets, adjacent
        return self._places[path]


@dataclass
class _Group:
    plan: _Plan
    buffer: Bytes
    starts: Ints
    received: Ints
    order: Ints
    stride: int
    """From one message to the next, if they lie back to back; else 0."""

    def has(self, path: str) -> bool:
        return path in self.plan.layout.leaves or path in self.plan.layout.lengths

    def numbers(self, path: str) -> NDArray[Any]:
        dtype, offsets, side_by_side = self.plan.place(path)
        if not len(offsets):
            return np.empty((len(self.starts), 0), dtype)
        if side_by_side and self.stride:
            shape, strides = (len(self.starts), len(offsets)), (self.stride, dtype.itemsize)
            return np.ndarray(shape, dtype, self.buffer, int(offsets[0]), strides).copy()
        if side_by_side:
            runs = self._at_every_byte(np.dtype((np.void, dtype.itemsize * len(offsets))))
            elements = runs[self.starts + offsets[0]].view(dtype)
        else:
            elements = self._at_every_byte(dtype)[self.starts[:, None] + offsets]
        return np.reshape(elements, (len(self.starts), -1))

    def _at_every_byte(self, dtype: np.dtype[Any]) -> NDArray[Any]:
        return np.ndarray((len(self.buffer) - dtype.itemsize + 1,), dtype, self.buffer, 0, (1,))

    def texts(self, path: str) -> Texts:
        return _texts(self.numbers(path))

    def each_text(self, path: str) -> list[Texts]:
        letters, leaf = self.numbers(path), self.plan.layout.leaves.get(path)
        ends = list(accumulate(count for _, count in leaf.runs)) if leaf else []
        return [_texts(letters[:, start:end]) for start, end in zip([0, *ends], ends, strict=False)]

    def lengths(self, path: str) -> list[int]:
        return self.plan.layout.lengths.get(path, [])

    def select(self, rows: Ints) -> _Group:
        return _Group(
            self.plan, self.buffer, self.starts[rows], self.received[rows], self.order[rows], 0
        )


class Decoder:
    """`definitions` are the candidates: for each layout, the one that fits best is used."""

    def __init__(self, definitions: Sequence[Definition]) -> None:
        self._definitions = definitions
        self._last_plan: dict[int, _Plan] = {}

    def decode(self, raw: Raw) -> Decoded:
        if whole := self._as_last_time(raw):
            return Decoded([whole])
        decoded = Decoded([])
        for rows in equal_rows(raw.sizes):
            size = int(raw.sizes[rows[0]])
            plan = self._last_plan.get(size)
            while len(rows):
                if plan is None:
                    try:
                        plan = self._plan_for(raw.payload(rows[0]))
                    except LayoutError as error:
                        decoded.failures, decoded.why = decoded.failures + 1, str(error)
                        rows = rows[1:]
                        continue
                shape = raw.buffer[raw.offsets[rows, None] + plan.shape_offsets]
                fits = (shape == plan.shape_bytes).all(axis=1)
                if len(order := rows[fits]):
                    decoded.groups.append(
                        _Group(plan, raw.buffer, raw.offsets[order], raw.received[order], order, 0)
                    )
                rows, plan = rows[~fits], None
        return decoded

    def _as_last_time(self, raw: Raw) -> _Group | None:
        """A live batch is so small that each call counts, and nearly always of a known layout."""
        count, size = len(raw), len(raw.buffer) // max(len(raw), 1)
        plan = self._last_plan.get(size)
        if plan is None or (raw.sizes != size).any() or raw.offsets[-1] != (count - 1) * size:
            return None
        if len(raw.buffer) != count * size or (raw.offsets[1:] < raw.offsets[:-1]).any():
            return None
        shape = raw.buffer.reshape(count, size).take(plan.shape_offsets, axis=1)
        if shape.tobytes() != plan.layout.shape_bytes * count:
            return None
        return _Group(plan, raw.buffer, raw.offsets, raw.received, np.arange(count), size)

    def _plan_for(self, payload: bytes) -> _Plan:
        if len(self._last_plan) > _MAX_CACHED:
            self._last_plan.clear()
        fitting, errors = [], []
        for definition in self._definitions:
            try:
                fitting.append(Layout(definition, payload))
            except LayoutError as error:
                errors.append(error)
        if not fitting:
            raise errors[0]
        plan = self._last_plan[len(payload)] = _Plan(min(fitting, key=lambda one: one.spare))
        return plan


def equal_rows(keys: NDArray[Any]) -> list[Ints]:
    if not len(keys):
        return []
    if (keys == keys[0]).all():
        return [np.arange(len(keys))]
    order = np.argsort(keys, kind='stable')
    return np.split(order, np.flatnonzero(keys[order][1:] != keys[order][:-1]) + 1)


def _texts(letters: Bytes) -> Texts:
    letters = letters[:, :MAX_TEXT]
    first = letters[0].tobytes()
    if letters.tobytes() == first * len(letters):
        return [_text(first)], np.zeros(len(letters), np.int64)
    distinct, index = np.unique(letters, axis=0, return_inverse=True)
    return [_text(row.tobytes()) for row in distinct], index.ravel()


@lru_cache(maxsize=256)
def _text(letters: bytes) -> str:
    """Fit to be shown: no terminator, and no control characters."""
    text = letters.partition(b'\0')[0].decode(errors='replace')
    return ''.join(letter if letter.isprintable() else '\ufffd' for letter in text)
