import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from pytest import approx

import wm_diag_ros as wm
from support.models import Straight


def windows(arrays, steps=30):
    true = sliding_window_view(arrays['position'][1:], steps, axis=0).transpose(0, 2, 1).copy()
    known = {'start': arrays['position'][: len(true)], 'velocity': arrays['velocity'][: len(true)]}
    ahead = 0.02 * np.arange(1, steps + 1)[:, None]
    return known['start'][:, None] + known['velocity'][:, None] * ahead, true, known


def test_overlapping_rollouts_give_the_audits_figures_and_intervals(fly):
    arrays = fly(30)
    arrays['velocity'][0] = 1e-9  # all zeros would count as unknown
    predicted, true, known = windows(arrays)
    ours = wm.score(predicted, true, 0.02, **known).models['model']
    theirs = wm.audit(wm.Flight.from_arrays(**arrays), Straight()).models['Straight']
    assert (ours.level, ours.d2.n) == ('ok', theirs.d2.n)
    for key in ('value', 'baseline', 'hold', 'ci95'):
        assert getattr(ours.d2, key) == approx(getattr(theirs.d2, key))


def test_without_a_baseline_there_are_figures_and_no_ok(fly):
    predicted, true, _ = windows(fly(30))
    result = wm.score(true + np.array([0, 0, 0.3]), true, 0.02)
    assert (result.level, result.scalars()['model/d2']) == ('stale', approx(0.3))
    assert wm.score(predicted, true, 0.02, settings={'limits.d2.error': 0.01}).level == 'error'


def test_tensors_ensembles_and_padding(fly, tmp_path):
    torch = pytest.importorskip('torch')
    predicted, true, known = windows(fly(30))
    true[:100, 20:] = predicted[:100, 20:] = np.nan
    members = torch.tensor(np.stack([predicted + 0.01, predicted - 0.01], 1), requires_grad=True)
    result = wm.score(members, torch.tensor(true), 0.02, **known)
    model = result.models['model']
    assert (model.d2.n, model.d2.value) == (len(true) - 100, approx(model.d2.baseline))
    assert (result.level, model.best_of_k.k) == ('ok', 2)
    result.save(tmp_path)
    assert wm.compare(result, tmp_path).verdict == 'unchanged'


def test_one_nan_is_the_models_failure(fly):
    predicted, true, known = windows(fly(30))
    predicted[7, 3] = np.nan
    assert wm.score(predicted, true, 0.02, **known).level == 'error'


@pytest.mark.parametrize(
    ('predicted', 'true', 'dt', 'words'),
    [
        (np.zeros((5, 4, 3)), np.zeros((5, 3, 3)), 0.02, 'predicted has the shape'),
        (np.zeros((5, 3, 4)), np.zeros((5, 3, 4)), 0.02, 'true has the shape'),
        (np.zeros((0, 3, 3)), np.zeros((0, 3, 3)), 0.02, 'true has the shape'),
        ('text', np.zeros((5, 3, 3)), 0.02, 'not an array of numbers'),
        (np.zeros((5, 3, 3)), np.zeros((5, 3, 3)), -1, 'dt'),
    ],
)
def test_arrays_that_do_not_fit_are_refused(predicted, true, dt, words):
    with pytest.raises(wm.InputError, match=words):
        wm.score(predicted, true, dt)
