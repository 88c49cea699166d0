"""The file that `fit` writes: NumPy arrays in a zip. Nothing in it is ever run."""

from __future__ import annotations

import importlib.util
import io
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wm_diag_ros.errors import InputError
from wm_diag_ros.models.checking import check_attributes

if TYPE_CHECKING:
    from wm_diag_ros.models.learned import Learned

FORMAT = 1
_MAX_BYTES = 50_000_000
_FOREIGN = {
    **dict.fromkeys(('.pt', '.pth', '.ckpt'), 'a PyTorch checkpoint'),
    '.onnx': 'an ONNX model',
    '.safetensors': 'a safetensors file',
    '.pkl': 'a Python pickle',
}


def require_torch() -> None:
    """Says what to install if torch is missing, without the seconds that importing it takes."""
    if importlib.util.find_spec('torch') is None:
        raise InputError('Learned models need torch. In the checkout: pip install ".[torch]"')


def fitted_bytes(model: Learned) -> bytes:
    """The content of the model's file."""
    arrays: dict[str, Any] = {name: one.numpy() for name, one in model.weights.items()}
    arrays.update(wm_diag_format=FORMAT, dt=model.dt, action_space=model.action_space)
    np.savez(stream := io.BytesIO(), **arrays)
    return stream.getvalue()


def load_fitted(path: Path) -> Learned:
    """The model in a file from `fit`. Raises `InputError` if the file is foreign or damaged."""
    try:
        return _model(_arrays(path))
    except InputError:
        raise
    except Exception as error:  # zipfile and NumPy raise a dozen kinds on a damaged file
        if kind := _FOREIGN.get(path.suffix.lower()):
            raise InputError(
                f'{path} is {kind}, by its name, and no whole model from `wm-diag fit`. Such a '
                'file does not say what its inputs and outputs mean. Write a class that loads it '
                f"""(see docs/models.md), and give that: 'mine.py:Net("{path}")'."""
            ) from error
        cause = f'it lacks {error}' if isinstance(error, KeyError) else error
        raise InputError(
            f'{path} is damaged, or is not a model written by `wm-diag fit` ({cause}). Copy or fit '
            'it again. For your own weights, write a class that loads them, and give it as '
            'file.py:Name.'
        ) from error


def _arrays(path: Path) -> dict[str, Any]:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MAX_BYTES:
            raise ValueError(f'it unpacks to over {_MAX_BYTES:,} bytes')
        # NumPy reads only as far as a header says, so a damaged one could escape the checksum.
        if damaged := archive.testzip():
            raise ValueError(f'{damaged} fails its checksum')
    with np.load(path, allow_pickle=False) as stored:
        arrays = dict(stored)
    if (version := int(arrays['wm_diag_format'])) > FORMAT:
        raise InputError(f'{path} has format {version}, of a later release. Upgrade.')
    return arrays


def _model(arrays: dict[str, Any]) -> Learned:
    require_torch()
    import torch

    from wm_diag_ros.models.learned import Learned, weight_shapes

    weights = {}
    for name, shape in weight_shapes(len(arrays['command_mean'])).items():
        array = arrays[name].astype(np.float32, casting='same_kind')
        if array.shape != shape or not np.isfinite(array).all():
            raise ValueError(f'{name} is not {shape} finite numbers')
        weights[name] = torch.from_numpy(array)
    if not (weights['command_scale'] > 0).all():
        raise ValueError('command_scale is not positive')
    space: Any = str(arrays['action_space'])
    model = Learned(float(arrays['dt']), space, weights)
    check_attributes(model)
    return model
