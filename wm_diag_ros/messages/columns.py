"""Messages that come as arrays already, from a ULog or a CSV."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wm_diag_ros.core.arrays import Ints
from wm_diag_ros.messages.raw import Raw
from wm_diag_ros.messages.records import Texts, UnusableError


@dataclass(frozen=True)
class Columns:
    """Adapters read it as they read decoded messages. Each field is (messages, elements)."""

    received: Ints
    fields: Mapping[str, NDArray[Any]]

    def __len__(self) -> int:
        return len(self.received)

    @property
    def order(self) -> Ints:
        return np.arange(len(self))

    def has(self, path: str) -> bool:
        return path in self.fields

    def numbers(self, path: str) -> NDArray[Any]:
        if path not in self.fields:
            raise UnusableError(f'they have no field {path}')
        return self.fields[path].copy()

    def texts(self, path: str) -> Texts:
        return [''], np.zeros(len(self), np.int64)

    def each_text(self, path: str) -> list[Texts]:
        return []

    def lengths(self, path: str) -> list[int]:
        return []

    def select(self, rows: Ints) -> Columns:
        return Columns(self.received[rows], {key: one[rows] for key, one in self.fields.items()})


Messages = Raw | Columns
