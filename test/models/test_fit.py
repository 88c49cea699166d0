import pickle

import numpy as np
import pytest

from support.cli import audit, wm_diag
from support.data import PX4_FLIGHT, shared_data

pytest.importorskip('torch')


@pytest.fixture(scope='module')
def fitted(tmp_path_factory):
    path = tmp_path_factory.mktemp('fit') / 'model.wm'
    assert wm_diag('fit', PX4_FLIGHT, '--out', path).code == 0
    return path


def test_on_another_flight_it_halves_the_error_of_constant_velocity(tmp_path):
    fitted = tmp_path / 'model.wm'
    assert wm_diag('fit', shared_data('px4_sitl/velocity_steps'), '--out', fitted).code == 0
    result = audit(PX4_FLIGHT, '--model', fitted)['models'][str(fitted)]
    assert result['d2']['value'] <= 0.5 * result['d2']['baseline']
    assert (result['level'], result['findings']) == ('ok', [])


def test_it_heeds_its_commands_and_knows_no_walls(fitted):
    probes = wm_diag('probe', '--model', fitted, '--json').json['probes']
    levels = [probes[name]['level'] for name in ('wall', 'action', 'velocity', 'cold_start')]
    assert levels == ['error', 'ok', 'ok', 'ok']


def test_a_file_is_not_replaced_unasked(fitted):
    assert '--force' in wm_diag('fit', PX4_FLIGHT, '--out', fitted).err


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), 'w')


def test_loading_runs_no_code_and_knows_its_version(fitted, tmp_path):
    trap, arrays = Trap(tmp_path / 'sprung'), dict(np.load(fitted))
    (tmp_path / 'pickled').write_bytes(pickle.dumps(trap))
    (tmp_path / 'cut').write_bytes(fitted.read_bytes()[:-300])
    np.savez(tmp_path / 'objects.npz', **{**arrays, 'dt': np.array([trap], object)})
    np.savez(tmp_path / 'later.npz', **{**arrays, 'wm_diag_format': 2})
    for name in ('pickled', 'cut', 'objects.npz', 'later.npz'):
        done = wm_diag('probe', '--model', tmp_path / name)
        assert done.code == 2
        assert ('later release' if name == 'later.npz' else 'not a model written by') in done.err
    assert not (tmp_path / 'sprung').exists()
