"""What release 0.1 wrote still opens, whole, and gives the numbers that it gave then."""

import gzip
import json
import shutil
from pathlib import Path

import pytest
import yaml
from pytest import approx

from support.cli import audit, wm_diag
from support.data import PX4_FLIGHT
from wm_diag_ros.messages.decoder import Decoder
from wm_diag_ros.recordings.formats import open_recording

CHASE = {'target.topic': '/sim/target', 'horizon': 6}
BAGS = ['chase.mcap', 'chase_humble']
COUNTS = {
    '/monitor/details': 2,
    '/monitor/metrics/physics': 6,
    '/monitor/reacquisition': 6,
    '/prober/wall': 2,
    '/sim/odom': 325,
    '/sim/target': 214,
    '/world_model/prediction': 122,
}
EVIDENCE = {
    'px4_result': {
        'one_step': (0.020601, 626),
        'd2': (0.246893, 621),
        'velocity': (0.608018, 621),
        'attitude': (0.115561, 621),
        'probe_wall': (0, 64),
        'probe_ground': (0.5, 64),
        'probe_target_reversal': (0, 64),
        'probe_action': (0.036593, 4),
        'probe_velocity': (0.05, 16),
        'probe_cold_start': (0, 32),
    },
    'chase_result': {
        'one_step': (0.019998, 122),
        'd2': (0.125209, 122),
        'd3': (0.337651, 4),
        'velocity': (0.143855, 122),
        'attitude': (0.047227, 122),
    },
}
"""The value and the count of each kind."""


@pytest.fixture(scope='module')
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp('stored') / 'release'
    shutil.copytree(Path(__file__).with_name('release_0_1'), folder)
    for packed in list(folder.rglob('*.gz')):
        packed.with_suffix('').write_bytes(gzip.decompress(packed.read_bytes()))
        packed.unlink()
    return folder


def assert_unchanged(before, after, share=0):
    result = wm_diag('compare', before, after, '--json').json
    assert (result['verdict'], result['paired']) == ('unchanged', True)
    for kind, (value, count) in EVIDENCE[before.name].items():
        if share and kind == 'probe_action':  # a fresh one is measured against the recording
            assert 'action probe has no cases to compare: ok, then ok' in str(result)
            continue
        found = result['evidence'][kind]
        assert (found['before'], found['n_before']) == approx((value, count), share, 2e-6), kind
        if not (share and 'probe' in kind):  # a fresh probe takes its cases from the recording
            assert (found['after'], found['n_after']) == approx((value, count), share, 2e-6), kind
        assert found['change'] == 'same'


@pytest.mark.parametrize('name', EVIDENCE)
def test_a_result_folder_gives_all_its_evidence(stored, name):
    assert_unchanged(stored / name, stored / name)


def test_a_result_folder_pairs_with_a_fresh_audit_and_fresh_probes(stored, tmp_path):
    options = '--model', 'physics', '--config', stored / 'settings.yaml', '--out', tmp_path
    assert wm_diag('audit', PX4_FLIGHT, *options).code == 0
    assert wm_diag('probe', PX4_FLIGHT, *options).code == 1  # it is made to fly through the ground
    assert_unchanged(
        stored / 'px4_result', tmp_path, share=0.02
    )  # its starts are not the same samples


@pytest.mark.parametrize('bag', BAGS)
def test_a_result_folder_pairs_with_a_fresh_audit_of_recorded_predictions(stored, bag, tmp_path):
    assert wm_diag('audit', stored / bag, '--out', tmp_path, settings=CHASE).code == 0
    assert_unchanged(stored / 'chase_result', tmp_path)


def dotted(nested, prefix=''):
    for key, value in nested.items():
        if isinstance(value, dict):
            yield from dotted(value, f'{prefix}{key}.')
        else:
            yield prefix + key, value


def test_every_key_of_a_settings_file_is_in_force(stored):
    file = stored / 'settings.yaml'
    written = dict(dotted(yaml.safe_load(file.read_text())['/**']['ros__parameters']))
    in_force = audit(PX4_FLIGHT, '--model', 'physics', '--config', file)['settings']
    assert {key: in_force[key] for key in written} == written


def test_a_fitted_model_predicts_as_it_did(stored):
    pytest.importorskip('torch')
    (result,) = audit(PX4_FLIGHT, '--model', stored / 'fitted.wm')['models'].values()
    assert (result['d2']['value'], result['d2']['n']) == approx((0.09725, 3103), rel=0.01)


@pytest.mark.parametrize(('drift', 'level'), [(0, 'ok'), (0.08, 'error')])
def test_calibrated_limits_are_in_force(stored, drift, level):
    options = '--model', 'constant-velocity', '--config', stored / 'limits.yaml'
    report = audit(PX4_FLIGHT, *options, settings={'inject.drift': drift})
    (result,) = report['models'].values()
    for name, limit in {'d1a': 0.0109, 'd2': 1.31, 'd4': 0.0189}.items():
        assert (report['settings'][f'limits.{name}.warn'], report['level']) == (limit, level)
        codes = [one['code'] for one in result['problems']]
        assert (f'limits.{name}' in codes) == (level != 'ok')


@pytest.mark.parametrize('bag', BAGS)
def test_every_message_of_a_bag_is_counted(stored, bag):
    info = wm_diag('info', stored / bag, '--json').json
    assert {name: topic['count'] for name, topic in info['topics'].items()} == COUNTS
    assert info['problems'] == []


@pytest.mark.parametrize('bag', BAGS)
def test_every_recorded_prediction_is_scored_as_it_was(stored, bag):
    then = json.loads((stored / 'chase_result' / 'report.json').read_text())['models']['physics']
    now = audit(stored / bag, settings=CHASE)['models']['physics']
    assert (now['coverage']['received'], now['coverage']['scored']) == (122, 122)
    assert (now['conditioning'], now['findings'][0]['fault']) == ('planned', 'drift')
    for name in ('d1a', 'd1b', 'd2', 'd3', 'd4'):
        for key in ('value', 'baseline', 'n'):
            assert now[name][key] == approx(then[name][key], rel=1e-6), (name, key)


@pytest.mark.parametrize(
    ('topic', 'field', 'last'),
    [
        ('/monitor/details', 'time', 24.1),
        ('/monitor/metrics/physics', 'd2', 0.118819),
        ('/monitor/reacquisition', 'frozen', 1.696264),
        ('/prober/wall', 'auroc', 0.5),
    ],
)
def test_the_other_messages_decode_with_the_definitions_in_the_bag(stored, topic, field, last):
    # No command shows the fields of these messages, so this asks the reader itself.
    with open_recording(stored / 'chase.mcap') as recording:
        (batch,) = recording.read([topic])
        decoded = Decoder(recording.definitions(topic)).decode(batch[topic])
    values = {
        index: value
        for group in decoded.groups
        for index, (value,) in zip(group.order, group.numbers(field), strict=True)
    }
    assert (len(values), values[max(values)]) == (COUNTS[topic], approx(last, abs=1e-6))
