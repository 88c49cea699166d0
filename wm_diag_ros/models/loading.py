"""From what the user typed, or handed over, to a model."""

from __future__ import annotations

import ast
import difflib
import importlib
import importlib.util
import re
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

BUILT_IN: dict[str, Callable[..., Model]] = {
    'hold': lambda settings, dt=None: Hold(dt or settings.model.dt),
    'constant-velocity': lambda settings, dt=None: ConstantVelocity(dt or settings.model.dt),
    'physics': lambda settings, **own: Physics(settings, **{**settings.model.args, **own}),
}
_CALL = re.compile(r'([\w-]+|.+?:\w+)\s*(\(.*\))\s*', re.DOTALL)


def load_model(given: Any, settings: Settings, name: str = '') -> Model:
    """`given` is the text of `--model`, a path, a class or an object."""
    name = name or name_of(given)
    try:
        model: Any = _from_text(str(given), settings) if isinstance(given, str | Path) else given
        if isinstance(model, type):
            model = model(**settings.model.args)
        if is_torch_module(model):
            model.eval()  # it starts with dropout and batch statistics on
        check_attributes(model)
    except ModelError as error:
        raise InputError(f"The model '{name}' {error}.") from error
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot load the model '{name}': {describe_failure(error)}") from error
    return cast(Model, model)


def name_of(given: Any) -> str:
    """A text is its own name, and an object has that of its class."""
    is_text = isinstance(given, str | Path)
    return str(given) if is_text else getattr(given, '__name__', type(given).__name__)


def is_torch_module(model: Any) -> bool:
    """Told without importing torch."""
    return callable(getattr(model, 'eval', None)) and hasattr(model, 'training')


def _from_text(text: str, settings: Settings) -> Any:
    name, arguments, keywords = parsed(text)
    if built_in := BUILT_IN.get(name.lower().replace('_', '-')):
        return built_in(settings, *arguments, **keywords)
    if Path(text).is_file() and not text.endswith('.py'):
        from wm_diag_ros.models.fitted_file import load_fitted

        return load_fitted(Path(text))
    where, colon, attribute = name.rpartition(':')
    if not colon:
        nearest = difflib.get_close_matches(name, BUILT_IN, n=1)
        raise InputError(
            f"There is no model '{text}'. "
            + (f"Did you mean '{nearest[0]}'? " if nearest else '')
            + f'Name the class too, as in {text}:Name. ' * text.endswith('.py')
            + f'Use {", ".join(BUILT_IN)}, package.module:Name, file.py:Name, or a file from `fit`.'
        )
    shared = {} if arguments else settings.model.args
    return getattr(imported(where), attribute)(*arguments, **{**shared, **keywords})


def parsed(text: str) -> tuple[str, list[Any], dict[str, Any]]:
    """`Name(1, width=64)` as a name and its arguments. They are read, and never evaluated."""
    if not (found := _CALL.fullmatch(text)) or Path(text[:255]).is_file():
        return text, [], {}
    try:
        call: Any = ast.parse(f'f{found[2]}', mode='eval').body
        if not isinstance(call.func, ast.Name) or not all(one.arg for one in call.keywords):
            raise ValueError
        keywords = {one.arg: ast.literal_eval(one.value) for one in call.keywords}
        return found[1], [ast.literal_eval(one) for one in call.args], keywords
    except (SyntaxError, ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"The arguments in '{text}' are not plain values. Write numbers, lists and quoted "
            """text, and quote the whole for the shell: 'mine.py:Net(ckpt="a.pt", width=64)'."""
        ) from error


def imported(where: str) -> Any:
    """Afresh, and as Python would for a script there or for `python -m`, so its imports work."""
    path = Path(where).expanduser().resolve()
    is_file = path.suffix == '.py'
    folder = str(path.parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)
    if is_file:
        spec = importlib.util.spec_from_file_location(f'wm_diag_user_{path.stem}', path)
    else:
        spec = None if where == '__main__' else importlib.util.find_spec(where)
        is_plain = spec and str(spec.origin).endswith('.py') and not spec.submodule_search_locations
        if not is_plain or where.startswith('wm_diag_ros.'):
            return importlib.import_module(where)
    assert spec
    assert spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    vars(module)['__wm_diag_own__'] = True
    spec.loader.exec_module(module)
    return module
