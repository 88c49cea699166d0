"""What a user's model shares with the process: random generators, modules and the folder."""

from __future__ import annotations

import contextlib
import os
import random
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from wm_diag_ros.models.loading import is_torch_module

# ruff: noqa: NPY002 - users' models may draw from NumPy's global generator


def seed_generators() -> None:
    """So that a model that draws from a global generator gives the same on every run."""
    random.seed(0)
    np.random.seed(0)
    for generator in _torch_generators():
        generator.manual_seed(0)


def _torch_generators() -> list[Any]:
    """`torch.manual_seed` would also queue a seed for devices not yet in use, past undoing."""
    torch = sys.modules.get('torch')
    return [torch.default_generator, *torch.cuda.default_generators] if torch else []


@contextlib.contextmanager
def leaving_no_trace(models: Iterable[Any]) -> Iterator[None]:
    """Puts back whatever loading, seeding and running these models changes."""
    with contextlib.ExitStack() as undo:
        undo.callback(os.chdir, Path.cwd())
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        for generator in _torch_generators():
            undo.callback(generator.set_state, generator.get_state())
        for model in filter(is_torch_module, models):
            for module in getattr(model, 'modules', lambda model=model: [model])():
                undo.callback(setattr, module, 'training', module.training)
        undo.callback(_restore_imports, list(sys.path), dict(sys.modules))
        yield


def _restore_imports(path: list[str], modules: dict[str, Any]) -> None:
    """The model's own files go. Libraries stay, since few survive a second import."""
    added = tuple(os.path.join(folder, '') for folder in sys.path if folder not in path)  # noqa: PTH118
    sys.path[:] = path
    for name, module in list(sys.modules.items()):
        if modules.get(name) is module:
            continue
        attributes = getattr(module, '__dict__', {})
        file = str(attributes.get('__file__'))
        beside = file.startswith(added) and file.endswith('.py') and '-packages' not in file
        if '__wm_diag_own__' in attributes or (beside and not name.startswith('wm_diag_ros.')):
            del sys.modules[name]
            sys.modules.update({name: modules[name]} if name in modules else {})
