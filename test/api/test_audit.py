import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import wm_diag_ros as wm
from support import REPOSITORY
from support.cli import audit, wm_diag
from support.models import Lag, Straight
from wm_diag_ros.models import Vector

LAG = f'{REPOSITORY}/test/support/models.py:Lag'
COLUMNS = ['t', *'xyz', 'vx', 'vy', 'vz', 'a', 'b', 'c', 'd']
COMMANDS = {'command.columns': 'a,b,c,d'}


def as_table(arrays):
    return pd.DataFrame(np.column_stack(list(arrays.values())), columns=COLUMNS)


def test_the_packaged_flight_gives_the_commands_result_in_every_form(tmp_path):
    result = wm.audit(wm.load('example:px4'), 'constant-velocity')
    done = wm_diag('audit', 'example:px4', '--model', 'constant-velocity', '--out', tmp_path / 'a')
    result.save(tmp_path / 'b')
    assert result.scalars()['constant-velocity/d2'] == approx(0.2237, rel=1e-3)
    assert str(result).split() == done.out.split()
    assert result.to_dict() == json.loads((tmp_path / 'a/report.json').read_text())
    for file in (tmp_path / 'a').iterdir():
        assert file.read_bytes() == (tmp_path / 'b' / file.name).read_bytes()
    rows, frame = pd.read_csv(tmp_path / 'a/predictions.csv'), result.to_frame()
    assert (list(frame), len(frame)) == (list(rows), len(rows))
    assert frame['error_last'].mean() == approx(result.models['constant-velocity'].d2.value)
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


@pytest.mark.parametrize('suffix', ['csv', 'parquet', 'npz'])
def test_arrays_give_the_commands_numbers_for_the_same_flight(fly, tmp_path, suffix):
    arrays, file = fly(20), tmp_path / f'flight.{suffix}'
    if suffix == 'npz':
        np.savez(file, **arrays)
    else:
        getattr(as_table(arrays), f'to_{suffix}')(file, index=False)
    ours = wm.audit(wm.Flight.from_arrays(**arrays), Lag(0.7)).to_dict()['models']['Lag']
    settings = {} if suffix == 'npz' else COMMANDS
    (theirs,) = audit(file, '--model', f'{LAG}(tau=0.7)', settings=settings)['models'].values()
    assert ours['d2']['value'] > 0.01
    for key in ('d1a', 'd2', 'd4'):
        assert (ours[key]['value'], *ours[key]['ci95']) == approx(
            (theirs[key]['value'], *theirs[key]['ci95'])
        )
    assert (ours['coverage'], ours['level']) == (theirs['coverage'], theirs['level'])


def test_short_episodes_are_one_pool_however_they_are_given(fly, tmp_path):
    episodes = [fly(4, seed) for seed in range(6)]
    stacked = {key: np.stack([one[key] for one in episodes]) for key in episodes[0]}
    pd.concat(as_table(one).assign(episode=f'e{i}') for i, one in enumerate(episodes)).to_csv(
        tmp_path / 'all.csv', index=False
    )
    for index, one in enumerate(episodes):
        as_table(one).to_csv(tmp_path / f'{index}.txt', index=False)
    results = [
        wm.audit([wm.Flight.from_arrays(**one) for one in episodes], Lag()),
        wm.audit(wm.Flight.from_arrays(**stacked), Lag()),
        wm.audit(tmp_path / 'all.csv', Lag(), COMMANDS),
        wm.audit(sorted(tmp_path.glob('*.txt')), Lag(), COMMANDS),
    ]
    for result in results:
        model = result.models['Lag']
        # No rollout reaches into the next episode, and none is given its commands.
        assert (result.level, model.d2.n, model.d2.value) == ('ok', 6 * 169, approx(0, abs=1e-9))
        assert (result.report.breaks, len(str(result).splitlines()) < 45) == ([], True)
    assert results[2].to_frame().groupby('episode').size().to_dict() == {
        f'e{index}': 195 for index in range(6)
    }
    results[2].save(tmp_path / 'out', page=False)
    assert set(pd.read_csv(tmp_path / 'out/predictions.csv')['episode']) == {
        f'e{index}' for index in range(6)
    }


def test_an_episode_that_holds_nothing_is_named(fly):
    episodes = [fly(4, seed) for seed in range(4)]
    episodes[-1]['position'][:] = np.nan
    result = wm.audit([wm.Flight.from_arrays(**one) for one in episodes], Lag())
    (problem,) = result.models['Lag'].problems
    assert (result.level, problem.text.rpartition(': ')[2]) == ('warn', 'arrays 3')
    assert result.report.flight.state_period == approx(0.02)
    assert '[empty_episodes]' in str(result)


def test_a_model_that_a_worker_cannot_have_is_explained(fly, monkeypatch):
    flights, model = [wm.Flight.from_arrays(**fly(12, seed)) for seed in (0, 1)], Lag()
    model.hook = lambda: None
    with pytest.raises(wm.InputError, match='cannot be sent to a worker'):
        wm.audit(flights, model, jobs=1)
    typed = type('Typed', (Lag,), {'__module__': '__main__'})
    monkeypatch.setattr(sys.modules['__main__'], 'Typed', typed, raising=False)
    with pytest.raises(wm.InputError, match='A worker cannot import the model'):
        wm.audit(flights, typed(), jobs=1)


def test_probing_two_models_is_refused():
    done = wm_diag('probe', '--model', 'hold', '--model', 'physics')
    assert (done.code, 'one model at a time' in done.err) == (2, True)


def test_in_a_list_long_flights_stand_alone_and_a_bad_one_fails_alone(fly, tmp_path):
    short, long = ([wm.Flight.from_arrays(**fly(n, seed)) for seed in (0, 1)] for n in (4, 12))
    report = wm.audit([short[0], *long, tmp_path / 'absent', short[1]], Lag()).report
    assert [one.recording for one in report.recordings] == [
        '2 episodes',
        'arrays',
        'arrays',
        str(tmp_path / 'absent'),
    ]
    assert (report.level, list(report.failed)) == ('error', [str(tmp_path / 'absent')])


def test_an_error_outranks_a_flight_on_which_nothing_is_scored(fly):
    good, idle = fly(12), fly(12)
    idle['actions'] = np.full_like(idle['actions'], np.nan)
    flights = [wm.Flight.from_arrays(**one) for one in (good, idle)]
    result = wm.audit(flights, Lag(5), {'limits': {'d2': {'error': 0.01}}})
    assert [one.level for one in result.report.recordings] == ['error', 'stale']
    assert (result.level, result.models['Lag'].level) == ('error', 'error')


def test_each_checkpoint_has_its_own_arguments_and_none_is_dropped(fly):
    flight, names = wm.Flight.from_arrays(**fly(12)), [f'{LAG}(tau=0.5)', f'{LAG}(2)', LAG]
    models = wm.audit(flight, names, {'model.args.tau': 1}).models
    assert models[names[0]].d2.value < 1e-9 < models[LAG].d2.value < models[names[1]].d2.value
    for twice in [LAG, LAG], [Lag(1), Lag(2)]:
        with pytest.raises(wm.InputError, match='Two models are called'):
            wm.audit(flight, twice)
    assert list(wm.audit(flight, {'a': Lag(1), 'b': 'hold(dt=0.1)'}).models) == ['a', 'b']


@pytest.mark.parametrize('arguments', ['(tau=open("made", "w"))', '(**{})', '(1)(2)', '(tau=)'])
def test_nothing_in_the_arguments_is_evaluated(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(wm.InputError, match='not plain values'):
        wm.audit('example:px4', LAG + arguments)
    assert not list(tmp_path.iterdir())


def test_a_model_is_shown_a_signal_and_nothing_from_after_its_start(fly):
    arrays, seen = fly(12), []
    model = Straight(lambda out, query, part: seen.append((query.stamp, query.signals['clock'])))
    model.signals, model.history = {'clock': Vector(1)}, 3
    wm.audit(wm.Flight.from_arrays(**arrays, signals={'clock': arrays['t']}), model)
    stamp, clock = (np.concatenate(part)[2:] for part in zip(*seen, strict=True))
    assert clock[..., 0] == approx(stamp[:, None] / 1e9 - [0.04, 0.02, 0])
    with pytest.raises(wm.InputError, match="there is no signal 'clock'"):
        wm.audit(wm.Flight.from_arrays(**arrays), model)


def test_a_signal_is_read_from_the_fields_of_any_topic():
    seen = []
    model = Straight(lambda out, query, part: seen.append(query.signals['spin'] - 0))
    model.signals = {'spin': Vector(3)}
    source = {'topic': '/fmu/out/vehicle_odometry', 'fields': ['angular_velocity']}
    rates = []
    rater = Straight(lambda out, query, part: rates.append(query.angular_velocity))
    wm.audit('example:px4', {'a': model, 'b': rater}, {'signals': {'spin': source}})
    assert np.concatenate(seen) * [1, -1, -1] == approx(np.concatenate(rates))


def test_a_target_among_the_arrays_is_scored(fly):
    arrays = fly(20)
    target = np.outer(arrays['t'], [1, 0, 0])
    target[arrays['t'] % 5 > 3.9] = np.nan
    models = wm.audit(wm.Flight.from_arrays(**arrays, target_position=target), 'hold').models
    assert (models['hold'].d3.n, models['hold'].d3.value) == (3, approx(1.1, abs=0.03))


def test_a_notebook_gets_the_words_and_a_picture_with_names_as_text(fly):
    drawn = wm.audit(wm.Flight.from_arrays(**fly(12)), {'<b>&x': Lag()})._repr_html_()
    assert ('<b>&x' in drawn, drawn.count('&lt;b&gt;&amp;x') >= 2) == (False, True)
    assert (drawn.count('<polyline'), len(drawn) < 20_000) == (2, True)


def test_probes_and_comparisons_are_results_too(fly, tmp_path):
    flight = wm.Flight.from_arrays(**fly(30))
    probed = wm.probe('physics')
    assert probed.to_dict() == wm_diag('probe', '--model', 'physics', '--json').json
    before, after = ([wm.audit(flight, Lag(tau)), wm.probe(Lag(tau), flight)] for tau in (5, 0.5))
    change = wm.compare(before, after)
    for name, results in ('before', before), ('after', after):
        for result in results:
            result.save(tmp_path / name)
    from_folders = wm.compare(tmp_path / 'before', tmp_path / 'after').to_dict()
    assert change.to_dict()['evidence'] == from_folders['evidence']
    assert change.verdict in ('improved', 'repaired')
    change.save(tmp_path / 'change')
    assert {file.name for file in (tmp_path / 'change').iterdir()} == {
        'compare.json',
        'report.html',
    }
    for result in probed, change:
        assert (len(str(result)) > 100, result._repr_html_().startswith('<pre')) == (True, True)


def test_importing_the_package_loads_nothing():
    script = 'import sys, wm_diag_ros as wm; assert "numpy" not in sys.modules; wm.audit'
    subprocess.run([sys.executable, '-c', script], check=True)


def test_a_model_that_is_not_judged_is_not_trusted(fly):
    arrays = fly(30)
    mirrored = wm.Flight.from_arrays(**arrays | {'velocity': arrays['velocity'] * [-1, -1, 1]})
    result = wm.audit(mirrored, Lag())
    assert [(one.level, one.trust) for one in result.models.values()] == [('error', None)]
    assert 'Trust it' not in str(result)


def test_no_setting_turns_nothing_scored_into_ok(fly):
    flight = wm.Flight.from_arrays(**fly(12))
    broken = Straight(lambda out, query, part: out.position.fill(np.nan))
    assert wm.audit(flight, broken, {'rules.off': 'non_finite'}).level == 'stale'
    with pytest.raises(wm.InputError, match='is no rule'):
        wm.audit(flight, broken, {'rules.off': 'non_finite,nothing_scored'})


@pytest.mark.parametrize(
    ('call', 'words'),
    [
        (lambda one: wm.audit([one, one], 'hold', jobs=-1), 'jobs is -1'),
        (lambda _: wm.fly('hold', jobs=-1), 'jobs is -1'),
        (lambda _: wm.fly('hold', seed=None), 'seed is None'),
        (lambda _: wm.fly('hold', episodes=2.5), 'whole number from 1 to 1000'),
        (lambda one: wm.compare([wm.audit(one, 'hold')] * 2, 'after'), 'two results of one kind'),
    ],
)
def test_an_argument_that_cannot_work_is_named(call, words):
    with pytest.raises(wm.InputError, match=words):
        call('example:px4')


def test_a_tilde_is_the_home_folder_in_every_path(tmp_path, monkeypatch):
    monkeypatch.setenv('HOME', str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / 'mine.yaml').write_text('model.dt: 0.1')
    result = wm.audit('example:px4', 'hold', '~/mine.yaml')
    result.save('~/out', page=False)
    result.save_table('~/table.md')
    assert sorted(one.name for one in tmp_path.iterdir()) == ['mine.yaml', 'out', 'table.md']
    assert wm.compare('~/out', result).verdict == 'unchanged'
