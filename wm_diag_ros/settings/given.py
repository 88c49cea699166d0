"""Settings as a caller of the Python API gives them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wm_diag_ros.errors import InputError
from wm_diag_ros.settings.files import read_keys
from wm_diag_ros.settings.keys import to_keys
from wm_diag_ros.settings.schema import Settings

Given = Mapping[str, Any] | str | os.PathLike[str] | Settings | None
"""Dotted keys or nested dictionaries, or the path of a settings file."""


def as_keys(given: Given) -> dict[str, Any]:
    """The settings that it changes, as dotted keys."""
    if isinstance(given, str | os.PathLike):
        return read_keys(Path(given).expanduser())
    if isinstance(given, Settings):
        defaults = to_keys(Settings())
        return {k: v for k, v in to_keys(given).items() if k not in defaults or v != defaults[k]}
    if not isinstance(given, Mapping | None):
        raise InputError("Give the settings as in {'horizon': 50}, or the path of a file.")
    keys = {}
    for key, value in (given or {}).items():
        if isinstance(value, Mapping):
            keys.update({f'{key}.{inner}': one for inner, one in as_keys(value).items()})
        else:
            keys[str(key)] = value.tolist() if hasattr(value, 'tolist') else value
    return keys
