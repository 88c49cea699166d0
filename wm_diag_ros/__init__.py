"""Tells whether a drone's world model is usable, where it fails, and whether a fix helped.

import wm_diag_ros as wm

print(wm.audit('example:px4', 'physics'))
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wm_diag_ros.errors import InputError
from wm_diag_ros.version import VERSION as __version__  # noqa: N811

if TYPE_CHECKING:
    from wm_diag_ros.api.audit import AuditResult, audit
    from wm_diag_ros.api.compare import CompareResult, compare
    from wm_diag_ros.api.fly import FlyResult, fly
    from wm_diag_ros.api.latent import LatentResult, latent
    from wm_diag_ros.api.load import Flight, load
    from wm_diag_ros.api.probe import ProbeResult, probe
    from wm_diag_ros.api.score import score

__all__ = [
    'AuditResult',
    'CompareResult',
    'Flight',
    'FlyResult',
    'InputError',
    'LatentResult',
    'ProbeResult',
    '__version__',
    'audit',
    'compare',
    'fly',
    'latent',
    'load',
    'probe',
    'score',
]


def __getattr__(name: str) -> Any:
    # The API is imported on first use, so the nodes and the messages start no slower for it.
    if name not in __all__:
        raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
    module = 'load' if name == 'Flight' else name.removesuffix('Result').lower()
    return getattr(import_module(f'wm_diag_ros.api.{module}'), name)


def __dir__() -> list[str]:
    return __all__
