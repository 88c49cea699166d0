import csv
import json

import numpy as np
import pytest
from pytest import approx

from support import flights, messages
from support.cli import audit, wm_diag
from support.messages import write_bag

STAMPS, STARTS = flights.stamps(8, rate=50), flights.stamps(7, rate=10)
ODOMETRY = messages.odometry(STAMPS)
NASTY = '=1+1</script><b>[red]'


@pytest.fixture(scope='module')
def bags(tmp_path_factory):
    broken = messages.predictions(STARTS)
    broken.values[5]['position'][0, 0, 3] = np.nan
    elsewhere = messages.predictions(STARTS - 10**12)
    elsewhere.received = STARTS
    topics = {
        'sound': messages.predictions(STARTS, model=NASTY),
        'drifting': messages.predictions(STARTS, climb=0.007),
        'broken': broken,
        'elsewhere': elsewhere,
        'short': messages.predictions(STARTS[:10]),
    }
    folder = tmp_path_factory.mktemp('bags')
    made = {
        name: write_bag(folder / name, {'/odom': ODOMETRY, '/p': p}) for name, p in topics.items()
    }
    return {**made, 'bare': write_bag(folder / 'bare', {'/odom': ODOMETRY})}


@pytest.mark.parametrize(
    ('bag', 'arguments', 'code', 'words'),
    [
        ('sound', [], 0, 'OK'),
        ('drifting', [], 0, 'D1a: it is 0.007 m, against'),
        ('drifting', ['--fail-on', 'warn'], 1, 'WARN'),
        ('drifting', ['--set', 'limits.d2.error=0.2'], 1, 'limits.d2.error'),
        ('broken', [], 1, '1 of 70 predictions hold NaN or inf'),
        ('elsewhere', [], 1, '1000.000 s behind'),
        ('short', ['--fail-on', 'warn'], 1, 'only 1.0 s are scored'),
        ('sound', ['--set', 'require.diagnostics=[d3]'], 1, 'D3 is required'),
        ('sound', ['--set', 'require.models=mine'], 1, "model 'mine' is required"),
        ('bare', [], 2, '--model constant-velocity'),
        ('bare', ['--model', 'constant_velocty'], 2, "Did you mean 'constant-velocity'"),
        ('sound', ['--set', 'horizont=3'], 2, "nearest is 'horizon'"),
        ('sound', ['--set', 'target.topic=/rover'], 2, 'no publisher or message on /rover'),
        ('sound', ['--set', 'inject.drift=1'], 2, 'Add --model'),
    ],
)
def test_exit_codes_and_their_reasons(bags, bag, arguments, code, words):
    done = wm_diag('audit', bags[bag], *arguments)
    assert done.code == code
    assert words in ' '.join((done.err if code == 2 else done.out).split())


def test_a_missing_recording_is_an_error_with_its_name(tmp_path):
    done = wm_diag('audit', tmp_path / 'nowhere')
    assert (done.code, done.out, 'nowhere' in done.err) == (2, '', True)


def test_a_limit_adds_to_the_rules_and_only_rules_off_takes_one_away(bags):
    limits = {f'limits.{name}.warn': 1 for name in ('d1a', 'd2', 'd4')}
    assert audit(bags['drifting'], settings=limits)['level'] == 'warn'
    off = 'd1a,d2,d4,position,bias,offset,sudden'
    report = audit(bags['drifting'], settings={'rules.off': off})
    assert (report['level'], report['models']['m']['d2']['level']) == ('ok', None)
    assert 'switched off: d1a, d2' in ' '.join(report['models']['m']['notes'])
    assert "nearest is 'bias'" in wm_diag('audit', bags['sound'], '--set', 'rules.off=bais').err


def test_a_slow_state_widens_the_bound_of_the_first_step_and_does_not_remove_it(tmp_path):
    bag = write_bag(tmp_path / 'bag', {'/odom': messages.odometry(STAMPS[::5])})
    small, large = (
        audit(bag, '--model', 'constant-velocity', settings={'inject.drift': size})['models']
        for size in (0.007, 0.05)
    )
    assert [one['constant-velocity']['d1a']['level'] for one in (small, large)] == ['ok', 'warn']
    assert 'limited by sampling' in small['constant-velocity']['d1a']['note']


def test_faults_wrap_any_model(bags):
    result = audit(bags['bare'], '--model', 'constant-velocity', settings={'inject.drift': 0.1})
    assert result['models']['constant-velocity']['d2']['value'] == approx(3, rel=0.01)


def test_out_holds_the_report_and_a_row_a_prediction_and_names_stay_text(bags, tmp_path):
    report = audit(bags['sound'], '--out', tmp_path / 'out')
    assert json.loads((tmp_path / 'out/report.json').read_text()) == report
    with (tmp_path / 'out/predictions.csv').open() as stream:
        rows = list(csv.DictReader(stream))
    assert [int(row['stamp_ns']) for row in rows] == STARTS.tolist()
    assert {row['model'] for row in rows} == {f"'{NASTY}"}
    assert float(rows[0]['outcome_x']) == approx(flights.position(STAMPS[30])[0], abs=1e-6)
    assert NASTY in wm_diag('audit', bags['sound']).out


def test_results_are_replaced_only_by_force_and_never_put_into_the_recording(bags, tmp_path):
    (tmp_path / 'report.json').write_text('earlier')
    (tmp_path / 'notes.txt').write_text('mine')
    assert '--force' in wm_diag('audit', bags['sound'], '--out', tmp_path).err
    assert (tmp_path / 'report.json').read_text() == 'earlier'
    assert wm_diag('audit', bags['sound'], '--out', tmp_path, '--force').code == 0
    assert (tmp_path / 'notes.txt').read_text() == 'mine'
    assert 'inside the recording' in wm_diag('audit', bags['sound'], '--out', bags['sound']).err


def test_a_bag_that_was_cut_short_gives_what_it_has_and_says_so(bags, tmp_path):
    whole = next(bags['sound'].glob('*.mcap')).read_bytes()
    (tmp_path / 'cut.mcap').write_bytes(whole[: len(whole) * 3 // 4])
    report = audit(tmp_path / 'cut.mcap')
    assert 40 < report['models'][NASTY]['d1a']['n'] < 70
    assert (report['level'], len(report['problems'])) == ('warn', 1)
