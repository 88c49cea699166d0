"""Camera frames, from messages or arrays. Each is decoded once, and resized for each camera."""

from __future__ import annotations

import io
import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wm_diag_ros.core.cameras import Camera, Depth
from wm_diag_ros.core.inputs import Series
from wm_diag_ros.messages.adapters import table
from wm_diag_ros.messages.adapters.common import Context, header_stamp, integers
from wm_diag_ros.messages.records import Records, UnusableError

Pixels = NDArray[Any]
IMAGE, COMPRESSED = 'sensor_msgs/msg/Image', 'sensor_msgs/msg/CompressedImage'

_DEPTHS = {'16uc1': 'u2', 'mono16': 'u2', '32fc1': 'f4'}
_COLOURS = {
    'rgb8': (3, [0, 1, 2]),
    'bgr8': (3, [2, 1, 0]),
    '8uc3': (3, [2, 1, 0]),
    'rgba8': (4, [0, 1, 2]),
    'bgra8': (4, [2, 1, 0]),
    'mono8': (1, [0, 0, 0]),
}
"""The channels of each, and which of them are red, green and blue."""
_NO_METRES = 100
_DEPTH_HEAD = struct.Struct('<4xff')


def frames(kind: str, cameras: Sequence[Camera], records: Records, context: Context) -> Series:
    """Its values are what a `FrameTrack` holds."""
    found = np.full(len(records.received), None)
    read = READERS[kind](records, cameras[0])
    for row in range(len(found)):
        try:
            if (pixels := read(row)) is not None:
                found[row] = {camera: _fitted(pixels, camera) for camera in cameras}
        except UnusableError as error:
            context.refuse(1, str(error))
    stamp = integers(records, 'stamp') if kind == table.SIGNAL else header_stamp(records)
    return Series(stamp, records.received, found)


def _raw(records: Records, _: Camera) -> Callable[[int], Pixels]:
    names, index = records.texts('encoding')
    data = records.numbers('data')
    sizes = [integers(records, name) for name in ('height', 'width', 'step', 'is_bigendian')]

    def read(row: int) -> Pixels:
        name, (height, width, step, big) = names[index[row]], (int(one[row]) for one in sizes)
        if (encoding := name.lower()) not in {*_DEPTHS, *_COLOURS}:
            raise UnusableError(
                f"their encoding is '{name}'. Convert them to 16UC1 or 32FC1 for depth, or to "
                'rgb8, bgr8 or mono8'
            )
        code = np.dtype('<>'[big > 0] + _DEPTHS.get(encoding, 'u1'))
        channels, order = _COLOURS.get(encoding, (1, None))
        line = width * channels * code.itemsize
        if not 0 < line <= step or not 0 < height * step <= data.shape[1]:
            raise UnusableError(f'{data.shape[1]} bytes are no {name} image of {width} x {height}')
        strides = step, channels * code.itemsize, code.itemsize
        pixels: Pixels = np.ndarray((height, width, channels), code, data[row], 0, strides)
        return pixels[..., order or 0]

    return read


def _compressed(records: Records, _: Camera) -> Callable[[int], Pixels]:
    names, index = records.texts('format')
    data = records.numbers('data')

    def read(row: int) -> Pixels:
        name, payload = names[index[row]], data[row].tobytes()
        is_depth = 'compressedDepth' in name
        try:
            file = io.BytesIO(payload[_DEPTH_HEAD.size * is_depth :])
            image = _pillow().open(file, formats=['JPEG', 'PNG'])
            pixels = np.asarray(image if image.mode.startswith('I') else image.convert('RGB'))
        except (OSError, ValueError, SyntaxError, _pillow().DecompressionBombError) as error:
            raise UnusableError(f"one of the format '{name}' is no whole JPEG or PNG") from error
        if is_depth and name.startswith('32FC1'):  # these hold the inverse of the depth
            scale, offset = _DEPTH_HEAD.unpack_from(payload)
            return np.where(pixels > 0, scale / (pixels - offset), np.nan)
        return pixels

    return read


def _from_array(records: Records, camera: Camera) -> Callable[[int], Pixels | None]:
    values, channels = records.numbers('values'), 1 if isinstance(camera, Depth) else 3
    if values.ndim == 2:
        if values.shape[1] != camera.height * camera.width * channels:
            raise UnusableError(
                f'{values.shape[1]} numbers a row are no frame of {camera.width} x {camera.height}'
            )
        values = values.reshape(len(values), camera.height, camera.width, channels)
    if values.ndim == 4 and values.shape[1] == channels != values.shape[3]:
        values = np.moveaxis(values, 1, 3)  # as torch has them
    if values.ndim == 4 and values.shape[3] == 1:
        values = values[..., 0]
    is_float = values.dtype.kind == 'f'
    some = values[:: len(values) // 16 + 1]
    if channels == 1 and len(some := some[np.isfinite(some) & (some > 0)]):
        # Either would pass for a scene that is all far away, or all at the lens.
        if is_float and np.median(some) > _NO_METRES and (some % 1 == 0).all():
            raise UnusableError('floats are metres, and these look like millimetres. Divide them')
        if not is_float and some.max() < _NO_METRES:
            raise UnusableError('integers are millimetres, and these look like metres. Use floats')
    return lambda row: None if is_float and np.isnan(values[row]).all() else values[row]


READERS: dict[str, Callable[[Records, Camera], Callable[[int], Pixels | None]]] = {
    IMAGE: _raw,
    COMPRESSED: _compressed,
    table.SIGNAL: _from_array,
}


def _fitted(pixels: Pixels, camera: Camera) -> Pixels:
    if isinstance(camera, Depth):
        if pixels.ndim != 2 or pixels.dtype.itemsize == 1:
            raise UnusableError('they are pictures, and the model wants depth')
        # The pixel at each centre. A mean would invent surfaces between near and far things.
        rows, columns = (
            ((np.arange(wanted) + 0.5) * given / wanted).astype(int)
            for wanted, given in zip((camera.height, camera.width), pixels.shape, strict=True)
        )
        depth = pixels[rows[:, None], columns] * (1.0 if pixels.dtype.kind == 'f' else 0.001)
        depth = np.where(np.isnan(depth) | (depth == 0), np.inf, depth)
        return depth.clip(0, camera.max_range).astype(np.float32)
    if pixels.shape[2:] != (3,):
        raise UnusableError('they hold depth or one channel, and the model wants colour')
    if pixels.dtype != np.uint8 and (pixels != pixels.astype(np.uint8)).any():
        raise UnusableError('colours must be whole numbers from 0 to 255')
    image = _pillow().fromarray(np.ascontiguousarray(pixels, np.uint8))
    return np.asarray(image.resize((camera.width, camera.height), _pillow().BOX))


def _pillow() -> Any:
    import PIL.Image

    return PIL.Image
