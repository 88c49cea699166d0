"""From what the user typed to a model."""

from __future__ import annotations

import difflib
import importlib
import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

from wm_diag_ros.errors import InputError
from wm_diag_ros.models.baselines import ConstantVelocity, Hold
from wm_diag_ros.models.checking import ModelError, check_attributes, describe_failure
from wm_diag_ros.models.interface import Model
from wm_diag_ros.models.physics import Physics
from wm_diag_ros.settings import Settings

BUILT_IN: dict[str, Callable[[Settings], Model]] = {
    'hold': lambda settings: Hold(settings.model.dt),
    'constant-velocity': lambda settings: ConstantVelocity(settings.model.dt),
    'physics': lambda settings: Physics(settings, **settings.model.args),
}


def load_model(name: str, settings: Settings) -> Model:
    built_in = BUILT_IN.get(name.lower().replace('_', '-'))
    if not built_in and Path(name).is_file() and not name.endswith('.py'):
        from wm_diag_ros.models.fitted_file import load_fitted

        return load_fitted(Path(name))
    where, colon, attribute = name.rpartition(':')
    if not (colon or built_in):
        nearest = difflib.get_close_matches(name, BUILT_IN, n=1)
        raise InputError(
            f"There is no model '{name}'. "
            + (f"Did you mean '{nearest[0]}'? " if nearest else '')
            + f'Use {", ".join(BUILT_IN)}, package.module:Name, file.py:Name, or a file from `fit`.'
        )
    try:
        model: Any = (
            built_in(settings)
            if built_in
            else getattr(_import(where), attribute)(**settings.model.args)
        )
        if callable(getattr(model, 'eval', None)) and hasattr(model, 'training'):
            model.eval()  # a torch module starts with dropout and batch statistics on
        check_attributes(model)
    except ModelError as error:
        raise InputError(f"The model '{name}' {error}.") from error
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot load the model '{name}': {describe_failure(error)}") from error
    return cast(Model, model)


def _import(where: str) -> Any:
    """As Python would for a script there, or for `python -m`, so that its own imports work."""
    path = Path(where).expanduser().resolve()
    is_file = path.suffix == '.py'
    folder = str(path.parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)
    if not is_file:
        return importlib.import_module(where)
    spec = importlib.util.spec_from_file_location(f'wm_diag_user_{path.stem}', path)
    assert spec
    assert spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
