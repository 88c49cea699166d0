"""Which message types can play which role."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from wm_diag_ros.core.cameras import Camera
from wm_diag_ros.core.inputs import Malformed, Predictions, Series
from wm_diag_ros.core.signals import signal
from wm_diag_ros.messages.adapters import (
    detections,
    images,
    landed,
    mavros_commands,
    numbers,
    points,
    poses,
    prediction,
    px4_commands,
    px4_local_position,
    px4_odometry,
    table,
    trajectories,
    twists,
    velocities,
)
from wm_diag_ros.messages.adapters.common import Context
from wm_diag_ros.messages.adapters.tf import TF
from wm_diag_ros.messages.records import Records
from wm_diag_ros.settings import Settings

SeriesAdapter = Callable[[Records, Context], Series]
"""It returns a row for each message."""
PredictionAdapter = Callable[[Records, Context], Iterator[Predictions | Malformed]]

PREDICTION = 'wm_diag_ros/msg/Prediction'

_STATES: dict[str, SeriesAdapter] = {
    'px4_msgs/msg/VehicleOdometry': px4_odometry.state,
    'px4_msgs/msg/VehicleLocalPosition': px4_local_position.state,
    'nav_msgs/msg/Odometry': poses.from_odometry,
    'geometry_msgs/msg/PoseStamped': poses.from_pose,
    table.STATE: table.state,
}
_TARGETS: dict[str, SeriesAdapter] = {
    'geometry_msgs/msg/PointStamped': partial(points.target, 'point'),
    'geometry_msgs/msg/PoseStamped': partial(points.target, 'pose.position'),
    'nav_msgs/msg/Odometry': partial(points.target, 'pose.pose.position'),
    'vision_msgs/msg/Detection3DArray': detections.target,
    table.TARGET: table.target,
}

SERIES_ADAPTERS: dict[str, dict[str, SeriesAdapter]] = {
    'state': _STATES,
    'state_truth': _STATES,
    'state_velocity': {'geometry_msgs/msg/TwistStamped': velocities.from_twist},
    'landed': {
        'px4_msgs/msg/VehicleLandDetected': landed.from_px4,
        'mavros_msgs/msg/ExtendedState': landed.from_mavros,
        table.LANDED: table.landed,
    },
    'validity': {'px4_msgs/msg/VehicleLocalPosition': px4_local_position.validity},
    'target': _TARGETS,
    'target_truth': _TARGETS,
    'command': {
        'px4_msgs/msg/TrajectorySetpoint': px4_commands.trajectory_setpoint,
        'px4_msgs/msg/VehicleRatesSetpoint': px4_commands.rates_setpoint,
        'mavros_msgs/msg/PositionTarget': mavros_commands.position_target,
        'mavros_msgs/msg/AttitudeTarget': mavros_commands.attitude_target,
        'geometry_msgs/msg/TwistStamped': twists.from_twist_stamped,
        'geometry_msgs/msg/Twist': twists.from_twist,
        table.COMMAND: table.command,
    },
    'mode': {
        'px4_msgs/msg/VehicleControlMode': px4_commands.obeys,
        'mavros_msgs/msg/State': mavros_commands.obeys,
    },
}
"""Where a topic is found by type, earlier types are preferred."""

PREDICTION_ADAPTERS: dict[str, PredictionAdapter] = {
    PREDICTION: prediction.predictions,
    'trajectory_msgs/msg/MultiDOFJointTrajectory': trajectories.from_multi_dof,
    'nav_msgs/msg/Path': trajectories.from_path,
}

KNOWN_TYPES = frozenset([TF, *PREDICTION_ADAPTERS]).union(*SERIES_ADAPTERS.values())


def series_adapter(
    role: str, kind: str, settings: Settings, cameras: Sequence[Camera] = ()
) -> SeriesAdapter | None:
    """What turns messages of this type into this signal, if anything does."""
    if cameras:
        return partial(images.frames, kind, cameras) if kind in images.READERS else None
    if role in SERIES_ADAPTERS:
        return SERIES_ADAPTERS[role].get(kind)
    fields = settings.signals[role].fields or signal(role).fields.get(kind)
    fields = ('values',) if kind == table.SIGNAL else fields
    return partial(numbers.from_fields, fields) if fields else None
