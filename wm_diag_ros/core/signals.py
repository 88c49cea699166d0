"""The signals that a flight can carry. A new one is a line in `SIGNALS`."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Floats, Ints
from wm_diag_ros.core.track import Track

_HELD_FOR = 5 * SECOND
_VOLTAGE = {
    'sensor_msgs/msg/BatteryState': ('voltage',),
    'px4_msgs/msg/BatteryStatus': ('voltage_v',),
}
_IMU = {'sensor_msgs/msg/Imu': ('angular_velocity', 'linear_acceleration')}


@dataclass(frozen=True)
class Signal:
    """One input over time, from a topic, a table's columns or an array."""

    name: str
    topic_setting: str = ''
    """The key that names its topic. Without one it is a further signal, under `signals.NAME`."""
    frame_setting: str = ''
    """The key that says whether its axes are ENU or NED."""
    fields: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Of a further signal: the message types that carry it, and the fields that hold it."""
    vital: bool = False
    """Nothing can be scored without it."""
    patience: float = math.inf
    """Live, the seconds of silence after which it is missed."""
    for_models: bool = True
    """False for what only the judge may know."""

    @property
    def key(self) -> str:
        """The setting that names its topic."""
        return self.topic_setting or f'signals.{self.name}.topic'


SIGNALS = {
    one.name: one
    for one in (
        Signal('state', 'state.topic', 'state.frame', vital=True),
        Signal(
            'state_truth', 'state.truth_topic', 'state.truth_frame', vital=True, for_models=False
        ),
        Signal('state_velocity', 'state.velocity_topic', 'state.frame', patience=5.0),
        Signal('landed', 'state.landed_topic', patience=5.0, for_models=False),
        Signal('validity', 'state.validity_topic', patience=5.0, for_models=False),
        Signal('target', 'target.topic', 'target.axes'),
        Signal('target_truth', 'target.truth_topic', 'target.axes', patience=3.0, for_models=False),
        Signal('command', 'command.topic'),
        Signal('mode', 'command.mode_topic'),
        Signal('battery', fields=_VOLTAGE, patience=5.0),
        Signal('imu', fields=_IMU, patience=5.0),
    )
}
STANDARD = tuple(name for name, one in SIGNALS.items() if one.topic_setting)
"""The signals that have a meaning for the engine. Any other is plain numbers."""


def signal(name: str) -> Signal:
    """The declared signal of this name, or else one that the user's settings describe."""
    return SIGNALS.get(name) or Signal(name, patience=5.0)


class HeldTrack(Track):
    """Numbers that hold until the next sample, so that no reader sees past its own time."""

    def extend(self, stamp: Ints, values: Floats) -> None:
        """Adds samples. One that is stamped before an earlier one counts from that one's stamp."""
        if not len(self):
            super().__init__(values.shape[1])
        if values.shape[1] == self.width:
            stamp = np.maximum.accumulate(np.maximum(stamp, self.newest))
            self.append(stamp, values, np.zeros(len(stamp), bool))

    def at(self, times: Ints, held_for: int = _HELD_FOR) -> Floats:
        """The sample in force at each time. NaN before the first, and once it is too old."""
        latest = self.latest_at(times)
        index = np.maximum(latest, 0)
        known = (latest >= 0) & (times - self._stamp[index] <= held_for)
        return np.where(known[..., None], self.samples(index, slice(None)), np.nan)
