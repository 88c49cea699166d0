import pytest
from pytest import approx

from support.cli import audit, wm_diag
from support.data import shared_data, sitl_flight

BASELINES = ('--model', 'hold', '--model', 'constant-velocity')


@pytest.mark.parametrize(
    ('flight', 'hold', 'constant_velocity', 'breaks'),
    [
        ('velocity_steps', 0.7289, 0.2088, {'reset': 1}),
        ('velocity_sines', 0.7525, 0.2237, {'reset': 1}),
        ('ekf_reset', 0.6963, 0.2137, {'reset': 2}),
        ('flight_modes', 0.3909, 0.1230, {'reset': 1}),
        ('lockstep_clock', 0.8673, 0.3237, {'reset': 1, 'clock_jump': 4}),
    ],
)
def test_px4_flights_match_a_separate_calculation(flight, hold, constant_velocity, breaks):
    report = audit(sitl_flight(flight), *BASELINES)
    models = report['models']
    assert models['hold']['d2']['value'] == approx(hold, rel=0.02)
    assert models['constant-velocity']['d2']['value'] == approx(constant_velocity, rel=0.02)
    assert models['hold']['d2']['baseline'] == approx(models['constant-velocity']['d2']['value'])
    assert (models['hold']['level'], models['constant-velocity']['level']) == ('error', 'ok')
    assert report['flight']['break_counts'] == breaks


@pytest.mark.parametrize(
    ('flight', 'smoothed'), [('B10_lissajous_fast_rep1', 0.2356), ('B2_circle_fast_rep2', 0.1685)]
)
def test_real_positions_alone_give_the_baseline_of_a_smoothed_velocity(flight, smoothed):
    table = shared_data(f'nanobench/{flight}.csv')
    report = audit(table, *BASELINES[2:], '--set', 'state.columns.velocity=none')
    assert report['models']['constant-velocity']['d2']['value'] == approx(smoothed, rel=0.05)
    assert not report['problems']


def test_a_ulog_gets_a_note_on_its_slow_commands():
    report = audit(shared_data('px4_sitl/landing.ulg'), '--model', 'physics')
    assert 'trajectory_setpoint come every 0.2 s' in str(report['models']['physics']['notes'])


def test_the_reset_is_a_break_and_no_error(tmp_path):
    report = audit(shared_data('px4_sitl/ekf_reset'), *BASELINES[2:], '--out', tmp_path)
    reset = report['breaks'][1]
    assert (reset['time'], reset['metres']) == (approx(30.9, abs=0.05), approx(5.7, abs=0.05))
    header, *rows = (line.split(',') for line in (tmp_path / 'predictions.csv').read_text().split())
    assert max(float(row[header.index('error_last')] or 0) for row in rows) < 2


def test_other_peoples_bags():
    report = audit(shared_data('px4_bags/flight_data'), *BASELINES[2:])
    assert report['flight']['break_counts']['clock_jump'] == 4
    assert (report['flight']['dropped'], report['level']) == ({'lone_stamp': 2}, 'ok')
    assert 'no landed signal' in report['notes'][0]
    done = wm_diag('audit', shared_data('px4_bags/ros2bag_mission_2025-08-26_19-03-47'), *BASELINES)
    assert (done.code, 'never airborne' in done.err) == (2, True)


@pytest.mark.parametrize(
    ('bag', 'count'),
    {
        **dict.fromkeys(['talker_sqlite', 'talker_mcap'], 20),
        **dict.fromkeys(['v1_sqlite', 'v3_sqlite'], 7),
        **dict.fromkeys(['split_sqlite', 'split_mcap'], 6074),
        **dict.fromkeys(['v8_services_sqlite', 'v8_services_mcap'], 10),
        'split_mcap_no_metadata': 3177,
        'zstd_file_sqlite': 775,
        'zstd_message_sqlite': 1127,
        'zstd_file_mcap': 6,
        'empty': 0,
        'ros1/sample.bag': 34,
    }.items(),
)
def test_info_counts_every_form_of_bag(bag, count):
    assert wm_diag('info', shared_data(f'bag_formats/{bag}'), '--json').json['messages'] == count
    assert f'{count} messages' in wm_diag('info', shared_data(f'bag_formats/{bag}')).out


def test_recordings_weigh_the_same():
    flights = [sitl_flight(name) for name in ('flight_modes', 'lockstep_clock')]
    report = audit(*flights, *BASELINES[2:])
    each = [part['models']['constant-velocity']['d2'] for part in report['recordings']]
    pooled = report['models']['constant-velocity']['d2']
    assert pooled['value'] == approx((each[0]['value'] + each[1]['value']) / 2)
    assert pooled['ci95'][0] < pooled['value'] < pooled['ci95'][1]


def test_selftest_computes_the_published_table():
    result = wm_diag('selftest', '--json').json
    rows = {(row['fault'], row['size']): row for row in result['table']}
    assert result['passed']
    assert list(rows['none', 0]['measured'].values()) == approx([0, 0.0423, 0, 0.4963, 0], abs=5e-5)
    forgetting = rows['forget', 1]
    assert forgetting['measured']['d3'] - forgetting['baseline_d3'] == approx(0.9136, abs=1e-4)
    seen_by = {
        fault: [key for key, seen in row.items() if seen] for fault, row in result['seen'].items()
    }
    assert (seen_by['forget'], seen_by['through_walls']) == (['d1b', 'd3'], ['wall'])
    values = {row['fault']: row['values'] for row in result['matrix']}
    assert values['through_walls'] == approx(values['none'])
