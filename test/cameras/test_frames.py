"""What a model is shown of a recording's cameras."""

import io
import struct
from itertools import pairwise

import numpy as np
import PIL.Image
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import wm_diag_ros as wm
from support import flights, messages
from support.models import Straight
from support.rooms import image
from wm_diag_ros.core.inputs import Inputs, Series
from wm_diag_ros.engine.engine import Engine
from wm_diag_ros.models import Depth, Image, Vector
from wm_diag_ros.models.runner import Runner
from wm_diag_ros.settings import Settings
from wm_diag_ros.world.depth import render

DEPTH, COLOUR = Depth(width=2, height=1, max_range=8), Image(width=2, height=1)
METRES = np.array([[1.5, 1.5, 0, 0]] * 2)
"""Near on the left, and no return on the right."""
RED_BLUE = np.array([[[200, 0, 0]] * 16 + [[0, 0, 200]] * 16] * 16, np.uint8)
RAW, COMPRESSED = 'sensor_msgs/msg/Image', 'sensor_msgs/msg/CompressedImage'


class Looking(Straight):
    def __init__(self, history=1, **signals):
        super().__init__()
        self.signals, self.history, self.seen = signals, history, []

    def rollout(self, query):
        self.seen.append((query.stamp, query.signals))
        return super().rollout(query)


def packed(stamp, pixels, name, kind='PNG', head=b''):
    PIL.Image.fromarray(pixels).save(file := io.BytesIO(), kind, quality=100, subsampling=0)
    data = np.frombuffer(head + file.getvalue(), np.uint8)
    return {'header': messages.header(stamp), 'format': name, 'data': data}


def bag(tmp_path, **cameras):
    stamps = flights.stamps(2, rate=10)
    topics = {
        f'/{name}': messages.Topic(kind, stamps, [make(stamp) for stamp in stamps])
        for name, (kind, make) in cameras.items()
    }
    return messages.write_bag(
        tmp_path / 'bag', {'/odom': messages.odometry(flights.stamps(2, 50)), **topics}
    )


MILLIMETRES = (1000 * METRES).astype('<u2')
INVERSE = np.where(METRES > 0, 150 / np.maximum(METRES, 1) + 5, 0).astype('<u2')
DEPTHS = {
    '16UC1': (RAW, lambda t: image(t, MILLIMETRES, '16UC1')),
    'big-endian': (RAW, lambda t: image(t, MILLIMETRES.astype('>u2'), 'mono16', is_bigendian=1)),
    'padded rows': (
        RAW,
        lambda t: image(t, np.pad(MILLIMETRES, ((0, 0), (0, 3))), '16UC1', width=4),
    ),
    '32FC1': (RAW, lambda t: image(t, np.where(METRES, METRES, np.nan).astype('<f4'), '32FC1')),
    'far': (RAW, lambda t: image(t, np.where(METRES, METRES, 60).astype('<f4'), '32FC1')),
    'png': (COMPRESSED, lambda t: packed(t, MILLIMETRES, '16UC1; compressedDepth', head=bytes(12))),
    'inverse png': (
        COMPRESSED,
        lambda t: packed(t, INVERSE, '32FC1; compressedDepth', head=struct.pack('<iff', 0, 150, 5)),
    ),
}
COLOURS = {
    'rgb8': (RAW, lambda t: image(t, RED_BLUE, 'rgb8')),
    'bgr8': (RAW, lambda t: image(t, RED_BLUE[..., ::-1], 'bgr8')),
    'bgra8': (RAW, lambda t: image(t, RED_BLUE[..., [2, 1, 0, 0]], 'bgra8')),
    'jpeg': (COMPRESSED, lambda t: packed(t, RED_BLUE, 'bgr8; jpeg compressed bgr8', 'JPEG')),
}


@pytest.mark.parametrize(('depth', 'colour'), list(zip(DEPTHS, [*COLOURS] * 2, strict=False)))
def test_each_encoding_gives_the_same_frame_and_each_camera_is_found(tmp_path, depth, colour):
    model = Looking(front=DEPTH, rgb=COLOUR)
    wm.audit(bag(tmp_path, depth=DEPTHS[depth], image=COLOURS[colour]), model)
    seen = model.seen[0][1]
    assert (seen['front'].dtype, seen['front'][0].tolist()) == (np.float32, [[[1.5, 8]]])
    assert seen['rgb'].dtype == np.uint8
    assert seen['rgb'][0, 0] == approx(RED_BLUE[:1, ::16].astype(float), abs=2)


def test_a_frame_is_decoded_once_for_all_models_and_not_at_all_for_none(tmp_path, monkeypatch):
    path, opened, real = bag(tmp_path, image=COLOURS['jpeg']), [], PIL.Image.open
    monkeypatch.setattr(PIL.Image, 'open', lambda *a, **k: opened.append(1) or real(*a, **k))
    wm.audit(path, Straight(), {'signals.rgb.topic': '/image'})
    assert not opened
    models = {'small': Looking(5, rgb=COLOUR), 'large': Looking(rgb=Image(width=8, height=4))}
    wm.audit(path, models)
    assert len(opened) == 20
    assert [one.seen[0][1]['rgb'].shape[1:] for one in models.values()] == [
        (5, 1, 2, 3),
        (1, 4, 8, 3),
    ]


@pytest.mark.parametrize(
    ('cameras', 'declared', 'words'),
    [
        ({'a': COLOURS['rgb8']}, DEPTH, 'the model wants depth'),
        ({'a': DEPTHS['16UC1']}, COLOUR, 'the model wants colour'),
        ({'a': (RAW, lambda t: image(t, RED_BLUE, 'yuv422'))}, COLOUR, "encoding is 'yuv422'"),
        ({'a': (RAW, lambda t: image(t, RED_BLUE, 'rgb8', height=99))}, COLOUR, 'no rgb8 image'),
        ({'a': (COMPRESSED, lambda t: packed(t, RED_BLUE, 'x', head=b'?'))}, COLOUR, 'no whole'),
        ({'a': COLOURS['rgb8'], 'b': COLOURS['rgb8']}, COLOUR, 'Set signals.eye.topic'),
        ({}, DEPTH, "no signal 'eye'"),
    ],
)
def test_frames_that_cannot_serve_are_refused_with_the_cause(tmp_path, cameras, declared, words):
    with pytest.raises(wm.InputError, match=words):
        wm.audit(bag(tmp_path, **cameras), Looking(eye=declared))


@pytest.mark.parametrize(
    ('frame', 'declared'),
    [
        (METRES, DEPTH),
        (MILLIMETRES, DEPTH),
        (METRES[None], DEPTH),
        (np.array([1.5, np.inf]), DEPTH),
        (RED_BLUE, COLOUR),
        (np.moveaxis(RED_BLUE, 2, 0), COLOUR),
    ],
)
def test_arrays_hold_frames_as_people_keep_them(tmp_path, frame, declared):
    stamps, model = flights.stamps(2, 50), Looking(eye=declared)
    arrays = {'t': np.arange(100) / 50, 'position': flights.position(stamps)}
    np.savez(tmp_path / 'a.npz', **arrays, **{'signals/eye': [frame] * 100})
    wm.audit(tmp_path / 'a.npz', model)
    expected = [[1.5, 8]] if declared is DEPTH else RED_BLUE[:1, ::16].tolist()
    assert model.seen[0][1]['eye'][0, 0].tolist() == expected


def test_starts_without_a_frame_are_counted_and_the_model_is_not_asked():
    t, depth = np.arange(400) / 50, np.ones((400, 1, 2))
    depth[100:300] = np.nan
    flight = wm.Flight.from_arrays(t=t, position=np.c_[t, t, t], signals={'eye': depth})
    result = wm.audit(flight, model := Looking(eye=DEPTH)).models['Looking']
    assert result.coverage.unscored['no_frame'] == 150
    assert all((signals['eye'] == 1).all() for _, signals in model.seen)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(1, 6), st.integers(1, 40), st.floats(0, 0.9))
def test_no_signal_comes_from_after_its_row_whatever_the_rates_and_batches(
    seed, history, batches, delay
):
    """Each sample holds its own stamp, in milliseconds."""
    rng, camera = np.random.default_rng(seed), Depth(width=1, height=1, max_range=1e6)
    milliseconds = np.sort(rng.choice(6000, rng.integers(40, 400), replace=False))
    stamp = flights.START + milliseconds * 10**6
    frames = np.array([{camera: np.full((1, 1), one, np.float32)} for one in milliseconds])
    late = stamp + round(delay * 1e9)
    series = {
        'state': flights.state(flights.stamps(7, 60)),
        'eye': Series(stamp, late, frames),
        'volts': Series(stamp, late, milliseconds[:, None] * 1.0),
    }
    model = Looking(history, eye=camera, volts=Vector(1))
    engine = Engine(Settings(), [Runner('m', model)])
    edges = flights.START + np.linspace(0, 7.1e9, batches + 1).astype(int)
    for start, end in pairwise(edges):
        part = {k: x[(x.received >= start) & (x.received < end)] for k, x in series.items()}
        engine.feed(Inputs(part), final=end == edges[-1])
    assert model.seen
    for starts, signals in model.seen:
        times = np.maximum(starts[:, None] - 20 * 10**6 * np.arange(history)[::-1], flights.START)
        latest = milliseconds[stamp.searchsorted(times, 'right') - 1]
        assert (signals['eye'][..., 0, 0] == latest).all()
        assert ((signals['volts'][..., 0] == latest) | np.isnan(signals['volts'][..., 0])).all()


def test_old_frames_are_freed():
    stamp, camera = flights.stamps(60, 10), Depth(width=1, height=1)
    engine = Engine(Settings(), [Runner('m', Looking(eye=camera))])
    frames = np.array([{camera: np.ones((1, 1), np.float32)}] * len(stamp))
    engine.feed(Inputs({'state': flights.state(stamp), 'eye': Series(stamp, stamp, frames)}))
    kept = engine.tracks.frames['eye'].at(stamp)[0].astype(bool)
    assert (kept[-25:].all(), kept[:-50].any()) == (True, False)


def test_the_rendered_depth_of_known_scenes():
    level, facing_y = np.array([[0.0, 0, 0, 1]]), np.array([[0, 0, 0.5**0.5, 0.5**0.5]])
    camera, here = Depth(width=4, height=2, fov=np.pi / 2), np.array([[0.0, 0, 1]])
    wall = np.array([[[3.5, 0, 0, 1, 99, 99, 0]]])
    # Along the optical axis, so a wall that is square to it has one depth.
    assert render(camera, here, level, wall, ground=False) == approx(np.full((1, 2, 4), 3))
    # The lower row looks down by a quarter, and meets the ground 4 m ahead.
    assert render(camera, here, level, wall[:, :0])[0] == approx(np.array([[10] * 4, [4] * 4]))
    # Facing y, what is at lower x lies to the left, in the first columns.
    pillar = np.array([[[-1.5, 2.5, 0, 1, 1, 99, 0]]])
    assert render(camera, here, facing_y, pillar, ground=False)[0, 0] == approx([2, 10, 10, 10])
    down = Depth(width=2, height=2, position=(0, 0, -0.25), rpy=(0, np.pi / 2, 0))
    assert render(down, here, level, wall[:, :0]) == approx(np.full((1, 2, 2), 0.75))


def test_a_wrong_declaration_is_refused():
    with pytest.raises(wm.InputError, match='radians'):
        Depth(width=8, height=8, fov=87)


@pytest.mark.parametrize(('value', 'words'), [(2500.0, 'like millimetres'), (3, 'like metres')])
def test_depth_in_the_wrong_unit_is_refused(value, words):
    t, signals = np.arange(100) / 50, {'eye': np.full((100, 1, 2), value)}
    flight = wm.Flight.from_arrays(t=t, position=np.c_[t, t, t], signals=signals)
    with pytest.raises(wm.InputError, match=words):
        wm.audit(flight, Looking(eye=DEPTH))
