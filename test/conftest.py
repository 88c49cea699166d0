"""Make every run repeatable, and keep its traffic away from real vehicles and other runs."""

from __future__ import annotations

import contextlib
import logging
import os
import socket
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, configuration, settings

# Humble's pytest 6.2 has no `pythonpath` option.
sys.path.insert(0, str(Path(__file__).parent))

from support import GENERATED
from support.libraries import SkipWhatIsMissing

# Higher domains use ports that Linux also hands out at random; 0 is everybody's default.
DOMAINS = range(1, 102)

configuration.set_hypothesis_home_dir(GENERATED / 'cache' / 'hypothesis')
settings.register_profile(
    'repeatable',
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile('repeatable')


def pytest_configure(config: pytest.Config) -> None:
    if not os.environ.get('WM_DIAG_TEST_STRICT'):
        config.pluginmanager.register(SkipWhatIsMissing())
    # launch_testing's plugin has installed a class whose records never reach `caplog`.
    logging.setLoggerClass(logging.Logger)
    os.environ['ROS_DOMAIN_ID'] = str(_claim_domain(config))
    os.environ['ROS_AUTOMATIC_DISCOVERY_RANGE'] = 'LOCALHOST'
    if os.environ.get('ROS_DISTRO') == 'humble':
        # Later releases warn about this one.
        os.environ['ROS_LOCALHOST_ONLY'] = '1'
    for name in ('ROS_STATIC_PEERS', 'ROS_DISCOVERY_SERVER'):
        os.environ.pop(name, None)
    os.environ['GZ_IP'] = '127.0.0.1'
    # Humble's messages always check the types of their fields; later ones only on request.
    os.environ['ROS_PYTHON_CHECK_FIELDS'] = '1'
    os.environ.setdefault('ROS_LOG_DIR', str(GENERATED / 'ros-log'))


# Show launch_testing only the launch tests: it fails on files that share a name.
if pytest.__version__.startswith('6.'):

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makemodule(path, parent):
        return None if _launches(path) else pytest.Module.from_parent(parent, fspath=path)

else:

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makemodule(module_path, parent):
        if _launches(module_path):
            return None
        return pytest.Module.from_parent(parent, path=module_path)


def _launches(file: os.PathLike) -> bool:
    return b'generate_test_description' in Path(file).read_bytes()


def _claim_domain(config: pytest.Config) -> int:
    """Hold a domain for this run, by a socket name that the kernel frees however the run ends."""
    first = os.getpid() % len(DOMAINS)
    claim = socket.socket(socket.AF_UNIX)
    config.add_cleanup(claim.close)
    for domain in (*DOMAINS[first:], *DOMAINS[:first]):
        with contextlib.suppress(OSError):
            claim.bind(f'\0wm_diag_ros-test-domain-{domain}')
            return domain
    # Only Linux has such names.
    return DOMAINS[first]
