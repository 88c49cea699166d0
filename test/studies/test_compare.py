import csv
import json
import shutil

import numpy as np
import pytest
from pytest import approx

from support import flights
from support.cli import wm_diag
from support.data import PX4_FLIGHT
from wm_diag_ros.api.audit import AuditResult
from wm_diag_ros.api.parts import Rows
from wm_diag_ros.core.inputs import Inputs
from wm_diag_ros.diagnosis.assessment import assess
from wm_diag_ros.diagnosis.overview import describe_flight
from wm_diag_ros.diagnosis.pooling import failed_report, pool
from wm_diag_ros.diagnosis.result import Report
from wm_diag_ros.engine.engine import Engine
from wm_diag_ros.pipeline.audit import Audit
from wm_diag_ros.settings.keys import from_keys

STAMPS = flights.stamps(32, rate=50) + 123_456
STARTS = STAMPS[:-50:5]
GOOD = {'climb': 0.0}


def model(climb=0.01, target_off=0.5, spikes=0.0, nan=False, late=0.0, rows=slice(None), **others):
    batch = flights.oracle(STARTS[rows], climb=climb, target_off=target_off, **others)
    batch.position[::10, :, 0, 0] += spikes
    batch.position[:, :, 1:, 2] += late
    if nan:
        batch.position[7] = np.nan
    return batch


def audited(*models, recording='flight', east=0.0, velocity_off=0.0):
    """The engine's own result on a flight with five occlusions, `east` metres from the usual."""
    shift, seen = np.array([east, 0, 0]), STAMPS[np.arange(len(STAMPS)) % 300 < 250]
    for batch in models:
        batch.position += shift
    velocity = flights.velocity(STAMPS) + velocity_off
    streams = {
        'state': flights.state(
            STAMPS, position=flights.position(STAMPS) + shift, velocity=velocity
        ),
        'target': flights.series(seen, flights.target(seen)),
    }
    engine = Engine(from_keys({'target.topic': '/target'}), keep_outcomes=True)
    engine.feed(Inputs(streams, list(models)), final=True)
    found = assess(engine, [])
    results = {name: one.result for name, one in found.items()}
    report = Report(recording=recording, level='ok', models=results, flight=describe_flight(engine))
    return Audit(report, {name: one.evidence for name, one in found.items()})


def save(folder, *audits):
    report = pool([one.report for one in audits]) if audits[1:] else audits[0].report
    AuditResult(report, [Rows.of(one) for one in audits]).save(folder, page=False)
    return folder


@pytest.fixture
def compare(tmp_path):
    def run(before, after, *arguments):
        folders = save(tmp_path / 'a', *before), save(tmp_path / 'b', *after)
        return wm_diag('compare', *folders, '--json', *arguments)

    return run


@pytest.mark.parametrize(
    ('change', 'verdict', 'words'),
    [
        ({}, 'unchanged', 'nothing differs'),
        ({'climb': 0.01 + 1e-8}, 'unchanged', 'nothing differs'),
        ({**GOOD, 'target_off': 0, 'name': 'renamed'}, 'repaired', 'D2'),
        ({'climb': 0.007}, 'improved', 'the fault is not gone: drift'),
        ({'climb': 0.0102}, 'unchanged', 'an amount that matters'),
        ({'late': -0.02}, 'improved', 'two kinds'),
        ({'late': -0.15}, 'mixed', 'worse: the rule'),
        ({'climb': 0.02}, 'regressed', 'worse: D1a'),
        ({'target_off': 0.1, 'spikes': 0.05}, 'mixed', 'worse: D1a, D4'),
        ({**GOOD, 'nan': True}, 'regressed', '1 predictions hold NaN'),
        ({**GOOD, 'rows': slice(200)}, 'regressed', 'part of its coverage'),
        ({**GOOD, 'target_off': None}, 'regressed', 'D3 0%'),
        ({'climb': np.nan}, 'regressed', 'NaN'),
    ],
)
def test_verdicts(compare, change, verdict, words):
    done = compare([audited(model())], [audited(model(**change), recording='copy')])
    result = done.json
    assert (result['verdict'], done.code) == (verdict, int(verdict in ('mixed', 'regressed')))
    assert words in result['reason']
    assert bool(result['opposite_orders']) == (verdict == 'mixed')


def test_differences_are_those_of_the_audits(compare, tmp_path):
    after = audited(model(target_off=0.1, **GOOD))
    result = compare([audited(model())], [after], '--out', tmp_path / 'out').json
    differences = {kind: one['difference'] for kind, one in result['evidence'].items()}
    assert differences == approx({'one_step': -0.01, 'd2': -0.3, 'd3': -0.4}, abs=1e-3)
    assert (result['paired'], result['reference']['moved']) == (True, False)
    assert json.loads((tmp_path / 'out/compare.json').read_text()) == result
    assert 'REPAIRED' in wm_diag('compare', tmp_path / 'a', tmp_path / 'b').out


@pytest.mark.parametrize(
    ('change', 'words'),
    [
        ({'steps': 20}, '0.6 s against 0.4 s'),
        ({'steps': 15, 'dt': 0.04}, '0.02 s against 0.04 s'),
        ({'conditioning': 'executed'}, 'planned against executed'),
    ],
)
def test_unlike_audits_are_refused(compare, change, words):
    done = compare([audited(model())], [audited(model(**change))])
    assert (done.code, words in done.err) == (2, True)


def test_too_little_flight_is_not_unchanged(compare):
    done = compare(*([audited(model(climb, rows=slice(30)))] for climb in (0.01, 0.5)))
    assert (done.code, 'too little' in done.err) == (2, True)


def test_the_same_path_and_stamps_do_not_make_the_same_flight(compare):
    result = compare([audited(model())], [audited(model(), east=1.0)]).json
    assert (result['paired'], result['verdict']) == (False, 'unchanged')


def test_an_easier_flight_is_no_repair(compare):
    result = compare([audited(model(), velocity_off=0.15)], [audited(model(**GOOD), east=1)]).json
    assert (result['verdict'], result['reference']['moved']) == ('mixed', True)


@pytest.mark.parametrize(
    ('other', 'arguments', 'verdict', 'reference'),
    [
        ({}, [], 'repaired', 'r'),
        ({'climb': 0.005}, ['--reference', 'r'], 'mixed', 'r'),
        ({'climb': 0.02}, [], 'regressed', None),
        ({'name': 'new'}, [], 'regressed', None),
    ],
)
def test_several_models(compare, other, arguments, verdict, reference):
    after = audited(model(target_off=0, **GOOD), model(**{'name': 'r', **other}))
    result = compare([audited(model(), model(name='r'))], [after], *arguments).json
    assert (result['verdict'], (result['reference'] or {}).get('model')) == (verdict, reference)


def test_fleets_pair_by_content_weigh_alike_and_count_a_copy_once(compare):
    def flight(east, climb, name):
        return audited(model(climb, rows=slice(None if east else 100)), recording=name, east=east)

    before = [flight(0, 0.01, 'x'), flight(1, 0.03, 'y'), flight(1, 0.03, 'y')]
    result = compare(before, [flight(1, 0, 'x'), flight(0, 0, 'y')]).json
    assert (result['paired'], result['models']['m']['recordings']) == (True, [2, 2])
    assert result['evidence']['d2']['difference'] == approx(-0.6, abs=1e-3)


@pytest.mark.parametrize('failed', [True, False])
def test_a_recording_that_the_model_now_misses_fails(compare, failed):
    before = [audited(model()), audited(model(), recording='hard', east=1)]
    hard = Audit(failed_report('hard', 'no'), {}) if failed else audited(recording='hard', east=1)
    assert compare(before, [audited(model(**GOOD)), hard]).json['verdict'] == 'regressed'


def cells(rows, column, edit):
    at = rows[0].index(column)
    return [rows[0], *([*row[:at], edit(row[at]), *row[at + 1 :]] for row in rows[1:])]


@pytest.mark.parametrize(
    ('edit', 'delimiter', 'is_read'),
    [
        (lambda rows: [rows[0], *rows[:0:-1]], ',', True),
        (lambda rows: cells(rows, 'stamp_ns', lambda cell: cell[:15] + '0000'), ',', True),
        (lambda rows: cells(rows, 'model', lambda cell: cell.lstrip("'")), ',', True),
        (lambda rows: cells(rows, 'stamp_ns', lambda cell: f'{int(cell):.2E}'), ',', False),
        (lambda rows: cells(rows, 'stamp_ns', lambda cell: cell[:11] + '0' * 8), ',', False),
        (lambda rows: cells(rows, 'error_first', lambda cell: f'{float(cell):.2f}'), ',', False),
        (lambda rows: rows[:-20], ',', False),
        (lambda rows: rows, ';', False),
    ],
)
def test_a_csv_from_a_spreadsheet_gives_the_same_or_is_refused(tmp_path, edit, delimiter, is_read):
    before = save(tmp_path / 'a', audited(model()))
    after = save(
        tmp_path / 'b', audited(model(name='=m', rows=np.arange(310) % 7 > 0, climb=0.001))
    )
    expected = wm_diag('compare', before, after, '--json')
    rows = list(csv.reader((after / 'predictions.csv').read_text().splitlines()))
    with (after / 'predictions.csv').open('w', encoding='utf-8-sig', newline='') as stream:
        csv.writer(stream, delimiter=delimiter).writerows(edit(rows))
    done = wm_diag('compare', before, after, '--json')
    assert expected.code == 0
    assert done == expected if is_read else (done.code, 'spreadsheet' in done.err) == (2, True)


def test_the_files_of_two_runs_are_refused(tmp_path):
    before = save(tmp_path / 'a', audited(model()))
    after = save(tmp_path / 'b', audited(model(**GOOD)))
    shutil.copy(after / 'predictions.csv', before)
    assert 'another run' in wm_diag('compare', before, after).err
    (before / 'report.json').write_text('{"format": 1')
    assert 'damaged' in wm_diag('compare', before, after).err
    assert 'holds neither' in wm_diag('compare', tmp_path, after).err


def test_probes_alone(tmp_path):
    runs = {
        'sound': {},
        'ghost': {'inject.through_walls': True, 'inject.through_ground': True},
        'degrees': {'inject.degrees': True},
        'short': {'horizon': 20},
    }
    for name, settings in runs.items():
        wm_diag('probe', '--model', 'physics', '--out', tmp_path / name, settings=settings)

    def compare(before, after):
        return wm_diag('compare', tmp_path / before, tmp_path / after, '--json')

    mended = compare('ghost', 'sound').json
    assert (mended['verdict'], mended['evidence']['probe_wall']['difference']) == ('repaired', -0.5)
    assert compare('sound', 'degrees').json['evidence']['probe_action']['change'] == 'worse'
    assert '0.6 s against 0.4 s' in compare('sound', 'short').err


@pytest.mark.parametrize(
    ('level', 'change', 'verdict'),
    [
        ('ok', 'same', 'unchanged'),
        ('warn', 'worse', 'regressed'),
        ('error', 'worse', 'regressed'),
    ],
)
@pytest.mark.parametrize('other', [{'recording': 'other.mcap'}, {'simulator': 'rotorpy'}])
def test_probes_with_other_cases_count_only_by_their_levels(
    tmp_path, other, level, change, verdict
):
    def write(side, error, level, **about):
        def probe(error, level):
            cases = {'ratio_error': [error, 1.01 * error] * 8}
            return {'level': level, 'summary': '', 'judged_by': 'simulator', 'cases': cases}

        report = {'format': 1, 'model': 'm', 'dt': 0.02, 'horizon': 30, 'action_space': 'velocity'}
        report |= {'settings': {}, 'recording': f'{side}/one.mcap', 'simulator': 'builtin', **about}
        report['probes'] = {'velocity': probe(error, level), 'cold_start': probe(0, 'ok')}
        (tmp_path / side).mkdir()
        (tmp_path / side / 'probes.json').write_text(json.dumps(report))
        return tmp_path / side

    before = write('a', 0.01, 'ok')
    alike = wm_diag('compare', before, write('b', 0.04, level), '--json').json
    assert (alike['verdict'], alike['paired']) == ('regressed', True)
    result = wm_diag('compare', before, write('c', 0.04, level, **other), '--json').json
    assert (result['evidence']['probe_velocity']['change'], result['verdict']) == (change, verdict)
    assert 'only their levels are compared: velocity, cold start' in str(result)


def test_a_real_flight_with_its_probes(tmp_path):
    flight, sound, spoiled = PX4_FLIGHT, tmp_path / 'a', tmp_path / 'b'
    for out, drift in ((sound, 0), (spoiled, 0.01)):
        wm_diag(
            'audit', flight, '--model', 'physics', '--out', out, '--set', f'inject.drift={drift}'
        )
    wm_diag('probe', '--model', 'physics', '--out', sound)
    assert wm_diag('compare', sound, spoiled, '--json').json['verdict'] == 'regressed'
    assert wm_diag('compare', spoiled, sound, '--json').json['verdict'] == 'repaired'
    assert 'probe_wall' in wm_diag('compare', sound, sound, '--json').json['evidence']
    shutil.copy(sound / 'probes.json', spoiled)
    assert 'different models (inject.drift' in wm_diag('compare', sound, spoiled).err
