"""An HDF5 file, with the names of `from_arrays` at its top or in a group for each episode."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from wm_diag_ros.errors import InputError
from wm_diag_ros.recordings.in_memory import InMemory
from wm_diag_ros.recordings.tables.arrays import Arrays, as_rows, check_size, from_rows, select
from wm_diag_ros.settings import Settings


def load(path: Path, settings: Settings) -> InMemory:
    """Reads the arrays that are used, and nothing from any other file."""
    notes: list[str] = []
    with path.open('rb') as stream:
        try:
            with h5py.File(stream, 'r') as file:
                groups = _read(file, settings, notes)
        except (OSError, KeyError, RuntimeError, TypeError, ValueError, OverflowError) as error:
            raise InputError(f'it is not a whole HDF5 file ({error}). Write it again.') from error
    return from_rows('HDF5', groups[''] if '' in groups else _joined(groups), settings, notes)


def _read(file: Any, settings: Settings, notes: list[str]) -> dict[str, Arrays]:
    paths: list[str] = []
    file.visit(paths.append)  # It follows neither soft nor external links.
    holders = [path for path in paths if isinstance(file[path], h5py.Group)]
    holders = [path for path in holders if {'t', 'position'} & set(file[path])]
    if 'position' in set(file) or not holders:
        holders = ['']
    groups, size = {}, 0
    for path in sorted(holders, key=lambda path: re.sub(r'\d+', lambda n: n[0].zfill(20), path)):
        try:
            group = file[path or '/']
            stored = [name for name in group if name != 'signals']
            if 'signals' in set(group):
                stored += [f'signals/{name}' for name in _member(group, 'signals', h5py.Group)]
            names = select(stored, settings, notes)
            sets = {ours: _member(group, name, h5py.Dataset) for ours, name in names.items()}
            # All but frames become float64.
            size += sum(x.size * (x.dtype.itemsize if x.ndim > 3 else 8) for x in sets.values())
            check_size(size)
            groups[path] = as_rows({name: one[()] for name, one in sets.items()})
        except InputError as error:
            raise InputError(f'in the group /{path}, {error}') from error
    return groups


def _member(group: Any, name: str, kind: type) -> Any:
    # A soft link may lead through an external one.
    member = group[name] if isinstance(group.get(name, getlink=True), h5py.HardLink) else None
    if member is None or (
        isinstance(member, h5py.Dataset) and (member.is_virtual or member.external)
    ):
        raise InputError(f'{name} is a link, or is stored in another file. Store it in place.')
    if not isinstance(member, kind):
        raise InputError(f'{name} is not a {kind.__name__.lower()}. Rename it.')
    return member


def _joined(groups: dict[str, Arrays]) -> Arrays:
    """Each group is an episode, or several if it has labels of its own."""
    forms = {}
    for path, arrays in groups.items():
        labels = arrays.pop('episode', None)
        forms[path] = {name: one.shape[1:] for name, one in arrays.items()}
        first = next(iter(forms))
        if odd := sorted(forms[path].items() ^ forms[first].items()):
            raise InputError(
                f'the groups /{first} and /{path} differ in {odd[0][0]}. '
                'Give each episode the same arrays, of the same widths.'
            )
        arrays['episode'] = np.full(len(arrays['t']), path, object)
        if labels is not None:
            arrays['episode'] += '/' + labels.astype(str).astype(object)
    return {name: np.concatenate([one[name] for one in groups.values()]) for name in arrays}
