"""Each input is tested against the motion, offline and live."""

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation

from support import flights
from support.flights import START, oracle, scored, series, stamps
from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.commands import commands
from wm_diag_ros.core.frames import attitude_from_ned
from wm_diag_ros.core.inputs import Inputs, states
from wm_diag_ros.diagnosis.rules import inputs
from wm_diag_ros.diagnosis.wording import sentence
from wm_diag_ros.engine.engine import Engine
from wm_diag_ros.models import Rollout
from wm_diag_ros.models.baselines import ConstantVelocity
from wm_diag_ros.models.runner import Runner
from wm_diag_ros.settings.keys import from_keys

STAMP = stamps(20)
VELOCITY = flights.velocity(STAMP)
ACCELERATION = np.gradient(VELOCITY, 0.01, axis=0)


@pytest.fixture(params=[False, True], ids=['offline', 'live'])
def issues(request):
    """The issues of a flight's inputs by code, from one batch or from many."""

    def find(settings=None, model=None, **streams):
        runners = [Runner('m', model)] if model else []
        engine = Engine(from_keys(settings or {}), runners, live=request.param)
        topics = {stream: f'/{stream}' for stream in streams}
        step = SECOND // 2 if request.param else 1000 * SECOND
        for start in range(START - SECOND, int(streams['state'].stamp[-1]) + 1, step):
            parts = {
                name: one[(one.received >= start) & (one.received < start + step)]
                for name, one in streams.items()
            }
            engine.feed(Inputs(parts, topics=topics), final=not request.param)
        return {issue.code: issue for rule in inputs.RULES for issue in rule(engine)}

    return find


def leaning(yaw, acceleration=ACCELERATION):
    """The attitude of a multirotor."""
    thrust = acceleration + np.array([0, 0, 9.81])
    up = thrust / np.linalg.norm(thrust, axis=1, keepdims=True)
    return Rotation.from_rotvec(np.cross([0, 0, 1], up)) * Rotation.from_euler('z', yaw)


def state(velocity=VELOCITY, quaternion=np.nan):
    return states(STAMP, STAMP, flights.position(STAMP), velocity, quaternion)


class Obeys:
    dt, history = 0.02, 1

    def __init__(self, action_space='velocity'):
        self.action_space = action_space

    def rollout(self, query):
        return Rollout(query.position + self.dt * query.actions[..., :3].cumsum(axis=1))


def commanded(linear, every=1):
    given = np.column_stack([linear, 0 * STAMP])[::every]
    return commands(STAMP[::every], STAMP[::every], given, velocity=given)


@pytest.mark.parametrize('yaw', [0, 0.17, 1.5, np.pi])
def test_a_sound_state_has_no_issue(issues, yaw):
    noise = np.random.default_rng(0).normal(0, 0.05, VELOCITY.shape)
    assert not issues(state=state(VELOCITY + noise, leaning(yaw).as_quat()))


@pytest.mark.parametrize('yaw', [0, 0.17, 1.5])
@pytest.mark.parametrize('frame', ['world', 'body'])
def test_a_twist_in_the_other_frame_is_named(issues, frame, yaw):
    attitude = leaning(yaw)
    found = issues(state=state(attitude.apply(VELOCITY, frame == 'body'), attitude.as_quat()))
    assert f'state.twist_frame={frame}' in sentence(found['twist_frame'])
    assert found['twist_frame'].facts['spoils_models']


def test_live_an_issue_passes_once_its_cause_has():
    stamp = stamps(60)
    velocity = flights.velocity(stamp)
    attitude = leaning(0.17, np.gradient(velocity, 0.01, axis=0))
    velocity[:2500] = attitude.apply(velocity)[:2500]
    samples = states(stamp, stamp, flights.position(stamp), velocity, attitude.as_quat())
    engine = Engine(from_keys({}), live=True)
    engine.feed(Inputs({'state': samples[:2500]}))
    assert [issue.code for issue in inputs.state_at_odds(engine)] == ['twist_frame']
    engine.feed(Inputs({'state': samples[2500:4000]}))
    assert not list(inputs.state_at_odds(engine))


@pytest.mark.parametrize('yaw', [0, 1.5, np.pi])
@pytest.mark.parametrize(('order', 'shift'), [('w first', 1), ('w last', -1)])
@pytest.mark.parametrize('frame', ['enu', 'ned'])
def test_a_quaternion_in_the_other_order_is_named(issues, frame, order, shift, yaw):
    convert = attitude_from_ned if frame == 'ned' else np.asarray
    phase = (STAMP - START) / SECOND * 2
    circle = np.column_stack([np.cos(phase), np.sin(phase), 0 * phase]) / 2
    attitude = leaning(yaw, -4 * circle).as_quat()
    assert not issues({'state.frame': frame}, state=states(STAMP, STAMP, circle, np.nan, attitude))
    swapped = convert(np.roll(convert(attitude), shift, axis=1))
    found = issues({'state.frame': frame}, state=states(STAMP, STAMP, circle, np.nan, swapped))
    assert order in sentence(found['quaternion_order'])


def test_a_vehicle_that_lies_on_its_back_has_a_sound_quaternion(issues):
    assert not issues(state=states(STAMP, STAMP, np.zeros(3), np.nan, np.array([1.0, 0, 0, 0])))


ANGLES = ACCELERATION / 9.81


@pytest.mark.parametrize(
    'linear',
    [np.degrees(ANGLES) + np.array([0, 0, 42000]), ANGLES + np.array([0, 0, 0.5]), 0 * ANGLES],
    ids=['degrees and thrust', 'radians and throttle', 'rates alone'],
)
def test_commands_that_are_no_velocities_are_doubted_only_where_taken_as_such(issues, linear):
    streams = {'state': state(), 'command': commanded(linear)}
    found = issues(model=Obeys(), **streams)['commands_not_followed']
    assert '/command' in sentence(found)
    assert found.facts['spoils_models']
    assert not issues(model=Obeys('custom'), **streams)
    assert not issues(model=ConstantVelocity(0.02), **streams)


def test_a_sluggish_vehicle_and_one_against_a_wall_follow_their_commands(issues):
    ahead = 1.5 * flights.velocity(STAMP + 2 * SECOND)
    assert not issues(model=Obeys(), state=state(), command=commanded(ahead))
    stuck = states(STAMP, STAMP, np.zeros(3))
    assert not issues(model=Obeys(), state=stuck, command=commanded(np.ones_like(VELOCITY)))


def test_slow_commands_get_a_note_if_they_keep_changing(issues):
    def found(linear, every):
        return issues(model=Obeys(), state=state(), command=commanded(linear, every))

    note = found(VELOCITY, 20)['slow_commands']
    assert (note.level, note.value) == ('ok', approx(0.2))
    assert 'every 0.2 s' in sentence(note)
    assert not found(VELOCITY, 2)
    assert not found(VELOCITY[::100].repeat(100, axis=0), 20)


def truth(delay):
    noise = np.random.default_rng(0).normal(0, 0.001, VELOCITY.shape)
    stamp = STAMP + round(delay * SECOND)
    return states(stamp, stamp, flights.position(STAMP) + noise)


@pytest.mark.parametrize('delay', [0.06, 0.2, 0.73, -0.13])
def test_the_delay_of_the_truth_is_measured(issues, delay):
    settings = {'state.truth_topic': 'mocap', 'state.truth_delay': 0.01}
    (issue,) = issues(settings, state=state(), state_truth=truth(delay)).values()
    assert issue.facts['setting'] == approx(delay, abs=0.003)
    assert ('late' if delay > 0 else 'early') in sentence(issue)
    assert issue.facts['spoils_models'] == (delay != 0.06)


def test_the_setting_takes_the_delay_out(issues):
    settings = {'state.truth_topic': 'mocap', 'state.truth_delay': 0.2}
    streams = {'state': state(), 'state_truth': truth(0.2)}
    assert not issues(settings, **streams)
    assert scored([oracle(STAMP[::5])], settings, **streams)[0]['m'].d2.value < 0.005


def test_a_velocity_topic_must_fit_the_motion(issues):
    def found(velocity):
        poses = state(np.nan, leaning(0.17).as_quat())
        return issues(state=poses, state_velocity=series(STAMP, velocity))

    assert not found(VELOCITY)
    for wrong in leaning(0.17).inv().apply(VELOCITY), -VELOCITY:
        assert '/state_velocity' in sentence(found(wrong)['velocity_topic'])
