"""The known flight's target, as a tilted camera on the vehicle sees it. SciPy does the geometry."""

import numpy as np
from scipy.spatial.transform import Rotation

from support import flights
from support.messages import detection, header, transform

MOUNT = np.array([0.2, -0.05, -0.1]), Rotation.from_euler('ZYX', [0.1, 0.5, -0.05])
# An optical frame has z ahead, x to the right and y down.
OPTICAL = np.array([0, 0.03, 0]), Rotation.from_matrix([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])


def vehicle(stamp):
    return flights.position(stamp), Rotation.from_quat(flights.attitude(stamp))


def inside(point, *poses):
    """The point in the last of these frames, each of which is given in the one before."""
    for position, rotation in poses:
        point = rotation.inv().apply(point - position)
    return point


def link(stamp, parent, child, pose):
    return transform(stamp, parent, child, pose[0], pose[1].as_quat())


MOUNTED = {
    'transforms': [
        link(0, 'base_link', 'camera', MOUNT),
        link(0, 'camera', 'camera_optical', OPTICAL),
    ]
}


def is_hidden(stamp):
    return (stamp - flights.START) / 1e9 % 3 > 2


def detections(stamp, mount=MOUNT):
    """A `Detection3DArray`, with a bystander."""
    seen = inside(flights.target(stamp), vehicle(stamp), mount, OPTICAL)
    found = [detection([1, 2, 3], 'tree'), detection(seen, 'drone')]
    return {'header': header(stamp, 'camera_optical'), 'detections': found * (not is_hidden(stamp))}
