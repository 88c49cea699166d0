import io
import re

import pytest
from rich.console import Console

import wm_diag_ros as wm
from support import flights, pages
from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.diagnosis.result import Problem
from wm_diag_ros.report import view
from wm_diag_ros.report.terminal import Columns

STAMPS = flights.stamps(12, rate=50)
LIMITS = {'limits.d1a.warn': 0.001, 'limits.d2.warn': 0.01}


def flight(name):
    position, velocity = flights.position(STAMPS), flights.velocity(STAMPS)
    time = (STAMPS - STAMPS[0]) / SECOND
    return wm.Flight.from_arrays(t=time, position=position, velocity=velocity, name=name)


@pytest.fixture(scope='module')
def fleet():
    models = {'checkpoints/epoch_120.py:Net': 'constant-velocity', 'still': 'hold'}
    return wm.audit([flight('one'), flight('two')], models, {'inject.drift': 0.02, **LIMITS})


def printed(show, width):
    stream = io.StringIO()
    show(Console(file=stream, width=width, markup=False))
    return stream.getvalue()


@pytest.mark.parametrize('width', [60, 80, 100])
def test_a_narrow_terminal_loses_no_word_and_no_digit(fleet, width):
    def words(width):
        return {word for word in printed(fleet.show, width).split() if not word.startswith('─')}

    assert words(width) == words(300)


def test_columns_that_do_not_fit_follow_with_the_names_again():
    table = Columns(['name'], ['first', 'second'], ['last'])
    table.add_row('a-long-name', '+1234.5678', '+8765.4321', 'ok')
    lines = printed(lambda out: out.print(table), 30).splitlines()
    rows = [line.split() for line in lines if 'long' in line]
    assert rows == [['a-long-name', '+1234.5678'], ['a-long-name', '+8765.4321', 'ok']]


def test_one_matter_takes_one_line_and_the_json_keeps_each_code(fleet, tmp_path):
    problems = fleet.to_dict()['recordings'][0]['models']['still']['problems']
    codes = {'d1a', 'd2', 'd4', 'position', 'limits.d1a', 'limits.d2'}
    assert codes <= {one['code'] for one in problems}

    pooled = printed(fleet.show, 300).partition('still: All 2')[2]
    lines = re.findall(r'(one|two): (\w+): .* Also too high: (.*) \[(.*)\]', pooled)
    assert sorted(lines) == [
        (name, 'D2', *rest)
        for name in ('one', 'two')
        for rest in (
            ('D1a', 'limits.d2, limits.d1a'),
            ('position, D1a, D4', 'd2, position, d1a, d4'),
        )
    ]
    fleet.save(tmp_path)
    text = pages.text((tmp_path / 'report.html').read_text('utf-8'))
    assert ('two: D2: it is' in text, 'two: D4: it is' in text) == (True, False)


def test_no_flights_error_is_listed_behind_anothers_warning(fleet):
    levels = re.findall('^(ERROR|WARN) ', str(fleet).partition('still: All 2')[2], re.MULTILINE)
    assert (levels, len(set(levels))) == (sorted(levels), 2)


def test_the_gravest_speaks_for_its_group_and_other_matters_stay_apart():
    problems = [Problem('warn', 'b', 'd2'), Problem('warn', 'c', 'd3'), Problem('error', 'a', 'd4')]
    assert view.summary(problems, '') == 'a. Also too high: D2; c'


def test_no_commands_are_spoken_of_on_a_flight_without_any(fleet):
    assert 'steps of 0.02 s' in str(fleet)
    assert 'commands' not in str(fleet)
