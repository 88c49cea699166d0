import pytest

from wm_diag_ros.pipeline.topics import choose
from wm_diag_ros.settings.keys import from_keys

ODOMETRY, PX4 = 'nav_msgs/msg/Odometry', 'px4_msgs/msg/VehicleOdometry'
LANDED, TWIST = 'px4_msgs/msg/VehicleLandDetected', 'geometry_msgs/msg/TwistStamped'
TWO_VEHICLES = {
    '/fmu/out/vehicle_odometry': PX4,
    '/fmu/out/vehicle_land_detected': LANDED,
    '/fmu/in/trajectory_setpoint': 'px4_msgs/msg/TrajectorySetpoint',
    '/px4_1/fmu/out/vehicle_odometry': PX4,
    '/px4_1/world_model/prediction': 'wm_diag_ros/msg/Prediction',
}


def chosen(available, keys=None, **options):
    return choose(available, from_keys(keys or {}), **options)


def test_a_guess_is_refused_with_the_candidates():
    assert '/a, /b. Set state.topic' in chosen({'/a': ODOMETRY, '/b': ODOMETRY}).unmet['state']


def test_without_a_namespace_it_is_the_vehicle_that_has_none():
    prediction = 'wm_diag_ros/msg/Prediction'
    choice = chosen(TWO_VEHICLES | dict.fromkeys(('/px4_1/p', '/mine/p'), prediction))
    assert [use.topic for use in choice.uses if 'px4_1' in use.topic] == []
    assert choice.topic('prediction') == '/mine/p'


def test_a_namespace_keeps_to_its_own_vehicle():
    choice = chosen(TWO_VEHICLES, namespace='/px4_1', action_space='velocity')
    assert [use.topic for use in choice.uses] == list(TWO_VEHICLES)[3:]
    assert 'command' in choice.unmet


def test_a_named_state_does_not_take_the_other_vehicles_signals():
    choice = chosen(TWO_VEHICLES, {'state.topic': '/px4_1/fmu/out/vehicle_odometry'})
    assert (choice.topic('landed'), choice.topic('command')) == (None, None)


@pytest.mark.parametrize('keys', [{}, {'state.topic': '/fmu/in/vehicle_visual_odometry'}])
def test_the_state_is_never_an_input_of_px4(keys):
    assert 'state' in chosen({'/fmu/in/vehicle_visual_odometry': PX4}, keys).unmet


def test_named_targets_and_truths_are_no_candidates_for_the_state():
    available = dict.fromkeys(['/odom', '/mocap', '/rover'], ODOMETRY)
    keys = {'state.truth_topic': 'mocap', 'target.topic': '/rover'}
    assert chosen(available, keys).topic('state') == '/odom'


def test_a_measured_twist_is_never_taken_for_a_command():
    available = {'/odom': ODOMETRY, '/mavros/local_position/velocity_local': TWIST}
    assert 'command' in chosen(available, action_space='velocity').unmet
    assert chosen({**available, '/cmd_vel': TWIST}).topic('command') == '/cmd_vel'


def test_a_velocity_topic_is_found_only_beside_the_pose_of_mavros():
    velocity, pose = '/mavros/local_position/velocity_local', 'geometry_msgs/msg/PoseStamped'
    available = {'/mavros/local_position/pose': pose, velocity: TWIST}
    assert chosen(available).topic('state_velocity') == velocity
    with_odometry = {**available, '/mavros/local_position/odom': ODOMETRY}
    assert chosen(with_odometry).topic('state_velocity') is None
    assert chosen({'/pose': pose, '/twist': TWIST}).topic('state_velocity') is None


def test_a_misspelt_topic_gets_the_nearest_and_a_wrong_type_the_right_ones():
    assert (
        'could serve: /odom' in chosen({'/odom': ODOMETRY}, {'state.topic': '/odm'}).unmet['state']
    )
    assert 'nav_msgs/Odometry' in chosen({'/t': TWIST}, {'state.topic': '/t'}).unmet['state']
