"""The closed loop."""

import json

import numpy as np
import pytest
from pytest import approx

import wm_diag_ros as wm
from support.cli import wm_diag
from support.models import Lag
from wm_diag_ros.models import Vector
from wm_diag_ros.models.physics import Physics
from wm_diag_ros.settings.keys import from_keys
from wm_diag_ros.settings.schema import Vehicle
from wm_diag_ros.studies.fly.result import _shortfalls
from wm_diag_ros.studies.fly.tasks import episodes, outcomes
from wm_diag_ros.world.simulator import BuiltIn

COARSE = {'model.dt': 0.1}


def flown(model='physics', keys=None, **options):
    result = wm.fly(model, COARSE | (keys or {}), **options)
    return next(iter(result.models.values()))


def test_the_simulator_as_a_model_flies_every_task():
    result = wm.fly('physics', COARSE).to_dict()
    assert result['level'] == 'ok'
    for task, least in ('reach', 0.95), ('course', 0.9), ('chase', 0.9):
        for one in result['tasks'][task], result['tasks'][task]['perturbed']:
            assert (one['n'], one['rate'] >= least, one['ceiling']) == (20, True, one['rate'])


@pytest.mark.parametrize('space', ['position', 'body_rate'])
def test_every_action_space_flies(space):
    result = flown(
        f'physics(action_space="{space}")', {'model.dt': 0.05}, tasks='course', episodes=2
    )
    assert result.tasks['course'].rate == 1
    assert [one.code for one in result.problems] == ['too_short']


@pytest.mark.parametrize(
    ('fault', 'task', 'code', 'parted'),
    [
        ({'inject.through_walls': True}, 'course', 'collision', 'vehicle'),
        ({'inject.ignore_commands': True}, 'reach', 'planner_stuck', None),
        ({'inject.drift': 0.1}, 'reach', 'planner_stuck', 'vehicle'),
        ({'inject.forget': 1}, 'chase', 'target_lost', 'target'),
    ],
)
def test_a_wrong_model_fails_its_task_and_is_blamed(fault, task, code, parted):
    result = flown(keys=fault, tasks=task, episodes=6)
    first = result.episodes_failed[0]
    assert (result.level, result.tasks[task].rate, first.code) == ('error', 0, code)
    assert (first.cause, first.warning, first.parted and first.parted.what) == ('model', 0, parted)


class Gale(BuiltIn):
    def __init__(self):
        super().__init__(Vehicle(drag=3))

    def reset(self, scene):
        scene.wind *= 5
        super().reset(scene)


def test_a_true_model_is_not_blamed_for_a_task_that_no_plan_could_fly():
    result = flown(keys={'vehicle.drag': 3}, simulator=Gale, tasks='reach', episodes=4)
    assert (result.level, result.problems[0].code) == ('stale', 'low_ceiling')
    assert {one.cause for one in result.episodes_failed} == {'plan'}


def test_a_path_that_stops_at_a_solid_is_warning_enough():
    class Silent(Physics):
        def rollout(self, query):
            rollout = super().rollout(query)
            rollout.failure_probability = None
            return rollout

    assert flown(Silent(from_keys(COARSE)), tasks='course', episodes=8).tasks['course'].rate > 0.8


class Remembering(Physics):
    """It knows its velocity only from what it has observed, so a mixed-up memory would show."""

    history = 2

    def __init__(self, forks):
        super().__init__(from_keys(COARSE))
        self.forks = forks

    def reset(self):
        self.seen = []

    def observe(self, query):
        assert (len(query), query.steps) == (1, 0)
        if self.seen:
            assert query.position[0, 0] == approx(self.seen[-1])
        self.seen.append(query.position[0, -1])

    def rollout(self, query):
        assert self.forks or len(query) == 1
        assert np.allclose(query.position[:, -1], self.seen[-1])
        return super().rollout(query)


@pytest.mark.parametrize('forks', [True, False])
def test_each_episode_has_a_memory_of_its_own(forks):
    model = Remembering(forks)
    assert flown(model, tasks='reach', episodes=1 + 2 * forks).tasks['reach'].rate == 1
    assert not hasattr(model, 'seen')


def test_nan_is_an_error_and_what_cannot_fly_is_refused():
    class Broken(Lag):
        def rollout(self, query):
            rollout = super().rollout(query)
            rollout.position[3:4] = np.nan
            return rollout

    result = flown(Broken(), tasks='reach', episodes=1)
    assert (result.level, result.problems[0].code, result.tasks['chase']) == (
        'error',
        'non_finite',
        None,
    )
    for changes, options, words in (
        ({'action_space': 'custom'}, {}, 'cannot be flown'),
        ({'signals': {'imu': Vector(6)}}, {}, 'has sense'),
        ({}, {'tasks': 'chase'}, 'predicts no target'),
        ({}, {'episodes': 0}, 'episodes is 0'),
    ):
        with pytest.raises(wm.InputError, match=words):
            wm.fly(type('Odd', (Lag,), changes), **options)


def test_the_command_repeats_with_its_seed_in_any_number_of_jobs_and_its_files_serve(tmp_path):
    def run(*more):
        words = '--model', 'physics', '--model', 'hold', '--task', 'reach', '--episodes', 5
        done = wm_diag('fly', *words, '--json', *more, settings=COARSE)
        for one in (result := done.json)['models'].values():
            assert one.pop('plan_seconds') > 0
        return done.code, result

    code, result = run('--out', tmp_path)
    assert (code, result) == run('--jobs', 2) != run('--seed', 1)
    assert (code, result['models']['hold']['tasks']['reach']['rate']) == (1, 0)
    judged = wm_diag('trials', tmp_path / 'trials.csv', '--json').json
    assert judged['environments'] == result['trials']['environments']
    assert json.loads((tmp_path / 'fly.json').read_text())['level'] == 'error'
    page = (tmp_path / 'report.html').read_text()
    assert 'reach, episode 0: planner stuck' in page
    assert 'none is clearly the best' in page
    # The plain episodes are the model's own physics, so each command lines up with its state.
    rows = wm.audit(tmp_path / 'episodes_1.npz', 'physics', COARSE | {'horizon': 5}).to_frame()
    plain = rows[~rows['episode'].str.contains('perturbed')]
    assert (rows['episode'].nunique(), plain['error_last'].max()) == (10, approx(0, abs=1e-6))


def test_an_episode_is_the_same_among_any_number_and_only_its_twin_is_perturbed():
    few, many = episodes('course', 2, 0), episodes('course', 5, 0)
    assert (few.obstacles[:2] == many.obstacles[:2]).all()
    assert few.goal[2:] - few.start[2:] == approx(few.goal[:2] - few.start[:2])
    for values in few.wind, few.mass[:, None] - 1, abs(few.start) > 50:
        assert values.any(axis=1).tolist() == [False, False, True, True]


def test_a_fall_ends_an_episode():
    one = episodes('reach', 1, 0)
    path = one.start[:, None] * [[1, 1, 1], [1, 1, 0.05]]
    assert [name for name, ends in outcomes(one, path, 0.1, 0.25) if ends.all()] == ['fall']


@pytest.mark.parametrize(
    ('lost', 'levels'),
    [
        ((2, 0), []),
        ((5, 0), ['warn']),
        ((3, 3), ['warn']),
        ((0, 10), ['error']),
        ((9, 9), ['warn'] * 2),
    ],
)
def test_only_a_clear_shortfall_raises_the_level(lost, levels):
    ours = np.concatenate([np.arange(20) >= count for count in lost])
    found = _shortfalls('reach', ours, np.ones(40, bool), np.arange(40) >= 20)
    assert [one.level for one in found] == levels


def test_a_shortfall_of_exactly_ten_points_counts():
    (found,) = _shortfalls('reach', np.arange(200) >= 10, np.ones(200, bool), np.arange(200) >= 100)
    assert found.text.startswith('reach: 90% of the episodes succeed, against 100%')
