"""Make every run repeatable, and keep its traffic away from real vehicles and other runs."""

import contextlib
import os
import socket
from pathlib import Path

import pytest
from hypothesis import HealthCheck, configuration, settings

from support import GENERATED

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


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makemodule(
    module_path: Path, parent: pytest.Collector
) -> pytest.Module | None:
    """Show launch_testing only the launch tests: it fails on files that share a name."""
    if b'generate_test_description' in module_path.read_bytes():
        return None
    return pytest.Module.from_parent(parent, path=module_path)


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
