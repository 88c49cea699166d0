"""Flights of the built-in quadrotor past boxes, with what its depth camera saw."""

import numpy as np

from support import flights, messages
from wm_diag_ros.core.frames import inverse, rotate
from wm_diag_ros.models import Depth
from wm_diag_ros.settings.schema import Vehicle
from wm_diag_ros.world.depth import render
from wm_diag_ros.world.quadrotor import Body, fly

CAMERA = Depth(width=64, height=48, fov=1.5, max_range=30)
PILLARS = np.array([[15 * np.sin(a), 9 - 15 * np.cos(a), 5, 1, 1, 10, a] for a in range(12)])


def lap(seconds, dt=0.025):
    """Arrays of a wavering circle inside the pillars, facing forward, with a frame in each row."""
    t = dt * np.arange(round(seconds / dt))
    speed, heading = 2.2 + 0.6 * np.sin(1.3 * t), 0.25 * t
    climb = 0.4 * np.cos(t)
    actions = np.c_[speed * np.cos(heading), speed * np.sin(heading), climb, 0.25 + 0 * t]
    start = Body.at_rest(np.array([[0.0, 0, 3]]))
    path = fly(start, actions[None], 'velocity', dt, Vehicle())
    state = [np.vstack([first, rest[0, :-1]]) for first, rest in zip(start, path, strict=True)]
    names = 'position', 'velocity', 'orientation_xyzw', 'angular_velocity'
    depth = render(CAMERA, state[0], state[2], PILLARS[None].repeat(len(t), axis=0))
    return {'t': t, **dict(zip(names, state, strict=True)), 'actions': actions}, depth


def image(stamp, pixels, encoding, **changes):
    height, width = pixels.shape[:2]
    sizes = {'height': height, 'width': width, 'step': pixels[0].nbytes}
    data = np.frombuffer(pixels.tobytes(), np.uint8)
    return {
        'header': messages.header(stamp),
        **sizes,
        'encoding': encoding,
        'data': data,
        **changes,
    }


def write_lap(path, seconds):
    """As a bag, with millimetres at half the state's rate, and a target that hides now and then."""
    arrays, depth = lap(seconds)
    stamps = flights.START + np.rint(arrays['t'] * 1e9).astype(int)
    odometry, commands, targets = [], [], []
    for stamp, _, position, velocity, attitude, rate, action in zip(
        stamps, *arrays.values(), strict=True
    ):
        header = {'header': messages.header(stamp)}
        twist = {'linear': rotate(inverse(attitude), velocity), 'angular': rate}
        odometry.append(
            {**header, 'pose': {'pose': [position, attitude]}, 'twist': {'twist': twist}}
        )
        commands.append({**header, 'twist': [action[:3], [0, 0, action[3]]]})
        targets.append({**header, 'point': position + 0.5 * velocity})
    seen, millimetres = np.flatnonzero(arrays['t'] % 4 < 3.3), (1000 * depth).astype('<u2')
    frames = [image(stamps[i], millimetres[i], '16UC1') for i in range(0, len(stamps), 2)]
    topics = {
        '/odom': messages.Topic('nav_msgs/msg/Odometry', stamps, odometry),
        '/cmd_vel': messages.Topic('geometry_msgs/msg/TwistStamped', stamps, commands),
        '/camera/depth/image_raw': messages.Topic('sensor_msgs/msg/Image', stamps[::2], frames),
        '/target': messages.Topic(
            'geometry_msgs/msg/PointStamped', stamps[seen], [targets[i] for i in seen]
        ),
    }
    return messages.write_bag(path, topics)
