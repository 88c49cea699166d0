import csv
import re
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
from wm_diag_ros.probes.suite import PROBES
from wm_diag_ros.report.html import files
from wm_diag_ros.studies import fault_matrix, reference_table, selftest

TARGET = {'target.topic': '/target'}
PHONE = {
    'viewport': {'width': 390, 'height': 800},
    'has_touch': True,
    'is_mobile': True,
    'color_scheme': 'dark',
}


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
    link = page.locator('.moments a').first
    link.click()
    assert np.mean(time_range()) == approx(float(link.inner_text()), abs=0.01)


def test_an_audit_fits_a_phone_and_paper_and_a_swipe_over_a_plot_scrolls(
    audited, opened, assert_fits
):
    page = opened(audited[0] / 'report.html', **PHONE)
    assert_fits(page)
    page.locator('#timeline-1-1').evaluate('one => one.scrollIntoView()')
    before, finger = page.evaluate('scrollY'), page.context.new_cdp_session(page)
    for kind, y in [('Start', 330), *(('Move', y) for y in range(300, 100, -30)), ('End', 0)]:
        points = [{'x': 220, 'y': y}] * (kind != 'End')
        finger.send('Input.dispatchTouchEvent', {'type': f'touch{kind}', 'touchPoints': points})
    page.wait_for_function('before => scrollY > before + 100', arg=before)


def test_the_horizon_has_both_curves_of_the_baseline_and_the_tolerance(audited):
    out, report = audited
    mean, p95, *others = pages.figures((out / 'report.html').read_text('utf-8'))[0]['data']
    result = next(iter(report['models'].values()))
    assert mean['y'] == approx(result['curves']['position']['baseline'], rel=1e-3)
    assert p95['y'] == approx(result['curves']['position']['baseline_p95'], rel=1e-3)
    assert [0.25, 0.25] in [one['y'] for one in others if one['name'] == 'tolerance']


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
    assert breaks['text'][1] == 'gap of 0.52 s in the state'
    assert 'Break at 9.0 s : gap of 0.52 s in the state.' in text
    assert (d3['data'][-1]['x'], d3['data'][-1]['y']) == ([0.8, 1.5], approx([0.3, 0.3], abs=1e-3))


def test_a_fleet_is_worst_first_and_each_name_opens_its_flight(tmp_path, opened, assert_fits):
    stamps = flights.stamps(11, rate=50)
    for name, climb in (('calm', 0), ('<b>wild', 0.02)):
        predictions = messages.predictions(stamps[:-40:5], climb=climb)
        write_bag(tmp_path / name, {'/odom': messages.odometry(stamps), '/p': predictions})
    audit(*(tmp_path / name for name in ('calm', '<b>wild', 'absent')), '--out', tmp_path / 'out')
    page = opened(tmp_path / 'out/report.html', **PHONE)
    pooled = drawn(page)
    assert 'absent could not be audited' in page.inner_text('.problem')
    table = page.locator('table:has(a[href^="#flight"])')
    names = [name.rpartition('/')[2] for name in table.locator('.title').all_inner_texts()]
    assert names == ['absent', '<b>wild', 'calm']
    table.locator('a').last.click()
    page.wait_for_selector('#timeline-3-1 .js-line', state='attached')
    assert page.inner_text('details[open] > summary').endswith('calm')
    assert drawn(page) == pooled + 3
    page.locator('details[open] > summary').click()
    assert_fits(page)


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


def test_the_probes_are_drawn_with_their_findings(tmp_path, opened, assert_fits):
    model = tmp_path / f'{NASTY}.py'
    model.parent.mkdir()
    model.write_text(
        'from wm_diag_ros.models.baselines import *\nM = lambda: ConstantVelocity(0.02)'
    )
    wm_diag('probe', '--model', f'{model}:M', '--out', tmp_path / 'out')
    page = opened(tmp_path / 'out/report.html', **PHONE)
    assert drawn(page) == 5
    assert 'Finding: optimistic' in page.inner_text('.finding')
    assert 'does not apply: the model takes no commands' in page.inner_text('.card')
    assert_name_is_text(page)

    def box(case, part):
        return (
            page.locator(case)
            .first.locator(part)
            .evaluate(
                'e => { const b = e.getBBox(); return [b.x, b.y, b.x + b.width, b.y + b.height]; }'
            )
        )

    wall, path = (box('#wall-cases .missed', part) for part in ('.solid', 'polyline.rollout'))
    assert path[0] < wall[0] < wall[2] < path[2] < 200
    assert box('#wall-cases .control', '.body')[2] < box('#wall-cases .control', '.solid')[0]
    ground, path = (box('#ground-cases .missed', part) for part in ('.solid', 'polyline.rollout'))
    assert path[1] < ground[1] < path[3]
    assert page.locator('#target_reversal-cases .imagined').count() == 5
    assert_fits(page)


def test_a_lost_target_is_drawn_out_of_range_where_the_model_keeps_it_near(tmp_path):
    settings = {'probe.only': 'target_reversal', 'inject.keep_target': True}
    wm_diag('probe', '--model', 'physics', '--out', tmp_path, settings=settings)
    page = (tmp_path / 'report.html').read_text('utf-8')
    for kind, is_lost in (('missed', True), ('control', False)):
        case = page.partition(f'<figure class="{kind}">')[2].partition('</figure>')[0]
        lines = {
            style: [complex(*map(float, point.split(','))) for point in points.split()]
            for style, points in re.findall(r'class="(\w+)" points="(.*?)"', case)
        }
        vehicle, real, imagined = (lines[style][-1] for style in ('rollout', 'outcome', 'imagined'))
        reach = abs(lines['solid'][0] - real)
        assert (abs(vehicle - real) > reach, abs(vehicle - imagined) > reach) == (is_lost, False)


def test_a_comparison_is_drawn_with_its_differences(bag, audited, tmp_path, opened, assert_fits):
    before, after = audited[0], tmp_path / 'after'
    audit(bag, '--out', after, settings={**TARGET, 'prediction.time_offset': 0.1})
    result = wm_diag('compare', before, after, '--out', after, '--json').json
    page = opened(after / 'compare.html', **PHONE)
    assert drawn(page) == 2 * 3
    assert result['verdict'].upper() in page.inner_text('.verdict')
    d2 = result['models'][NASTY]['evidence']['d2']
    shown = ' '.join(page.inner_text('main').split())
    assert f'{d2["before"]:.4f} {d2["after"]:.4f} {d2["difference"]:+.3g}' in shown
    assert 'prediction.time_offset 0.1' in shown
    assert_name_is_text(page)
    assert_fits(page)


def test_a_verdict_gives_amounts_and_each_page_is_named_on_standard_error(bag, tmp_path):
    for side, drift in (('before', 0.02), ('after', 0)):
        words = '--model', 'constant-velocity', '--out', tmp_path / side
        done = wm_diag('audit', bag, *words, settings={'inject.drift': drift})
        assert done.err.endswith(f'The page is {tmp_path / side / "report.html"}\n')
    before, after = tmp_path / 'before', tmp_path / 'after'
    done = wm_diag('compare', before, after, '--out', after, '--json')
    assert done.err == f'The page is {after / "compare.html"}\n'
    d1a, d2 = done.json['evidence']['one_step'], done.json['evidence']['d2']
    assert f'(D2 from {d2["before"]:.3g} to {d2["after"]:.3g} m)' in done.json['reason']
    text = pages.text((after / 'compare.html').read_text('utf-8'))
    assert f'BETTER D1a: from {d1a["before"]:.3g} to {d1a["after"]:.3g} m' in text
    assert 'page' not in wm_diag('compare', before, after).err
    assert 'page' not in wm_diag('info', bag, '--out', tmp_path / 'info').err


def test_a_failed_flight_is_replayed(tmp_path, opened, assert_fits):
    words = '--model', 'hold', '--task', 'reach', '--episodes', 2, '--out', tmp_path
    assert 'report.html' in wm_diag('fly', *words, settings={'model.dt': 0.1, 'horizon': 6}).err
    page = opened(tmp_path / 'report.html', **PHONE)
    assert_fits(page)
    page.locator('.replay input').fill('0')
    assert re.match(r'0\.0 s: told to fly', page.inner_text('output'))
    assert page.locator('.replay .plan').count() == 2


def test_the_selftest_draws_each_diagnostic_against_each_fault(
    tmp_path, opened, monkeypatch, assert_fits
):
    rows = []
    for (fault, size), figures in reference_table.PUBLISHED.items():
        values = dict(zip(METRICS, figures, strict=True))
        rows.append(reference_table.Row(fault, size, values, values, 0.5, {}, matches=size != 0.2))
    seen = {**dict.fromkeys([*METRICS, *PROBES], False), 'd2': True}
    matrix = [
        fault_matrix.MatrixRow('scale', 0.3, seen, dict.fromkeys(METRICS, 12), ['scale'], True)
    ]
    # Working them out takes seconds, and is tested elsewhere.
    monkeypatch.setattr(selftest, 'reference_table', lambda *_: rows)
    monkeypatch.setattr(selftest, 'fault_matrix', lambda *_: matrix)
    assert wm_diag('selftest', '--out', tmp_path).code == 1
    page = opened(tmp_path / 'report.html', **PHONE)
    assert 'ERROR' in page.inner_text('.verdict')
    assert drawn(page) == 3 * 5
    assert 'scale 0.3 ✓ OK 12.000 12.000 ● 12.000 12.000 12.000 · · · · · · scale' in pages.text(
        page.content()
    )
    forget = page.locator('.five').last
    assert forget.locator('p:has-text("responds")').all_inner_texts() == [
        'D1b ● responds',
        'D3 ● responds',
    ]
    d3 = forget.locator('.plot').nth(3).evaluate('plot => plot.data[1].y')
    assert d3 == approx([0.4963, 0.7766, 1.4099], abs=1e-3)
    assert_fits(page)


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
