import csv
import shutil
import subprocess
import sys

import numpy as np
import pytest
from pytest import approx

from support import flights, messages, pages
from support.cli import audit, wm_diag
from support.messages import Topic, header, write_bag
from support.pages import NASTY
from wm_diag_ros.engine.metrics import METRICS
from wm_diag_ros.report.html import files
from wm_diag_ros.studies import fault_matrix, reference_table, selftest

TARGET = {'target.topic': '/target'}


@pytest.fixture(scope='module')
def bag(tmp_path_factory):
    """Two models, a gap in the state at 9 s, and a target hidden for 0.8 s and for 1.5 s."""
    time = np.arange(0, 12, 0.02)
    stamps, starts = flights.stamps(12, rate=50), flights.stamps(11, rate=10)
    seen = stamps[~(((time > 2.01) & (time < 2.79)) | ((time > 5.01) & (time < 6.49)))]

    def model(name, climb):
        values = [
            messages.prediction(
                start,
                climb * (1 + np.sin(row / 9) ** 2),
                model=name,
                position_std=np.full(90, 0.1),
                failure_probability=np.full(30, 0.25),
                target_position=flights.oracle(np.array([start]), target_off=0.3).target_position,
            )
            for row, start in enumerate(starts)
        ]
        return Topic('wm_diag_ros/msg/Prediction', starts, values)

    points = [{'header': header(stamp), 'point': flights.target(stamp)} for stamp in seen]
    twists = [
        {'header': header(stamp), 'twist': {'linear': np.array([1.5, 0, 0])}} for stamp in stamps
    ]
    topics = {
        '/odom': messages.odometry(stamps[(time < 9.01) | (time > 9.5)]),
        '/target': Topic('geometry_msgs/msg/PointStamped', seen, points),
        '/cmd_vel': Topic('geometry_msgs/msg/TwistStamped', stamps, twists),
        '/a': model(NASTY, 0.02),
        '/b': model('&lt;%{x}<br>', 0.001),
    }
    return write_bag(tmp_path_factory.mktemp('bags') / '<b>flight', topics)


@pytest.fixture(scope='module')
def audited(bag, tmp_path_factory):
    out = tmp_path_factory.mktemp('audited')
    return out, audit(bag, '--out', out, settings=TARGET)


def drawn(page):
    """How many plots there are in view. Each must show data, and its axes their units."""
    plots = page.eval_on_selector_all(
        '.plot',
        """plots => plots.filter(plot => plot.checkVisibility()).map(plot => ({
            marks: plot.querySelectorAll('.js-line, .point').length,
            titles: [...plot.querySelectorAll('.infolayer [class$=title]')].map(t => t.textContent),
        }))""",
    )
    assert all(plot['marks'] and '(' in ''.join(plot['titles']) for plot in plots), plots
    assert page.evaluate('document.documentElement.scrollWidth <= innerWidth')
    return len(plots)


def assert_name_is_text(page):
    assert NASTY in page.inner_text('body')
    assert page.locator('b, .plot tspan[style*="bold"]').count() == 0


def test_an_audit_is_drawn_offline_zooms_and_keeps_names_as_text(audited, opened):
    out, report = audited
    page = opened(out / 'report.html')
    assert drawn(page) == 2 + 2 * (5 + 4)
    assert page.locator('h2').all_inner_texts()[:3] == ['Verdict', 'Ranking', 'Diagnostics']
    assert_name_is_text(page)
    curves = page.locator('.plot').first
    legend = curves.locator('.legendtext').all_text_contents()
    assert sorted(legend) == sorted([*report['models'], 'baseline', 'tolerance'])
    curves.scroll_into_view_if_needed()
    curves.locator('.point').nth(8).hover(force=True)
    assert curves.locator('.hovertext .name').text_content() == NASTY

    def time_range():
        return timeline.evaluate('plot => plot.layout.xaxis.range')

    timeline = page.locator('#timeline-1-1 .plot')
    timeline.scroll_into_view_if_needed()
    box = timeline.bounding_box()
    page.mouse.move(box['x'] + 400, box['y'] + 150)
    page.mouse.down()
    page.mouse.move(box['x'] + 700, box['y'] + 150, steps=2)
    page.mouse.up()
    page.wait_for_function(
        '() => document.querySelector("#timeline-1-1 .plot").layout.xaxis.range[0]'
    )
    assert 2 < np.ptp(time_range()) < 5
    link = page.locator('a[data-time]').first
    link.click()
    assert np.mean(time_range()) == approx(float(link.inner_text()), abs=0.01)


def test_the_page_has_the_numbers_of_the_json_and_the_csv(audited):
    out, report = audited
    page, result = (out / 'report.html').read_text('utf-8'), report['models'][NASTY]
    text = pages.text(page)
    for one in (result[key] for key in ('d1a', 'd1b', 'd2', 'd4')):
        low, high = one['ci95']
        assert f'{one["value"]:.4f} {low:.4f} to {high:.4f} {one["baseline"]:.4f}' in text
    assert f'Evidence: {result["findings"][0]["evidence"]}' in text
    assert f'Spread: {result["calibration"]["verdict"]}:' in text
    assert 'a lost target in 25.0% of' in text
    assert 'ERROR D2: ' in text
    assert f'{result["coverage"]["unscored"]["break"]} break the state breaks' in text
    assert 'differ from their defaults. target.topic "/target" All' in text

    with (out / 'predictions.csv').open() as stream:
        row = max(csv.DictReader(stream), key=lambda row: float(row['error_last'] or 0))
    predicted, outcome = (
        ', '.join(f'{float(row[f"{what}_{axis}"]):.2f}' for axis in 'xyz')
        for what in ('predicted', 'outcome')
    )
    assert f'1 {float(row["time_s"]):.2f} vx 1.50 m/s' in text
    assert f'{predicted} {outcome} {float(row["error_last"]):.4f}' in text

    timeline, *_, d3, _, _, _ = pages.figures(page)[2 + 2 * 4 :]
    hidden, breaks = timeline['data'][:2]
    assert (hidden['x'][::2], breaks['x'][0]) == ([2, 2.8, 5, 6.5], 9)
    assert (d3['data'][-1]['x'], d3['data'][-1]['y']) == ([0.8, 1.5], approx([0.3, 0.3], abs=1e-3))


def test_each_of_several_recordings_is_drawn_when_opened(bag, tmp_path, opened):
    other = shutil.copytree(bag, tmp_path / 'other')
    audit(bag, other, tmp_path / 'absent', '--model', 'hold', '--out', tmp_path / 'out')
    page = opened(tmp_path / 'out/report.html')
    pooled = drawn(page)
    assert 'absent could not be audited' in page.inner_text('.problem')
    page.locator('details.card > summary').nth(1).click()
    page.wait_for_selector('#timeline-2-1 .js-line', state='attached')
    assert drawn(page) == pooled + 3
    assert '<b>flight' in page.inner_text('table:has-text("Recording")')


def test_nothing_scored_and_something_missing_are_never_ok(bag, audited, tmp_path):
    elsewhere = messages.predictions(flights.stamps(1, rate=10) - 10**12)
    elsewhere.received = flights.stamps(1, rate=10)
    topics = {'/odom': messages.odometry(flights.stamps(2, rate=50)), '/p': elsewhere}
    audit(write_bag(tmp_path / 'bag', topics), '--out', tmp_path / 'stale')
    text = pages.text((tmp_path / 'stale/report.html').read_text('utf-8'))
    assert 'Verdict ? STALE' in text
    assert '10 other_clock' in text

    settings = {'require.diagnostics': 'd3'}
    sound = audit(bag, '--model', 'constant-velocity', '--out', tmp_path / 'ok', settings=settings)
    text = pages.text((tmp_path / 'ok/report.html').read_text('utf-8'))
    assert (sound['level'], 'Verdict ✕ ERROR' in text) == ('ok', True)


def test_the_probes_are_drawn_with_their_findings(tmp_path, opened):
    model = tmp_path / f'{NASTY}.py'
    model.parent.mkdir()
    model.write_text(
        'from wm_diag_ros.models.baselines import *\nM = lambda: ConstantVelocity(0.02)'
    )
    wm_diag('probe', '--model', f'{model}:M', '--out', tmp_path / 'out')
    page = opened(tmp_path / 'out/report.html')
    assert drawn(page) == 5
    assert 'Finding: optimistic' in page.inner_text('.finding')
    assert 'does not apply: the model takes no commands' in page.inner_text('.card')
    assert_name_is_text(page)


def test_a_comparison_is_drawn_with_its_differences(bag, audited, tmp_path, opened):
    before, after = audited[0], tmp_path / 'after'
    audit(bag, '--out', after, settings={**TARGET, 'prediction.time_offset': 0.1})
    result = wm_diag('compare', before, after, '--out', after, '--json').json
    page = opened(after / 'compare.html')
    assert drawn(page) == 2 * 3
    assert result['verdict'].upper() in page.inner_text('.verdict')
    d2 = result['models'][NASTY]['evidence']['d2']
    shown = ' '.join(page.inner_text('main').split())
    assert f'{d2["before"]:.4f} {d2["after"]:.4f} {d2["difference"]:+.3g}' in shown
    assert 'prediction.time_offset 0.1' in shown
    assert_name_is_text(page)


def test_the_selftest_draws_each_diagnostic_against_each_fault(tmp_path, opened, monkeypatch):
    rows = []
    for (fault, size), figures in reference_table.PUBLISHED.items():
        values = dict(zip(METRICS, figures, strict=True))
        rows.append(reference_table.Row(fault, size, values, values, 0.5, {}, matches=size != 0.2))
    seen = {'d1a': False, 'd2': True, 'wall': False}
    matrix = [fault_matrix.MatrixRow('scale', 0.3, seen, {'d1a': 0, 'd2': 1}, ['scale'], True)]
    # Working them out takes seconds, and is tested elsewhere.
    monkeypatch.setattr(selftest, 'reference_table', lambda *_: rows)
    monkeypatch.setattr(selftest, 'fault_matrix', lambda *_: matrix)
    assert wm_diag('selftest', '--out', tmp_path).code == 1
    page = opened(tmp_path / 'report.html')
    assert 'ERROR' in page.inner_text('.verdict')
    assert drawn(page) == 3 * 5
    assert 'scale 0.3 0.000 ● 1.000 · scale ✓ OK' in pages.text(page.content())
    forget = page.locator('.five').last
    assert forget.locator('p:has-text("responds")').all_inner_texts() == [
        'D1b ● responds',
        'D3 ● responds',
    ]
    d3 = forget.locator('.plot').nth(3).evaluate('plot => plot.data[1].y')
    assert d3 == approx([0.4963, 0.7766, 1.4099], abs=1e-3)


@pytest.mark.parametrize(('first', 'second'), [('audit', 'probe'), ('probe', 'audit')])
def test_commands_that_share_a_folder_keep_their_own_pages(bag, tmp_path, first, second):
    def run(command, *more):
        return wm_diag(command, bag, '--model', 'hold', '--out', tmp_path, *more)

    assert 2 not in (run(first).code, run(second).code, run(second, '--force').code)
    written = {page.name: page.read_text('utf-8')[:99] for page in tmp_path.glob('*.html')}
    assert written.keys() == {'report.html', f'{second}.html'}
    assert f'"{first}"' in written['report.html']


def test_someone_elses_page_is_replaced_only_by_force(bag, tmp_path):
    (tmp_path / 'report.html').write_text('mine')
    assert 'already holds report.html' in wm_diag('audit', bag, '--out', tmp_path).err
    assert (tmp_path / 'report.html').read_text() == 'mine'


def test_a_lacking_package_is_named_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr(files, 'find_spec', lambda name: name != 'plotly')
    done = wm_diag('audit', tmp_path / 'never read', '--out', tmp_path / 'out')
    assert (done.code, 'pip install plotly' in done.err) == (2, True)


def test_jinja_is_imported_only_for_a_page_and_plotly_never(bag, tmp_path):
    code = (
        'import sys; from wm_diag_ros.cli.main import main\n'
        'for more in [], ["--out", sys.argv[2]]:\n'
        '    main(["audit", sys.argv[1], *more])\n'
        '    print("imported", *{"jinja2", "plotly"} & sys.modules.keys())'
    )
    command = [sys.executable, '-c', code, bag, tmp_path / 'out']
    lines = subprocess.check_output(command, text=True, cwd=tmp_path).splitlines()
    assert [line for line in lines if line.startswith('imported')] == [
        'imported',
        'imported jinja2',
    ]
