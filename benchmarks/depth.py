"""A camera model on five minutes of 640 x 480 depth at 30 Hz. The 5.5 GB bag is removed afterwards.

The model does next to nothing, so the whole process is the cost of giving it its frames.
"""

import shutil

import numpy as np
import payloads
from harness import SCRATCH, WM_DIAG, cost, size_of
from rosbags.rosbag2 import StoragePlugin, Writer

SECONDS, WIDTH, HEIGHT, IMAGE = 300, 640, 480, 'sensor_msgs/msg/Image'
MODEL = """
import numpy as np
from wm_diag_ros.models import Depth, Rollout

class Glance:
    dt, history, action_space = 0.02, 4, 'none'
    signals = {'front': Depth(width=32, height=24)}

    def rollout(self, query):
        moves = query.velocity[:, -1:] * self.dt * np.arange(1, query.steps + 1)[:, None]
        room = query.signals['front'][:, -1:, 12, 16:17] - 0.25
        hit = moves[..., :1] > room
        return Rollout(query.position[:, -1:] + moves, failure_probability=1.0 * hit)
"""


def write(path, seconds):
    """With odometry at 90 Hz."""
    store, image = payloads.typestore(), payloads.blank(IMAGE)
    image.width, image.height, image.step, image.encoding = WIDTH, HEIGHT, 2 * WIDTH, '16UC1'
    image.data = np.random.default_rng(0).integers(5000, 9000, WIDTH * HEIGHT, 'u2').view(np.uint8)
    stamp = payloads.START + np.arange(90 * seconds) * payloads.SECOND // 90
    with Writer(path, version=9, storage_plugin=StoragePlugin.MCAP) as writer:
        state = writer.add_connection('/odom', payloads.ODOMETRY, typestore=store)
        camera = writer.add_connection('/camera/depth/image_raw', IMAGE, typestore=store)
        for row, (at, data) in enumerate(
            zip(stamp.tolist(), payloads.odometry(stamp), strict=True)
        ):
            writer.write(state, at, data)
            if row % 3 == 0:
                image.header.stamp.sec, image.header.stamp.nanosec = divmod(at, payloads.SECOND)
                writer.write(camera, at, store.serialize_cdr(image, IMAGE))


def measure():
    folder = SCRATCH / 'depth'
    bag, model = folder / 'bag', folder / 'glance.py'
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        model.write_text(MODEL)
        write(bag, SECONDS)
        figures = {'bag, MB': size_of(bag) / 1e6}
        for command in ('audit', 'probe'):
            used = cost(*WM_DIAG, command, bag, '--model', f'{model}:Glance', repeats=1)
            figures |= {
                f'{command}, s': used.seconds,
                f'{command}, times real time': SECONDS / used.seconds,
                f'{command}, MB': used.megabytes,
            }
    finally:
        shutil.rmtree(folder)
    return figures
