"""Messages serialized by rosbags, whose encoder is independent of our decoder."""

import dataclasses
from functools import cache

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from support import flights
from wm_diag_ros.recordings.definitions import LAYOUTS


@cache
def typestore(px4='9'):
    """With the newest PX4 layouts up to that release."""
    store = get_typestore(Stores.ROS2_HUMBLE)
    chosen = {}
    for path in sorted(LAYOUTS.glob('*/*.msg'), key=lambda path: path.stem):
        name, _, release = path.stem.partition('.')
        if release <= px4:
            chosen[f'{path.parent.name}/msg/{name}'] = path
    for name, path in chosen.items():
        store.register(get_types_from_msg(path.read_text(), name))
    return store


def build(kind, values=None, store=None):
    """A message from nested dicts. What is left out is zero or empty; a vector may be a list."""
    store = store or typestore()
    fields = store.fielddefs[kind][1]
    if values is not None and not isinstance(values, dict):
        values = dict(zip((name for name, _ in fields), values, strict=True))
    values = dict(values or {})
    built = {name: _field(what, values.pop(name, None), store) for name, what in fields}
    assert not values, f'{kind} has no {list(values)}'
    return store.types[kind](**built)


def _field(what, value, store):
    if what[0] == Nodetype.NAME:
        return build(what[1], value, store)
    if what[0] == Nodetype.BASE:
        return ('' if what[1][0] == 'string' else 0) if value is None else value
    element, length = what[1]
    if value is None:
        value = [None if element[0] == Nodetype.NAME else 0] * (
            length * (what[0] == Nodetype.ARRAY)
        )
    if element[0] == Nodetype.NAME or element[1][0] == 'string':
        return [_field(element, item, store) for item in value]
    return np.asarray(value, element[1][0]).ravel()


def encode(kind, values=None, store=None):
    return bytes((store or typestore()).serialize_cdr(build(kind, values, store), kind))


def time(stamp):
    return dict(zip(('sec', 'nanosec'), divmod(int(stamp), 10**9), strict=True))


def header(stamp, frame='map'):
    return {'stamp': time(stamp), 'frame_id': frame}


@dataclasses.dataclass
class Topic:
    kind: str
    received: np.ndarray
    values: list


def write_bag(path, topics, storage='mcap', store=None):
    store = store or typestore()
    rows = []
    with Writer(path, version=9, storage_plugin=StoragePlugin[storage.upper()]) as writer:
        for name, topic in topics.items():
            connection = writer.add_connection(name, topic.kind, typestore=store)
            for received, values in zip(topic.received, topic.values, strict=True):
                payload = values if isinstance(values, bytes) else encode(topic.kind, values, store)
                rows.append((int(received), connection, payload))
        for received, connection, payload in sorted(rows, key=lambda row: row[0]):
            writer.write(connection, received, payload)
    return path


def pose(stamp):
    return {'position': flights.position(stamp), 'orientation': flights.attitude(stamp)}


def odometry(stamps):
    values = [
        {
            'header': header(stamp),
            'child_frame_id': 'base_link',
            'pose': {'pose': pose(stamp)},
            'twist': {
                'twist': {
                    'linear': flights.matrix(*flights.angles(stamp)).T @ flights.velocity(stamp)
                }
            },
        }
        for stamp in stamps
    ]
    return Topic('nav_msgs/msg/Odometry', stamps, values)


def prediction(start, climb=0.0, steps=30, **changes):
    batch = flights.oracle(np.array([start]), steps, climb=climb)
    return {
        'header': header(start),
        'model': 'm',
        'dt': 0.02,
        'position': batch.position,
        **changes,
    }


def predictions(starts, **changes):
    values = [prediction(start, **changes) for start in starts]
    return Topic('wm_diag_ros/msg/Prediction', starts, values)


def detection(position, kind='', identity='', score=0.9):
    hypothesis = {'class_id': kind, 'score': score}
    result = {'hypothesis': hypothesis, 'pose': {'pose': {'position': position}}}
    return {'results': [result], 'id': identity}


def transform(stamp, parent, child, position, orientation):
    return {
        'header': header(stamp, parent),
        'child_frame_id': child,
        'transform': [position, orientation],
    }
