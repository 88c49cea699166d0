"""Messages in other frames give the numbers that they give in the state's."""

import sqlite3

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.spatial.transform import Rotation

from support import camera, flights, messages
from support.camera import MOUNT, MOUNTED, OPTICAL, inside, link, vehicle
from support.cli import audit, wm_diag
from support.messages import Topic, header, transform, write_bag
from wm_diag_ros.core.inputs import ORIENTATION, POSITION, VELOCITY
from wm_diag_ros.core.table import join
from wm_diag_ros.messages.raw import Raw
from wm_diag_ros.nodes.replay import plan_replay
from wm_diag_ros.pipeline.intake import Intake
from wm_diag_ros.pipeline.topics import choose
from wm_diag_ros.recordings.bags import merge
from wm_diag_ros.recordings.definitions import known_definitions
from wm_diag_ros.settings.keys import from_keys

TF, MS = 'tf2_msgs/msg/TFMessage', 1_000_000
STAMPS, STARTS = flights.stamps(10, rate=50), flights.stamps(9, rate=10)
FRAMES = flights.stamps(9.9, rate=15, since=0.007)
"""Of the camera. They fall between the states."""
FIELD = np.array([4.0, -2, 1]), Rotation.from_euler('ZYX', [0.5, 0.2, -0.1])
TARGET = {'target.topic': '/target'}
DRONE = {**TARGET, 'target.class_id': 'drone'}
LEFT = [0, 0, 0.5**0.5, 0.5**0.5]
"""A quarter turn."""


def topic(kind, stamps, make, delay=0):
    return Topic(kind.replace('/', '/msg/'), stamps + delay, [make(int(one)) for one in stamps])


def static(*links):
    return Topic(TF, STAMPS[:1], [{'transforms': list(links)}])


def moving(parent, child, pose_at, stamps=STAMPS, delay=0):
    values = [{'transforms': [link(one, parent, child, pose_at(one))]} for one in stamps]
    return Topic(TF, stamps + delay, values)


def points(frame, point_at, stamps=FRAMES):
    def make(stamp):
        return {'header': header(stamp, frame), 'point': point_at(stamp)}

    return topic('geometry_msgs/PointStamped', stamps, make)


def poses(frame, pose_at):
    def make(stamp):
        position, rotation = pose_at(stamp)
        return {'header': header(stamp, frame), 'pose': [position, rotation.as_quat()]}

    return topic('geometry_msgs/PoseStamped', STAMPS, make)


def predictions(frame='map', poses_at=lambda stamp: ()):
    """0.3 m too high at the last step, with a target that is 0.5 m too high."""

    def make(start):
        exact = flights.oracle(np.array([start]), climb=0.01, target_off=0.5)
        arrays = {k: inside(one[0, 0], *poses_at(start)) for k, one in exact.arrays().items()}
        return {'header': header(start, frame), 'model': 'm', 'dt': 0.02, **arrays}

    return topic('wm_diag_ros/Prediction', STARTS, make)


def px4_odometry(stamp):
    roll, pitch, yaw = flights.angles(stamp)
    return {
        'timestamp': stamp // 1000,
        'pose_frame': 1,
        'velocity_frame': 1,
        'position': flights.position(stamp)[[1, 0, 2]] * [1, 1, -1],
        'velocity': flights.velocity(stamp)[[1, 0, 2]] * [1, 1, -1],
        'q': np.roll(flights.quaternion(roll, -pitch, np.pi / 2 - yaw), 1),
    }


def gimbal(stamp):
    return MOUNT[0], Rotation.from_euler('ZY', [-0.3 * (stamp - flights.START) / 1e9, 0.5])


ODOM, PLAIN = {'/odom': messages.odometry(STAMPS)}, {'/p': predictions()}
PX4 = {'/fmu/out/vehicle_odometry': topic('px4_msgs/VehicleOdometry', STAMPS, px4_odometry)}
CAMERA = {
    '/tf_static': static(*MOUNTED['transforms']),
    '/target': topic('vision_msgs/Detection3DArray', FRAMES, camera.detections, 60 * MS),
}
GIMBAL = {
    '/tf_static': static(link(0, 'camera', 'camera_optical', OPTICAL)),
    '/tf': moving('base_link', 'camera', gimbal, delay=150 * MS),
    '/target': topic(
        'vision_msgs/Detection3DArray', FRAMES, lambda s: camera.detections(s, gimbal(s))
    ),
}


@pytest.fixture
def audited(tmp_path):
    def run(topics, settings=None):
        report = audit(write_bag(tmp_path / 'bag', topics), settings=settings)
        return report['models']['m'], [one['text'] for one in report['problems']]

    return run


def streamed(topics, keys=None, step=10**12):
    """What the engine would get, from batches of `step` nanoseconds, and the intake."""
    chosen = from_keys(keys or {})
    choice, intake = choose({k: one.kind for k, one in topics.items()}, chosen), Intake(chosen)
    for use in choice.uses + choice.transforms:
        intake.add(use, known_definitions(use.type))
    batches = {}
    for name, one in topics.items():
        for received, values in zip(one.received, one.values, strict=True):
            rows = batches.setdefault((received - flights.START) // step, {}).setdefault(name, [])
            payload = values if isinstance(values, bytes) else messages.encode(one.kind, values)
            rows.append((payload, received))
    found = [
        intake.convert({name: Raw.of(*zip(*rows, strict=True)) for name, rows in batch.items()})
        for _, batch in sorted(batches.items())
    ]
    return [*found, intake.convert({}, final=True)], intake


def series(found, role):
    return join([inputs.series[role] for inputs in found if role in inputs.series])


@pytest.fixture(scope='module')
def in_the_world(tmp_path_factory):
    target = points('map', flights.target, FRAMES[~camera.is_hidden(FRAMES)])
    bag = write_bag(tmp_path_factory.mktemp('world') / 'bag', ODOM | PLAIN | {'/target': target})
    d3 = audit(bag, settings=TARGET)['models']['m']['d3']
    assert (d3['value'], d3['n']) == (approx(0.5, abs=1e-3), 3)
    return {key: d3[key] for key in ('value', 'baseline', 'n')}


SCENES = {
    'odometry': ODOM | CAMERA,
    'PX4, which names no frame': PX4 | CAMERA,
    "ArduPilot's pose, stamped base_link": {'/ap/pose': poses('base_link', vehicle)} | CAMERA,
    'the state from tf': {'/tf': moving('map', 'base_link', vehicle)} | CAMERA,
    'a gimbal whose transforms come late': ODOM | GIMBAL,
}


@pytest.mark.parametrize('scene', SCENES)
def test_a_tilted_camera_on_a_turning_vehicle_gives_the_same_d3(scene, audited, in_the_world):
    result, problems = audited(SCENES[scene] | PLAIN, DRONE)
    assert {key: result['d3'][key] for key in in_the_world} == approx(in_the_world, abs=1e-3)
    assert problems == []


def test_a_bag_without_definitions_in_small_batches(in_the_world, tmp_path, monkeypatch):
    # The camera starts late, so tf has to be caught up on.
    late = Topic(
        *(one if isinstance(one, str) else one[20:] for one in vars(GIMBAL['/target']).values())
    )
    bag = write_bag(tmp_path / 'bag', ODOM | PLAIN | GIMBAL | {'/target': late}, 'sqlite3')
    with sqlite3.connect(next(bag.glob('*.db3'))) as database:
        database.execute('DROP TABLE message_definitions')
        database.execute('UPDATE schema SET schema_version = 3')
    database.close()
    whole = audit(bag, settings=DRONE)
    assert whole['models']['m']['d3']['value'] == approx(in_the_world['value'], abs=1e-3)
    monkeypatch.setattr(merge, 'BATCH_BYTES', 20_000)
    pieces = audit(bag, settings=DRONE)
    assert (pieces['problems'], pieces['flight']) == ([], whole['flight'])
    assert pieces['models']['m']['d3'] == approx(whole['models']['m']['d3'])


def test_known_poses():
    # The vehicle is at (1, 2, 3) and faces north. The camera is 1 m ahead of it, and faces west.
    state = poses('map', lambda stamp: ([1, 2, 3], Rotation.from_quat(LEFT)))
    tree = static(
        transform(0, 'base_link', 'camera', [1, 0, 0], LEFT),
        transform(0, '/field', '/map', [10, 0, 0], LEFT),
    )
    sent = {
        'header': header(STAMPS[0], 'field'),
        'dt': 0.1,
        **dict.fromkeys(['position', 'velocity', 'angular_velocity', 'position_std'], (11, 2, 3)),
        'orientation_xyzw': [0, 0, 0, 1],
    }
    topics = {
        '/pose': state,
        '/tf_static': tree,
        '/target': points('camera', lambda stamp: [5, 0, 1]),
        '/p': Topic('wm_diag_ros/msg/Prediction', STAMPS[:1], [sent]),
    }
    found = streamed(topics, TARGET)[0]
    assert series(found, 'target').values[0] == approx([-4, 3, 4])
    arrays = {name: one.ravel() for name, one in found[0].predictions[0].arrays().items()}
    assert arrays['position'] == approx([2, -1, 3])
    assert arrays['velocity'] == approx([2, -11, 3])
    assert arrays['position_std'] == approx([2, 11, 3])
    assert arrays['angular_velocity'] == approx([11, 2, 3])
    assert arrays['orientation_xyzw'] == approx([0, 0, -(0.5**0.5), 0.5**0.5])


@pytest.mark.parametrize('step', [7 * MS, 90 * MS, 1300 * MS])
def test_batching_changes_nothing_and_the_order_of_receipt_is_kept(step):
    # The transforms stop for 1.5 s, and some of those after that come too late.
    stamps = STAMPS[(STAMPS[200] > STAMPS) | (STAMPS[275] < STAMPS)]
    delay = np.clip(1300 * MS - (stamps - STAMPS[350]), 0, None) * (stamps > STAMPS[350])
    topics = ODOM | GIMBAL | {'/tf': moving('base_link', 'camera', gimbal, stamps, delay)}
    (whole, first), (pieces, second) = streamed(topics, DRONE), streamed(topics, DRONE, step)
    np.testing.assert_allclose(series(pieces, 'target').values, series(whole, 'target').values)
    assert first.complaints() == second.complaints()
    assert "no transform from 'base_link' to 'camera'" in first.complaints()[0]
    times = [
        np.hstack([one.received for one in got.series.values()]) for got in pieces if got.series
    ]
    assert (np.diff(np.hstack([np.sort(one) for one in times])) >= 0).all()
    target = series(whole, 'target')
    assert np.isnan(
        target.values[(target.stamp > STAMPS[200]) & (target.stamp < STAMPS[275])]
    ).all()
    seen = np.isfinite(target.values[:, 0])
    assert target.values[seen] == approx(flights.target(target.stamp[seen]), abs=1e-3)


@pytest.mark.parametrize('step', [90 * MS, 10**12])
@pytest.mark.parametrize('pause', [10**10, 0], ids=['a loop', 'the receiver is set back too'])
def test_stamps_that_go_back(step, pause):
    def twice(first, second):
        return Topic(
            first.kind, [*first.received, *second.received + pause], first.values + second.values
        )

    def scene(height):
        def frame(stamp):
            return np.array([0, 0, height]), Rotation.identity()

        target = points('deck', lambda stamp: [0, 0, 0], FRAMES[1:])
        return ODOM | {'/tf': moving('map', 'deck', frame), '/target': target}

    first, second = scene(1), scene(2)
    if pause:
        found = streamed({name: twice(first[name], second[name]) for name in first}, TARGET, step)[
            0
        ]
    else:
        found, intake = streamed(first, TARGET, step)
        batch = {
            name: Raw.of([messages.encode(one.kind, v) for v in one.values], one.received)
            for name, one in second.items()
        }
        found.append(intake.convert(batch))
    assert series(found, 'target').values[:, 2].tolist() == [1] * len(FRAMES[1:]) + [2] * len(
        FRAMES[1:]
    )


def drifting(stamp):
    t = (stamp - flights.START) / 1e9
    return np.array([0.3 * t, 0, 1]), Rotation.from_euler('Z', 0.1 * t)


SWAP = Rotation.from_matrix([[0, 1, 0], [1, 0, 0], [0, 0, -1]])
FLIP = Rotation.from_matrix(np.diag([1, -1, -1]))
ZERO = np.zeros(3)
FIXED = {'/tf_static': static(link(0, 'map', 'field', FIELD))}
IN_NED = poses('odom_ned', lambda s: (SWAP.apply(vehicle(s)[0]), SWAP * vehicle(s)[1] * FLIP))
ELSEWHERE = {
    'fixed': lambda: ODOM | FIXED | {'/p': predictions('field', lambda s: [FIELD])},
    'fixed, with PX4': lambda: PX4 | FIXED | {'/p': predictions('field', lambda s: [FIELD])},
    'fixed and NED': lambda: (
        ODOM | FIXED | {'/p': predictions('field_ned', lambda s: [FIELD, (ZERO, SWAP)])}
    ),
    'moving': lambda: (
        ODOM
        | {'/tf': moving('map', 'field', drifting, flights.stamps(10, 7))}
        | {'/p': predictions('field', lambda s: [drifting(s)])}
    ),
    'the body': lambda: ODOM | {'/p': predictions('base_link', lambda s: [vehicle(s)])},
    'the body as FRD': lambda: (
        PX4 | {'/p': predictions('base_link_frd', lambda s: [vehicle(s), (ZERO, FLIP)])}
    ),
    'no frame': lambda: ODOM | {'/p': predictions('')},
    'a leading slash': lambda: ODOM | {'/p': predictions('/map')},
    'any world, with PX4': lambda: PX4 | {'/p': predictions('odom')},
    'the ENU twin of the state': lambda: {'/pose': IN_NED, '/p': predictions('odom')},
    "ArduPilot's own stamp": lambda: {
        '/pose': poses('base_link', vehicle),
        '/p': predictions('base_link'),
    },
}


@pytest.mark.parametrize('form', ELSEWHERE)
def test_predictions_in_another_frame(form, audited):
    result, problems = audited(ELSEWHERE[form]())
    assert (result['d2']['value'], result['d2']['n']) == (approx(0.3, abs=1e-4), len(STARTS))
    assert problems == []


def test_one_topic_may_hold_several_frames(audited):
    mixed, other = predictions(), predictions('lab', lambda s: [FIELD])
    mixed.values[::2] = other.values[::2]
    topics = ODOM | {'/p': mixed, '/tf_static': static(link(0, 'map', 'lab', FIELD))}
    assert audited(topics)[0]['d2']['value'] == approx(0.3)


@pytest.mark.parametrize(
    ('state', 'settings', 'warned'),
    [
        (ODOM, {}, True),
        (ODOM, {'frames.equal': 'odom,map'}, False),
        (PX4, {'frames.world': 'map'}, True),
    ],
)
def test_frames_that_nothing_connects_are_named(state, settings, warned, audited):
    result, problems = audited(state | FIXED | {'/p': predictions('odom')}, settings)
    assert result['d2']['value'] == approx(0.3, abs=1e-4)
    assert ['frames.equal=odom,map' in text for text in problems] == [True] * warned
    assert not warned or result['level'] != 'ok'


def position_only(stamp):
    return {'header': header(stamp), 'pose': {'position': flights.position(stamp)}}


def heading_only(stamp):
    return {'timestamp': stamp // 1000, 'xy_valid': 1, 'z_valid': 1}


@pytest.mark.parametrize(
    ('topics', 'words'),
    [
        (ODOM | {'/target': CAMERA['/target']}, "not connect their frame 'camera_optical'"),
        ({'/s': topic('px4_msgs/VehicleLocalPosition', STAMPS, heading_only)} | CAMERA, 'no tilt'),
        ({'/s': topic('geometry_msgs/PoseStamped', STAMPS, position_only)} | CAMERA, 'no tilt'),
    ],
)
def test_a_camera_that_cannot_be_placed_gives_no_target(topics, words):
    found, intake = streamed(topics, DRONE)
    assert np.isnan(series(found, 'target').values).all()
    assert words in intake.complaints()[0]


def test_a_target_declared_in_the_body_frame_still_gets_its_mount(audited, in_the_world):
    d3 = audited(ODOM | CAMERA | PLAIN, {**DRONE, 'target.frame': 'body'})[0]['d3']
    assert d3['value'] == approx(in_the_world['value'], abs=1e-3)


@pytest.mark.parametrize('needless', ['/tf', '/tf_static'])
def test_tf_is_not_read_without_need(needless, audited):
    topics = ELSEWHERE['fixed']() if needless == '/tf' else ODOM | PLAIN
    assert audited(topics | {needless: Topic(TF, STAMPS[:2], [b'junk'] * 2)})[1] == []


def within(pose_at, frame_at):
    def pose(stamp):
        (position, rotation), frame = pose_at(stamp), frame_at(stamp)
        return inside(position, frame), frame[1].inv() * rotation

    return pose


TRUTH = {'state.topic': '/odom', 'state.truth_topic': '/mocap'}


def test_the_truth_and_its_target_come_from_a_tilted_frame():
    topics = ODOM | FIXED | {'/mocap': poses('field', within(vehicle, lambda s: FIELD))}
    topics['/target'] = points('field', lambda s: inside(flights.target(s), FIELD))
    found = streamed(topics, {**TRUTH, 'target.truth_topic': '/target'})[0]
    truth = series(found, 'state_truth').values
    assert truth[:, POSITION] == approx(flights.position(STAMPS))
    assert abs((truth[:, ORIENTATION] * flights.attitude(STAMPS)).sum(axis=1)) == approx(1)
    assert series(found, 'target_truth').values == approx(flights.target(FRAMES))


@pytest.mark.parametrize('child', ['', 'map', 'base_link'])
def test_the_truth_is_never_bent_onto_the_estimate(child):
    truth = within(vehicle, drifting)
    correction = within(lambda s: (ZERO, Rotation.identity()), drifting)
    topics = ODOM | {'/mocap': poses('lab', truth)}
    if child:
        topics['/tf'] = moving('lab', child, correction if child == 'map' else truth)
    found, intake = streamed(topics, TRUTH)
    expected = np.array([truth(stamp)[0] for stamp in STAMPS])
    assert series(found, 'state_truth').values[:, POSITION] == approx(expected)
    assert intake.complaints() == []


def test_the_state_from_tf_is_in_the_nearest_world():
    footprint = within(vehicle, lambda s: (ZERO, Rotation.identity()))
    values = [
        {
            'transforms': [
                link(stamp, 'map', 'odom', drifting(stamp)),
                link(stamp, 'odom', 'base_footprint', footprint(stamp)),
            ]
        }
        for stamp in STAMPS
    ]
    above = static(transform(0, 'base_footprint', 'base_link', [0, 0, 1], [0, 0, 0, 1]))
    found, intake = streamed({'/tf': Topic(TF, STAMPS, values), '/tf_static': above}, step=90 * MS)
    state = series(found, 'state')
    assert state.stamp.tolist() == STAMPS.tolist()
    up = vehicle(STAMPS)[1].apply([0, 0, 1])
    assert state.values[:, POSITION] == approx(flights.position(STAMPS) + up)
    assert np.isnan(state.values[:, VELOCITY]).all()
    assert intake.notes() == ["The state is the pose of 'base_link' in 'odom', from tf."]


def test_of_two_vehicles_on_tf_one_must_be_named(tmp_path):
    values = [
        {'transforms': [link(s, 'map', 'cf1', vehicle(s)), link(s, 'map', 'cf2', drifting(s))]}
        for s in STAMPS
    ]
    bag = write_bag(tmp_path / 'bag', {'/tf': Topic(TF, STAMPS, values)} | PLAIN)
    done = wm_diag('audit', bag)
    assert done.code == 2
    assert 'frames.body' in done.err
    assert 'cf1, cf2' in done.err
    assert audit(bag, settings={'frames.body': 'cf1'})['models']['m']['d2']['value'] == approx(0.3)


@settings(max_examples=60)
@given(st.data())
@pytest.mark.filterwarnings('error::RuntimeWarning')
def test_corrupt_transforms_and_detections_lose_no_state(data):
    topics = {'/odom': messages.odometry(STAMPS[:6])}
    for name, one in GIMBAL.items():
        payloads = [bytearray(messages.encode(one.kind, values)) for values in one.values[:4]]
        victim = data.draw(st.sampled_from(payloads))
        at = data.draw(st.integers(0, min(len(victim), 160)))
        victim[at : at + 4] = data.draw(st.binary(min_size=4, max_size=4))
        topics[name] = Topic(one.kind, one.received[:4], list(map(bytes, payloads)))
    assert len(series(streamed(topics, DRONE, 50 * MS)[0], 'state')) == 6


def test_only_the_vehicle_s_own_tf_topics_are_offered():
    available = dict.fromkeys(['/a/tf', '/b/tf', '/tf_static'], TF)
    available['/a/odom'] = 'nav_msgs/msg/Odometry'
    for keys, expected in ({}, ['/a/tf', '/tf_static']), ({'frames.topics': '/b/tf'}, ['/b/tf']):
        assert [use.topic for use in choose(available, from_keys(keys)).transforms] == expected
    assert 'state' in choose({'/tf': TF}, from_keys({}), '/a').unmet


def test_a_replay_plays_tf_under_another_name(tmp_path):
    replay = plan_replay(write_bag(tmp_path / 'bag', ODOM | FIXED), from_keys({}), 'replay')
    assert '/tf_static:=/replay/played/tf_static' in replay.arguments
    assert replay.settings['frames.topics'] == '/replay/played/tf_static'
