import re

import numpy as np
import pytest
from pytest import approx

import wm_diag_ros as wm
from support import flights, pages
from support.data import shared_data
from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.frames import from_yaw, multiply, turned
from wm_diag_ros.core.inputs import ORIENTATION, POSITION, VELOCITY, Inputs
from wm_diag_ros.engine.engine import Engine
from wm_diag_ros.engine.matching import Rollouts, match
from wm_diag_ros.engine.scores import WORST_BLOCKS, outcome_columns, step_errors
from wm_diag_ros.models.baselines import ConstantVelocity
from wm_diag_ros.report.html.flight_charts import moment
from wm_diag_ros.report.html.moments import details
from wm_diag_ros.settings.keys import from_keys

STAMPS = flights.stamps(60, rate=50)
STARTS = STAMPS[50:-50:5]


def erring(starts=STARTS, steps=30):
    """The truth, lifted by a random height."""
    batch = flights.oracle(starts, steps)
    batch.position[..., 2] += np.random.default_rng(0).random((len(starts), 1, 1))
    return batch


def engine_of(batches, settings=None, **streams):
    engine = Engine(from_keys(settings or {}), keep_outcomes=True)
    engine.feed(Inputs({'state': flights.state(STAMPS), **streams}, batches), final=True)
    return engine


def detail_of(engine):
    (evidence,) = engine.evidence(whole=True)
    return details({'m': evidence})['m']


def page_of(result, folder):
    result.save(folder)
    return (folder / 'report.html').read_text('utf-8')


def flight(**more):
    stamps = STAMPS[:600]
    position, velocity = flights.position(stamps), flights.velocity(stamps)
    time = (stamps - stamps[0]) / SECOND
    return wm.Flight.from_arrays(t=time, position=position, velocity=velocity, **more)


class Diverging(ConstantVelocity):
    def rollout(self, query):
        rollout = super().rollout(query)
        rollout.position = rollout.position + 1e-3 * 1.6 ** np.arange(30)[:, None]
        return rollout


def test_a_worst_moment_has_the_path_before_it_the_rollout_and_the_outcome():
    batch = erring()
    worst = detail_of(engine_of([batch])).worst[0]
    (row,) = np.flatnonzero(STAMPS[0] + round(worst.time * SECOND) == STARTS)
    before, rollout, _, outcome = worst.paths
    steps = SECOND // 50 * np.arange(31)
    assert before == approx(flights.position(STARTS[row] - steps[::-1]))
    assert rollout[1:] == approx(batch.position[row, 0])
    assert outcome == approx(flights.position(STARTS[row] + steps))

    above, side = moment(worst.paths)
    assert above.lines['rollout'][-1] == above.lines['outcome'][-1]
    lifted = side.lines['outcome'][-1][1] - side.lines['rollout'][-1][1]
    assert lifted / side.per_metre == approx(worst.error, abs=0.01)
    assert above.lines['before'][0][0] < above.lines['outcome'][-1][0]


def test_the_worst_moments_do_not_depend_on_the_batches(monkeypatch):
    whole = detail_of(engine_of([erring()])).worst
    monkeypatch.setattr('wm_diag_ros.engine.pending.CELLS_IN_CACHE', 7 * 30)
    cut = detail_of(engine_of([erring()])).worst
    assert len(whole) == 5
    assert np.array([one.paths for one in cut]) == approx(np.array([one.paths for one in whole]))


@pytest.mark.parametrize('rows', [1, 7, len(STARTS)])
def test_only_the_worst_of_the_worst_blocks_keep_their_paths(rows):
    engine = Engine(from_keys({}))
    engine.feed(Inputs({'state': flights.state(STAMPS)}, []))
    starts = STARTS[engine.tracks.state.stamp[0] < STARTS][::3]
    batch, worst, columns = erring(starts), {}, []
    rollouts = Rollouts.of(batch, starts, np.zeros(len(starts)), 30)
    for first in range(0, len(starts), rows):
        matched, _ = match(engine.tracks, rollouts[first : first + rows])
        columns.append(outcome_columns(matched, step_errors(matched), worst))
    kept = np.array([one is not None for part in columns for one in part['paths']])
    error = np.concatenate([(one['predicted'] - one['outcome'])[:, 2] for one in columns])
    block = (starts - STAMPS[0]) // (2 * SECOND)
    peaks = sorted(error[block == one].max() for one in set(block))
    assert sorted(error[kept]) == peaks[-WORST_BLOCKS:]


def test_the_worst_moments_are_of_the_rollouts_that_d2_scores():
    longer = flights.oracle(STARTS[:3] + SECOND // 50, steps=30)
    worst = detail_of(engine_of([erring(steps=20), longer])).worst
    assert [one.error > 0.9 for one in worst] == [True] * 5
    assert worst[0].paths.shape == (4, 21, 3)


def test_with_a_truth_topic_all_is_drawn_where_the_truth_has_it():
    truth = flights.state(STAMPS)
    truth.values[:, POSITION] = turned(truth.values[:, POSITION], 1.0) + np.array([17, 0, 0])
    truth.values[:, VELOCITY] = turned(truth.values[:, VELOCITY], 1.0)
    truth.values[:, ORIENTATION] = multiply(from_yaw(np.ones(1)), truth.values[:, ORIENTATION])
    alone = detail_of(engine_of([erring()]))
    seen = detail_of(engine_of([erring()], {'state.truth_topic': '/mocap'}, state_truth=truth))
    for got, plain in (
        (seen.path[:, 2:], alone.path[:, 2:]),
        (
            seen.worst[0].paths,
            alone.worst[0].paths,
        ),
    ):
        assert got == approx(turned(plain, 1.0) + np.array([17, 0, 0]), abs=1e-6)


def test_a_real_flight_is_drawn_in_its_room_though_its_estimate_diverges(tmp_path):
    estimate = {
        'position': 'est_stateEstimate_',
        'velocity': 'est_stateEstimate_',
        'orientation': 'att_stateEstimate_',
    }
    settings = {'state': {'columns': estimate, 'truth_topic': 'truth'}}
    path = shared_data('nanobench/B9_trefoil_fast_rep2.csv')
    page = page_of(wm.audit(path, 'constant-velocity', settings), tmp_path)
    above = next(one for one in pages.figures(page) if 'scaleanchor' in one['layout']['yaxis'])
    assert max(np.abs([one['x'], one['y']]).max() for one in above['data']) < 1.5
    assert 'each prediction, by the truth topic.' in pages.text(page)


@pytest.mark.parametrize(('steps', 'size'), [(1, 0.0), (200, 1e5)])
def test_bare_arrays_with_no_start_are_drawn(tmp_path, steps, size):
    true = np.zeros((40, steps, 3))
    page = page_of(wm.score(true + size, true, 0.02), tmp_path)
    points = re.findall('<polyline class="(.*?)" points="(.*?)"', page)
    assert {style for style, _ in points} == {'rollout', 'outcome'}
    assert not any('nan' in line for _, line in points)


def test_commands_are_spoken_of_only_if_there_are_any(tmp_path):
    commanded = flight(actions=np.zeros((600, 4)))
    for name, one, spoken in (('with', commanded, True), ('without', flight(), False)):
        text = pages.text(page_of(wm.audit(one, 'constant-velocity'), tmp_path / name))
        assert ('If it takes commands, it had those that were then flown' in text) == spoken


def test_a_diverging_model_flattens_no_other(tmp_path):
    models = {pages.NASTY: Diverging(0.02), 'sound': 'constant-velocity', 'still': 'hold'}
    result = wm.audit([flight(), flight()], models)
    page = page_of(result, tmp_path)
    figures, still = pages.figures(page), result.models['still']
    highest = max(still.curves['position'].p95)
    assert highest < figures[0]['layout']['yaxis']['range'][1] < 1.5 * highest
    assert f'Off the scale: {pages.NASTY} reaches 1.44e+03 m.' in pages.text(page)

    fleet = next(one for one in figures if 'customdata' in one['data'][0])
    wild, *others = fleet['data']
    assert (wild['marker']['symbol'], min(wild['customdata']) > 1000) == (['arrow-up'] * 2, True)
    top = fleet['layout']['yaxis']['range'][1]
    assert max(max(one['y']) for one in others) < wild['y'][0] < top < 2 * still.d2.value

    wild, sound, held = map(float, re.findall(r'"cmax":([\d.]+)', page)[:6:2])
    assert (wild > 1000, sound == held < 10) == (True, True)
