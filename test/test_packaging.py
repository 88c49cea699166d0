"""The package as a user installs it: away from the checkout, with no ROS and no torch."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
import xml.etree.ElementTree as ET
import zipfile
from pathlib import Path

import pytest

from support import REPOSITORY
from support.libraries import PIP_ONLY
from wm_diag_ros.version import VERSION

needs_git = pytest.mark.skipif(
    not (shutil.which('git') and (REPOSITORY / '.git').exists()), reason='needs a git checkout'
)


def run(*command: str | Path, cwd: Path, env: dict[str, str]) -> str:
    done = subprocess.run(
        command, cwd=cwd, env=env, capture_output=True, text=True, timeout=600, check=False
    )
    assert done.returncode == 0, f'{command}\n{done.stdout}\n{done.stderr}'
    return done.stdout


class Venv:
    """A new virtual environment that sees nothing of the one that runs the tests."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        run(sys.executable, '-m', 'venv', folder, cwd=folder, env=dict(os.environ))

    def pip(self, *args: str | Path) -> None:
        # pip keeps the rest, for the user's index, proxy and certificates.
        leaks = ('PYTHONPATH', 'LD_LIBRARY_PATH', 'VIRTUAL_ENV')
        env = {name: value for name, value in os.environ.items() if name not in leaks}
        run(self.folder / 'bin' / 'pip', *args, cwd=self.folder, env=env)

    def run(self, program: str, *args: str | Path) -> str:
        env = {'PATH': os.defpath, 'HOME': str(self.folder)}
        return run(self.folder / 'bin' / program, *args, cwd=self.folder, env=env)

    def can_import(self, module: str) -> bool:
        code = f'import importlib.util; print(importlib.util.find_spec({module!r}) is not None)'
        return self.run('python', '-c', code).strip() == 'True'


@pytest.fixture(scope='module')
def venv(tmp_path_factory: pytest.TempPathFactory) -> Venv:
    return Venv(tmp_path_factory.mktemp('venv'))


@pytest.fixture(scope='module')
def checkout(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The work tree as a repository of its own, so that uncommitted work is tested too."""
    copy = tmp_path_factory.mktemp('checkout')
    # A git hook's variables would point git back at the real repository.
    env = {name: value for name, value in os.environ.items() if not name.startswith('GIT_')}
    names = run('git', 'ls-files', '-zco', '--exclude-standard', cwd=REPOSITORY, env=env)
    for name in names.split('\0'):
        if (REPOSITORY / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, copy / name)
    env['GIT_CONFIG_GLOBAL'] = os.devnull
    identity = ('-c', 'user.name=test', '-c', 'user.email=test@example.com')
    for args in (('init',), ('add', '.'), (*identity, 'commit', '--message', 'Copy')):
        run('git', *args, cwd=copy, env=env)
    return copy


@pytest.fixture(scope='module')
def wheel(venv: Venv, checkout: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp('wheel')
    venv.pip('wheel', '--no-deps', '--wheel-dir', folder, checkout)
    return next(folder.glob('*.whl'))


def test_package_xml_has_the_version():
    assert ET.parse(REPOSITORY / 'package.xml').findtext('version') == VERSION


def test_only_what_fails_for_want_of_a_library_is_skipped(tmp_path):
    files = {
        'conftest.py': """
            from support.libraries import SkipWhatIsMissing
            def pytest_configure(config):
                config.pluginmanager.register(SkipWhatIsMissing(['absent', 'json']))
        """,
        'test_at_import.py': 'import absent.part',
        'test_later.py': """
            import importlib.util, subprocess, sys
            def test_skips_here():
                assert importlib.util.find_spec('absent')
            def test_skips_in_a_child():
                command = [sys.executable, '-c', 'import absent']
                subprocess.run(command, capture_output=True, check=True)
            def test_passes_without_it():
                assert not importlib.util.find_spec('absent')
            def test_fails_by_itself():
                raise ValueError('pip install json')
            def test_fails_for_another_library():
                import unlisted
        """,
    }
    for name, text in files.items():
        (tmp_path / name).write_text(textwrap.dedent(text))
    env = {'PYTHONPATH': str(REPOSITORY / 'test'), 'PYTEST_DISABLE_PLUGIN_AUTOLOAD': '1'}
    done = subprocess.run(
        [sys.executable, '-m', 'pytest', '-rs'],
        cwd=tmp_path,
        env={**os.environ, 'PYTEST_ADDOPTS': '', **env},
        capture_output=True,
        text=True,
        check=False,
    )
    assert '2 failed, 1 passed, 3 skipped' in done.stdout
    assert 'needs what rosdep lacks: pip install absent' in done.stdout


def test_every_conftest_loads_without_what_rosdep_lacks():
    files = [str(file) for file in (REPOSITORY / 'test').rglob('conftest.py')]
    code = (
        f'import runpy, sys; sys.modules.update(dict.fromkeys({PIP_ONLY})); '
        f'[runpy.run_path(file) for file in {files}]'
    )
    run(sys.executable, '-c', code, cwd=REPOSITORY, env=dict(os.environ))


@needs_git
def test_wheel_holds_the_python_package_and_nothing_else(wheel, checkout):
    files = (path for path in (checkout / 'wm_diag_ros').rglob('*') if path.is_file())
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if '.dist-info/' not in name}
    assert packed == {path.relative_to(checkout).as_posix() for path in files}
    assert wheel.name == f'wm_diag_ros-{VERSION}-py3-none-any.whl'


@needs_git
@pytest.mark.parametrize('source', ['wheel', 'git'])
def test_installed_audit_needs_no_ros_and_no_torch(source, venv, wheel, checkout):
    # The two installs share their dependencies, which take most of the time.
    venv.pip('uninstall', '--yes', 'wm_diag_ros')
    assert not venv.can_import('wm_diag_ros')
    venv.pip('install', '--no-compile', wheel if source == 'wheel' else f'git+{checkout.as_uri()}')
    assert venv.can_import('wm_diag_ros')
    assert not venv.can_import('rclpy')
    assert not venv.can_import('torch')

    (recording,) = venv.folder.glob('lib/*/site-packages/wm_diag_ros/data/px4_flight.mcap')
    output = venv.run('wm-diag', 'audit', recording, '--model', 'constant-velocity', '--json')

    d2 = json.loads(output)['models']['constant-velocity']['d2']['value']
    assert d2 == pytest.approx(0.2237, rel=0.02)
