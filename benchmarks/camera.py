"""Memory on a 5 GB bag that is mostly images, and on its zstd twins. Each is removed afterwards."""

import shutil

import numpy as np
import payloads
from harness import SCRATCH, WM_DIAG, cost
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

FRAMES, IMAGE = 5500, 'sensor_msgs/msg/Image'


def write(path, mode):
    store, writer = payloads.typestore(), Writer(path, version=9, storage_plugin=StoragePlugin.MCAP)
    if mode:
        writer.set_compression(mode, CompressionFormat.ZSTD)
    image = payloads.blank(IMAGE)
    image.data = np.random.default_rng(0).integers(0, 256, 640 * 480 * 3, np.uint8)
    frame = bytes(store.serialize_cdr(image, IMAGE))
    stamp = payloads.START + np.arange(3 * FRAMES) * 10**7
    with writer:
        state = writer.add_connection('/odom', payloads.ODOMETRY, typestore=store)
        camera = writer.add_connection('/image', IMAGE, typestore=store)
        for row, (at, data) in enumerate(
            zip(stamp.tolist(), payloads.odometry(stamp), strict=True)
        ):
            writer.write(state, at, data)
            if row % 3 == 0:
                writer.write(camera, at, frame)


def measure():
    modes = {
        'plain': None,
        'zstd chunks': CompressionMode.STORAGE,
        'zstd file': CompressionMode.FILE,
    }
    path, figures = SCRATCH / 'camera', {}
    SCRATCH.mkdir(parents=True, exist_ok=True)
    for name, mode in modes.items():
        try:
            write(path, mode)
            used = cost(*WM_DIAG, 'audit', path, '--model', 'constant-velocity', repeats=1)
        finally:
            shutil.rmtree(path, ignore_errors=True)
        figures |= {f'{name}: MB': used.megabytes, f'{name}: s': used.seconds}
    return figures
