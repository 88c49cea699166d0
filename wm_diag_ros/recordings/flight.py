"""A flight as the Python API takes it: a recording on disk, or arrays."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from wm_diag_ros.recordings.formats import open_recording
from wm_diag_ros.recordings.in_memory import InMemory
from wm_diag_ros.recordings.recording import Recording
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.given import Given, as_keys
from wm_diag_ros.settings.keys import from_keys

EXAMPLES = {'example:px4': Path(__file__).parents[1] / 'data' / 'px4_flight.mcap'}
"""The flights that come with the package, by the name that stands in for their path."""


class Flight:
    """One flight, or a set of episodes. Make it with `load` or `Flight.from_arrays`.

    Attributes:
        name: What results call it.
        settings: The settings that it was loaded with, as dotted keys.
    """

    def __init__(self, name: str, path: Path | None, settings: Given = None) -> None:
        self.name = name
        self.settings = as_keys(settings)
        self.path = path and EXAMPLES.get(name, path.absolute())
        self.keeps = False
        """Whether a table or a ULog stays in memory once it is read."""
        self._kept: tuple[object, Recording] | None = None

    @classmethod
    def from_arrays(
        cls,
        *,
        t: Any,
        position: Any,
        velocity: Any = None,
        actions: Any = None,
        orientation_xyzw: Any = None,
        angular_velocity: Any = None,
        target_position: Any = None,
        landed: Any = None,
        episode: Any = None,
        signals: Mapping[str, Any] | None = None,
        name: str = 'arrays',
        settings: Given = None,
    ) -> Flight:
        """Makes a flight of NumPy arrays or tensors, in SI units, world ENU and body FLU.

        Each array has a row for each time. With one more leading axis, they hold episodes.

        Args:
            t: The times, in seconds.
            position: (T, 3).
            velocity: (T, 3), in the world frame. Without it, it is estimated from the positions.
            actions: (T, width). Row i is the command in force from `t[i]` on.
            orientation_xyzw: (T, 4).
            angular_velocity: (T, 3), in the body frame.
            target_position: (T, 3), with NaN while the target is hidden.
            landed: (T,), true on the ground, where nothing is scored.
            episode: (T,), a label for each row. The episodes are judged as one pool.
            signals: Further signals by name, each (T,) or (T, width). A camera's frames are
                (T, height, width) in metres, or (T, height, width, 3) uint8.
            name: What results call the flight.
            settings: As for `audit`. They hold whenever this flight is used.

        Returns:
            The flight. It has its own copy of the arrays.

        Raises:
            InputError: If the arrays do not fit together.
        """
        from wm_diag_ros.recordings.tables.arrays import from_arrays

        arrays = {
            't': t,
            'position': position,
            'velocity': velocity,
            'actions': actions,
            'orientation_xyzw': orientation_xyzw,
            'angular_velocity': angular_velocity,
            'target_position': target_position,
            'landed': landed,
            'episode': episode,
            'signals': signals,
        }
        flight = cls(name, None, settings)
        given = {key: array for key, array in arrays.items() if array is not None}
        flight._kept = None, from_arrays(given, from_keys(flight.settings))
        return flight

    @property
    def duration(self) -> float:
        """In seconds, if it is in memory. A file would have to be read first, and has inf."""
        return self._kept[1].duration if self._kept else math.inf

    @contextlib.contextmanager
    def open(self, settings: Settings) -> Iterator[Recording]:
        """The recording, read as these settings say."""
        read_by = settings.state, settings.command, settings.target, settings.signals
        if self._kept and (self.path is None or self._kept[0] == read_by):
            yield self._kept[1]
            return
        assert self.path
        # Messages quote the path, so it is opened as it was typed where that still leads to it.
        typed = Path(self.name)
        with open_recording(typed if typed.absolute() == self.path else self.path, settings) as one:
            if self.keeps and isinstance(one, InMemory):
                self._kept = read_by, one
            yield one

    def __getstate__(self) -> dict[str, Any]:
        # A worker reads the file for itself.
        return {**vars(self), '_kept': None if self.path else self._kept}

    def __repr__(self) -> str:
        return f'Flight({self.name!r})'
