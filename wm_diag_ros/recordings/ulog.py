"""A PX4 ULog, as the topics that its ROS 2 bridge would publish."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wm_diag_ros.core.arrays import NEVER, SECOND, Ints
from wm_diag_ros.messages.adapters.common import px4_stamp
from wm_diag_ros.messages.columns import Columns
from wm_diag_ros.recordings.in_memory import InMemory
from wm_diag_ros.recordings.recording import Recording, Topic
from wm_diag_ros.recordings.ulog_file import Fields, Instance, read_ulog
from wm_diag_ros.settings import Settings

BATCH_MESSAGES = 16_384
MAX_JOIN_AGE = SECOND // 10

_SHARING_A_TYPE = {
    'VehicleLocalPosition': (
        'vehicle_local_position',
        'vehicle_local_position_groundtruth',
        'estimator_local_position',
        'external_ins_local_position',
    ),
    'VehicleOdometry': (
        'vehicle_odometry',
        'vehicle_visual_odometry',
        'vehicle_mocap_odometry',
        'estimator_odometry',
        'estimator_visual_odometry_aligned',
    ),
    'VehicleAttitude': ('vehicle_attitude', 'vehicle_attitude_groundtruth'),
    'VehicleAngularVelocity': ('vehicle_angular_velocity', 'vehicle_angular_velocity_groundtruth'),
    'TrajectorySetpoint': ('trajectory_setpoint',),
    'VehicleRatesSetpoint': ('vehicle_rates_setpoint',),
    'VehicleControlMode': ('vehicle_control_mode',),
    'VehicleLandDetected': ('vehicle_land_detected',),
}
TYPES = {name: f'px4_msgs/msg/{kind}' for kind, names in _SHARING_A_TYPE.items() for name in names}

_POSITION = 'vehicle_local_position'
_JOINED = (('vehicle_attitude', 'q', 'q'), ('vehicle_angular_velocity', 'xyz', 'angular_velocity'))
"""What a local position lacks: the topic that has it, its field there, and its name here."""

_ODOMETRY_BEFORE_1_14 = {
    'position': ('x', 'y', 'z'),
    'velocity': ('vx', 'vy', 'vz'),
    'angular_velocity': ('rollspeed', 'pitchspeed', 'yawspeed'),
}
_FRAMES_BEFORE_1_14 = np.array([1, 2, 0, 3, 0])
"""Today's codes for NED, FRD, other, body FRD, and anything else."""


@contextmanager
def open_path(path: Path, settings: Settings) -> Iterator[Recording]:
    counts, loaded, losses, notes = read_ulog(path, TYPES)
    types = {instance: TYPES.get(instance[0], f'uorb/{instance[0]}') for instance in counts}
    if 'reset_counter' not in loaded.get(('vehicle_odometry', 0), ['reset_counter']):
        # As the state it would hide the resets that the local position declares.
        types['vehicle_odometry', 0] = 'uorb/vehicle_odometry'
    topics = [Topic(_name(instance), types[instance], n) for instance, n in counts.items()]
    tables = {_name(instance): fields for instance, fields in loaded.items()}
    spans = np.array(
        [_published(fields)[[0, -1]] for fields in tables.values()] or [np.zeros(2, int)]
    )
    # A log opens with each topic's last message, however old.
    duration = (spans.max() - np.median(spans[:, 0])) / SECOND
    yield InMemory('ULog', topics, float(duration), notes, losses, partial(_read, tables, notes))


def _name(instance: Instance) -> str:
    name, index = instance
    return f'{name}_{index}' if index else name


def _published(fields: Fields) -> Ints:
    """The stamps, made to rise. A stray one must not hold back all that follow it."""
    stamp = np.clip(fields['timestamp'].astype(np.int64), 0, NEVER // 1001) * 1000
    padded = np.append(stamp, [NEVER] * 3)
    soon_after = np.sort([padded[1:-2], padded[2:-1], padded[3:]], axis=0)[1]
    published: Ints = np.maximum.accumulate(np.minimum(stamp, soon_after))
    return published


def _columns(fields: Fields, received: Ints, rows: slice = slice(None)) -> Columns:
    elements = defaultdict(list)
    for name, values in fields.items():
        elements[name.partition('[')[0]].append(values[rows])
    arrays = {name: np.column_stack(values) for name, values in elements.items()}
    if 'local_frame' in arrays:
        modernise_odometry(arrays)
    return Columns(received[rows], arrays)


def modernise_odometry(arrays: dict[str, NDArray[Any]]) -> None:
    """Adds today's fields to a `vehicle_odometry` from before PX4 1.14."""
    for name, parts in _ODOMETRY_BEFORE_1_14.items():
        if arrays.keys() >= set(parts):
            arrays[name] = np.hstack([arrays[part] for part in parts])
    pose_frame = arrays['local_frame']
    arrays.setdefault('reset_counter', np.zeros_like(pose_frame))
    frames = {'pose_frame': pose_frame, 'velocity_frame': arrays.get('velocity_frame', pose_frame)}
    for name, codes in frames.items():
        arrays[name] = _FRAMES_BEFORE_1_14.take(codes.astype(np.int64), mode='clip')


def _with_attitude(topic: str, tables: Mapping[str, Fields], notes: list[str]) -> Fields:
    """Adds the latest attitude and rates. Interpolated ones would show a model the future."""
    fields, ages = dict(tables[topic]), []
    stamp = _sampled(fields)
    for source, theirs, ours in _JOINED:
        if (other := tables.get(source + topic.removeprefix(_POSITION))) is None:
            continue
        sampled = _sampled(other)
        order = sampled.argsort(kind='stable')
        latest = order[np.maximum(sampled[order].searchsorted(stamp, 'right') - 1, 0)]
        age = stamp - sampled[latest]
        recent = (age >= 0) & (age <= MAX_JOIN_AGE)
        for name, values in other.items():
            if name.startswith(f'{theirs}['):
                fields[ours + name[len(theirs) :]] = np.where(recent, values[latest], np.nan)
        if recent.any():
            ages.append(f'{source} {age[recent].mean() / 1e6:.0f} ms')
    if ages:
        notes.append(
            f'{topic} is completed from earlier samples of other topics, and their age adds to '
            f'the errors of attitude and body rate. Mean age: {", ".join(ages)}.'
        )
    return fields


def _sampled(fields: Fields) -> Ints:
    stamps = {name: fields[name] for name in ('timestamp', 'timestamp_sample') if name in fields}
    return px4_stamp(_columns(stamps, _published(fields)))


def _read(
    tables: Mapping[str, Fields], notes: list[str], topics: Collection[str]
) -> Iterator[Mapping[str, Columns]]:
    wanted = {
        topic: _with_attitude(topic, tables, notes) if topic.startswith(_POSITION) else fields
        for topic, fields in tables.items()
        if topic in topics
    }
    received = {topic: _published(fields) for topic, fields in wanted.items()}
    every = np.sort(np.concatenate([np.array([NEVER]), *received.values()]))
    edges = np.unique([*every[::BATCH_MESSAGES], NEVER])
    bounds = {topic: times.searchsorted(edges) for topic, times in received.items()}
    for index in range(len(edges) - 1):
        yield {
            topic: _columns(wanted[topic], received[topic], slice(at[index], at[index + 1]))
            for topic, at in bounds.items()
            if at[index] < at[index + 1]
        }
