"""Failures that any reader can meet, put in the user's terms."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wm_diag_ros.errors import InputError

_PIP_NAMES = {'yaml': 'PyYAML'}


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns a missing library or an unreadable file into an `InputError`."""
    try:
        yield
    except ModuleNotFoundError as error:
        library = (error.name or '').partition('.')[0]
        raise InputError(
            f'Reading {path} needs the Python package {library}. '
            f'Install it: pip install {_PIP_NAMES.get(library, library)}'
        ) from error
    except OSError as error:
        raise InputError(
            f'Cannot read {error.filename or path}: {error.strerror or error}. '
            'Check the path and its permissions.'
        ) from error
