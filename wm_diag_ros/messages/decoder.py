"""Serialized messages to arrays: those of one layout are the rows of a matrix of bytes."""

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
from wm_diag_ros.messages.raw import Raw, rows_at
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
    rows: Bytes
    """A message each."""
    received: Ints
    order: Ints

    def has(self, path: str) -> bool:
        return path in self.plan.layout.leaves or path in self.plan.layout.lengths

    def numbers(self, path: str) -> NDArray[Any]:
        dtype, offsets, side_by_side = self.plan.place(path)
        (count, size), rows = self.rows.shape, self.rows
        if not len(offsets):
            return np.empty((count, 0), dtype)
        if not side_by_side:
            shape = count, size - dtype.itemsize + 1
            return np.ndarray(shape, dtype, rows, 0, (size, 1))[:, offsets]
        view = np.ndarray((count, len(offsets)), dtype, rows, offsets[0], (size, dtype.itemsize))
        return view if dtype.itemsize == 1 else view.copy()  # the copy is aligned

    def texts(self, path: str) -> Texts:
        return _texts(self.numbers(path))

    def each_text(self, path: str) -> list[Texts]:
        letters, leaf = self.numbers(path), self.plan.layout.leaves.get(path)
        ends = list(accumulate(count for _, count in leaf.runs)) if leaf else []
        return [_texts(letters[:, start:end]) for start, end in zip([0, *ends], ends, strict=False)]

    def lengths(self, path: str) -> list[int]:
        return self.plan.layout.lengths.get(path, [])

    def select(self, rows: Ints) -> _Group:
        return _Group(self.plan, self.rows[rows], self.received[rows], self.order[rows])


class Decoder:
    """`definitions` are the candidates: for each layout, the one that fits best is used."""

    def __init__(self, definitions: Sequence[Definition]) -> None:
        self._definitions = definitions
        self._last_plan: dict[int, _Plan] = {}

    def decode(self, raw: Raw) -> Decoded:
        decoded = Decoded([])
        for order in equal_rows(raw.sizes):
            size = int(raw.sizes[order[0]])
            plan, rows = self._last_plan.get(size), rows_at(raw.buffer, raw.offsets[order], size)
            while len(order):
                try:
                    plan = plan or self._plan_for(rows[0].tobytes())
                except LayoutError as error:
                    decoded.failures, decoded.why = decoded.failures + 1, str(error)
                    order, rows = order[1:], rows[1:]
                    continue
                group = _Group(plan, rows, raw.received[order], order)
                shape = rows.take(plan.shape_offsets, axis=1)
                if shape.tobytes() == plan.layout.shape_bytes * len(order):
                    decoded.groups.append(group)
                    break
                if (fits := (shape == plan.shape_bytes).all(axis=1)).any():
                    decoded.groups.append(group.select(np.flatnonzero(fits)))
                order, rows, plan = order[~fits], rows[~fits], None
        return decoded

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
