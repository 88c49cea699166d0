"""`wm-diag trials`, from the file to the verdict."""

import json

import pytest

from support.cli import wm_diag

CLEAN = """\
arm,episode_id,success,training_seed,vehicle,steps,failure_code
old,1,1,1,x500,100,
old,2,0,1,x500,7,collision
old,1,1,2,iris,140,
old,2,0,2,iris,,target_lost
new,1,1,1,x500,90,
new,2,0,1,x500,30,Low battery
new,1,1,2,iris,80,
new,2,0,2,iris,12,
"""


@pytest.fixture
def run(tmp_path):
    def run(text, *options):
        path = tmp_path / 'trials.csv'
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return wm_diag('trials', path, *options)

    return run


@pytest.fixture
def judge(run):
    return lambda text, *options: run(text, '--json', *options).json['environments']['default']


@pytest.fixture
def audit(tmp_path):
    def audit(name, d2, **changes):
        figure = {'value': d2, 'ci95': [d2 - 0.02, d2 + 0.02], 'baseline': 0.2}
        model = {'conditioning': 'executed', 'lead': 0.6, 'level': 'ok', 'd2': figure, **changes}
        (tmp_path / name).mkdir()
        (tmp_path / name / 'report.json').write_text(
            json.dumps({'format': 1, 'models': {name: model}})
        )
        return f'--audit={tmp_path / name}'

    return audit


def flown(n=100, **successes):
    rows = [f'{arm},{i},{int(i < count)}\n' for arm, count in successes.items() for i in range(n)]
    return 'arm,episode_id,success\n' + ''.join(rows)


def test_rates_steps_failures_and_vehicles(judge):
    old, new = judge(CLEAN)['arms'].values()
    assert (old['rate'], old['n'], old['steps_to_success']['median']) == (0.5, 4, 120)
    assert [code for code, n in old['failures'].items() if n] == ['collision', 'target_lost']
    assert [code for code, n in new['failures'].items() if n] == ['Low battery', 'unspecified']
    assert {name: one['n'] for name, one in new['vehicles'].items()} == {'iris': 2, 'x500': 2}


@pytest.mark.parametrize(
    'text',
    [
        *(CLEAN.replace(',', separator) for separator in (';', '\t', ', ')),
        '# ' + CLEAN.replace('\nnew', '\n% a 5" prop,"\nnew', 1),
        CLEAN.replace('Low battery', '"Low\nbattery"'),
        '\ufeff' + CLEAN.replace('\n', '\r\n'),
        'Trials of March, wall\n\n' + CLEAN.replace('\nnew', '\n,,,,,,\n\nnew'),
        CLEAN.replace('arm,episode_id,success,training_seed', 'ARM,Episode ID,Success,TrainSeed'),
        CLEAN.replace('old,1,1,1', 'old,01,TRUE,1.0').replace('new,1,1', 'new,1.0,yes'),
        CLEAN.replace('old,1,1', 'old,1,Success').replace('new,2,0', 'new,2,0.0'),
        CLEAN.replace('old,1,1,1,x500,100', 'old,1.000e+00,1E+00,1,x500,1.0e+02'),
        CLEAN.replace('target_lost', 'Target Lost').replace('collision', 'CRASH'),
        CLEAN.replace('12,', '12,N/A').replace('100,', '100.0,none'),
    ],
)
def test_the_file_as_people_save_it(judge, text):
    assert judge(text) == judge(CLEAN)


@pytest.mark.parametrize(
    ('text', 'words'),
    [
        (CLEAN.replace('old,2,0,1', 'old,2,0.5,1'), "line 3: success is '0.5'"),
        (CLEAN.replace('old,2,0,1', 'old,2,,1'), 'line 3: success is empty'),
        (CLEAN.replace('old,2,0,1', 'old,2,0,'), 'line 3: training_seed is empty'),
        (CLEAN.replace('old,2,0,1', 'old,2,1,1'), "line 3: failure_code is 'collision'"),
        (CLEAN.replace('140', '1.000'), "line 4: steps is '1.000'"),
        (CLEAN.replace('140', '-3'), "line 4: steps is '-3'"),
        (CLEAN.replace('new', '\x1b[2J'), 'control characters'),
        (CLEAN.replace('new', 'né').encode('latin-1'), 'UTF-8'),
        (CLEAN.replace('success', 'won'), 'no column is called success'),
        (CLEAN.replace('vehicle', 'Arm'), 'two columns are called arm'),
        (CLEAN + 'new,2,1,2,iris,5,\n', 'duplicate trial'),
        (CLEAN.replace('new,2,0,2', 'new,3,0,2'), "'old' has: training_seed 2, episode_id 2"),
        (CLEAN + 'new,3', 'cut short'),
        (CLEAN.replace('x500,7', 'x,500,7'), 'line 3 has 8 cell(s)'),
        (CLEAN.replace('Low battery', '"Low battery'), 'line 7 cannot be read'),
        (CLEAN.encode('utf-16'), 'not UTF-8'),
        (CLEAN.splitlines()[0], 'no trials'),
        ('', 'empty'),
    ],
)
def test_refusals_name_the_cause(run, text, words):
    done = run(text)
    assert (done.code, done.out) == (2, '')
    assert words in done.err


def test_an_accent_is_the_same_however_it_is_stored(judge):
    text = CLEAN.replace('new', 'ne\u0301', 1).replace('new', 'n\xe9')
    assert list(judge(text)['arms']) == ['old', 'n\xe9']


def test_what_is_left_unread_is_said(run):
    text = CLEAN.replace('vehicle', 'drone').replace('new', '#2')
    unused, commented = run(text, '--json').json['notes']
    assert "'drone'" in unused
    assert '4 row(s)' in commented


@pytest.mark.parametrize(
    ('n', 'old', 'new', 'winner'),
    [
        (100, 50, 80, 'new'),
        (100, 80, 50, 'old'),
        (100, 50, 52, None),
        (19, 0, 19, None),
        (20, 0, 20, 'new'),
        (20, 10, 14, None),
    ],
)
def test_the_winner(judge, n, old, new, winner):
    found = judge(flown(n, old=old, new=new))
    assert (found['winner'], found['indicative']) == (winner, True)
    assert found['difference'] == pytest.approx((new - old) / n)


def test_arms_that_always_agree_are_not_proved_equal(judge):
    found = judge(flown(20, old=20, new=20))
    assert found['comparisons'][0]['bootstrap_ci95'] == [0, 0]
    assert found['ci95'][0] < -0.1 < 0.1 < found['ci95'][1]


@pytest.mark.parametrize(('control', 'winner'), [(79, None), (52, 'repair')])
def test_a_repair_must_beat_its_control(judge, control, winner):
    found = judge(flown(old=50, control=control, repair=80))
    assert (found['challenger'], found['difference'], found['winner']) == ('repair', 0.3, winner)


def test_one_arm_has_a_rate_and_no_verdict(judge):
    found = judge(flown(only=70))
    assert (found['arms']['only']['rate'], found['ci95'], found['winner']) == (0.7, None, None)


def test_environments_stay_apart_and_seeds_give_the_noise_floor(tmp_path):
    for arm, gains in (('old', (0, 0)), ('new', (8, -8))):
        rows = [
            f'{arm},{environment},{seed},{i},{int(i < 9 + seed + gain)}\n'
            for environment, gain in zip(('wall', 'open'), gains, strict=True)
            for seed in range(4)
            for i in range(20)
        ]
        header = 'arm,environment,training_seed,episode_id,success\n'
        (tmp_path / arm).write_text(header + ''.join(rows))
    found = wm_diag('trials', tmp_path / 'old', tmp_path / 'new', '--json').json['environments']
    assert (found['wall']['winner'], found['open']['winner']) == ('new', 'old')
    assert found['wall']['noise_floor']['range'] == pytest.approx(0.15)
    assert not found['wall']['indicative']


def test_an_episode_may_be_flown_on_several_vehicles(judge):
    text = 'arm,episode_id,success,vehicle\na,1,1,x\na,1,0,y\nb,1,1,y\nb,1,1,x\n'
    assert judge(text)['difference'] == 0.5


@pytest.mark.parametrize(
    ('old', 'new', 'd2', 'ranking', 'is_named'),
    [
        (60, 85, 0.1, ['new'], False),
        (60, 61, 0.1, ['new', 'old'], True),
        (60, 30, 0.1, ['old'], True),
        (60, 85, 0.5, ['new'], True),
        (60, 61, 0.29, ['new', 'old'], False),
        (100, 100, 0.1, ['new', 'old'], False),
        (0, 0, 0.1, [], True),
    ],
)
def test_success_admits_and_error_ranks(judge, audit, old, new, d2, ranking, is_named):
    found = judge(flown(old=old, new=new), audit('old', 0.3), audit('new', d2))
    assert found['ranking'] == ranking
    named = [(one['fault'], one['family']) for one in found['findings']]
    assert named == [('objective', 'decision')] * is_named


def test_too_few_trials_admit_nothing(judge, audit):
    found = judge(flown(10, old=9, new=2), audit('old', 0.3), audit('new', 0.1))
    assert (found['ranking'], found['findings'], found['arms']['old']['admitted']) == (
        None,
        [],
        None,
    )


def test_a_least_success_rate(judge, audit):
    options = audit('old', 0.3), audit('new', 0.1), '--min-success=0.55'
    assert judge(flown(old=60, new=61), *options)['ranking'] == []


def test_an_audit_can_be_given_to_an_arm(run, audit):
    option = audit('model', 0.3).replace('=', '=lr=3=', 1)
    found = run(flown(**{'lr': 5, 'lr=3': 5}), option, '--json').json
    assert found['open_loop']['lr=3']['model'] == 'model'
    assert found['notes'] == ['lr has no audit, and is not ranked.']


@pytest.mark.parametrize(
    ('name', 'changes', 'words'),
    [
        ('new', {'lead': 1.2}, "0.6 s for 'old' and 1.2 s for 'new'"),
        ('new', {'conditioning': 'planned'}, "'old' is executed and 'new' is planned"),
        ('new', {'level': 'stale', 'lead': 'long'}, 'not the report of an audit'),
        ('other', {}, 'ARM=FOLDER'),
    ],
)
def test_audits_that_do_not_compare(run, audit, name, changes, words):
    done = run(flown(old=5, new=5), audit('old', 0.3), audit(name, 0.1, **changes))
    assert done.code == 2
    assert words in done.err


def test_names_stay_text_and_results_are_kept(run, audit, tmp_path):
    text, options = flown(**{'old': 50, '[b]:x:[/]': 90}), ('--out', tmp_path / 'out')
    assert '[b]:x:[/] (only indicative)' in run(text, audit('old', 0.3), *options).out
    assert json.loads((tmp_path / 'out' / 'trials.json').read_text())['format'] == 1
    assert (run(text, *options).code, run(text, *options, '--force').code) == (2, 0)
