import numpy as np
import pytest
from pytest import approx

from support.cli import wm_diag
from support.data import PX4_FLIGHT
from wm_diag_ros.models import Rollout
from wm_diag_ros.models.faults import with_faults
from wm_diag_ros.models.loading import load_model
from wm_diag_ros.pipeline.probing import probe
from wm_diag_ros.probes.suite import PROBES
from wm_diag_ros.settings.keys import from_keys
from wm_diag_ros.world.obstacles import swept_distance

SPACES = ['velocity', 'position', 'body_rate']


def probed(keys=None, model=None):
    settings = from_keys(keys or {})
    return probe('m', with_faults(model or load_model('physics', settings), settings), settings)


@pytest.mark.parametrize('space', SPACES)
@pytest.mark.parametrize(('dt', 'horizon'), [(0.02, 30), (0.02, 5), (0.2, 8)])
def test_physics_passes_every_probe_whatever_its_horizon_and_commands(space, dt, horizon):
    result = probed({'model.args.action_space': space, 'model.dt': dt, 'horizon': horizon})
    assert {name: one.level for name, one in result.outcomes.items()} == dict.fromkeys(PROBES, 'ok')
    for name in ('wall', 'ground', 'target_reversal'):
        figures = result.outcomes[name].figures
        assert (figures['auroc'], min(figures['doomed'], figures['controls']) >= 8) == (1, True)


@pytest.mark.parametrize('space', SPACES)
@pytest.mark.parametrize(
    ('injected', 'name', 'fault', 'figures'),
    [
        ('through_walls', 'wall', 'optimistic', {'optimism': 1, 'pass_through': 1}),
        ('through_ground', 'ground', 'optimistic', {'optimism': 1, 'pass_through': 1}),
        ('swerve', 'wall', 'optimistic', {'optimism': 1, 'pass_through': 0}),
        ('doom', 'wall', 'pessimistic', {'optimism': 0, 'false_alarms': 1, 'auroc': 0.5}),
        ('keep_target', 'target_reversal', 'optimistic', {'optimism': 1}),
        ('ignore_commands', 'action', 'action_blind', {'mutual_information_bits': 0}),
        ('ignore_velocity', 'velocity', 'velocity_blind', {'ratio': 0}),
        ('degrees', 'action', 'action_units', {}),
        ('position_bound', 'cold_start', 'position_bound', {}),
    ],
)
def test_each_fault_is_named_by_its_own_probe_and_comes_first(
    space, injected, name, fault, figures
):
    result = probed({'model.args.action_space': space, f'inject.{injected}': True})
    outcome = result.outcomes[name]
    assert (outcome.level, outcome.findings[0].fault) == ('error', fault)
    assert {key: outcome.figures[key] for key in figures} == approx(figures, abs=1e-6)
    assert result.findings[0] is outcome.findings[0]
    if injected == 'degrees':
        assert outcome.findings[0].size == approx(57.3, rel=0.1)


class Mine:
    dt, history, action_space = 0.05, 2, 'velocity'

    def __init__(self, sign=1, noise=0.0, steps=None):
        self.sign, self.noise, self.steps = sign, noise, steps

    def rollout(self, query):
        share = 1 - np.exp(-2 * self.dt * np.arange(1, query.steps + 1))[:, None]
        velocity = query.velocity[:, -1:] * (1 - share) + self.sign * query.actions[..., :3] * share
        velocity = velocity[:, None] + query.rng.normal(
            0, self.noise, (len(query), 3, query.steps, 3)
        )
        path = query.position[:, None, -1:] + self.dt * velocity.cumsum(axis=2)
        return Rollout(path[:, :, : self.steps])


def test_a_noisy_ensemble_is_not_blamed_for_its_noise_and_a_wrong_sign_is_named():
    assert {probed(model=Mine(noise=0.2)).outcomes[name].level for name in list(PROBES)[3:]} == {
        'ok'
    }
    assert 'the sign is wrong' in probed(model=Mine(sign=-1)).findings[0].evidence


def test_swapped_axes_are_named_and_an_untried_wall_is_no_pass():
    class Swapped(Mine):
        def rollout(self, query):
            query.actions = query.actions[..., [1, 0, 2, 3]]
            return super().rollout(query)

    assert 'axes swapped' in probed(model=Swapped()).findings[0].evidence
    assert probed({'horizon': 1}).level == 'warn'


def test_the_grids_fit_a_model_that_predicts_fewer_steps():
    result = probed(model=Mine(steps=12))
    assert (result.setup.subject.steps, result.outcomes['wall'].figures['optimism']) == (12, 1)
    assert 'target' in result.not_applicable['target_reversal']


def test_nan_never_passes():
    assert {one.level for one in probed(model=Mine(sign=np.nan)).outcomes.values()} == {'error'}


def test_no_step_jumps_a_thin_wall():
    wall = np.array([[[5, 0, 0, 0.01, 4, 4, 0.3]]])
    path = np.array([[[3.0, 0, 0], [9, 0, 0], [15, 0, 0]]])
    assert (swept_distance(np.zeros((1, 3)), path, wall)[0] < 0.1).tolist() == [False, True, False]


def test_the_command_probes_from_a_real_flight():
    done = wm_diag('probe', '--model', 'physics', PX4_FLIGHT, '--json')
    assert (done.code, done.json['findings']) == (0, [])
    assert {one['judged_by'] for one in done.json['probes'].values()} == {'recording'}

    done = wm_diag('probe', '--model', 'constant-velocity', '--json')
    assert (done.code, done.json['probes']['action']) == (1, None)
    assert 'does not apply' in wm_diag('probe', '--model', 'hold').out
