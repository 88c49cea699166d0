"""Many recordings, each audited as if it were the only one."""

from __future__ import annotations

import random
import sys
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from wm_diag_ros.errors import InputError
from wm_diag_ros.models.checking import describe_failure
from wm_diag_ros.models.faults import with_faults
from wm_diag_ros.models.loading import load_model
from wm_diag_ros.models.runner import Runner
from wm_diag_ros.settings import Settings

Result = TypeVar('Result')


class Failure(NamedTuple):
    reason: str


Task = Callable[[Path], Result]
"""It travels to the workers, so it must pickle."""
Finished = Generator[tuple[int, Result | Failure], None, None]
"""Each recording's place in the list, and its result, as they come. Closing it ends the work."""


def attempt(task: Task[Result], path: Path) -> Result | Failure:
    try:
        return task(path)
    except InputError as error:
        return Failure(str(error))
    except MemoryError:
        return Failure('There is not enough memory for it. Lower --jobs.')
    except Exception as error:
        return Failure(f'The audit raised {describe_failure(error)}.')


def fresh_runners(names: Sequence[str], settings: Settings) -> list[Runner]:
    """Loaded anew and seeded, so that it cannot matter what this process audited before."""
    for name in names:
        _forget_module(name.rpartition(':')[0])
    had_torch = 'torch' in sys.modules
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002 - the generator that users' models may draw from
    if had_torch:
        sys.modules['torch'].manual_seed(0)
    runners = [
        Runner(name, with_faults(load_model(name, settings), settings))
        for name in dict.fromkeys(names)
    ]
    # Seeding only now would undo a seed that the model set for itself.
    return runners if had_torch or 'torch' not in sys.modules else fresh_runners(names, settings)


def _forget_module(name: str) -> None:
    """So that `module:Name` starts afresh, as `file.py:Name` does."""
    source = getattr(sys.modules.get(name), '__file__', None) or ''
    is_plain = source.endswith('.py') and not source.endswith('__init__.py')
    if is_plain and not name.startswith('wm_diag_ros.'):
        del sys.modules[name]
