"""`latent`, and its result."""

from __future__ import annotations

import numbers
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wm_diag_ros.diagnosis.issues import Level
from wm_diag_ros.errors import InputError
from wm_diag_ros.report.result import Result
from wm_diag_ros.studies.latent.archive import NAMES, Source
from wm_diag_ros.studies.latent.dataset import load_dataset
from wm_diag_ros.studies.latent.evaluation import evaluate
from wm_diag_ros.studies.latent.normalisation import Normalisation, read_normalisation
from wm_diag_ros.studies.latent.result import RESULT_FILE, Evaluation

if TYPE_CHECKING:
    from rich.console import Console

Archive = str | os.PathLike[str] | Mapping[str, Any]


class LatentResult(Result):
    """What `latent` finds. It prints as `wm-diag latent` does."""

    files = (RESULT_FILE,)

    def __init__(self, found: Evaluation) -> None:
        super().__init__(found.report())
        self._found = found

    @property
    def level(self) -> Level:
        """`ok`, `warn` or `error`; `stale` if the predictions could not be judged."""
        return self._found.level

    @property
    def curves(self) -> dict[str, list[float]]:
        """Each figure by step, from step 1 on. Transitions have one step."""
        return self._found.curves()

    def show(self, console: Console) -> None:
        """Prints it on this rich console."""
        from wm_diag_ros.studies.latent.text import show_latent

        show_latent(console, self._found)

    def _picture(self) -> str:
        from wm_diag_ros.studies.latent.text import step_sketch

        return step_sketch(self._found)


def latent(
    archive: Archive | Sequence[Archive] = (),
    *,
    normalisation: LatentResult | str | os.PathLike[str] | None = None,
    seed: int = 0,
    float32: bool = False,
    progress: Callable[[int, int], None] | None = None,
    **arrays: Any,
) -> LatentResult:
    """Splits a latent model's error into what its encoder loses and what predicting adds.

    Args:
        archive: The path of an .npz file, a dictionary of arrays, or a list of them that hold
            different arrays of one model.
        normalisation: An earlier result, or its folder, on whose scale to measure.
        seed: For the decoder's weights and batches.
        float32: Fit the decoder in float32 even where bfloat16 is quicker.
        progress: Called now and then with the work done and its total.
        **arrays: Arrays or tensors, by the names in docs/latent.md, beside those of `archive`.

    Returns:
        The result.

    Raises:
        InputError: If the arrays do not fit together or the splits leak, or without torch.
    """
    if unknown := [name for name in arrays if name not in NAMES]:
        raise InputError(f'latent takes no {unknown[0]!r}. Its arrays are {", ".join(NAMES)}.')
    if not isinstance(seed, numbers.Integral) or not 0 <= seed < 2**32:
        raise InputError(f'seed is {seed!r}. Give a whole number from 0 to {2**32 - 1}.')
    if not isinstance(normalisation, LatentResult | str | os.PathLike | None):
        raise InputError('normalisation must be an earlier result of latent, or its folder.')
    archives = list(archive) if isinstance(archive, list | tuple) else [archive]
    data = load_dataset([_source(one) for one in (*archives, arrays)])
    scale = Normalisation.of(data)
    if isinstance(normalisation, LatentResult):
        scale = read_normalisation(normalisation.to_dict(), scale)
    elif normalisation is not None:
        scale = read_normalisation(Path(normalisation), scale)
    tell = progress or (lambda done, total: None)
    return LatentResult(evaluate(data, scale, int(seed), tell, float32=float32))


def _source(given: object) -> Source:
    if isinstance(given, str | os.PathLike):
        return Path(given)
    if isinstance(given, Mapping):
        return {name: value for name, value in given.items() if value is not None}
    raise InputError(
        f'The archive is of the type {type(given).__name__}. Give the path of an .npz file, or '
        'name each array: latent(state=..., latent=..., ...).'
    )
