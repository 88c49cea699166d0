"""These tests run under `make test-gazebo` alone."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope='session')
def gazebo_python():
    """The Python that has Gazebo's bindings."""
    if 'WM_DIAG_GAZEBO' not in os.environ:
        pytest.skip('needs Gazebo, which `make test-gazebo` installs')
    return Path(os.environ['WM_DIAG_GAZEBO'], 'bin', 'python')


@pytest.fixture(scope='session')
def gazebo_env(gazebo_python, tmp_path_factory):
    """Apart from any other Gazebo. GZ_IP is already loopback."""
    return {
        **os.environ,
        'GZ_PARTITION': f'wm_diag_ros-test-{os.getpid()}',
        'GZ_HOMEDIR': str(tmp_path_factory.mktemp('gazebo-home')),
    }
