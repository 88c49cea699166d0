import gc
import math
import tracemalloc

import numpy as np
import pytest
from pytest import approx

from support.dashboard import APPLICATION, Script, details, idle, model, row

# isort: split
from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from wm_diag_ros.msg import Alarm, Finding, Metrics, ProbeResult
from wm_diag_ros.rqt.source import Probes

ODD_NAME = '=1+1</script><b>'


@pytest.fixture
def script():
    made = Script()
    yield made
    made.widget.close()


def d2_curves(script, name='m'):
    return script.widget.timeline.rows['d2'].models[name]


def as_read(rich_text):
    document = QtGui.QTextDocument()
    document.setHtml(rich_text)
    return document.toPlainText()


def test_it_shows_the_level_the_top_finding_and_the_numbers(script):
    findings = [Finding(fault='drift', evidence='1 cm a step', advice='Retrain.'), Finding()]
    faulty = model(d2=0.31, level=Metrics.WARN, findings=findings, scored=250)
    faulty.readings[2].level = Metrics.WARN
    script.send(details(15, faulty), details(21, faulty))
    widget = script.widget

    _, level, _, _, words, *figures, scored = row(widget.models)
    assert (level, words) == ('▲ WARN', 'drift: 1 cm a step. Retrain.')
    assert (figures[2], scored) == ('▲ 0.31', '250 of 500 (50%)')
    assert widget.banner.text().startswith('▲ WARN')
    drawn = [curve.getData()[1][-1] for curve in d2_curves(script)[:3]]
    assert drawn == approx([0.31, 0.09, 0.28])
    d2 = widget.timeline.rows['d2']
    assert list(d2.breaks.getData()[0]) == [20, 20]
    assert (d2.hidden.path().boundingRect().left(), d2.hidden.path().boundingRect().right()) == (
        20,
        21,
    )
    assert widget.horizon.models['m'][0].getData()[1][-1] == approx(0.31)
    assert widget.above.models['m'][0].getData()[1][:30] == approx(faulty.predicted[1::3])


def test_a_finding_does_not_hide_a_worse_problem(script):
    findings = [Finding(fault='drift')]
    script.send(details(1, model(level=Metrics.ERROR, summary='they hold NaN', findings=findings)))
    assert row(script.widget.models)[4].startswith('they hold NaN')


def test_it_says_why_nothing_is_scored(script):
    script.send(details(0, models=[], inputs_level=Metrics.STALE, inputs='no state topic'))
    assert script.widget.banner.text() == '? STALE   Inputs: no state topic'


@pytest.mark.parametrize('paused', [False, True])
def test_it_goes_stale_when_the_monitor_falls_silent(script, paused):
    script.send(details(1))
    assert script.widget.banner.text().startswith('✔ OK')
    script.widget.pause.setChecked(paused)
    script.found = ['/other/monitor']
    script.send(after=4)
    assert script.watched == '/monitor'
    assert script.widget.banner.text() == '? STALE   Nothing from /monitor for 4 s.'
    silent = ['? STALE', '', '', 'Nothing from /monitor for 4 s.', *[''] * 6]
    assert row(script.widget.models)[1:] == silent

    script.widget.pause.setChecked(False)
    assert not len(script.widget.horizon.models['m'][0].getData()[0])
    script.send(details(6))
    assert np.isnan(d2_curves(script)[0].getData()[1]).tolist() == [False, True, False]


def test_pause_holds_the_plots_and_loses_nothing(script):
    script.send(details(1))
    script.widget.pause.click()
    script.send(details(2))
    assert list(d2_curves(script)[0].getData()[0]) == [1]
    script.widget.pause.click()
    assert list(d2_curves(script)[0].getData()[0]) == [1, 2]


def test_a_restarted_monitor_starts_a_new_history(script):
    script.send(details(50), details(2))
    assert list(d2_curves(script)[0].getData()[0]) == [2]
    assert list(script.widget.history.breaks) == [0]


def test_models_are_compared_and_the_choices_are_saved(script):
    script.found.append('/uav2/monitor')
    script.send()
    script.widget.monitor.setCurrentText('/uav2/monitor')
    script.widget.monitor.activated.emit(1)
    both = details(1, model('a'), model('b'))
    script.send(both)
    assert list(script.widget.horizon.models) == ['a', 'b']
    script.widget.models.item(0, 0).setCheckState(QtCore.Qt.CheckState.Unchecked)
    script.widget.span.setCurrentText('3 min')

    later = Script(script.found)
    for unusable in ('', '[]', '{"monitor": 1}', None):
        later.widget.restore(unusable)
    later.widget.restore(script.widget.settings())
    later.send(both)
    assert (later.watched, later.widget.span.currentText()) == ('/uav2/monitor', '3 min')
    assert list(later.widget.horizon.models) == ['b']
    later.widget.close()


def test_probes_run_count_in_the_banner_and_go_stale(script):
    assert not script.widget.run.isEnabled()
    results = [ProbeResult(probe='wall', level=Metrics.ERROR, summary='misses 32')]
    script.probed = Probes(results, current=True, can_run=True)
    script.send(details(1))
    script.widget.run.click()
    assert script.runs == 1
    assert row(script.widget.probes) == ['wall', '✖ ERROR', 'misses 32']
    assert script.widget.banner.text() == '✖ ERROR   wall probe: ERROR'
    script.probed = Probes(results, current=False)
    script.send(details(2))
    assert row(script.widget.probes) == ['wall', '? STALE', 'earlier: misses 32']


def test_a_name_that_looks_like_markup_stays_text(script):
    script.probed = Probes([ProbeResult(probe='wall', summary=ODD_NAME)], True, True, ODD_NAME)
    odd = model(ODD_NAME, level=Metrics.WARN, summary=ODD_NAME, unscored=[ODD_NAME])
    script.send(details(1, odd), details(21, odd, break_kinds=[ODD_NAME]))
    widget = script.widget

    assert row(widget.models)[0].endswith(ODD_NAME)
    ((_, legend),) = widget.horizon.legend.items
    assert legend.item.toPlainText() == ODD_NAME
    cells = [*(widget.models.item(0, column) for column in (0, 2, 4, 10)), widget.probes.item(0, 2)]
    for tipped in (*cells, widget.timeline):
        assert ODD_NAME in as_read(tipped.toolTip())
    labels = [one for one in widget.findChildren(QtWidgets.QLabel) if ODD_NAME in one.text()]
    assert [one.textFormat() for one in labels] == [QtCore.Qt.TextFormat.PlainText] * 2


def test_markup_in_an_alarm_a_mode_or_a_reason_stays_text(script):
    alarms = [Alarm(who=ODD_NAME, level=Metrics.WARN, text=ODD_NAME)]
    script.send(details(1, idle(standby=ODD_NAME), alarms=alarms, flight_mode=ODD_NAME))
    widget = script.widget
    for cell in (widget.alarms.item(0, 1), widget.alarms.item(0, 3), widget.models.item(0, 4)):
        assert cell.text() == as_read(cell.toolTip()) == ODD_NAME
    for label in (widget.banner, widget.vehicle):
        assert ODD_NAME in label.text()
        assert label.textFormat() == QtCore.Qt.TextFormat.PlainText


@pytest.mark.filterwarnings('ignore')  # pytest would keep each one
def test_memory_is_flat_over_an_hour_and_peaks_are_kept(script):
    message, sizes = details(0, model('a'), model('b')), []
    script.widget.span.setCurrentText('10 min')
    script.send()
    for step in range(7200):
        message.time = script.now = step / 2
        message.occlusions = [step // 6 * 3.0, step // 6 * 3.0 + 1]
        message.break_times = [step // 4 * 2.0]
        message.models[0].readings[2].value = 9.0 if step == 6601 else 0.05
        script.widget.history.add(message, script.now)
        if step % 600 == 599:
            script.send()
        # Tracing is slow, so it begins when the stores are full.
        if step == 3000:
            tracemalloc.start()
        if step in (5399, 7199):
            gc.collect()
            sizes.append((tracemalloc.get_traced_memory()[0], _qt_objects(script.widget)))
    tracemalloc.stop()
    assert sizes[1][0] - sizes[0][0] < 120_000
    assert len(script.widget.history.breaks) == len(script.widget.history.occlusions) < 500
    assert sizes[1][1] == sizes[0][1]
    assert d2_curves(script, 'a')[0].getData()[1].max() == 9


def _qt_objects(widget):
    views = widget.findChildren(QtWidgets.QGraphicsView)
    return len(APPLICATION.allWidgets()), [len(view.scene().items()) for view in views]


def test_an_error_outranks_stale_inputs_in_the_banner(script):
    script.send(details(1, model(level=Metrics.ERROR), inputs_level=Metrics.STALE, inputs='late'))
    assert script.widget.banner.text().startswith('✖ ERROR')


@pytest.mark.parametrize(
    ('fields', 'trust', 'skill', 'bold'),
    [
        ({}, '0.4 s (0.3 s)', '0.45', True),
        ({'trust_at_least': True}, '≥ 0.4 s (0.3 s)', '0.45', True),
        ({'trust': 0.0, 'trust_baseline': 0.6, 'skill': -2.5}, '0 s (0.6 s)', '-2.50', True),
        ({'trust_baseline': math.nan, 'skill': -0.001}, '0.4 s', '0.00', True),
        ({'trust': math.nan, 'skill': math.nan}, 'no data', 'no data', False),
        ({'level': Metrics.ERROR}, '✖ 0.4 s (0.3 s)', '✖ 0.45', False),
        ({'level': Metrics.STALE}, '? 0.4 s (0.3 s)', '? 0.45', False),
    ],
)
def test_trust_and_skill_come_first(script, fields, trust, skill, bold):
    script.send(details(1, model(**fields)))
    table = script.widget.models
    assert [table.horizontalHeaderItem(x).text() for x in (2, 3)] == ['Trust (baseline)', 'Skill']
    assert row(table)[2:4] == [trust, skill]
    assert table.item(0, 2).font().bold() == bold


def test_it_shows_what_the_autopilot_says_and_no_more(script):
    label, flying = script.widget.vehicle, {'flight_mode': 'offboard', 'estimator': 'valid'}
    script.send(details(1))
    assert not label.isVisible()
    script.send(details(2, **flying))
    assert (label.isVisible(), label.text()) == (True, 'mode: offboard · estimator: valid')
    calm = label.styleSheet()
    script.send(details(3, on_ground=True, estimator='invalid'))
    assert label.text() == 'on the ground · estimator: invalid'
    assert label.styleSheet() != calm
    script.send(details(4, inputs_level=Metrics.STALE, **flying))
    assert label.text().startswith('last heard: ')
    script.send(after=4)
    assert not label.isVisible()


def test_alarms_that_stand_come_first_and_are_marked_while_that_is_known(script):
    table = script.widget.alarms
    assert row(table) == [''] * 4
    script.send(details(1))
    assert row(table)[3] == 'No alarm so far.'
    alarms = [
        Alarm(who='m', level=Metrics.WARN, text='drift', start=2.0, end=math.nan),
        Alarm(who='inputs', level=Metrics.STALE, text='late', start=3.0, end=4.5),
        Alarm(who='b', level=Metrics.ERROR, text='NaN', start=5.0, end=8.0),
    ]
    script.widget.pause.click()
    script.send(details(9, alarms=alarms))
    assert [row(table, number) for number in range(table.rowCount())] == [
        ['since 2.0, stands', 'm', '▲ WARN', 'drift'],
        ['5.0 to 8.0', 'b', '✖ ERROR', 'NaN'],
        ['3.0 to 4.5', 'inputs', '? STALE', 'late'],
    ]
    shaded = [table.item(x, 0).background().color() != QtGui.QColor('white') for x in range(3)]
    assert shaded == [True, False, False]
    script.send(after=4)
    assert row(table)[0] == '2.0 to ?'
    script.send(details(20))
    assert table.rowCount() == 1


def test_without_a_target_its_plots_and_columns_give_way(script):
    widget, heights = script.widget, []
    table, rows = widget.models, widget.timeline.rows
    for time, has_target in enumerate((True, False, True)):
        script.send(details(time, model(target_belief=[]), has_target=has_target))
        script.send()
        absent = [] if has_target else ['d1b', 'd3']
        hidden = [x for x in range(table.columnCount()) if table.isColumnHidden(x)]
        assert [table.horizontalHeaderItem(x).text().lower()[:-4] for x in hidden] == absent
        assert [name for name, one in rows.items() if not one.plot.isVisible()] == absent
        assert [name for name, x in rows.items() if x.plot.getAxis('bottom').isVisible()] == ['d4']
        keys = widget.timeline.key.text() + widget.above.key.text()
        assert (keys.count('target'), 'believed' in keys) == (2 * has_target, has_target)
        heights.append(rows['d2'].plot.height())
    assert heights[1] > 1.4 * heights[0]
    assert heights[2] == approx(heights[0], rel=0.1)


def test_standing_by_is_a_state_of_its_own_until_the_monitor_falls_silent(script):
    script.send(details(1, idle('a'), idle('b')))
    assert row(script.widget.models)[1:] == ['○ STANDBY', '', '', 'Parked, and ready', *[''] * 6]
    assert script.widget.banner.text() == '○ STANDBY   a, b: Parked, and ready'
    script.send(after=4)
    assert row(script.widget.models)[1] == '? STALE'


@pytest.mark.parametrize(
    ('fields', 'start'),
    [
        ({'models': [idle(), model('b')]}, '○ STANDBY   m: Parked'),
        ({'models': [idle(), model('b', level=Metrics.WARN)]}, '▲ WARN   b: WARN;  m: Parked'),
        ({'models': [idle(), idle('b', standby='')]}, '? STALE   b: STALE'),
        ({'models': [idle()], 'inputs_level': Metrics.WARN, 'inputs': 'x'}, '▲ WARN   Inputs: x'),
        ({'models': [model(level=Metrics.ERROR, standby='Parked')]}, '✖ ERROR'),
        ({'models': []}, '○ STANDBY   Inputs arrive, and no model has predicted yet.'),
    ],
)
def test_standing_by_hides_no_trouble_and_is_not_ok(script, fields, start):
    script.send(details(1, **fields))
    assert script.widget.banner.text().startswith(start)


def test_a_table_gives_its_room_back_but_not_at_once(script):
    table, heights = script.widget.models, []
    for summary in ('long ' * 60, *['short'] * 20):
        script.send(details(1, model(summary=summary)))
        heights.append(table.height())
    assert heights[0] == heights[10] > heights[-1]
