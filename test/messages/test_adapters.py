"""Known values in, known values out. The pose is that of core/test_frames.py."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from support import flights, messages
from support.messages import header
from wm_diag_ros.core.commands import COLUMNS
from wm_diag_ros.core.frames import angle_between
from wm_diag_ros.core.inputs import BODY_RATE, ORIENTATION, POSITION, RESET_COUNT, VELOCITY
from wm_diag_ros.engine.engine import Engine
from wm_diag_ros.messages.raw import Raw
from wm_diag_ros.pipeline.intake import Intake
from wm_diag_ros.pipeline.topics import Use
from wm_diag_ros.recordings.definitions import known_definitions
from wm_diag_ros.settings.keys import from_keys

NAN = np.nan
NED_POSE, ENU_POSE = np.radians([20, 35, 60]), np.radians([20, -35, 30])
PREDICTION = 'wm_diag_ros/msg/Prediction'


def convert(kind, role, *values, keys=None, topic='/t'):
    kind = kind.replace('/', '/msg/') if '/msg/' not in kind else kind
    intake = Intake(from_keys(keys or {}))
    intake.add(Use(topic, kind, role), known_definitions(kind))
    payloads = [one if isinstance(one, bytes) else messages.encode(kind, one) for one in values]
    return intake.convert({topic: Raw.of(payloads, range(len(payloads)))}), intake


def row(kind, role, values, **options):
    return convert(kind, role, values, **options)[0].series[role].values[0]


def px4_odometry(**changes):
    q = np.roll(-flights.quaternion(*NED_POSE), 1)
    values = {'pose_frame': 1, 'velocity_frame': 1, 'position': [1, 2, -3], 'q': q}
    return {**values, 'velocity': [4, 5, 6], 'angular_velocity': [0.1, 0.2, 0.3], **changes}


@pytest.mark.parametrize(('frame', 'enu'), [('base_link', [1, 2, 3]), ('map_ned', [2, 1, -3])])
def test_a_measured_velocity_is_in_the_world_frame(frame, enu):
    values = {'header': header(5, frame), 'twist': {'linear': {'x': 1, 'y': 2, 'z': 3}}}
    assert row('geometry_msgs/TwistStamped', 'state_velocity', values).tolist() == enu


def test_px4_odometry():
    values = px4_odometry(timestamp=2000, timestamp_sample=1500)
    state = convert('px4_msgs/VehicleOdometry', 'state', values)[0].series['state']
    assert state.stamp.tolist() == [1_500_000]
    assert state.values[0, :6].tolist() == [2, 1, 3, 5, 4, -6]
    assert state.values[0, BODY_RATE] == approx([0.1, -0.2, -0.3])
    assert angle_between(state.values[0, ORIENTATION], flights.quaternion(*ENU_POSE)) < 1e-6


def test_px4_odometry_heeds_the_frames_that_it_names():
    kind = 'px4_msgs/VehicleOdometry'
    forward = row(kind, 'state', px4_odometry(velocity_frame=3, velocity=[1, 0, 0]))
    assert forward[VELOCITY] == approx([0.709406, 0.409576, 0.573576], abs=1e-6)
    assert np.isnan(row(kind, 'state', px4_odometry(velocity_frame=0))[VELOCITY]).all()
    assert np.isnan(row(kind, 'state', px4_odometry(pose_frame=0))[POSITION]).all()
    told = row(kind, 'state', px4_odometry(pose_frame=0), keys={'state.frame': 'ned'})
    assert told[POSITION].tolist() == [2, 1, 3]


@pytest.mark.parametrize(
    ('frame', 'child', 'pose', 'expected'),
    [
        ('map', 'base_link', ENU_POSE, [1, 2, 3, 0.709406, 0.409576, 0.573576]),
        ('map_ned', 'base_link_frd', NED_POSE, [2, 1, -3, 0.709406, 0.409576, 0.573576]),
        ('map', 'map', ENU_POSE, [1, 2, 3, 1, 0, 0]),
    ],
)
def test_the_twist_of_an_odometry_is_in_its_child_frame(frame, child, pose, expected):
    values = {
        'header': header(1, frame),
        'child_frame_id': child,
        'pose': {'pose': {'position': [1, 2, 3], 'orientation': flights.quaternion(*pose)}},
        'twist': {'twist': {'linear': [1, 0, 0]}},
    }
    state = row('nav_msgs/Odometry', 'state', values)
    assert state[:6] == approx(expected, abs=1e-6)
    assert angle_between(state[ORIENTATION], flights.quaternion(*ENU_POSE)) < 1e-9


def test_a_prediction_in_ned():
    values = {
        'header': header(1, 'odom_ned'),
        'dt': 0.1,
        **dict.fromkeys(['position', 'angular_velocity', 'position_std'], (1, 2, 3)),
        'orientation_xyzw': flights.quaternion(*NED_POSE),
    }
    (batch,) = convert(PREDICTION, 'prediction', values)[0].predictions
    assert batch.source.model == '/t'
    assert batch.position.ravel().tolist() == [2, 1, -3]
    assert batch.angular_velocity.ravel().tolist() == [1, -2, -3]
    assert batch.position_std.ravel().tolist() == [2, 1, 3]
    assert angle_between(batch.orientation_xyzw.ravel(), flights.quaternion(*ENU_POSE)) < 1e-9


@pytest.mark.parametrize(
    ('changes', 'why'),
    [
        ({'position': []}, 'position is empty'),
        ({'position': [1, 2, 3, 4]}, 'position has 4 numbers'),
        ({'samples': 4}, 'not 4 samples x steps x 3'),
        ({'velocity': [1, 2, 3]}, 'velocity has 3 numbers, not 1 samples x 30 steps x 3'),
        ({'actions': [1] * 31}, 'actions has 31 numbers for 30 steps'),
        ({'dt': 0}, 'dt is 0 s'),
        ({'dt': NAN}, 'dt is nan s'),
        ({'dt': 20}, 'dt is 20 s'),
        ({'conditioning': 2}, 'conditioning is 2'),
        ({'position': [0] * 3 * 2001}, 'the limits are 1024 and 2000'),
    ],
)
def test_a_malformed_prediction_is_named_and_spares_its_neighbour(changes, why):
    good = messages.prediction(flights.START)
    inputs = convert(PREDICTION, 'prediction', {**good, **changes}, good)[0]
    assert [(one.model, one.count) for one in inputs.malformed] == [('m', 1)]
    assert why in inputs.malformed[0].why
    assert [len(batch) for batch in inputs.predictions] == [1]


NO = [NAN] * 3
TWIST = {'linear': [1, 2, 3], 'angular': [0, 0, 0.5]}


@pytest.mark.parametrize(
    ('kind', 'values', 'expected'),
    [
        (
            'px4_msgs/TrajectorySetpoint',
            {'position': NO, 'velocity': [1, 2, 3], 'yaw': NAN, 'yawspeed': 0.5},
            {'velocity': [2, 1, -3, -0.5]},
        ),
        (
            'px4_msgs/TrajectorySetpoint',
            {'position': [1, 2, 3], 'velocity': [9, 9, 9], 'yaw': np.radians(60)},
            {'position': [2, 1, -3, np.radians(30)]},
        ),
        (
            'px4_msgs/VehicleRatesSetpoint',
            {'roll': 1, 'pitch': 2, 'yaw': 3, 'thrust_body': [0, 0, -0.5]},
            {'body_rate': [0.5, 1, -2, -3]},
        ),
        (
            'mavros_msgs/PositionTarget',
            {'coordinate_frame': 1, 'type_mask': 1479, 'velocity': [1, 2, 3], 'yaw_rate': 0.5},
            {'velocity': [1, 2, 3, 0.5]},
        ),
        (
            'mavros_msgs/PositionTarget',
            {'coordinate_frame': 1, 'type_mask': 2552, 'position': [1, 2, 3], 'yaw': 0.5},
            {'position': [1, 2, 3, 0.5]},
        ),
        (
            'mavros_msgs/AttitudeTarget',
            {'type_mask': 128, 'body_rate': [1, 2, 3], 'thrust': 0.5},
            {'body_rate': [0.5, 1, 2, 3]},
        ),
        ('mavros_msgs/AttitudeTarget', {'type_mask': 7, 'thrust': 0.5}, {}),
        ('geometry_msgs/Twist', TWIST, {'velocity': [1, 2, 3, 0.5]}),
        (
            'geometry_msgs/TwistStamped',
            {'header': header(1, 'map_ned'), 'twist': TWIST},
            {'velocity': [2, 1, -3, -0.5]},
        ),
    ],
)
def test_a_command_serves_only_the_action_space_that_it_controls(kind, values, expected):
    command = row(kind, 'command', values)
    for space in ('velocity', 'position', 'body_rate'):
        if space in expected:
            assert command[COLUMNS[space]] == approx(expected[space])
        else:
            assert np.isnan(command[COLUMNS[space]]).any()


@pytest.mark.parametrize(
    ('kind', 'role', 'values', 'expected'),
    [
        ('mavros_msgs/ExtendedState', 'landed', {'landed_state': 1}, 1),
        ('mavros_msgs/ExtendedState', 'landed', {'landed_state': 3}, 0),
        ('mavros_msgs/State', 'mode', {'armed': True, 'mode': 'OFFBOARD'}, 1),
        ('mavros_msgs/State', 'mode', {'armed': True, 'mode': 'POSCTL'}, 0),
        ('px4_msgs/VehicleControlMode', 'mode', {'flag_control_offboard_enabled': True}, 0),
    ],
)
def test_signals(kind, role, values, expected):
    assert row(kind, role, values)[0] == expected


DETECTIONS = 'vision_msgs/Detection3DArray'
CROWD = [
    messages.detection([1, 1, 1], 'car', 'a'),
    messages.detection([2, 2, 2], 'person', 'b'),
    messages.detection([3, 3, 3], 'person', 'c'),
]


@pytest.mark.parametrize(
    ('found', 'keys', 'expected'),
    [
        (CROWD[:1], {}, [1, 1, 1]),
        (CROWD, {'target.class_id': 'car'}, [1, 1, 1]),
        (CROWD, {'target.id': 'c'}, [3, 3, 3]),
        (CROWD, {'target.class_id': 'person', 'target.id': 'b'}, [2, 2, 2]),
        ([{'bbox': {'center': {'position': [4, 5, 6]}}}], {}, [4, 5, 6]),
        ([{**messages.detection([0, 0, 0]), 'bbox': {'center': [[4, 5, 6], None]}}], {}, [4, 5, 6]),
        ([{**CROWD[0], 'bbox': {'center': {'position': [320, 240, 0]}}}], {}, [1, 1, 1]),
        ([], {}, NO),
    ],
)
def test_a_detection_is_chosen_by_class_or_id(found, keys, expected):
    inputs, intake = convert(DETECTIONS, 'target', {'detections': found}, keys=keys)
    assert inputs.series['target'].values[0] == approx(expected, nan_ok=True)
    assert intake.complaints() == []


def test_a_detection_is_of_its_likeliest_class():
    doubt = messages.detection([9, 9, 9], 'car', score=0.2)['results']
    found = [{'results': doubt + CROWD[1]['results']}, CROWD[0]]
    for kind, expected in ('car', [1, 1, 1]), ('person', [2, 2, 2]):
        keys = {'target.class_id': kind}
        assert row(DETECTIONS, 'target', {'detections': found}, keys=keys).tolist() == expected


def test_several_matches_are_named_and_spare_their_neighbours():
    one = {'detections': [*CROWD[:2], messages.detection([3, 3, 3], 'cattle', 'c')]}
    keys = {'target.class_id': 'person'}
    inputs, intake = convert(DETECTIONS, 'target', {'detections': CROWD}, one, keys=keys)
    assert inputs.series['target'].values[:, 0] == approx([NAN, 2], nan_ok=True)
    (complaint,) = intake.complaints()
    assert '1 of 2' in complaint
    assert "(class 'person', id 'b'; class 'person', id 'c'). Set target.class_id" in complaint


def test_a_class_that_never_occurs_is_named():
    intake = convert(DETECTIONS, 'target', {'detections': CROWD}, keys={'target.class_id': 'cra'})[
        1
    ]
    assert 'no detection on /t fits' in intake.complaints()[0]


@settings(max_examples=150)
@given(st.data())
@pytest.mark.filterwarnings('error::RuntimeWarning')
def test_corrupt_messages_are_scored_or_counted(data):
    stamps = flights.stamps(0.1)
    path = {'poses': [{'header': header(s), 'pose': messages.pose(s)} for s in stamps[:3]]}
    sound = {
        Use('/odom', 'nav_msgs/msg/Odometry', 'state'): messages.odometry(stamps).values,
        Use('/p', PREDICTION, 'prediction'): messages.predictions(stamps[:4], steps=2).values,
        Use('/path', 'nav_msgs/msg/Path', 'prediction'): [path],
    }
    intake, batch = Intake(from_keys({})), {}
    for use, values in sound.items():
        intake.add(use, known_definitions(use.type))
        payloads = [bytearray(messages.encode(use.type, one)) for one in values]
        for _ in range(data.draw(st.integers(0, 3))):
            victim = payloads[data.draw(st.integers(0, len(payloads) - 1))]
            at = data.draw(st.integers(0, min(len(victim), 130)))
            victim[at : at + data.draw(st.sampled_from([4, 4, 4, 999]))] = data.draw(
                st.binary(min_size=4, max_size=4)
            )
        batch[use.topic] = Raw.of(payloads, stamps[: len(payloads)])
    engine = Engine(from_keys({}))
    engine.feed(intake.convert(batch, final=True), final=True)
    assert sum(one.coverage.received for one in flights.results(engine).values()) == 5


@pytest.mark.parametrize(('mode', 'obeyed'), [(0, 0), (22, 0), (23, 1), (30, 1)])
def test_px4_obeys_in_an_external_mode(mode, obeyed):
    # Unpadded, these 27 bytes would also pass for the 24 of a release without `source_id`.
    kind, store = 'px4_msgs/msg/VehicleControlMode', messages.typestore('1.15')
    armed = messages.encode(kind, {'flag_armed': True, 'source_id': mode}, store)
    assert row(kind, 'mode', armed)[0] == obeyed
    assert row(kind, 'mode', messages.encode(kind, {'source_id': mode}, store)).tolist() == [0, 0]


def test_px4_ground_truth_needs_no_validity_flags():
    kind, values = 'px4_msgs/VehicleLocalPosition', {'x': 1, 'y': 2, 'z': -3, 'vx': 4}
    truth = row(kind, 'state_truth', values, topic='vehicle_local_position_groundtruth')
    assert truth[:6].tolist() == [2, 1, 3, 0, 4, 0]
    assert np.isnan(row(kind, 'state_truth', values, topic='vehicle_local_position')[:6]).all()


@pytest.mark.parametrize(
    ('release', 'size'), [('1.14.20230830', 196), ('1.15.20240710', 208), ('1.15.20240715', 216)]
)
def test_a_local_position_from_between_releases(release, size):
    kind = 'px4_msgs/msg/VehicleLocalPosition'
    values = {'x': 1, 'y': 2, 'z': -3, 'xy_valid': 1, 'z_valid': 1, 'heading_reset_counter': 7}
    payload = messages.encode(kind, values, messages.typestore(release))
    assert len(payload) == size
    state = row(kind, 'state', payload)
    assert (state[POSITION].tolist(), state[RESET_COUNT]) == ([2, 1, 3], 7)
