"""A fitted file loads as it was written, or is refused in words."""

import io
import random

import numpy as np
import pytest

from support.cli import wm_diag
from wm_diag_ros.errors import InputError
from wm_diag_ros.models.fitted_file import fitted_bytes, load_fitted

torch = pytest.importorskip('torch')


@pytest.fixture(scope='module')
def written():
    from wm_diag_ros.models.learned import Learned, weight_shapes

    generator = torch.Generator().manual_seed(0)
    weights = {name: torch.rand(x, generator=generator) for name, x in weight_shapes(4).items()}
    return fitted_bytes(Learned(0.02, 'velocity', weights))


@pytest.mark.parametrize('save', [np.savez, np.savez_compressed])
def test_damage_is_refused_or_harmless(written, tmp_path, save):
    save(path := tmp_path / 'model.npz', **np.load(io.BytesIO(written)))
    whole, rng = path.read_bytes(), random.Random(0)
    assert fitted_bytes(load_fitted(path)) == written
    # The zip's directory is at the end, and damage there takes the most forms.
    for place in [*rng.sample(range(len(whole)), 100), *range(len(whole) - 150, len(whole))]:
        flipped = bytearray(whole)
        flipped[place] ^= 1 << rng.randrange(8)
        for content in (flipped, whole[:place]):
            path.write_bytes(content)
            try:
                model = load_fitted(path)
            except InputError:
                continue
            assert fitted_bytes(model) == written


def test_a_damaged_header_does_not_change_the_weights(written, tmp_path):
    at = written.index(b'<f4', written.index(b'from_state.npy'))
    (tmp_path / 'model').write_bytes(written[:at] + b'<i1' + written[at + 3 :])
    assert (
        'from_state.npy fails its checksum' in wm_diag('probe', '--model', tmp_path / 'model').err
    )


@pytest.mark.parametrize(
    ('name', 'change', 'words'),
    [
        ('bias', lambda array: array * np.nan, 'bias is not'),
        ('slip', np.transpose, 'slip is not'),
        ('slip', None, "it lacks 'slip'"),
        ('command_scale', np.zeros_like, 'not positive'),
        ('dt', lambda array: np.nan, 'dt = nan'),
        ('wm_diag_format', lambda array: np.inf, 'is damaged'),
        ('action_space', lambda array: 'body_rate_', 'action_space'),
    ],
)
def test_a_wrong_array_is_named(written, tmp_path, name, change, words):
    arrays = dict(np.load(io.BytesIO(written)))
    array = arrays.pop(name)
    np.savez(tmp_path / 'model.npz', **arrays, **({name: change(array)} if change else {}))
    done = wm_diag('probe', '--model', tmp_path / 'model.npz')
    assert done.code == 2
    assert words in done.err


@pytest.mark.parametrize(
    ('name', 'kind'),
    [('a.pt', 'PyTorch'), ('a.CKPT', 'PyTorch'), ('a.onnx', 'ONNX'), ('a.pkl', 'pickle')],
)
def test_foreign_weights_are_called_by_their_name(written, tmp_path, name, kind):
    torch.save({'weight': torch.zeros(3)}, path := tmp_path / name)
    with pytest.raises(InputError, match=f'{kind}.*Write a class'):
        load_fitted(path)
    path.write_bytes(written)
    assert fitted_bytes(load_fitted(path)) == written
