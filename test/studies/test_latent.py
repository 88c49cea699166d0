"""`wm-diag latent`: the protocol's guarantees, and what it refuses."""

import importlib.util
import io
import runpy
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.cli import wm_diag
from wm_diag_ros.studies.latent.dataset import Split

EXAMPLE = Path(__file__).parents[2] / 'examples' / 'latent_without_velocity.py'
needs_torch = pytest.mark.skipif(not importlib.util.find_spec('torch'), reason='needs torch')

ROWS = np.arange(120)
SPLIT = np.repeat(['fit', 'validation', 'test'], [60, 20, 40])
STATE, NOISE = np.random.default_rng(0).normal(size=(2, 120, 2))
PERFECT = {
    'split': SPLIT,
    'episode': ROWS // 5,
    'latent': STATE,
    'predicted_latent': STATE,
    'state': STATE,
}


@pytest.fixture
def run(tmp_path):
    def run(*options, **changes):
        arrays = {name: one for name, one in (PERFECT | changes).items() if one is not None}
        np.savez(tmp_path / 'model.npz', **arrays)
        return wm_diag('latent', tmp_path / 'model.npz', *options)

    return run


@pytest.fixture
def judge(run, monkeypatch):
    """With a short fit: what is tested holds for any decoder."""
    monkeypatch.setattr('wm_diag_ros.studies.latent.decoder.MAX_EPOCHS', 8)
    return lambda *options, **changes: run('--json', *options, **changes).json


def changed(array, place, value):
    array = array.copy()
    array[place] = value
    return array


@needs_torch
def test_a_perfect_predictor_has_no_excess(judge):
    found = judge(latent=STATE + NOISE, predicted_latent=np.asfortranarray(STATE + NOISE))
    assert found['e_repr'] > 0.1
    assert (found['e_excess'], found['latent_drift'], found['ci95']['e_excess']) == (0, 0, [0, 0])


@needs_torch
def test_the_excess_keeps_its_sign(judge):
    assert judge(predicted_latent=STATE + NOISE)['e_excess'] > 0.3
    denoised = judge(latent=STATE + NOISE * (SPLIT == 'test')[:, None])
    assert denoised['e_excess'] == denoised['e_pred'] - denoised['e_repr'] < -0.3


@needs_torch
def test_the_decoder_depends_on_the_seed_and_on_no_prediction_or_test_row(judge):
    first, other = judge(), judge(predicted_latent=NOISE, state=changed(STATE, SPLIT == 'test', 9))
    assert first == judge()
    assert first['hashes'] == other['hashes'] != judge('--seed=1')['hashes']


@needs_torch
def test_episodes_weigh_the_same(judge):
    arrays = PERFECT | {'predicted_latent': STATE + NOISE, 'current_state': NOISE}
    longer = np.append(ROWS, np.tile(ROWS[-5:], 30))
    even, uneven = judge(**arrays), judge(**{name: one[longer] for name, one in arrays.items()})
    for key in ('e_repr', 'e_pred', 'latent_drift', 'e_hold', 'linear_probe'):
        assert uneven[key] == pytest.approx(even[key], rel=1e-4)


@given(st.lists(st.tuples(st.integers(1, 9), st.floats(-5, 5)), min_size=1, max_size=8))
def test_the_mean_is_over_episodes(episodes):
    lengths, values = map(np.array, zip(*episodes, strict=True))
    split = Split(np.arange(lengths.sum()), np.repeat(np.arange(len(lengths)), lengths))
    assert split.mean(np.repeat(values, lengths)) == pytest.approx(values.mean(), abs=1e-9)


@needs_torch
def test_baselines_by_hand(judge):
    found = judge(current_state=STATE - 0.5, previous_state=STATE - 1)
    assert found['e_hold'] == pytest.approx(np.mean(0.25 / STATE[:60].var(axis=0)))
    assert found['e_constant_velocity'] == pytest.approx(0)


@needs_torch
def test_angles_wrap(judge):
    turns = np.column_stack([0 * ROWS, 2 * np.pi * (ROWS % 3 - 1)])
    plain = judge(angle_columns=[1])
    turned = judge(angle_columns=[False, True], state=STATE + turns, current_state=STATE)
    assert turned['e_repr'] == pytest.approx(plain['e_repr'], rel=1e-3)
    assert turned['e_hold'] == pytest.approx(0)


@needs_torch
def test_transitions_keep_their_keys(judge):
    keys = (
        'format version file e_repr e_pred e_excess latent_drift latent_mse linear_probe '
        'e_shuffled shuffle_penalty action_effect e_hold e_constant_velocity ci95 dimensions '
        'findings notes splits decoder hashes normalisation'
    )
    assert ' '.join(judge(history=3, rollout=NOISE)) == keys


@needs_torch
def test_an_axis_of_time_is_not_flattened_in_silence(judge):
    assert 'read as 4 columns' in judge(state=np.stack([STATE, NOISE], axis=1))['notes'][-1]


@needs_torch
def test_large_fits_use_bfloat16_and_are_as_good(judge, monkeypatch):
    small = judge(predicted_latent=STATE + NOISE)
    monkeypatch.setattr('wm_diag_ros.studies.latent.decoder._LARGE', 60)
    if not importlib.import_module('wm_diag_ros.studies.latent.decoder').has_bfloat16():
        pytest.skip('needs a CPU with bfloat16')
    assert judge('--float32', predicted_latent=STATE + NOISE) == small
    quick = judge(predicted_latent=STATE + NOISE)
    assert quick['hashes']['decoder'] != small['hashes']['decoder']
    assert 'bfloat16' in quick['notes'][-1]
    for key in ('e_repr', 'e_pred'):
        assert quick[key] == pytest.approx(small[key], rel=0.05)


@needs_torch
def test_models_share_a_normalisation(judge, run, tmp_path):
    first, option = judge('--out', tmp_path / 'first'), f'--normalisation={tmp_path / "first"}'
    second = judge(option, state=3 * STATE, current_state=3 * STATE + 1)
    assert second['hashes']['normalisation'] == first['hashes']['normalisation']
    assert second['e_hold'] == pytest.approx(np.mean(1 / STATE[:60].var(axis=0)))
    assert 'angles at [0]' in run(option, angle_columns=[0]).err


@needs_torch
def test_faults_are_named_without_column_names(judge):
    state = np.column_stack([STATE[:, 0], NOISE])
    before = state - 0.1 * np.outer(NOISE[:, 0], [1, 0, 0])
    latent = np.column_stack([STATE[:, 0], 0 * ROWS])
    alike = dict.fromkeys(('latent', 'predicted_latent', 'shuffled_latent'), latent)
    findings = judge(state=state, current_state=before, **alike)['findings']
    assert [one['fault'] for one in findings] == ['velocity_blind', 'missing_state', 'action_blind']
    assert 'state[1]' in findings[0]['evidence']


@needs_torch
@pytest.mark.parametrize('options', [[], ['--two-frames']])
def test_the_example(tmp_path, monkeypatch, options):
    monkeypatch.setattr(sys, 'argv', ['example', str(tmp_path / 'data.npz'), *options])
    runpy.run_path(str(EXAMPLE), run_name='__main__')
    shown = wm_diag('latent', tmp_path / 'data.npz')
    assert shown.code == 0
    assert ('Family: representation' in shown.out) == ('velocity_blind' in shown.out)
    assert ('Family: representation' in shown.out) == (not options)


@pytest.mark.parametrize(
    ('changes', 'words'),
    [
        ({'episode': changed(ROWS // 5, 119, 0)}, "Episode '0' is in both fit and test"),
        (dict.fromkeys(('latent', 'state'), STATE[ROWS % 115]), "test episode '23' are copies"),
        ({'state': changed(STATE, (ROWS[:60], 1), 0.1)}, 'state[1] has zero variance'),
        ({'latent': np.ones((120, 2))}, 'collapsed'),
        ({'predicted_latent': changed(STATE, (99, 1), np.nan)}, 'predicted_latent[99, 1] is nan'),
        ({'latent': changed(STATE, (3, 0), -1e300)}, 'latent[3, 0] is -inf'),
        ({'split': changed(SPLIT, 7, 'dev')}, "split[7] is 'dev'"),
        ({'split': changed(SPLIT, ROWS[60:80], 'Train')}, "No row has the split 'validation'"),
        ({'split': SPLIT.astype(object)}, 'Python objects'),
        ({'state': STATE.astype(complex)}, 'real numbers'),
        ({'state': None, 'states': STATE}, "it has 'states'"),
        ({'state': STATE[1:]}, 'one row a transition'),
        ({'predicted_latent': STATE[:, :1]}, 'same shape'),
        ({'previous_state': STATE}, 'current_state'),
        ({'angle_columns': [2]}, 'from 0 to 1'),
        ({'state_names': ['x']}, '2 different'),
        ({'state_names': [b'x', b'\xe9']}, 'not UTF-8'),
        ({'state': np.float64(1)}, 'one row a transition'),
    ],
)
def test_refusals_name_the_cause(run, changes, words):
    done = run(**changes)
    assert (done.code, done.out) == (2, '')
    assert words in done.err


def test_a_large_file_is_refused_before_anything_is_loaded(run, monkeypatch):
    monkeypatch.setattr('wm_diag_ros.studies.latent.archive.MAX_BYTES', 10_000)
    assert 'the limit is' in run(split=SPLIT.astype(object), state=np.zeros((120, 10))).err


def test_narrow_types_count_as_they_are_used(run, monkeypatch):
    monkeypatch.setattr('wm_diag_ros.studies.latent.archive.MAX_BYTES', 30_000)
    assert 'the limit is' in run(state=np.zeros((120, 40), np.int8)).err


def test_a_header_that_promises_more_than_the_file_holds_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / 'large.npz', 'w') as archive:
        for name, array in PERFECT.items():
            header = {'descr': '<f8', 'fortran_order': False, 'shape': (10**12, *array.shape[1:])}
            np.lib.format.write_array_header_1_0(stream := io.BytesIO(), header)
            archive.writestr(f'{name}.npy', stream.getvalue())
    assert 'not a whole .npz' in wm_diag('latent', tmp_path / 'large.npz').err


@pytest.mark.parametrize('save', [np.savez, np.savez_compressed])
def test_a_damaged_file_is_refused(tmp_path, save):
    save(path := tmp_path / 'damaged.npz', **PERFECT)
    whole = path.read_bytes()
    for content in (b'', whole[:-40], whole[:150] + bytes(50) + whole[200:]):
        path.write_bytes(content)
        assert 'not a whole .npz' in wm_diag('latent', path).err


def test_without_torch_it_says_what_to_install(run, monkeypatch):
    monkeypatch.setitem(sys.modules, 'torch', None)
    assert 'pip install ".[torch]"' in run().err
