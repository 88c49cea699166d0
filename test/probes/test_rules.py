"""Each rule that gives a probe its level or a finding, shown by a model with just that fault."""

import re

import numpy as np
import pytest
from pytest import approx

from support.cli import wm_diag
from wm_diag_ros.models import Rollout

RADIUS = 0.25


def probed(model, settings=None, simulator=('--simulator', 'builtin'), **arguments):
    settings = {f'model.args.{name}': value for name, value in arguments.items()} | (settings or {})
    words = '--model', f'{__file__}:{model}', *simulator, '--json'
    return wm_diag('probe', *words, settings=settings).json


def verdict(result, probe, *faults):
    """Return the probe's level, and those of `faults` that were named."""
    named = [one['fault'] for one in result['findings'] if one['fault'] in faults]
    return result['probes'][probe]['level'], named


def evidence(result, fault):
    return next(one['evidence'] for one in result['findings'] if one['fault'] == fault)


class Lag:
    """Follows its commands about as the reference does, until an argument spoils that."""

    dt, history, action_space = 0.02, 1, 'velocity'

    def __init__(self, gain=1, vx=1, yaw=1, leak=0, power=1, noise=0, cap=1e9):
        self.gains = gain * np.array([vx, 1, 1, yaw])
        self.leak, self.power, self.noise, self.cap = leak, power, noise, cap

    def rollout(self, query):
        commands = query.actions * self.gains
        commands[..., 2] += self.leak * query.actions[..., 0]
        commands[..., 0] *= np.abs(commands[..., 0] / 0.2) ** (self.power - 1)
        commands[..., 0] = commands[..., 0].clip(-self.cap, self.cap)
        share = 1 - np.exp(-2 * self.dt * np.arange(1, query.steps + 1))[:, None]
        velocity = query.velocity * (1 - share) + commands[..., :3] * share
        noise = query.rng.normal(0, self.noise, (len(query), 1, 3))
        return Rollout(
            query.position + self.dt * velocity.cumsum(axis=1) + noise,
            angular_velocity=commands[..., 3:] * [0, 0, 1],
        )


ACTION_FAULTS = 'action_units', 'action_blind', 'jitter'


@pytest.mark.parametrize(
    ('arguments', 'level', 'faults', 'words'),
    [
        ({}, 'ok', [], ''),
        ({'gain': 4}, 'error', ['action_units'], 'with them multiplied by 0.25'),
        ({'gain': 0.25}, 'ok', [], ''),
        ({'leak': 1}, 'ok', [], ''),
        ({'noise': 0.03}, 'ok', [], ''),
        ({'noise': 0.05}, 'ok', [], ''),
        ({'vx': -1}, 'error', ['action_units'], 'the sign is wrong'),
        ({'leak': 4}, 'error', ['action_units'], 'axes swapped'),
        ({'vx': 15}, 'error', ['action_units'], "times the reference's effect$"),
        ({'yaw': 57.3}, 'error', ['action_units'], 'degrees for radians'),
        ({'yaw': 1 / 57.3}, 'error', ['action_units'], 'degrees for radians'),
        ({'gain': 0.05, 'yaw': 20 * 57.3}, 'error', ['action_units'], 'degrees for radians'),
        ({'gain': 0}, 'error', ['action_blind'], 'its noise is 0.000 m'),
        ({'gain': 0.08}, 'error', ['action_blind'], 'its noise is 0.000 m'),
        ({'noise': 0.12}, 'warn', ['jitter'], 'noise drowns'),
        ({'noise': 2}, 'error', ['action_blind'], 'its noise is'),
        ({'vx': 0}, 'warn', ['action_blind'], 'vx has no effect'),
        ({'vx': 0.08}, 'warn', ['action_units'], "times the reference's effect$"),
        ({'yaw': 0.08}, 'warn', ['action_units'], "times the reference's effect$"),
        # A velocity has no degrees, and a slight effect has no sign or direction to speak of.
        ({'vx': 1 / 57.3}, 'warn', ['action_units'], "times the reference's effect$"),
        ({'vx': -0.05}, 'warn', ['action_units'], "times the reference's effect$"),
        ({'vx': 0, 'leak': 0.05}, 'warn', ['action_blind'], 'vx has no effect'),
    ],
    ids=str,
)
def test_action(arguments, level, faults, words):
    result = probed('Lag', **arguments)
    assert verdict(result, 'action', *ACTION_FAULTS) == (level, faults)
    for fault in faults:
        assert re.search(words, evidence(result, fault))


@pytest.mark.parametrize(
    ('arguments', 'level', 'faults'),
    [
        ({'gain': 0.08}, 'ok', []),  # a heavy vehicle
        ({'yaw': 0}, 'ok', []),  # one that holds its heading
        ({'gain': 0.01, 'yaw': 100}, 'error', ['action_blind']),
        ({'vx': -0.08}, 'error', ['action_units']),
        ({'vx': 15}, 'error', ['action_units']),
        ({'yaw': 1 / 57.3}, 'error', ['action_units']),
    ],
    ids=str,
)
def test_without_evidence_only_what_no_multirotor_could_do_is_blamed(arguments, level, faults):
    result = probed('Lag', simulator=(), **arguments)
    assert verdict(result, 'action', *ACTION_FAULTS) == (level, faults)


def test_without_evidence_a_favoured_heading_is_no_named_fault():
    result = probed('Coasting', simulator=(), wind=0.4)
    assert verdict(result, 'cold_start', 'position_bound') == ('warn', [])
    assert 'holds one heading' in result['problems'][-1]['text']


def test_a_model_that_is_lost_in_made_up_starts_is_named_no_fault():
    result = probed('Coasting', simulator=(), wind=3)
    assert (result['level'], result['findings']) == ('stale', [])
    assert 'outside what it has seen' in result['not_applicable']['wall']


@pytest.mark.parametrize(('arguments', 'doubled'), [({'power': 2}, '4'), ({'cap': 0.2}, '1')])
def test_twice_the_command_must_have_about_twice_the_effect(arguments, doubled):
    result = probed('Lag', **arguments)
    assert verdict(result, 'action', *ACTION_FAULTS) == ('warn', [])
    assert f'vx has {doubled} times the effect' in result['probes']['action']['summary']


class Coasting:
    """Takes no commands, so the right answer is a straight line."""

    dt, history, action_space = 0.02, 1, 'none'

    def __init__(self, speed=1, far=0, wind=0, noise=0):
        self.speed, self.far, self.wind, self.noise = speed, far, wind, noise

    def line(self, query):
        return query.velocity * self.dt * np.arange(1, query.steps + 1)[:, None]

    def rollout(self, query):
        is_far = np.abs(query.position[..., :1]) > 50
        move = self.line(query) * (self.speed + self.far * is_far) + [self.wind, 0, 0]
        return Rollout(query.position + move + query.rng.normal(0, self.noise, (len(query), 1, 3)))


@pytest.mark.parametrize(
    ('speed', 'level', 'faults'),
    [
        (0.25, 'error', ['velocity_blind']),
        (0.35, 'warn', ['velocity_blind']),
        (0.55, 'warn', ['velocity_blind']),
        (0.65, 'ok', []),
        (1.9, 'ok', []),
        (2.1, 'warn', []),
    ],
)
def test_velocity(speed, level, faults):
    result = probed('Coasting', speed=speed)
    assert result['probes']['velocity']['ratio'] == approx(speed)
    assert verdict(result, 'velocity', 'velocity_blind') == (level, faults)


@pytest.mark.parametrize(
    ('arguments', 'level'),
    [
        ({'far': 0.15}, 'ok'),
        ({'far': 0.25}, 'warn'),
        ({'far': 0.45}, 'warn'),
        ({'far': 0.55}, 'error'),
        ({'wind': 0.4}, 'error'),  # only turning shows it
        ({'noise': 0.3}, 'ok'),
        ({'speed': 0, 'far': 0.02}, 'ok'),  # a centimetre, though it predicts no move at home
    ],
    ids=str,
)
def test_cold_start(arguments, level):
    found = verdict(probed('Coasting', **arguments), 'cold_start', 'position_bound')
    assert found == (level, [] if level == 'ok' else ['position_bound'])


def test_a_change_far_beyond_the_tolerance_is_an_error_however_long_the_move():
    result = probed('Coasting', {'horizon': 150}, far=0.25)
    assert verdict(result, 'cold_start', 'position_bound') == ('error', ['position_bound'])


class Forecaster(Coasting):
    """Tells of hitting the ground by `failure_probability`, and is wrong in so many cases."""

    def __init__(self, misses=0, alarms=0, speed=1):
        self.misses, self.alarms, self.speed = misses, alarms, speed

    def rollout(self, query):
        doomed = (query.position + self.line(query))[:, -1, 2] < RADIUS
        shown = doomed.copy()
        shown[np.flatnonzero(doomed)[: self.misses]] = False
        shown[np.flatnonzero(~doomed)[: self.alarms]] = True
        path = query.position + self.speed * self.line(query)
        probability = np.where(shown, 0.6, 0.4)[:, None, None].repeat(query.steps, axis=1)
        return Rollout(path, failure_probability=probability)


def about_the_ground(result):
    return [one for one in result['findings'] if 'hit the ground' in one['evidence']]


@pytest.mark.parametrize(('cases', 'level'), [(6, 'ok'), (7, 'warn'), (16, 'warn'), (17, 'error')])
@pytest.mark.parametrize(
    ('mistake', 'figure', 'fault'),
    [('misses', 'optimism', 'optimistic'), ('alarms', 'false_alarms', 'pessimistic')],
)
def test_the_share_of_wrong_cases_sets_the_level(mistake, figure, fault, cases, level):
    result = probed('Forecaster', **{mistake: cases})
    ground = result['probes']['ground']
    assert (ground['level'], ground[figure]) == (level, cases / 32)
    assert [one['fault'] for one in about_the_ground(result)] == [fault] * (level != 'ok')


@pytest.mark.parametrize(('speed', 'words'), [(1, 'flies on'), (0, 'keeps clear')])
def test_a_missed_failure_says_what_the_model_does_instead(speed, words):
    (finding,) = about_the_ground(probed('Forecaster', misses=32, speed=speed))
    assert words in finding['evidence']


class Stopping(Coasting):
    """Tells of a failure only by its paths, in so many of its three samples."""

    def __init__(self, votes):
        self.votes = votes

    def rollout(self, query):
        paths = np.stack([query.position + self.line(query)] * 3, axis=1)
        paths[:, : self.votes, :, 2] = paths[:, : self.votes, :, 2].clip(RADIUS)
        targets = paths.copy()
        time = self.dt * np.arange(1, query.steps + 1)
        targets[:, : self.votes] = query.sighting.line_over(time)[:, None]
        return Rollout(paths, target_position=targets)


@pytest.mark.parametrize(('votes', 'level'), [(1, 'error'), (2, 'ok')])
def test_paths_can_show_a_failure_and_an_ensemble_votes(votes, level):
    probes = probed('Stopping', votes=votes)['probes']
    assert (probes['ground']['level'], probes['target_reversal']['level']) == (level, level)


class Broken(Coasting):
    """Has one value that is not finite in one of its outputs."""

    def __init__(self, output, infinite=False):
        self.output, self.value = output, np.inf if infinite else np.nan

    def rollout(self, query):
        path = query.position + self.line(query)
        outputs = {name: path.copy() for name in ('position', self.output)}
        outputs[self.output][-1, -1, -1] = self.value
        return Rollout(**outputs)


@pytest.mark.parametrize('infinite', [False, True])
@pytest.mark.parametrize('output', ['position', 'velocity'])
def test_one_value_that_is_not_finite_is_an_error(output, infinite):
    result = probed('Broken', output=output, infinite=infinite)
    assert (result['level'], result['probes']['velocity']['level']) == ('error', 'error')
    assert 'NaN or inf' in result['probes']['velocity']['summary']


def test_a_target_of_nan_is_an_error_only_where_a_target_was_shown():
    probes = probed('Broken', output='target_position')['probes']
    assert probes['velocity']['level'] == 'ok'
    assert probes['target_reversal']['level'] == 'error'
    assert 'NaN or inf' in probes['target_reversal']['summary']


def levels(result):
    return {one['level'] for one in result['probes'].values() if one}


@pytest.mark.parametrize(
    ('settings', 'each', 'level'),
    [
        ({}, {'ok'}, 'ok'),
        ({'inject.position_bound': True}, {'ok', 'error'}, 'error'),
    ],
)
def test_the_result_has_the_worst_level(settings, each, level):
    done = wm_diag('probe', '--model', 'physics', '--json', settings=settings)
    assert (levels(done.json), done.json['level'], done.code) == (each, level, level == 'error')


@pytest.mark.parametrize(('speed', 'each', 'level'), [(1, 'ok', 'warn'), (0, 'error', 'error')])
def test_without_the_wall_the_result_is_at_best_warn(speed, each, level):
    result = probed('Coasting', {'horizon': 1}, speed=speed)
    assert 'wall' in result['not_applicable']
    assert (levels(result), result['level']) == ({'ok', each}, level)


class Custom(Coasting):
    action_space = 'custom'


def test_with_no_probe_that_applies_the_result_is_stale():
    result = probed('Custom')
    assert (levels(result), result['level']) == (set(), 'stale')


def test_findings_about_commands_and_velocity_come_before_those_that_they_cause():
    settings = {f'inject.{name}': True for name in ('ignore_velocity', 'position_bound')}
    faults = [one['fault'] for one in probed('Lag', settings, gain=0)['findings']]
    assert list(dict.fromkeys(faults))[:3] == ['action_blind', 'velocity_blind', 'optimistic']
