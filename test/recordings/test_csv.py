"""A made-up circle in many spellings, and NanoBench (Syed Izzat Ullah and Jose Baca)."""

import re
from decimal import Decimal

import numpy as np
import pytest
from recordings.flights import audited, d2, damaged_copies, outcome, series_of
from scipy.spatial.transform import Rotation

from support.data import shared_data
from wm_diag_ros.core.commands import COLUMNS
from wm_diag_ros.core.inputs import BODY_RATE, ORIENTATION, POSITION, VELOCITY
from wm_diag_ros.errors import InputError
from wm_diag_ros.recordings.tables import csv
from wm_diag_ros.recordings.tables.text import MAX_LINE

NANOBENCH = {
    'B10_lissajous_fast_rep1': [0.4161, 0.2356],
    'B2_circle_fast_rep2': [0.4773, 0.1685],
    'B3_figure8_fast_rep2': [0.4723, 0.1908],
    'B9_trefoil_fast_rep2': [0.5859, 0.2839],
}
ONBOARD = (
    'state.columns.position=est_stateEstimate_',
    'state.columns.velocity=est_stateEstimate_',
    'state.columns.orientation=att_stateEstimate_',
    'state.truth_topic=truth',
)
CIRCLE_D2 = [2 * np.sin(0.3), np.hypot(1 - np.cos(0.6), 0.6 - np.sin(0.6))]


def circle(header='t,x,y,z,vx,vy,vz', first='0', step='0.02', scale=1):
    """1 m/s on a radius of 1 m, at 50 Hz, with as many columns as the header has."""
    lines = [header]
    for row in range(150):
        sin, cos = np.sin(row / 50) * scale, np.cos(row / 50) * scale
        values = [f'{value:.6f}' for value in (cos, sin, 1, -sin, cos, 0)][: header.count(',')]
        lines.append(','.join([str(Decimal(first) + row * Decimal(step)), *values]))
    return '\n'.join(lines) + '\n'


def with_cell(line, column, cell):
    rows = [row.split(',') for row in circle().splitlines()]
    rows[line - 1][column] = cell
    return ''.join(','.join(row) + '\n' for row in rows)


def two_rows(header, cells):
    return f't,{header}\n0.01,{cells}\n0.02,{cells}\n'


def quoted(text):
    return re.sub(r'[^,\n]+', r'"\g<0>"', text)


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (path := tmp_path / 'flight.csv').write_bytes(
            text if isinstance(text, bytes) else text.encode()
        )
        return path

    return save


@pytest.mark.parametrize('flight', NANOBENCH)
def test_nanobench_needs_no_settings(flight):
    report = audited(shared_data(f'nanobench/{flight}.csv'))
    assert d2(report) == pytest.approx(NANOBENCH[flight], rel=0.002)
    assert report.problems == []


@pytest.mark.parametrize('flight', list(NANOBENCH)[:3])
def test_a_sound_estimator_raises_nothing(flight):
    report = audited(shared_data(f'nanobench/{flight}.csv'), *ONBOARD)
    assert report.problems == []
    assert report.flight.estimator.drift_max < 0.2
    assert d2(report) == pytest.approx(NANOBENCH[flight], rel=0.1)


def test_a_diverging_estimator_is_shown_and_not_hidden_in_breaks():
    path = shared_data('nanobench/B9_trefoil_fast_rep2.csv')
    table = np.genfromtxt(path, delimiter=',', names=True)
    apart = np.linalg.norm(
        [table[f'est_stateEstimate_{a}'] - table[f'p{a}'] for a in 'xyz'], axis=0
    )
    report = audited(path, *ONBOARD)
    assert report.flight.estimator.drift_max == pytest.approx(apart.max(), rel=0.01)
    assert any('the estimator strays' in problem.text for problem in report.problems)
    assert report.breaks == []
    assert d2(report)[1] > 5


SPELLINGS = {
    'clean': circle(),
    'semicolons': circle().replace(',', ';').replace('.', ','),
    'tabs': circle().replace(',', '\t'),
    'aligned': circle().replace(',', '   ').replace('\n', ' \n  '),
    'windows': '\ufeff' + circle().replace('\n', '\r\n'),
    'title': 'Flight 7,,,\ntime,12:00\n"unclosed\n\n' + circle(),
    'empty rows': circle().replace('\n', '\n\n,,,,,,\n'),
    'quotes': quoted(circle()),
    'quoted decimal commas': quoted(circle()).replace('.', ','),
    'remarks': circle().replace('\n', ',"one, and\ntwo"\n').replace('"one, and\ntwo"', 'note', 1),
    'spaces': circle().replace(',', ' , '),
    'trailing separators': circle().replace('\n', ',\n').replace(',\n', '\n', 1),
    'comments': '# made by a script\n# ' + circle() + '# end\n',
    'one trailing separator': with_cell(9, 6, '0,,'),
    'no last newline': circle().rstrip(),
    'minus signs': circle().replace('-', '\N{MINUS SIGN}'),
    'capitals': circle('Time,PX,PY,PZ,Vel X,Vel Y,Vel Z'),
    'units': circle('time (ms),x [m],y [m],z [m],vx [m/s],vy [m/s],vz [m/s]', step='20'),
    'millimetres': circle('t_s,x_mm,y_mm,z_mm,vx_mm_s,vy (mm/s),vz [mm/s]', scale=1000),
    'dates': re.sub(r'\n(?=\d)', '\n2026-03-05T15:24:0', circle()),
}


@pytest.mark.parametrize('spelling', SPELLINGS)
def test_every_spelling_gives_the_known_result(saved, monkeypatch, spelling):
    monkeypatch.setattr(csv, 'BLOCK_CELLS', 300)
    report = audited(saved(SPELLINGS[spelling]))
    assert d2(report) == pytest.approx(CIRCLE_D2, abs=1e-5)
    assert (report.flight.samples, report.problems) == ({'state': 150}, [])


@pytest.mark.parametrize(
    ('first', 'step', 'first_stamp'),
    [
        ('1772724277.911627531', '0.02', 1772724277911627531),
        ('1772724277911', '20', 1772724277911000000),
        ('1772724277911627531', '20000000', 1772724277911627531),
        ('1772724277', '20000', 1772724277000),  # since boot, though it looks like a Unix time
        ('-1', '0.02', -(10**9)),
    ],
)
def test_stamps_are_exact_in_every_unit(saved, first, step, first_stamp):
    stamp = series_of(saved(circle('t,x,y,z', first, step)))['state'].stamp
    assert stamp.tolist() == [first_stamp + 20_000_000 * row for row in range(150)]


def test_the_point_in_a_date_groups_no_thousands(saved):
    path = saved('t;x;y;z\n2026-03-05 15:24:37.911;1;2;3\n2026-03-05T16:24:38.123+01:00;1;2;3\n')
    assert series_of(path)['state'].stamp.tolist() == [1772724277911000000, 1772724278123000000]


def test_a_step_of_one_needs_evidence(saved):
    def period(text, *assignments):
        return np.diff(series_of(saved(text), *assignments)['state'].stamp)[0]

    for header in ('t,x,y,z', 't,x,y,z,vx,vy,vz'):  # the latter counts frames
        with pytest.raises(InputError, match=r'cannot be told.*state\.time_unit'):
            period(circle(header, step='1'))
    assert period(circle('t,x,y,z', step='1'), 'state.time_unit=ms') == 10**6
    assert period(circle('t,x,y,z', first='1772724277', step='1')) == 10**9
    assert (
        period('t,x,y,z,vx,vy,vz\n' + ''.join(f'{i},{i},0,0,1,0,0\n' for i in range(30))) == 10**9
    )


REFUSALS = [
    (with_cell(9, 1, 'lost'), [], "line 9: 'x' is 'lost'"),
    (with_cell(9, 1, '1\x002'), [], "line 9: 'x'"),
    (with_cell(9, 0, '03/05/2026'), [], "line 9: 't'"),
    (with_cell(9, 0, '#DIV/0!'), [], "line 9: 't' is '#DIV/0!'"),
    ('t_ms;x_mm;y_mm;z_mm\n0;990;0;0\n20;1.010;0;0\n', [], "'1.010' in line 3 may group thousands"),
    (with_cell(9, 1, '0,5'), [], r'line 9 has 8 cell\(s\), and the header has 7'),
    (with_cell(9, 1, '"0,5"'), [], "'0,5' in line 9, that mixes decimal marks"),
    (with_cell(9, 6, '"0'), [], 'line 9 opens a quote'),
    (circle().replace(',1.000000,', ',', 1), [], 'line 2 has 6 cell'),
    (two_rows('x,y,z', '"1,234",0,0'), [], "line 2: 'x' is '1,234'.*thousands"),
    (circle(first='1.77272E+09', step='0E+9'), [], '1772720000.*rounded'),
    (circle(first='9', step='-0.02'), [], 'Sort the rows'),
    (circle('t [min],x,y,z'), [], r"unit in 't \[min\]'"),
    (circle('t,x [deg],y,z'), [], r"unit in 'x \[deg\]'"),
    (circle('t [ms],x,y,z'), ['state.time_unit=s'], r'state\.time_unit is s'),
    (circle(first='1772724277911'), ['state.time_unit=s'], '130 years'),
    (circle('t,x,y,z,px'), [], r"'x' \(column 2\) and 'px' \(column 5\)"),
    (circle('t,north,east,down'), [], r"state\.columns\.x=COLUMN.*'north'"),
    (circle(), ['state.columns.x=xx'], "'xx', which is no column"),
    (circle(), ['state.columns.height=z'], r'columns\.height is not a setting'),
    (circle(), ['state.columns.vx=x'], "'x' for two things"),
    (circle(), ['state.truth_columns.position=v'], r'set state\.truth_topic to truth'),
    (circle(), ['state.truth_topic=truth'], 'the same columns'),
    (circle(), ['state.truth_topic=truth', 'state.frame=ned'], r'state\.truth_frame'),
    (circle().replace('\n', ',1\n').replace(',1\n', ',landed\n', 1), [], 'never airborne'),
    (two_rows('x,y,z,landed', '0,0,0,2'), [], 'landed is 2'),
    (circle().encode('utf-16'), [], 'not UTF-8'),
    ((circle() + '# 20 \N{DEGREE SIGN}C').encode('latin-1'), [], 'not UTF-8 text'),
    (circle() + '1' * MAX_LINE, [], 'line 152 is past the limit'),
    ('t,x,y,z\n', [], 'a header and no rows'),
    ('t,x,y,z\n0,0,0,0\n', [], 'fewer than two rows'),
    ('', [], 'empty'),
]


@pytest.mark.parametrize(('text', 'assignments', 'said'), REFUSALS, ids=[r[2] for r in REFUSALS])
def test_a_refusal_names_its_cause(saved, text, assignments, said):
    with pytest.raises(InputError, match=said):
        audited(saved(text), *assignments)


@pytest.mark.parametrize('cell', ['', ' ', 'NaN', '#N/A', 'inf'])
def test_an_empty_cell_is_an_invalid_sample(saved, cell):
    report = audited(saved(with_cell(70, 2, cell)))
    assert report.flight.dropped == {'state_invalid': 1}
    assert '1 in y' in report.notes[0]
    assert d2(report) == pytest.approx(CIRCLE_D2, abs=1e-5)


@pytest.mark.parametrize(
    ('text', 'said'),
    [(with_cell(70, 0, ''), '1 row(s)'), (circle()[:-30], 'cut short in line 151')],
)
def test_a_lost_row_is_a_warning(saved, text, said):
    report = audited(saved(text))
    assert said in report.problems[0].text
    assert report.flight.samples == {'state': 149}


def test_flights_one_after_another_are_kept_apart(saved):
    report = audited(saved(circle() + circle().partition('\n')[2]))
    assert report.flight.break_counts == {'clock_jump': 1}
    assert d2(report) == pytest.approx(CIRCLE_D2, abs=1e-5)


def test_the_velocity_of_another_source_is_not_mixed_in(saved):
    path = saved(two_rows('x,y,z,vx,vy,vz,e_x,e_y,e_z', '1,2,3,4,5,6,7,8,9'))
    assignments = 'state.columns.position=e_', 'state.truth_topic=truth'
    series = series_of(path, *assignments)
    np.testing.assert_array_equal(series['state'].values[0, :6], [7, 8, 9, *[np.nan] * 3])
    assert series['state_truth'].values[0, :6].tolist() == [1, 2, 3, 4, 5, 6]
    assert 'vx, vy, vz are not used' in audited(path, *assignments).notes[0]


def test_mapped_names_go_with_the_usual_ones(saved):
    path = saved('Flight 7\n' + circle('clock,east,north,up,vx,vy,vz'))
    pairs = 't=clock', 'x=East', 'y=north', 'z=up'
    report = audited(path, *(f'state.columns.{pair}' for pair in pairs))
    assert d2(report) == pytest.approx(CIRCLE_D2, abs=1e-5)


def test_ned_converts_the_state_and_the_commands(saved):
    attitude = ','.join(map(str, Rotation.from_euler('ZYX', [0.4, 0.2, 0.3]).as_quat()))
    header = 'x,y,z,vx,vy,vz,qx,qy,qz,qw,wx,wy,wz,landed,a,b,c,d [deg/s]'
    path = saved(two_rows(header, f'1,2,3,4,5,6,{attitude},7,8,9,FALSE,1,2,3,90'))
    series = series_of(path, 'state.frame=ned', 'command.columns=a,b,c,d')
    state, command = series['state'].values[0], series['command'].values[0]
    assert [*state[POSITION], *state[VELOCITY], *state[BODY_RATE]] == [
        2,
        1,
        -3,
        5,
        4,
        -6,
        7,
        -8,
        -9,
    ]
    angles = Rotation.from_quat(state[ORIENTATION]).as_euler('ZYX')
    assert angles == pytest.approx([np.pi / 2 - 0.4, -0.2, 0.3])
    assert series['landed'].values.tolist() == [[0], [0]]
    assert command[COLUMNS['velocity']] == pytest.approx([2, 1, -3, -np.pi / 2])
    assert command[COLUMNS['position']] == pytest.approx([2, 1, -3, 0])
    assert command[COLUMNS['body_rate']] == pytest.approx([1, 2, -3, -np.pi / 2])
    assert command[COLUMNS['custom']].tolist() == [1, 2, 3, 90]


def test_any_number_of_commands_serves_custom_in_the_given_order(saved):
    path = saved(two_rows('x,y,z,m1,m2', '0,0,0,10,20'))
    command = series_of(path, 'command.columns=[m2, m1]')['command'].values[0]
    assert command[COLUMNS['custom']].tolist() == [20, 10]
    assert np.isnan(command[COLUMNS['velocity']]).all()


@pytest.mark.parametrize('spelling', ['clean', 'semicolons', 'quotes', 'dates'])
def test_cut_and_corrupted_files_give_a_result_or_an_error(tmp_path, spelling):
    copies = damaged_copies(SPELLINGS[spelling].encode(), 60)
    assert {outcome(tmp_path / 'a.csv', data) for data in copies} == {'result', 'error'}
