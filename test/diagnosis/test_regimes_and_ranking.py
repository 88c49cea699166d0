import csv
import itertools

import numpy as np
import pytest
from pytest import approx

import wm_diag_ros as wm
from support.cli import wm_diag
from support.data import PX4_FLIGHT
from support.models import Lag, Straight

T = np.arange(3000) * 0.02
PHASE = 1.3 * T + np.sin(0.2 * T)
VELOCITY = np.c_[3 * np.sin(PHASE), np.cos(0.9 * T), 0 * T]
BATTERY = 16.8 - T / 30


def flight(part=slice(None)):
    arrays = {'t': T, 'position': 0.02 * VELOCITY.cumsum(axis=0) + 3, 'velocity': VELOCITY}
    signals = {'battery': BATTERY[part]}
    return wm.Flight.from_arrays(**{k: one[part] for k, one in arrays.items()}, signals=signals)


def weak_when(condition):
    def spoil(out, query, part):
        out.position[condition(query)] += 0.8 * part**2

    return {'m': Straight(spoil)}


FAST = weak_when(lambda query: np.linalg.norm(query.velocity[:, 0], axis=1) < 2)


def test_regimes_and_the_weak_spot_agree_with_a_plain_calculation():
    result = wm.audit(flight(), FAST)
    rows, model = result.to_frame().dropna(subset=['error_last']), result.models['m']
    speed = np.linalg.norm(VELOCITY, axis=1)[: len(rows)]
    assert sum(one.n for one in model.regimes['speed']) == len(rows)
    for one in [*model.regimes['speed'], model.weak_spots[0]]:
        inside = rows[(speed >= one.low) & (speed < one.high)]
        assert (one.value, one.baseline) == approx(
            (inside['error_last'].mean(), inside['baseline_last'].mean())
        )
    assert model.weak_spots[0].text.startswith('below 2 m/s of speed its error is')
    assert model.regimes['tilt'] == []  # it has no orientation


def test_any_signal_makes_regimes():
    late = weak_when(lambda query: query.stamp > 39e9)
    (spot,) = wm.audit(flight(), late, by='battery').models['m'].weak_spots
    assert (spot.by, spot.high) == ('battery', approx(15.5, abs=0.11))
    with pytest.raises(wm.InputError, match="no signal 'wind'"):
        wm.audit(flight(), late, by='wind')


def test_one_bad_moment_and_errors_like_the_baselines_are_no_weak_spot():
    for model in weak_when(lambda query: abs(query.stamp - 20e9) < 1e9), {'m': Straight()}:
        assert wm.audit(flight(), model, by='battery').models['m'].weak_spots == []


def test_a_fleet_has_its_own_trust_skill_and_weak_spots():
    whole = wm.audit(flight(), FAST).models['m']
    fleet = wm.audit([flight(slice(at, at + 600)) for at in range(0, 3000, 600)], FAST).models['m']
    assert (fleet.trust.seconds, fleet.skill.value) == approx(
        (whole.trust.seconds, whole.skill.value), abs=0.05
    )
    assert fleet.skill.ci95[0] < whole.skill.value < fleet.skill.ci95[1]
    assert fleet.weak_spots[0].text.startswith('below 2 m/s of speed')


def test_the_trust_horizon_is_where_the_p95_first_passes_the_tolerance():
    result = wm.audit(PX4_FLIGHT, 'constant-velocity')
    model = result.models['constant-velocity']
    assert (model.trust.seconds, model.trust.baseline, model.trust.at_least) == (0.38, 0.38, False)
    assert model.curves['position'].p95[18] <= 0.25 < model.curves['position'].p95[19]
    assert str(result).splitlines()[1:3] == [
        'Trust it for 0.38 s (constant velocity: 0.38 s), to within 0.25 m.',
        'Skill 0.00: it adds nothing to constant velocity.',
    ]


def test_the_ranking_is_on_the_same_stretches_with_paired_intervals():
    models = {'hold': 'hold', 'slow': Lag(1.05), 'lag': Lag(1.0), 'line': 'constant-velocity'}
    report = wm.audit(PX4_FLIGHT, models).report
    rows = {one.model: one for one in report.standings}
    assert report.ranking[2:] == ['line', 'hold']
    assert [one.d2 for one in report.standings] == sorted(one.d2 for one in report.standings)
    # The line is also scored where there are no commands, which would flatter it.
    assert rows['line'].d2 == approx(report.models['lag'].d2.baseline, rel=0.01)
    second = report.standings[1]
    unpaired = np.ptp(report.models[second.model].d2.ci95)
    assert second.ci95[0] < second.behind < second.ci95[1] < second.ci95[0] + unpaired / 5
    assert rows['lag'].inference > 0


def test_other_leads_are_ranked_by_their_trust_horizon_and_not_by_d2():
    models = {'short': 'hold(dt=0.001)', 'long': 'constant-velocity(dt=0.1)'}
    first, second = wm.audit(flight(), models).report.standings
    assert (first.model, first.d2 > second.d2, second.ci95) == ('long', True, None)


def test_the_table_is_written_for_a_paper_and_names_stay_text(tmp_path):
    nasty = '=a_b|<i>&%\\'
    result = wm.audit(flight(), {nasty: Straight(), 'hold': 'hold'})
    for suffix in 'md', 'tex', 'csv':
        result.save_table(tmp_path / f'table.{suffix}')
    assert r'| =a\_b\|\<i\>\&%\\ | ok |' in (tmp_path / 'table.md').read_text()
    tex = r'=a\_b\textbar{}\textless{}i\textgreater{}\&\%\textbackslash{} & ok &'
    assert tex in (tmp_path / 'table.tex').read_text()
    first, second = csv.DictReader((tmp_path / 'table.csv').read_text().splitlines())
    assert (first['model'], first['behind'], second['level']) == (f"'{nasty}", '', 'error')
    for name, words in ('table.md', 'already holds'), ('table.pdf', '.md, .tex, .csv'):
        models = itertools.chain(*(('--model', one) for one in ('hold', 'physics')))
        done = wm_diag('audit', PX4_FLIGHT, *models, '--table', tmp_path / name)
        assert (done.code, words in done.err) == (2, True)
