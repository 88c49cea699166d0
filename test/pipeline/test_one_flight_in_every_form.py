"""The same flight and the same model, however they were written down, give the same numbers."""

import sqlite3

import numpy as np
import pytest
from pytest import approx
from rosbags.convert import convert

from support import flights, messages
from support.cli import audit, wm_diag
from support.messages import Topic, header, pose, time, write_bag

STAMPS, STARTS = flights.stamps(7, rate=50), flights.stamps(6, rate=10)
CLIMB, DT = 0.01, 20_000_000


def ned(vectors):
    return vectors[..., [1, 0, 2]] * [1, 1, -1]


def ned_attitude(stamp):
    roll, pitch, yaw = flights.angles(stamp)
    return flights.quaternion(roll, -pitch, np.pi / 2 - yaw)


def topic(kind, stamps, make):
    return Topic(kind.replace('/', '/msg/'), stamps, [make(int(stamp)) for stamp in stamps])


def px4_odometry(stamp):
    return {
        'timestamp': stamp // 1000 + 700,
        'timestamp_sample': stamp // 1000,
        'pose_frame': 1,
        'velocity_frame': 1,
        'position': ned(flights.position(stamp)),
        'velocity': ned(flights.velocity(stamp)),
        'q': np.roll(ned_attitude(stamp), 1),
    }


def local_position(stamp):
    numbers = [*ned(flights.position(stamp)), *ned(flights.velocity(stamp))]
    return {
        'timestamp_sample': stamp // 1000,
        **dict(zip(['x', 'y', 'z', 'vx', 'vy', 'vz'], numbers, strict=True)),
        **dict.fromkeys(['xy_valid', 'z_valid', 'v_xy_valid', 'v_z_valid'], True),
    }


def pose_stamped(stamp):
    return {'header': header(stamp), 'pose': pose(stamp)}


def steps(start, first):
    """Each step's number and stamp, and the pose that the model gives it."""
    for step in range(first, 31):
        planned = pose(start + step * DT)
        planned['position'] = planned['position'] + [0, 0, CLIMB * step]
        yield step, start + step * DT, planned


def path(first, stamp_of):
    def make(start):
        poses = [
            {'header': header(stamp_of(start, stamp)), 'pose': planned}
            for _, stamp, planned in steps(start, first)
        ]
        return {'header': header(start), 'poses': poses}

    return topic('nav_msgs/Path', STARTS, make)


def multi_dof(start):
    points = [
        {
            'time_from_start': time(step * DT),
            'transforms': [list(planned.values())],
            'velocities': [{'linear': flights.velocity(stamp)}],
        }
        for step, stamp, planned in steps(start, 0)
    ]
    return {'header': header(start), 'joint_names': ['base_link'], 'points': points}


def in_ned(start, frame):
    values = messages.prediction(start, CLIMB)
    return {**values, 'header': header(start, frame), 'position': ned(values['position'])}


ODOMETRY, PREDICTIONS = messages.odometry(STAMPS), messages.predictions(STARTS, climb=CLIMB)


def figures(report):
    (result,) = report['models'].values()
    return {
        f'{name} {part}': result[name][part]
        for name in ('d1a', 'd2', 'd4')
        for part in ('value', 'baseline', 'n')
    }


@pytest.fixture(scope='module')
def expected(tmp_path_factory):
    bag = write_bag(
        tmp_path_factory.mktemp('plain') / 'bag', {'/odom': ODOMETRY, '/p': PREDICTIONS}
    )
    found = figures(audit(bag))
    assert (found['d1a value'], found['d2 value']) == (approx(CLIMB), approx(30 * CLIMB))
    return found


@pytest.mark.parametrize(
    ('name', 'kind', 'make', 'px4'),
    [
        ('/fmu/out/vehicle_odometry', 'px4_msgs/VehicleOdometry', px4_odometry, '1.16'),
        (
            '/fmu/out/vehicle_local_position',
            'px4_msgs/VehicleLocalPosition',
            local_position,
            '1.14',
        ),
        (
            '/fmu/out/vehicle_local_position',
            'px4_msgs/VehicleLocalPosition',
            local_position,
            '1.15',
        ),
        (
            '/fmu/out/vehicle_local_position_v1',
            'px4_msgs/VehicleLocalPosition',
            local_position,
            '9',
        ),
    ],
)
@pytest.mark.parametrize('storage', ['mcap', 'sqlite3', 'sqlite3 without definitions'])
def test_px4_states(name, kind, make, px4, storage, expected, tmp_path):
    topics = {name: topic(kind, STAMPS, make), '/p': PREDICTIONS}
    bag = write_bag(tmp_path / 'bag', topics, storage.split()[0], messages.typestore(px4))
    if 'without' in storage:
        with sqlite3.connect(next(bag.glob('*.db3'))) as database:
            database.execute('DROP TABLE message_definitions')
            database.execute('UPDATE schema SET schema_version = 3')
        database.close()
    assert figures(audit(bag)) == approx(expected, abs=2e-6)


def test_a_pose_alone_gives_the_same_errors_beside_a_slower_baseline(expected, tmp_path):
    topics = {'/pose': topic('geometry_msgs/PoseStamped', STAMPS, pose_stamped), '/p': PREDICTIONS}
    found = figures(audit(write_bag(tmp_path / 'bag', topics)))
    assert found['d2 value'] == approx(expected['d2 value'])
    assert found['d2 baseline'] == approx(expected['d2 baseline'], rel=0.2)


def test_mavros_among_its_look_alikes(expected, tmp_path):
    def in_air(stamp):
        return {'header': header(stamp), 'landed_state': 2}

    few = STAMPS[:3]
    topics = {
        '/mavros/global_position/local': messages.odometry(few),
        '/mavros/local_position/odom': ODOMETRY,
        '/mavros/local_position/pose': topic('geometry_msgs/PoseStamped', few, pose_stamped),
        '/mavros/extended_state': topic('mavros_msgs/ExtendedState', STAMPS[::50], in_air),
        '/p': PREDICTIONS,
    }
    report = audit(write_bag(tmp_path / 'bag', topics))
    assert report['topics']['landed'] == '/mavros/extended_state'
    assert figures(report) == approx(expected)


FORMS = {
    'ned by frame_id': (
        lambda: topic('wm_diag_ros/Prediction', STARTS, lambda s: in_ned(s, 'x_ned')),
        {},
    ),
    'ned by setting': (
        lambda: topic('wm_diag_ros/Prediction', STARTS, lambda s: in_ned(s, 'map')),
        {'prediction.frame': 'ned'},
    ),
    'another clock': (
        lambda: topic(
            'wm_diag_ros/Prediction',
            STARTS,
            lambda s: {**messages.prediction(s, CLIMB), 'header': header(s - 500 * 10**9)},
        ),
        {'prediction.time_offset': 500},
    ),
    'multi dof': (lambda: topic('trajectory_msgs/MultiDOFJointTrajectory', STARTS, multi_dof), {}),
    'stamped path': (lambda: path(1, lambda start, stamp: stamp), {}),
    'stamped path from the present': (lambda: path(0, lambda start, stamp: stamp), {}),
    'path stamped from zero': (lambda: path(0, lambda start, stamp: stamp - start), {}),
    'path stamped now': (
        lambda: path(0, lambda start, stamp: start + (stamp - start) // 10_000),
        {'prediction.dt': 0.02},
    ),
    'path without stamps': (
        lambda: path(1, lambda start, stamp: 0),
        {'prediction.dt': 0.02, 'prediction.first_step': 1},
    ),
}


@pytest.mark.parametrize('form', FORMS)
def test_predictions(form, expected, tmp_path):
    make, settings = FORMS[form]
    bag = write_bag(tmp_path / 'bag', {'/odom': ODOMETRY, '/plan': make()})
    report = audit(bag, settings={'prediction.topics': '/plan', **settings})
    assert figures(report) == approx(expected)


def test_a_path_with_no_times_asks_for_them(tmp_path):
    bag = write_bag(tmp_path / 'bag', {'/odom': ODOMETRY, '/plan': path(0, lambda start, _: start)})
    done = wm_diag('audit', bag, '--json', settings={'prediction.topics': 'plan'})
    assert done.code == 1
    assert 'Set prediction.dt' in done.json['models']['/plan']['problems'][0]['text']


def test_ros1(expected, tmp_path):
    bag = write_bag(tmp_path / 'bag', {'/odom': ODOMETRY, '/p': PREDICTIONS})
    convert([bag], tmp_path / 'old.bag', None, 8, None, 'file', None, None, (), (), (), ())
    assert figures(audit(tmp_path / 'old.bag')) == approx(expected)


def test_csv(tmp_path):
    rows = np.column_stack(
        [(STAMPS - STAMPS[0]) / 1e9, flights.position(STAMPS), flights.velocity(STAMPS)]
    )
    np.savetxt(tmp_path / 'f.csv', rows, '%.9f', ',', header='t,x,y,z,vx,vy,vz', comments='')
    bag = write_bag(tmp_path / 'bag', {'/odom': ODOMETRY})
    from_csv, from_bag = (
        figures(audit(one, '--model', 'hold')) for one in (tmp_path / 'f.csv', bag)
    )
    assert from_csv == approx(from_bag, abs=1e-7)
