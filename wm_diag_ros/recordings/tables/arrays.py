"""A flight from named arrays, which the caller holds or a file stores."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wm_diag_ros.core.arrays import Ints
from wm_diag_ros.errors import InputError
from wm_diag_ros.recordings.in_memory import InMemory
from wm_diag_ros.recordings.tables.rows import Rows
from wm_diag_ros.recordings.tables.times import Clock, stamps
from wm_diag_ros.settings import Settings

MAX_BYTES = 2 * 2**30
"""Of the arrays that are read from one file."""

_FIELDS = {
    'position': ('state', 'position', 3),
    'velocity': ('state', 'velocity', 3),
    'orientation_xyzw': ('state', 'orientation', 4),
    'angular_velocity': ('state', 'angular_velocity', 3),
    'actions': ('command', 'recorded', None),
    'target_position': ('target', 'position', 3),
    'landed': ('landed', 'landed', 1),
}
"""For each name: its topic, its field there, and its width."""
_NAMES = ('t', *_FIELDS, 'episode')
_SIGNAL = 'signals/'

Arrays = dict[str, NDArray[Any]]


def from_arrays(arrays: Mapping[str, Any], settings: Settings) -> InMemory:
    """A recording of copies of the arrays. A value of None counts as not given.

    Args:
        arrays: `t` in seconds and `position`, and any of `velocity`, `orientation_xyzw`,
            `angular_velocity`, `actions`, `target_position`, `landed`, `episode` and `signals`.
            Each has a row for each instant, or is shaped (episodes, T, ...).
        settings: Of these, only `state.time_unit` matters here.

    Raises:
        InputError: A name, a shape or the time is wrong.
    """
    named = {name: value for name, value in arrays.items() if value is not None}
    signals = named.pop('signals', {})
    if unknown := [repr(name) for name in named if name not in _NAMES]:
        raise InputError(
            f'no array may be called {" or ".join(unknown)}. Use: {", ".join(_NAMES)}, signals.'
        )
    if not hasattr(signals, 'items'):
        raise InputError("signals must map names to arrays, as in {'battery': volts}.")
    named |= {f'{_SIGNAL}{name}': value for name, value in signals.items()}
    with np.errstate(all='ignore'):
        return from_rows('arrays', as_rows(named), settings, [])


def select(stored: Iterable[str], settings: Settings, notes: list[str]) -> dict[str, str]:
    """The names in a file to read, by our name for each. The others get a note."""
    stored = list(stored)
    chosen = {name: name for name in stored if name in _NAMES or name.startswith(_SIGNAL)}
    chosen = {_SIGNAL + name: name for name in stored if name in settings.signals} | chosen
    _require(chosen, stored)
    if unused := ', '.join([name for name in stored if name not in chosen.values()][:20]):
        note = f'These arrays are not used: {unused}. The known names are {", ".join(_NAMES)}.'
        notes += [note] * (note not in notes)
    return chosen


def check_size(size: int) -> None:
    """Refuses a file whose arrays take too many bytes."""
    if size > MAX_BYTES:
        raise InputError(f'its arrays are past the limit of {MAX_BYTES >> 30} GiB. Split the file.')


def as_rows(named: Mapping[str, Any]) -> Arrays:
    """Copies, checked: `t` and `episode` as (rows,), and the others as (rows, width)."""
    _require(named, named)
    arrays = {name: _copied(name, value) for name, value in named.items()}
    shape = arrays['position'].shape
    if len(shape) not in (2, 3) or shape[-1] != 3 or 0 in shape:
        raise InputError(f'position has the shape {shape}. Give (T, 3) or (episodes, T, 3).')
    lead = shape[:-1]
    if len(lead) == 2:
        labels = arrays.get('episode', np.arange(lead[0]))
        arrays['episode'] = (
            labels.repeat(lead[1]).reshape(lead) if labels.shape == lead[:1] else labels
        )
        if arrays['t'].shape == lead[1:]:
            arrays['t'] = np.broadcast_to(arrays['t'], lead)
    for name in ('t', 'episode'):
        if name in arrays:
            arrays[name] = _flat(name, arrays[name], lead, 1)[:, 0]
    if 'actions' in arrays:
        arrays['actions'] = _with_last_action(arrays['actions'], lead, arrays.get('episode'))
    for name in [name for name in arrays if name not in ('t', 'episode')]:
        arrays[name] = _flat(
            name, arrays[name], lead, _FIELDS[name][2] if name in _FIELDS else None
        )
    return arrays


def from_rows(kind: str, arrays: Arrays, settings: Settings, notes: Sequence[str]) -> InMemory:
    """A recording of what `as_rows` gives."""
    time, labels = arrays.pop('t'), arrays.pop('episode', None)
    topics: dict[str, Arrays] = {}
    for name, values in arrays.items():
        topic, field, _ = _FIELDS.get(name, (name, 'values', None))
        topics.setdefault(topic, {})[field] = values
    if 'actions' in arrays and arrays['actions'].shape[1] == 4:
        topics['command']['standard'] = arrays['actions']
    rows = Rows(time, labels, topics)
    clock = Clock(rows, 't')
    unit = 's' if time.dtype.kind in 'mM' else settings.state.time_unit
    if unit == 'auto' and clock.step >= 1 and clock.possible_units() != {'s'}:
        raise InputError(
            f't rises by {clock.step:g} a row, so it seems not to be in seconds. Convert it: '
            'multiply a count of steps by their length. Or give its unit in state.time_unit.'
        )
    # Rows with neither a time nor a position only pad a short episode.
    lost = rows.untimed and np.isfinite(arrays['position'][~np.isfinite(time), 0]).sum()
    losses = [f"{lost} row(s) are left out: 't' has no time."] if lost else []
    return rows.recording(kind, stamps(rows, 's' if unit == 'auto' else unit), notes, losses)


def _require(names: Collection[str], given: Iterable[str]) -> None:
    if missing := [name for name in ('t', 'position') if name not in names]:
        raise InputError(
            f'no array is called {" or ".join(missing)}. Give t in seconds, and position as '
            f'(T, 3). The arrays are: {", ".join(list(given)[:20]) or "none"}.'
        )


def _copied(name: str, value: Any) -> NDArray[Any]:
    try:
        array = np.array(_untracked(value))
        kind = array.dtype.kind
        if kind == 'O' and hasattr(value, 'isna'):  # pandas has a missing value of its own
            array[np.asarray(value.isna())] = None
        if name == 'episode' or (name == 't' and kind in 'iufmM'):
            return array
        if name.startswith(_SIGNAL) and array.ndim > 2 and kind in 'iuf':
            return array  # frames are large, and their type tells millimetres from metres
        if kind not in 'biufO':
            raise TypeError(f'it holds {array.dtype}')
        array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError, RuntimeError, OverflowError) as error:
        raise InputError(
            f'{name} is not an array of numbers ({error}). Give rows of one length; join '
            'episodes of different lengths, and label their rows in episode.'
        ) from error
    if np.ma.isMaskedArray(value):
        array[np.ma.getmaskarray(value)] = np.nan
    return array


def _untracked(value: Any) -> Any:
    """A tensor, or each in a list of them, as NumPy can take it."""
    if isinstance(value, list | tuple) and value and hasattr(value[0], 'detach'):
        return [_untracked(one) for one in value]
    if hasattr(type(value), 'detach'):
        value = value.detach().cpu()
        # NumPy has no bfloat16.
        return (value.float() if 'bfloat' in str(value.dtype) else value).numpy()
    return value


def _flat(name: str, array: NDArray[Any], lead: tuple[int, ...], width: int | None) -> NDArray[Any]:
    rest = array.shape[len(lead) :] or (1,)
    fits = len(rest) <= 3 if name.startswith(_SIGNAL) else rest == (width or rest[0],)
    if array.shape[: len(lead)] != lead or not fits or not array.size:
        wanted = ', '.join(map(str, lead if width == 1 else (*lead, width or 'n')))
        fewer = ', or one row fewer in each episode' if name == 'actions' else ''
        raise InputError(
            f'{name} has the shape {array.shape}. To go with position, give ({wanted}){fewer}.'
        )
    return array.reshape(-1, *rest)


def _with_last_action(
    actions: NDArray[Any], lead: tuple[int, ...], labels: NDArray[Any] | None
) -> NDArray[Any]:
    """Where each episode lacks its last action, the one before it stays in force."""
    *episodes, count = lead
    if actions.shape[: len(lead)] == lead:
        return actions
    last = np.arange(count) == count - 1
    if labels is not None and not episodes:
        last[:-1] = labels[1:] != labels[:-1]
    if actions.shape[: len(lead)] != (*episodes, count - last.sum()) or not actions.size:
        return actions
    rows: Ints = np.maximum((~last).cumsum() - 1, 0)
    return actions.take(rows, axis=len(episodes))
