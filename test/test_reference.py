"""The manual names every command, option, public name, topic, JSON key and rule."""

import dataclasses
import re

import pytest

import wm_diag_ros as wm
from support import REPOSITORY
from wm_diag_ros import models
from wm_diag_ros.cli.main import wm_diag
from wm_diag_ros.diagnosis.result import Report
from wm_diag_ros.diagnosis.wording import all_codes
from wm_diag_ros.pipeline.info import Info
from wm_diag_ros.probes.probe import SOURCES
from wm_diag_ros.studies.compare.result import Comparison
from wm_diag_ros.studies.latent.result import Figures
from wm_diag_ros.studies.trials.result import TrialsResult

PAGE = (REPOSITORY / 'docs' / 'reference.md').read_text(encoding='utf-8')


def section(title):
    return re.search(rf'^#+ {title}\n(.*?)(?=^#|\Z)', PAGE, re.DOTALL | re.MULTILINE)[1]


def row(name):
    return re.search(rf'^\| `{name}[` ].*', PAGE, re.MULTILINE)[0]


def absent(names, text):
    """Those that begin no piece of code in the text."""
    pieces = re.sub(r'```.*?```', '', text, flags=re.DOTALL).split('`')[1::2]
    quoted = {re.match(r'[\w~/-]*', piece)[0] for piece in pieces}
    return sorted(set(names) - quoted)


def absent_keys(keys, text):
    return absent(set(keys) - {'format', 'version'}, text)


@pytest.mark.parametrize('name', wm_diag.commands)
def test_each_command_is_listed_with_exactly_its_options(name):
    options = {one for param in wm_diag.commands[name].params for one in param.opts}
    shared = set(re.findall(r'--[\w-]+', re.search(r'All take .*?\n\n', PAGE, re.DOTALL)[0]))
    own = {one for one in options if one.startswith('--')} - shared
    assert set(re.findall(r'--[\w-]+', row(name))) == own


def test_every_public_name_is_listed():
    assert absent([*wm.__all__, *models.__all__], section('Python')) == []


def test_the_example_prints_what_is_shown(tmp_path, monkeypatch, capsys):
    code, shown = re.findall(r'```\w+\n(.*?)```', section('Python'), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(code, names)
    assert capsys.readouterr().out == shown
    assert '<svg' in names['result']._repr_html_()
    assert '| coasting |' in (tmp_path / 'ranking.md').read_text(encoding='utf-8')


def test_every_topic_and_service_is_listed():
    source = ''.join(x.read_text() for x in (REPOSITORY / 'wm_diag_ros' / 'nodes').glob('*.py'))
    made = re.findall(r"(?:create_publisher|create_service|Outlet)\([\w, ]+, f?'([^']+)'", source)
    names = {name.replace('{token}', 'MODEL').replace('{name}', 'PROBE') for name in made}
    assert {'~/summary', '~/details', 'world_model/rollout'} <= names
    assert absent(names, section('Topics')) == []


def test_every_key_of_an_audit_is_listed():
    report = wm.audit('example:px4', 'hold').to_dict()
    assert report.keys() == {one.name for one in dataclasses.fields(Report)}
    assert absent_keys([*report, *report['models']['hold']], section('`report.json`')) == []


def test_every_key_of_a_probe_and_a_flight_is_listed():
    probed = wm.probe('physics', settings={'horizon': 6, 'model.dt': 0.1}).to_dict()
    figures = [re.sub('^gain_.*', 'gain_', key) for one in probed['probes'].values() for key in one]
    assert absent_keys([*probed, *figures, *SOURCES], section('`probes.json`')) == []
    flown = wm.fly('constant-velocity', tasks='reach', episodes=1)
    assert absent_keys(flown.to_dict(), row('fly.json')) == []


@pytest.mark.parametrize(
    ('file', 'kind'),
    [('info', Info), ('compare', Comparison), ('trials', TrialsResult), ('latent', Figures)],
)
def test_every_key_of_the_other_results_is_listed(file, kind):
    assert absent_keys([one.name for one in dataclasses.fields(kind)], row(f'{file}.json')) == []


def test_every_rule_is_explained():
    page = (REPOSITORY / 'docs' / 'methods.md').read_text(encoding='utf-8')
    codes = [code for code in all_codes() if not re.search(r'^limits\.|_outliers$', code)]
    assert absent(codes, page.partition('## The rules')[2].partition('### Bounds')[0]) == []
