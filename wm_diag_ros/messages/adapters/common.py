"""What adapters share."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import NEVER, SECOND, Flags, Floats, Ints
from wm_diag_ros.core.frames import attitude_from_ned, enu_from_ned, flu_from_frd
from wm_diag_ros.messages.records import Records
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.schema import Frame

ON_THE_VEHICLE = re.compile(r'(^|/)(base_link|base_footprint|body)(_frd|_flu)?$', re.IGNORECASE)
NED_SUFFIXES = ('_ned', '_frd')

_FROM_NED: dict[str, Callable[[Floats], Floats]] = {
    'position': enu_from_ned,
    'velocity': enu_from_ned,
    'orientation_xyzw': attitude_from_ned,
    'angular_velocity': flu_from_frd,
    'position_std': lambda std: std[..., [1, 0, 2]],
    'target_position': enu_from_ned,
}


class Context(NamedTuple):
    topic: str
    role: str
    settings: Settings
    frame: Frame
    """What the settings say of this topic's axes."""
    refuse: Callable[[int, str], None]
    """Reports that so many of its messages cannot be used, and why."""


def floats(records: Records, *paths: str) -> Floats:
    columns = [records.numbers(path) for path in paths]
    joined = columns[0] if len(columns) == 1 else np.concatenate(columns, axis=1)
    return joined.astype(np.float64, copy=False)


def integers(records: Records, path: str) -> Ints:
    return records.numbers(path)[:, 0].astype(np.int64)


def times(records: Records, path: str) -> Ints:
    """(messages, occurrences) of a Time or a Duration."""
    seconds = records.numbers(f'{path}.sec').astype(np.int64)
    stamps: Ints = seconds * SECOND + records.numbers(f'{path}.nanosec')
    return stamps


def header_stamp(records: Records) -> Ints:
    return times(records, 'header.stamp')[:, 0]


def px4_stamp(records: Records) -> Ints:
    """When the sample was taken, where the message says; else when it was published."""
    stamp = integers(records, 'timestamp')
    if records.has('timestamp_sample'):
        sampled = integers(records, 'timestamp_sample')
        stamp = np.where(sampled != 0, sampled, stamp)
    return np.clip(stamp, 0, NEVER // 1001) * 1000


def is_ned(records: Records, frame: Frame) -> Flags:
    if frame != 'auto':
        return np.full(len(records.received), frame == 'ned')
    names, index = records.texts('header.frame_id')
    return np.array([name.lower().endswith(NED_SUFFIXES) for name in names]).take(index)


def into_enu(arrays: dict[str, Floats], ned: Flags) -> dict[str, Floats]:
    """Converts the rows that are in NED and FRD. The keys are those of a prediction's arrays."""
    if not ned.any():
        return arrays
    converted = dict(arrays)
    for name in arrays.keys() & _FROM_NED.keys():
        converted[name] = _FROM_NED[name](arrays[name])
        converted[name][~ned] = arrays[name][~ned]
    return converted
