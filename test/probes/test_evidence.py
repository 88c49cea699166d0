"""Where the right answers come from: a recording, a simulator, or the model's own paths."""

import numpy as np
import pytest
from pytest import approx

import wm_diag_ros as wm
from support.cli import wm_diag
from support.data import PX4_FLIGHT
from support.rooms import lap
from wm_diag_ros.core.frames import rotate
from wm_diag_ros.models import Depth, Image, Rollout
from wm_diag_ros.models.physics import Physics
from wm_diag_ros.settings.keys import from_keys
from wm_diag_ros.settings.schema import Vehicle
from wm_diag_ros.world.quadrotor import Body, fly
from wm_diag_ros.world.simulator import BuiltIn

HEAVY = {'vehicle.speed_gain': 0.4, 'vehicle.attitude_gain': 2, 'vehicle.climb_gain': 0.5}
RACER = {'vehicle.speed_gain': 7, 'vehicle.attitude_gain': 25, 'vehicle.rate_gain': 100}
ARRAYS, DEPTH = lap(30)
FLIGHT = wm.Flight.from_arrays(**ARRAYS, signals={'front': DEPTH})


def levels(result):
    return {name: one and one['level'] for name, one in result.to_dict()['probes'].items()}


def faults(result):
    return [one['fault'] for one in result.to_dict()['findings']]


@pytest.mark.parametrize('space', ['velocity', 'position', 'body_rate'])
@pytest.mark.parametrize('keys', [HEAVY, RACER | {'vehicle.hover_thrust': 0.15}])
def test_an_exact_model_of_another_vehicle_passes(keys, space):
    result = wm.probe(Physics(from_keys(keys), space))
    assert set(levels(result).values()) == {'ok'}


class Custom:
    """Takes the velocity commands in an order and at an offset of its own."""

    dt, history, action_space = 0.025, 1, 'custom'

    def __init__(self, order=(2, 0, 1, 3), sign=1, gain=1):
        self.order, self.factor = list(order), sign * gain
        self.physics = Physics(from_keys({'model.dt': self.dt}))

    def rollout(self, query):
        query.actions = self.factor * (query.actions[..., self.order] - 5)
        return self.physics.rollout(query)


CUSTOM = wm.Flight.from_arrays(**{**ARRAYS, 'actions': 5 + ARRAYS['actions'][:, [1, 2, 0, 3]]})


@pytest.mark.parametrize(
    ('arguments', 'fault'),
    [
        ({}, None),
        ({'sign': -1}, 'action_units'),
        ({'order': (0, 1, 2, 3)}, 'action_units'),
        ({'gain': 0}, 'action_blind'),
    ],
)
def test_custom_commands_are_judged_by_the_recording(arguments, fault):
    result = wm.probe(Custom(**arguments), CUSTOM)
    assert levels(result)['action'] == ('error' if fault else 'ok')
    assert faults(result)[:1] == [fault] * bool(fault)
    if not fault:
        assert (result.level, levels(result)['wall']) == ('ok', 'ok')


def test_commands_of_the_wrong_size_are_named_from_a_recording():
    class Doubling(Physics):
        def rollout(self, query):
            query.actions = 2 * query.actions
            return super().rollout(query)

    result = wm.probe(Doubling(from_keys({'model.dt': 0.025})), FLIGHT, {'probe.only': 'action'})
    assert (result.level, result.to_dict()['findings'][0]['evidence'][-17:]) == (
        'error',
        'multiplied by 0.5',
    )


def test_a_few_wild_rollouts_do_not_hide_a_wrong_order():
    class Wild(Custom):
        def rollout(self, query):
            path = super().rollout(query).position
            return Rollout(path + 2 * (query.position[..., :1] * 1e3 % 1 < 0.15))

    found = wm.probe(Wild((2, 0, 3, 1)), CUSTOM, {'probe.only': 'action'}).to_dict()['findings']
    assert 'with them in the order' in found[0]['evidence']


def test_a_model_that_runs_ahead_is_not_blamed_for_its_commands():
    keys = {'inject.time_offset': 0.05, 'probe.only': 'action'}
    assert faults(wm.probe('physics', PX4_FLIGHT, keys)) == []


class Displacing(Physics):
    def rollout(self, query):
        return Rollout(super().rollout(query).position - query.position)


@pytest.mark.parametrize('flight', [None, FLIGHT])
@pytest.mark.parametrize(
    ('model', 'keys', 'words'),
    [('physics', {'inject.frame': True}, 'in NED'), (Displacing(from_keys({})), {}, 'with moves')],
)
def test_another_frame_is_named_once_and_as_nothing_else(model, keys, words, flight):
    result = wm.probe(model, flight, keys)
    assert (result.level, faults(result)) == ('error', ['frame'])
    assert words in result.to_dict()['findings'][0]['evidence']


@pytest.mark.parametrize('keys', [{'inject.drift': 0.01}, {'inject.acceleration_bias': 2}])
def test_an_alarm_is_not_false_just_because_the_models_own_path_falls_short(keys):
    assert faults(wm.probe('physics', None, keys | {'probe.only': 'ground'})) == []


def test_custom_commands_that_are_positions_are_not_left_behind():
    flight = wm.Flight.from_arrays(**{**ARRAYS, 'actions': np.c_[ARRAYS['position'], ARRAYS['t']]})
    assert 'hold positions' in wm.probe(Custom(), flight).to_dict()['not_applicable']['cold_start']


def test_a_model_that_answers_zeros_is_not_told_of_a_frame():
    class Dead(Displacing):
        def rollout(self, query):
            return Rollout(0 * super().rollout(query).position)

    result = wm.probe(Dead(from_keys({})), FLIGHT)
    assert (result.level, faults(result), 'near the origin' in str(result)) == ('error', [], True)


def test_a_shallow_descent_still_tests_the_ground():
    t, velocity = 0.02 * np.arange(200), np.tile([3.0, 0, -1.5, 0], (200, 1))
    flight = wm.Flight.from_arrays(t=t, position=9 + t[:, None] * velocity[:, :3], actions=velocity)
    ground = wm.probe('physics', flight, {'probe.only': 'ground'}).to_dict()['probes']['ground']
    assert (ground['judged_by'], ground['level']) == ('recording', 'ok')


def test_paths_that_would_only_graze_a_wall_give_way_to_made_up_ones():
    t, velocity = 0.02 * np.arange(200), np.tile([1.0, 0, 6, 0], (200, 1))
    flight = wm.Flight.from_arrays(t=t, position=9 + t[:, None] * velocity[:, :3], actions=velocity)
    wall = wm.probe('physics', flight, {'probe.only': 'wall'}).to_dict()['probes']['wall']
    assert (wall['judged_by'], wall['doomed'], wall['controls']) == ('itself', 32, 32)


class Watching:
    """Knows the world only by its camera. With `memory`, only by a frame of half a second ago."""

    dt, history, action_space = 0.025, 1, 'velocity'

    def __init__(self, camera=None, memory=False):
        self.signals = {'front': camera or Depth(width=9, height=7, max_range=20)}
        self.physics, self.past = Physics(from_keys({'model.dt': self.dt})), []
        if memory:
            self.reset, self.observe = self.past.clear, self.past.append

    def rollout(self, query):
        seen = self.past[-20] if self.past else query
        self.frames = query.signals['front']
        attitude, depth = seen.orientation_xyzw[:, -1], seen.signals['front'][:, -1, 3, [3, 5]]
        side = np.tan(0.75) * 2 / 9
        a, b = (rotate(attitude, depth[:, [i]] * [1, y, 0]) for i, y in enumerate((side, -side)))
        yaw = np.arctan2((b - a)[:, 0], (a - b)[:, 1])
        wall = np.c_[seen.position[:, -1] + (a + b) / 2, np.tile([0.01, 99, 99], (len(a), 1)), yaw]
        wall[abs(depth[:, 0] - depth[:, 1]) > 1.5, 2] = 999  # the edge of something else
        query.obstacles = wall[:, None]
        return self.physics.rollout(query)


@pytest.mark.parametrize('memory', [False, True])
@pytest.mark.parametrize(('flight', 'source'), [(None, 'itself'), (FLIGHT, 'recording')])
def test_the_wall_is_drawn_into_every_frame_of_the_past(flight, source, memory):
    wall = wm.probe(Watching(memory=memory), flight, {'probe.only': 'wall'}).to_dict()['probes'][
        'wall'
    ]
    assert (wall['judged_by'], wall['doomed'], wall['level']) == (source, 32, 'ok')


def test_the_real_scene_stays_where_it_is_nearer_than_the_wall():
    depth = DEPTH.copy()
    depth[:, :12] = 0.2
    flight = wm.Flight.from_arrays(**ARRAYS, signals={'front': depth})
    wm.probe(model := Watching(), flight, {'probe.only': 'wall'})
    assert model.frames[:, 0, 0] == approx(0.2)
    assert model.frames[:, 0, 3, 4].max() < 4 < np.median(DEPTH[:, 24, 32])


@pytest.mark.parametrize('flight', [None, FLIGHT])
def test_a_wall_that_no_camera_could_see_is_not_held_against_it(flight):
    down = Watching(Depth(width=9, height=7, rpy=(0, 1.57, 0)))
    result = wm.probe(down, flight, {'probe.only': 'wall,velocity'})
    assert (result.level, faults(result)) == ('warn', [])
    assert 'the wall probe could not be run' in str(result)


class Painting(BuiltIn):
    """Its pictures are as bright as the first obstacle is far."""

    def __init__(self):
        super().__init__(Vehicle())

    def sense(self, name, declared):
        scene = self._scene
        far = np.linalg.norm(scene.obstacles[:, :1, :3] - scene.position[:, None], axis=2)
        shade = (50 * far.min(axis=1, initial=5)).astype(np.uint8)
        return np.broadcast_to(shade[:, None, None, None], (len(shade), 2, 2, 3))


class Colour:
    dt, history, action_space = 0.025, 2, 'velocity'
    signals = {'rgb': Image(width=2, height=2)}  # noqa: RUF012

    def rollout(self, query):
        free = Physics(from_keys({'model.dt': self.dt, 'vehicle.radius': 0.01}))
        room = query.signals['rgb'][:, -1, 0, 0, :1, None] / 50 - 0.45
        query.obstacles = query.obstacles[:, :0]
        path = free.rollout(query).position
        flown = np.linalg.norm(path - query.position[:, -1:], axis=2, keepdims=True)
        return Rollout(path, failure_probability=1.0 * (flown > room) * (room < 4))


def test_a_colour_camera_needs_a_simulator_or_real_obstacles():
    with pytest.raises(wm.InputError, match='simulator that has sense'):
        wm.probe(Colour())
    assert wm.probe(Colour(), None, {'probe.only': 'wall'}, simulator=Painting).level == 'ok'
    flight = wm.Flight.from_arrays(
        **ARRAYS, signals={'rgb': np.full((1200, 2, 2, 3), 250, np.uint8)}
    )
    assert levels(wm.probe(Colour(), flight))['wall'] is None
    wall = {'obstacles.w.center': [11.5, 0, 0], 'obstacles.w.size': [1, 99, 99], 'horizon': 60}
    assert faults(wm.probe(Colour(), flight, wall)) == ['optimistic']


def test_a_made_up_dive_that_is_unlike_the_recording_names_no_fault():
    keys = {'model.dt': 0.025, 'inject.through_ground': True}
    result = wm.probe('physics', FLIGHT, keys)
    assert (levels(result)['ground'], faults(result)) == ('warn', [])
    assert 'outside what it has seen' in result.to_dict()['probes']['ground']['summary']


def test_a_pure_dynamics_model_can_gate_ci_and_the_result_names_what_was_left_out():
    words = 'probe', '--model', 'physics', '--fail-on', 'warn', '--set', 'inject.through_walls=true'
    assert wm_diag(*words).code == 1
    done = wm_diag(*words, '--json', settings={'probe.skip': 'wall'})
    assert (done.code, done.json['left_out'], done.json['probes']['wall']) == (0, ['wall'], None)
    assert wm_diag(*words, settings={'probe.only': 'action'}).out.count('left out by') == 5
    assert (
        'leave no probe'
        in wm_diag(*words, settings={'probe.only': 'wall', 'probe.skip': 'wall'}).err
    )


@pytest.mark.parametrize(
    ('step', 'words'),
    [
        (lambda self, actions: 1 / 0, 'raised ZeroDivisionError'),
        (lambda self, actions: (actions,), 'must return position'),
        (lambda self, actions: [np.nan * one for one in self._body], 'NaN'),
    ],
)
def test_a_simulator_that_goes_wrong_is_named(step, words):
    with pytest.raises(wm.InputError, match=f"simulator 'Odd'.*{words}"):
        wm.probe('physics', simulator=type('Odd', (Painting,), {'step': step}))


def test_identify_finds_a_known_vehicle(tmp_path):
    rng, vehicle = np.random.default_rng(0), from_keys(HEAVY | {'vehicle.speed_scale': 0.7}).vehicle
    actions = rng.normal(0, [2, 2, 1, 0], (20, 4)).repeat(100, axis=0)
    path = fly(Body.at_rest(np.array([[0.0, 0, 99]])), actions[None], 'velocity', 0.02, vehicle)
    states = dict(zip(list(ARRAYS)[1:5], (one[0, :-1] for one in path), strict=True))
    np.savez(tmp_path / 'a.npz', t=0.02 * np.arange(1999), **states, actions=actions[1:])
    found = wm_diag('identify', tmp_path / 'a.npz', '--json').json['vehicle']
    for name in ('speed_gain', 'attitude_gain', 'climb_gain', 'speed_scale'):
        assert found[name] == approx(getattr(vehicle, name), rel=0.03)
    assert found['slip_time'] == 0


def test_physics_carries_a_slip_on_but_takes_no_break_for_one():
    t = 0.02 * np.arange(400)
    velocity, keys = np.tile([2.0, 0, 0], (400, 1)), {'vehicle.slip_time': 100, 'vehicle.drag': 0}
    position = [0, 0, 9] + t[:, None] * (velocity + np.array([0, 0.1, 0]))
    position[200:] += 5
    flight = wm.Flight.from_arrays(
        t=t, position=position, velocity=velocity, actions=np.pad(velocity, ((0, 0), (0, 1)))
    )
    errors = wm.audit(flight, 'physics', keys).to_frame()['error_last'].dropna()
    assert (errors.max(), errors.median()) == approx((0.06, 0), abs=0.001)


def test_identify_on_px4_leaves_a_third_of_the_error_and_refuses_a_hover(tmp_path):
    assert wm_diag('identify', PX4_FLIGHT, '--out', tmp_path / 'v.yaml').code == 0
    assert wm.audit(PX4_FLIGHT, 'physics', tmp_path / 'v.yaml').scalars()['physics/skill'] > 0.65
    np.savez(
        tmp_path / 'a.npz',
        t=np.arange(999) / 50,
        position=np.ones((999, 3)),
        actions=np.zeros((999, 4)),
    )
    assert 'hardly accelerates' in wm_diag('identify', tmp_path / 'a.npz').err
