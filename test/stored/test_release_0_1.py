"""What release 0.1 wrote still opens, whole, and gives the numbers that it gave then."""

import csv
import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from pytest import approx

from support.cli import audit, wm_diag
from support.data import PX4_FLIGHT
from wm_diag_ros.messages.decoder import Decoder
from wm_diag_ros.recordings.formats import open_recording
from wm_diag_ros.studies.compare.folders import read_side

CHASE = {'target.topic': '/sim/target', 'horizon': 6}
BAGS = ['chase.mcap', 'chase_humble']
DIAGNOSTICS = 'd1a', 'd1b', 'd2', 'd3', 'd4'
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


def assert_unchanged(before, after, share=0, kinds=None):
    result = wm_diag('compare', before, after, '--json').json
    assert (result['verdict'], result['paired']) == ('unchanged', True)
    for kind in kinds or EVIDENCE[before.name]:
        found, expected = result['evidence'][kind], EVIDENCE[before.name][kind]
        assert (found['before'], found['n_before']) == approx(expected, share, 2e-6), kind
        assert (found['after'], found['n_after']) == approx(expected, share, 2e-6), kind
        assert found['change'] == 'same'
    return result


def stored_json(folder, name):
    return json.loads((folder / name).read_text())


@pytest.mark.parametrize('name', EVIDENCE)
def test_a_result_folder_gives_all_its_evidence(stored, name):
    assert assert_unchanged(stored / name, stored / name)['evidence'].keys() >= set(EVIDENCE[name])


@pytest.mark.parametrize('name', EVIDENCE)
def test_every_stored_row_and_figure_of_an_audit_is_read(stored, name):
    with (stored / name / 'predictions.csv').open(newline='') as stream:
        rows = list(csv.DictReader(stream))
    then = stored_json(stored / name, 'report.json')['models']['physics']
    ((run,),) = read_side(stored / name).audit.models.values()
    assert run.stamp.tolist() == [int(row['stamp_ns']) for row in rows]
    for key, heading in (('d1a', 'error_first'), ('d1b', 'joint_first'), ('d2', 'error_last')):
        cells = [row for row in rows if row[heading] and (key != 'd2' or row['last_step'] == '6')]
        values = run.columns[key].values.tolist() if key in run.columns else []
        assert values == approx([float(row[heading]) for row in cells], abs=1e-12), key

    evidence = wm_diag('compare', stored / name, stored / name, '--json').json['evidence']
    now = {
        k: one
        for key, kind in evidence.items()
        for k, one in (kind['parts'] or {key: kind}).items()
    }
    figures = {key: (then[key]['value'], then[key]['n']) for key in DIAGNOSTICS if then[key]}
    for key in ('velocity', 'attitude'):
        figures[key] = then['curves'][key]['mean'][-1], then['curves'][key]['n'][-1]
    for key, figure in figures.items():
        assert (now[key]['before'], now[key]['n_before']) == approx(figure, abs=1e-6), key


def test_every_stored_case_of_every_probe_is_read(stored):
    then = stored_json(stored / 'px4_result', 'probes.json')['probes']
    now = read_side(stored / 'px4_result').probes.probes
    assert (len(now), now.keys()) == (6, then.keys())
    for name, one in then.items():
        read = now[name].level, now[name].summary, now[name].cases.tolist()
        assert read == (one['level'], one['summary'], *one['cases'].values())


def test_a_result_folder_pairs_with_a_fresh_audit_and_says_how_the_probes_differ(stored, tmp_path):
    before = stored / 'px4_result'
    options = '--model', 'physics', '--config', stored / 'settings.yaml', '--out', tmp_path
    assert wm_diag('audit', PX4_FLIGHT, *options).code == 0
    assert wm_diag('probe', PX4_FLIGHT, *options).code == 1  # it is made to fly through the ground
    audited = [kind for kind in EVIDENCE[before.name] if not kind.startswith('probe')]
    # Its starts are not the same samples.
    result = assert_unchanged(before, tmp_path, 0.02, audited)

    # A fresh probe takes its cases from the recording, and release 0.1 made them up.
    notes = result['models']['physics']['notes']
    (unlike,) = (note for note in notes if 'only their levels are compared' in note)
    assert 'by an earlier release' in unlike
    assert 'The action probe did not measure the same thing' in ' '.join(notes)
    sides = [stored_json(folder, 'probes.json')['probes'] for folder in (before, tmp_path)]
    for name in sides[0].keys() - {'action'}:
        found = result['evidence'][f'probe_{name}']
        for when, side in zip(('before', 'after'), sides, strict=True):
            (cases,) = side[name]['cases'].values()
            assert (found[when], found[f'n_{when}']) == approx((np.mean(cases), len(cases)))
        assert (found['change'], found['paired'], found['ci95']) == ('same', False, None)
        assert name.replace('_', ' ') in unlike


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
    then = stored_json(stored / 'chase_result', 'report.json')['models']['physics']
    now = audit(stored / bag, settings=CHASE)['models']['physics']
    assert (now['coverage']['received'], now['coverage']['scored']) == (122, 122)
    assert (now['conditioning'], now['findings'][0]['fault']) == ('planned', 'drift')
    for name in DIAGNOSTICS:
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
