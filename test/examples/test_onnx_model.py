"""A network gets the same figures in torch and, once exported, in onnxruntime."""

import runpy

import pytest
from pytest import approx

import wm_diag_ros as wm
from support import REPOSITORY

for needed in ('torch', 'onnx', 'onnxscript', 'onnxruntime'):
    pytest.importorskip(needed)

from wm_diag_ros.models.learned import one_thread  # noqa: E402

EXAMPLE = REPOSITORY / 'examples/onnx_model.py'


def figures(model, flight):
    found = wm.audit(flight, {'m': model}).scalars()
    for name, probe in wm.probe(model, flight).to_dict()['probes'].items():
        kept = (probe or {}).keys() - {'cases', 'summary'}
        found |= {f'{name}/{key}': probe[key] for key in kept}
    return found


@one_thread()
def test_the_exported_file_is_audited_and_probed_as_the_network_is(tmp_path):
    example, flight = runpy.run_path(EXAMPLE), wm.load('example:px4')
    model = example['TorchModel']()
    example['export'](model.network, tmp_path / 'step.onnx')
    exported = figures(f'{EXAMPLE}:OnnxModel("{tmp_path / "step.onnx"}")', flight)
    assert exported == approx(figures(model, flight), rel=1e-3, abs=1e-5)
    assert exported['m/skill'] > 0.3
    assert (exported['action/level'], exported['wall/level']) == ('ok', 'error')
