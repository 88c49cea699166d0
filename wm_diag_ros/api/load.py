"""`load`, and what the other calls take for a flight or a model."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

from wm_diag_ros.errors import InputError
from wm_diag_ros.models.loading import name_of
from wm_diag_ros.recordings.flight import Flight
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.given import Given, as_keys
from wm_diag_ros.settings.keys import from_keys

__all__ = ['Flight', 'load']

FlightLike = Flight | str | os.PathLike[str]


def load(path: str | os.PathLike[str], settings: Given = None) -> Flight:
    """Opens a recording: a bag, a ULog, a table (CSV, Parquet) or arrays (`.npz`, HDF5).

    Args:
        path: The file or folder. `example:px4` is the PX4 flight that comes with the package.
        settings: As for `audit`. They hold whenever this flight is used.

    Returns:
        The flight. All but bags stay in memory, so each further audit is quick.

    Raises:
        InputError: If it cannot be read.
    """
    flight = as_flight(path, settings)
    flight.keeps = True
    with flight.open(from_keys(flight.settings)):
        return flight


def as_flight(given: FlightLike, settings: Given = None) -> Flight:
    """A path is not read until it is needed."""
    if isinstance(given, Flight):
        return given
    if not isinstance(given, str | os.PathLike):
        raise InputError(
            f'A {type(given).__name__} is no flight. Give a path, or use Flight.from_arrays.'
        )
    return Flight(str(given), Path(given).expanduser(), settings)


def as_flights(given: FlightLike | Iterable[FlightLike]) -> list[Flight]:
    """One flight, or several."""
    several = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    flights = [as_flight(one) for one in (given if several else [given])]  # type: ignore[arg-type, union-attr]
    if not flights:
        raise InputError('The list of flights is empty.')
    return flights


def settings_for(flights: Sequence[Flight], given: Given) -> Settings:
    """Those that the flights were loaded with, and over them those that are given now."""
    if any(one.settings != flights[0].settings for one in flights):
        raise InputError('These flights were loaded with different settings. Audit them apart.')
    return from_keys({**(flights[0].settings if flights else {}), **as_keys(given)})


def check_whole(name: str, value: Any, least: int, most: float = math.inf) -> None:
    """Refuses an argument that is no whole number in this range."""
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        span = f'from {least} to {most}' if most < math.inf else f'of {least} or more'
        raise InputError(f'{name} is {value!r}. Give a whole number {span}.')


def as_models(given: Any) -> dict[str, Any]:
    """By name. A text is its own name, and an object has that of its class."""
    if given is None or isinstance(given, Mapping):
        return {str(name): model for name, model in (given or {}).items()}
    models: dict[str, Any] = {}
    for model in given if isinstance(given, list | tuple) else [given]:
        is_text = isinstance(model, str | Path)
        if (name := name_of(model)) in models:
            remedy = (
                'Give each its own arguments, as in \'mine.py:Net(ckpt="a.pt")\''
                if is_text
                else "Name them, as in {'old': first, 'new': second}"
            )
            raise InputError(f"Two models are called '{name}'. {remedy}.")
        models[name] = model
    return models
