"""The file that `fit` writes: NumPy arrays in a zip. Nothing in it is ever run."""

from __future__ import annotations

import importlib.util
import os
import tempfile
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wm_diag_ros.errors import InputError
from wm_diag_ros.models.checking import ModelError, check_attributes

if TYPE_CHECKING:
    from wm_diag_ros.models.learned import Learned

FORMAT = 1
HISTORY = 16
_MAX_BYTES = 50_000_000


def require_torch() -> None:
    if importlib.util.find_spec('torch') is None:
        raise InputError('Learned models need torch. In the checkout: pip install ".[torch]"')


def save_fitted(model: Learned, path: Path) -> None:
    arrays: dict[str, Any] = {name: one.numpy() for name, one in model.weights.items()}
    arrays.update(wm_diag_format=FORMAT, dt=model.dt, action_space=model.action_space)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix='.unfinished-', dir=path.parent) as scratch:
            with Path(scratch, 'model').open('wb') as stream:
                np.savez(stream, **arrays)
                stream.flush()
                os.fsync(stream.fileno())
            Path(scratch, 'model').replace(path)
    except OSError as error:
        raise InputError(f'Cannot write {path}: {error.strerror}.') from error


def load_fitted(path: Path) -> Learned:
    foreign = f'{path} is not a model written by `wm-diag fit`'
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_BYTES:
                raise ValueError('it is too large')
        with np.load(path, allow_pickle=False) as stored:
            version = int(stored['wm_diag_format'])
            if version > FORMAT:
                raise InputError(f'{path} has format {version}, of a later release. Upgrade.')
            arrays = dict(stored)
        require_torch()
        import torch

        from wm_diag_ros.models.learned import Learned, weight_shapes

        weights = {}
        for name, shape in weight_shapes(len(arrays['command_mean'])).items():
            weights[name] = torch.from_numpy(arrays[name].astype(np.float32).reshape(shape))
        space: Any = str(arrays['action_space'])
        model = Learned(float(arrays['dt']), space, weights)
        check_attributes(model)
    except (
        zipfile.BadZipFile,
        OSError,
        EOFError,
        KeyError,
        TypeError,
        ValueError,
        ModelError,
    ) as error:
        raise InputError(
            f'{foreign} ({error}). For your own weights, write a class that loads them, and give '
            'it as file.py:Name.'
        ) from error
    return model
