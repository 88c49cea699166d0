import io
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import pages
from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.breaks import Break
from wm_diag_ros.core.inputs import Source
from wm_diag_ros.diagnosis.pooling import pool
from wm_diag_ros.diagnosis.result import Report
from wm_diag_ros.diagnosis.summary import summarise
from wm_diag_ros.engine.evidence import Evidence
from wm_diag_ros.engine.occlusions import Reacquisition
from wm_diag_ros.engine.scores import Scores
from wm_diag_ros.report.html.audit_page import write_audit
from wm_diag_ros.report.html.moments import details
from wm_diag_ros.report.html.thinning import outline

ROWS = 3600 * 50
PEAKS = {7: 9.0, 8: 8.5, 61_234: 8.0, 123_457: 7.0, ROWS - 1: 6.0}


@pytest.fixture(scope='module')
def hour():
    """Noise, which no rounding shortens, with single rows that stand out."""
    rng, time = np.random.default_rng(0), np.arange(ROWS) * SECOND // 50 + 1_234_567
    first, last = 0.01 * rng.random((ROWS, 3)), rng.random((ROWS, 3))
    last[list(PEAKS), 0], first[99_999, 0] = list(PEAKS.values()), 0.5
    lead, dt = (
        np.tile([SECOND // 50, 30 * SECOND // 50, 30 * SECOND // 50], (ROWS, 1)),
        np.full(ROWS, 0.02),
    )
    scores = Scores(time, time, time, dt, dt, np.full(ROWS, 30), lead)
    place = 1000 * rng.normal(size=(ROWS, 3))
    paths = np.empty(1, object)
    paths[0] = rng.normal(size=(4, 31, 3))
    vars(scores).update(error_first=first, error_last=last, paths=paths.repeat(ROWS), outcome=place)
    evidence = Evidence(Source('/p', 'm', 'planned'), 0.02, scores, Counter(), Counter())
    result = summarise(evidence)
    result.occlusions = [Reacquisition(0, at + 0.123, *rng.random(6)) for at in range(3, 3600, 3)]
    return result, evidence


def page_of(hour, models, recordings):
    names = [f'm{index}' for index in range(models)]
    report = Report(recording='hour', models=dict.fromkeys(names, hour[0]))
    report.breaks = [Break('gap', 0, 30.123 * index, 0.2, 0.0) for index in range(100)]
    drawn = details(dict.fromkeys(names, hour[1]), recordings)
    stream = io.StringIO()
    write_audit(stream, pool([report] * recordings) if recordings > 1 else report, lambda _: drawn)
    return stream.getvalue()


@pytest.mark.parametrize(('models', 'recordings'), [(1, 1), (4, 1), (1, 40)])
def test_an_hour_fits_in_8_mb_and_keeps_its_peaks(hour, models, recordings):
    page = page_of(hour, models, recordings)
    assert len(page.encode()) < 8e6
    traces = [trace for figure in pages.figures(page) for trace in figure['data']]
    last, first = (
        next(one for one in traces if (one.get('name'), one.get('yaxis')) == ('model', axis))
        for axis in ('y2', 'y3')
    )
    drawn = dict(zip(last['x'], last['y'], strict=True))
    path = next(one['marker']['color'] for one in traces if 'cmax' in one.get('marker', {}))
    for row, error in PEAKS.items():
        if row != 8:  # the flank of the peak before it
            assert drawn[round(row / 50 + 0.001, 3)] == error
            assert error in path
    assert max(first['y']) == 0.5
    assert 'each stretch shows its highest and lowest' in pages.text(page)
    assert ('These are the 12 worst' in pages.text(page)) == (recordings == 40)


def test_the_worst_moments_are_separate_events(hour):
    worst = details({'m': hour[1]})['m'].worst
    assert [moment.error for moment in worst[:4]] == [9, 8, 7, 6]


@given(st.lists(st.floats(0, 10) | st.just(np.nan), max_size=300), st.integers(12, 100))
def test_an_outline_is_real_points_in_order_with_the_extremes(values, most):
    values = np.array(values, float)
    time, kept = outline(np.arange(len(values), dtype=float), values, most)
    real = ~np.isnan(kept)
    assert len(kept) <= most
    assert (np.diff(time[real]) > 0).all()
    assert (values[time[real].astype(int)] == kept[real]).all()
    for extreme in (np.max, np.min):
        assert extreme(kept[real], initial=5) == extreme(values[~np.isnan(values)], initial=5)


def test_no_line_is_drawn_over_what_was_not_scored():
    values = np.ones(10_000)
    values[4000:6000] = np.nan
    time, kept = outline(np.arange(10_000.0), values, 100)
    (cut,) = np.flatnonzero(np.isnan(kept))
    assert time[[cut - 1, cut + 1]].tolist() == [3999, 6000]
