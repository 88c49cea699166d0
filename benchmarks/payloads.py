"""A synthetic flight as serialized messages, made a batch at a time so that hours are quick."""

from functools import cache

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from wm_diag_ros.messages.layout import Layout
from wm_diag_ros.messages.registry import PREDICTION
from wm_diag_ros.recordings.definitions import LAYOUTS, known_definitions

ODOMETRY, POINT, PATH = (
    'nav_msgs/msg/Odometry',
    'geometry_msgs/msg/PointStamped',
    'nav_msgs/msg/Path',
)
SECOND, DT, STEPS = 10**9, 0.02, 30
START = 1_700_000_000 * SECOND


@cache
def typestore():
    store = get_typestore(Stores.ROS2_HUMBLE)
    text = (LAYOUTS / 'wm_diag_ros' / 'Prediction.msg').read_text()
    store.register(get_types_from_msg(text, PREDICTION))
    return store


def motion(stamp):
    """Position and velocity."""
    t = (stamp - START)[..., None] / SECOND
    size, pace = np.array([6, 4, 1]), np.array([0.31, 0.43, 0.17])
    return size * np.sin(pace * t) + [0, 0, 5], size * pace * np.cos(pace * t)


def odometry(stamp):
    position, velocity = motion(stamp)
    fields = {'pose.pose.position': position, 'twist.twist.linear': velocity}
    return _filled(_template(ODOMETRY), stamp, {**fields, 'pose.pose.orientation.w': 1.0})


def target(stamp):
    return _filled(_template(POINT), stamp, {'point': motion(stamp)[0] + 3})


def _rollouts(stamp, samples):
    lead = np.arange(1, STEPS + 1) * round(DT * SECOND)
    position, velocity = motion((stamp[:, None] + lead)[:, None])
    rng = np.random.default_rng(stamp[0])
    noise = rng.normal(0, 0.001, (len(stamp), samples, STEPS, 3)).cumsum(axis=2)
    return position + noise, velocity + noise


def predictions(stamp, model='model', samples=1, with_target=False):
    position, velocity = _rollouts(stamp, samples)
    fields = {'position': position, 'velocity': velocity}
    if with_target:
        fields['target_position'] = position + 3
    template = _template(PREDICTION, model, samples, tuple(fields))
    return _filled(template, stamp, fields)


def paths(stamp):
    seconds, nanoseconds = np.divmod(stamp[:, None] + np.arange(1, STEPS + 1) * 20_000_000, SECOND)
    fields = {'poses.header.stamp.sec': seconds, 'poses.header.stamp.nanosec': nanoseconds}
    fields['poses.pose.position'] = _rollouts(stamp, 1)[0]
    return _filled(_template(PATH), stamp, fields)


@cache
def _template(kind, model='', samples=1, arrays=()):
    store = typestore()
    message = blank(kind)
    if kind == PREDICTION:
        message.model, message.dt, message.samples = model, DT, samples
        for name in arrays:
            setattr(message, name, np.zeros(samples * STEPS * 3))
    if kind == PATH:
        message.poses = [blank('geometry_msgs/msg/PoseStamped')] * STEPS
    if kind == ODOMETRY:
        message.child_frame_id = 'base_link'
    payload = bytes(store.serialize_cdr(message, kind))
    return payload, Layout(known_definitions(kind)[0], payload)


def blank(kind):
    def value(field):
        if field.length:
            return [] if '/' in field.type else np.zeros(max(field.length, 0))
        return blank(field.type) if '/' in field.type else 'map' if field.type == 'string' else 0

    return typestore().types[kind](*map(value, known_definitions(kind)[0].fields[kind]))


def _filled(template, stamp, fields):
    payload, layout = template
    rows = np.tile(np.frombuffer(payload, np.uint8), (len(stamp), 1))
    seconds, nanoseconds = np.divmod(stamp, SECOND)
    fields = {'header.stamp.sec': seconds, 'header.stamp.nanosec': nanoseconds, **fields}
    for path, values in fields.items():
        leaves = [leaf for name, leaf in layout.leaves.items() if f'{name}.'.startswith(f'{path}.')]
        dtype = np.dtype(leaves[0].code)
        runs = sorted(run for leaf in leaves for run in leaf.runs)
        columns = np.concatenate([start + np.arange(n * dtype.itemsize) for start, n in runs])
        values = np.full(len(stamp), values) if np.isscalar(values) else values
        rows[:, columns] = values.astype(dtype).reshape(len(stamp), -1).view(np.uint8)
    return [row.tobytes() for row in rows]
