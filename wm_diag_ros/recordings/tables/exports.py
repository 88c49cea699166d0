"""The names that other tools give their columns."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.recordings.tables.names import Heading

_MESSAGES = (
    # The start of the names of position, orientation, velocity and body rates, after any topic.
    (
        'pose_pose_position_',
        'pose_pose_orientation_',
        'twist_twist_linear_',
        'twist_twist_angular_',
    ),
    ('pose_position_', 'pose_orientation_', 'twist_linear_', 'twist_angular_'),
    ('transform_translation_', 'transform_rotation_'),
    ('p_rs_r_', 'q_rs_', 'v_rs_r_'),  # EuRoC
)
_KEYS = (('', 'xyz'), ('q', 'xyzw'), ('v', 'xyz'), ('w', 'xyz'))

LOCAL_POSITION, ODOMETRY = 'px4_msgs/msg/VehicleLocalPosition', 'px4_msgs/msg/VehicleOdometry'
_PX4_TYPES = {'xy_valid': LOCAL_POSITION, 'pose_frame': ODOMETRY, 'local_frame': ODOMETRY}
_PX4_FIELDS = (
    *('timestamp', 'timestamp_sample', 'x', 'y', 'z', 'vx', 'vy', 'vz', 'heading', 'yaw', 'q'),
    *('position', 'velocity', 'angular_velocity', 'rollspeed', 'pitchspeed', 'yawspeed'),
    *('xy_valid', 'z_valid', 'v_xy_valid', 'v_z_valid'),
    *('pose_frame', 'local_frame', 'velocity_frame'),
)
_IF_DELETED = {
    **dict.fromkeys(('vx', 'vy', 'vz', 'yaw'), np.nan),
    **dict.fromkeys(('z_valid', 'v_xy_valid', 'v_z_valid'), 1.0),
    'xy_reset_counter': 0.0,
}


def messages(headings: Sequence[Heading]) -> dict[Heading, dict[str, str]]:
    """For the x of each exported pose: its message's columns, by the keys of `state.columns`."""
    texts = {one.name.replace('/', '_'): one.text for one in headings}
    found = {}
    for one in headings:
        name = one.name.replace('/', '_')
        if starts := next((each for each in _MESSAGES if name.endswith(f'{each[0]}x')), None):
            topic = name.removesuffix(f'{starts[0]}x')
            groups = [{'t': f'{topic}header_stamp'}] + [
                {key + axis: topic + start + axis for axis in axes}
                for start, (key, axes) in zip(starts, _KEYS, strict=False)
            ]
            whole = [group for group in groups if texts.keys() >= set(group.values())]
            found[one] = {key: texts[name] for group in whole for key, name in group.items()}
    return found


def has_row_for_each_message(headings: Sequence[Heading]) -> bool:
    """PlotJuggler leaves the cells of all other topics empty."""
    return any(one.text == '__time' for one in headings)


def px4_message(headings: Sequence[Heading]) -> tuple[str, dict[str, list[Heading]]] | None:
    """If `ulog2csv` wrote a state: its type, and the columns of each field that is read."""
    fields: dict[str, list[Heading]] = {}
    for one in sorted(headings, key=lambda one: one.text):
        name = one.text.casefold().partition('[')[0]
        if name in _PX4_FIELDS or name.endswith('reset_counter'):
            fields.setdefault(name, []).append(one)
    kind = next((kind for name, kind in _PX4_TYPES.items() if name in fields), None)
    position = fields.setdefault('position', [one for a in 'xyz' for one in fields.get(a, [])])
    widths = {'position': 3, 'velocity': 3, 'angular_velocity': 3, 'q': 4}
    fits = all(len(columns) == widths.get(name, 1) for name, columns in fields.items())
    return (kind, fields) if kind and position and fits and 'timestamp' in fields else None


def complete_px4(fields: dict[str, Floats]) -> None:
    """Gives the fields of `px4_message` the form that the adapters take from a ULog."""
    for name, value in _IF_DELETED.items():
        fields.setdefault(name, np.full_like(fields['timestamp'], value))
    if 'local_frame' in fields:
        from wm_diag_ros.recordings.ulog import modernise_odometry  # It imports pyulog.

        modernise_odometry(fields)
