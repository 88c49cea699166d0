"""The packaged flight, and recordings that are too large to keep in the repository."""

import os
from pathlib import Path

import pytest

from support import REPOSITORY

PX4_FLIGHT = REPOSITORY / 'wm_diag_ros' / 'data' / 'px4_flight.mcap'


def shared_data(relative: str | Path) -> Path:
    """Return a path in the test data folder, or skip the test (or module) if it is absent."""
    folder = os.environ.get('WM_DIAG_TEST_DATA') or REPOSITORY.parent / 'shared' / 'data'
    path = Path(folder).resolve() / relative
    if not path.exists():
        pytest.skip(
            f'no test data at {path}; WM_DIAG_TEST_DATA names another folder',
            allow_module_level=True,
        )
    return path


def sitl_flight(name: str) -> Path:
    """Return one of the simulated PX4 flights. `velocity_sines` is packaged, so it never skips."""
    return PX4_FLIGHT if name == 'velocity_sines' else shared_data(f'px4_sitl/{name}')
