import pytest

from support import REPOSITORY
from wm_diag_ros.errors import InputError
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.files import load_settings
from wm_diag_ros.settings.keys import from_keys, known_keys, to_keys

EXPECTED = from_keys({'horizon': 20, 'limits.d2.warn': 0.001, 'state.frame': 'ned'})
BODY = 'horizon: 20\nlimits: {d2: {warn: 1e-3}}\nstate.frame: ned\n'


def indented(text, spaces):
    return ''.join(' ' * spaces + line for line in text.splitlines(keepends=True))


def load(tmp_path, text, *assignments):
    (tmp_path / 's.yaml').write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_settings(tmp_path / 's.yaml', assignments)


@pytest.mark.parametrize(
    'text',
    [
        BODY,
        BODY.replace('\n', '\r\n').encode('utf-8-sig'),
        BODY.encode('utf-16'),
        'Horizon: 20.0\nLIMITS:\n  D2:\n    warn: "0.001"\n\nstate:\n  frame: NED\ntarget:\n',
        '/**:\n  ros__parameters:\n    use_sim_time: true\n' + indented(BODY, 4),
        '/uav1:\n  monitor:\n    ros__parameters:\n' + indented(BODY, 6),
        '/**:\n  ros__parameters: {horizon: 5}\n'
        'mpc:\n  ros__parameters: {horizon: 99}\n'
        'monitor:\n  ros__parameters:\n' + indented(BODY, 4),
    ],
)
def test_a_file_as_people_write_it(tmp_path, text):
    assert load(tmp_path, text) == EXPECTED


@pytest.mark.parametrize(
    ('text', 'words'),
    [
        ('limits: {d2: {warning: 1}}', "nearest is 'limits.d2.warn'"),
        ('limits: {d2: 1}', 'limits.d2'),
        ('horizon: 2.5', 'a whole number from 1 to 2000'),
        ('window: 0,5', 'decimal point'),
        ('window: .nan', 'from 1 to 3600'),
        ('state: {frame: up}', 'auto, enu, ned'),
        ('horizon: 10\nhorizon: 20', 'both 10 and 20'),
        ('limits: {d2: {warn: 2, error: 1}}', 'Swap them'),
        ('horizon: [1', 'not valid YAML'),
        ('', 'holds no settings'),
        ('just words', 'holds no settings'),
        ('mpc: {ros__parameters: {horizon: 99}}', 'only for mpc'),
        (
            '/**: {ros__parameters: {use_sim_time: true}}\nmine: {ros__parameters: {horizon: 9}}',
            'only for mine.*renamed',
        ),
        ('a: &a {b: *a}', 'not valid YAML'),
    ],
)
def test_a_mistake_is_named(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        load(tmp_path, text)


@pytest.mark.parametrize('ours', ['/**', 'monitor', '/**/prober', '/uav1/model'])
def test_another_nodes_section_is_skipped_and_named_if_its_keys_look_like_ours(
    tmp_path, caplog, ours
):
    text = (
        f'{ours}: {{ros__parameters: {{window: 5}}}}\n'
        'mpc: {ros__parameters: {horizon: 99}}\n'
        'camera: {ros__parameters: {exposure: 3}}\n'
    )
    assert load(tmp_path, text) == from_keys({'window': 5})
    (warning,) = caplog.messages
    assert 'mpc is skipped, though it sets horizon' in warning


def test_loading_runs_no_code(tmp_path):
    text = f'model: {{name: !!python/object/apply:os.mkdir ["{tmp_path}/made"]}}'
    with pytest.raises(InputError):
        load(tmp_path, text)
    assert not (tmp_path / 'made').exists()


def test_assignments_win_and_arguments_keep_their_types(tmp_path):
    assignments = (
        'horizon:=7',
        'model.args.Rate=1e-3',
        'model.args.tag="5"',
        'command.columns=[x,y]',
    )
    settings = load(tmp_path, BODY, *assignments)
    assert (settings.horizon, settings.command.columns) == (7, ('x', 'y'))
    assert settings.model.args == {'Rate': 0.001, 'tag': '5'}


def test_the_settings_in_a_report_can_be_read_back():
    assert from_keys(to_keys(EXPECTED)) == EXPECTED


@pytest.mark.parametrize('name', ['monitor.yaml', 'px4.yaml'])
def test_the_shipped_files_show_the_true_defaults(name):
    assert load_settings(REPOSITORY / 'config' / name) == Settings()


def test_every_setting_is_documented():
    page = (REPOSITORY / 'docs' / 'settings.md').read_text()
    keys = [key for key in known_keys() if not key.startswith('limits.d') or '.d2.' in key]
    assert [key for key in keys if f'`{key}`' not in page] == []
