"""Which files make up the recording at a path."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from wm_diag_ros.errors import InputError
from wm_diag_ros.recordings.bags.metadata import METADATA, Metadata, read_metadata
from wm_diag_ros.recordings.bags.storage import DamageError

_STORAGE_NAME = re.compile(
    r'(?P<stem>[^.].*)\.(?P<kind>mcap|db3|bag)(\.active)?(\.zstd?)?', re.IGNORECASE
)
_DATE = r'\d{4}(?:[-_]\d\d){5}'
_SPLIT_STEMS = (
    re.compile(rf'(?P<number>\d+)_(?P<series>.*)_{_DATE}'),
    # ROS 1 dates each part anew.
    re.compile(r'(?P<series>.*?)(?:\d{4}(?:-\d\d){5})?_(?P<number>\d+)'),
)


@dataclass
class Files:
    """The storage files of one recording, in order, and what was odd about finding them."""

    paths: list[Path]
    metadata: Metadata | None = None
    guessed: set[Path] = field(default_factory=set)
    """Those that only their names tie to the recording."""
    notes: list[str] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)


class _Name(NamedTuple):
    """The same for a file and its compressed twin. Sorts in the order of recording."""

    series: str
    number: int
    """-1 where the name has none."""
    stem: str

    @classmethod
    def of(cls, name: str) -> _Name:
        if not (parts := _STORAGE_NAME.fullmatch(name)):
            return cls(name, -1, name)
        for pattern in _SPLIT_STEMS:
            if split := pattern.fullmatch(parts['stem']):
                return cls(f'{split["series"]}_*.{parts["kind"]}', int(split['number']), split[0])
        return cls(f'{parts["stem"]}.{parts["kind"]}', -1, parts['stem'])


def find_files(path: Path) -> Files:
    """The files of the bag at a folder, a `metadata.yaml` or a storage file."""
    path.stat()
    if path.is_dir():
        return _in_folder(path)
    if path.name == METADATA:
        return _in_folder(path.parent)
    if not path.is_file():
        raise InputError(f'{path} is a pipe or a device. Save the bag to a file and give that.')
    files = Files([path])
    name = _Name.of(path.name)
    if name.number >= 0 and (path.parent / METADATA).is_file():
        others = {_Name.of(x.name) for x in path.parent.glob('*')} - {name}
        if any(other.series == name.series for other in others):
            files.notes.append(f'{path.name} is one part of a split bag. Give its folder for all.')
    return files


def several_recordings(folder: Path, names: Iterable[str], reason: str = '') -> InputError:
    """The error for a folder whose files are not one recording."""
    return InputError(
        f'{folder} holds several recordings ({_some(names)}){reason}. Give the path of one.'
    )


def _some(names: Iterable[str]) -> str:
    listed = sorted(names)
    return ', '.join(listed[:5]) + (f' and {len(listed) - 5} more' if listed[5:] else '')


def _in_folder(folder: Path) -> Files:
    files = Files([])
    if (folder / METADATA).is_file():
        try:
            files.metadata = read_metadata(folder / METADATA)
        except DamageError as error:
            files.notes.append(f'{METADATA} was ignored, as {error}.')
    listed = {_Name.of(name): name for name in files.metadata.files} if files.metadata else {}
    present = _storage_files(folder, set(listed.values()))
    if not present:
        raise _no_bag(folder, listed.values())

    if listed.keys() & present.keys():
        series = {name.series for name in listed}
        chosen = sorted(name for name in present if name.series in series)
        if missing := [listed[name] for name in listed.keys() - present.keys()]:
            files.losses.append(f'{METADATA} lists files that are missing: {_some(missing)}.')
        if extra := [present[name].name for name in chosen if name not in listed]:
            files.notes.append(f'Read, though {METADATA} does not list them: {_some(extra)}.')
        if strangers := [present[name].name for name in present.keys() - set(chosen)]:
            files.notes.append(f'Not read, as {METADATA} does not list them: {_some(strangers)}.')
    else:
        chosen = sorted(present)
        if len({x.series for x in chosen}) > 1 or len({x.number for x in chosen}) < len(chosen):
            raise several_recordings(folder, (path.name for path in present.values()))
        if listed:
            files.notes.append(f'{METADATA} lists other files than the folder holds.')
        elif not files.notes and '.bag' not in chosen[0].series:
            files.notes.append(f'There is no {METADATA}, so the recorder may have been cut off.')
        files.losses += _numbering_gaps(chosen, present)
    files.paths = [present[name] for name in chosen]
    files.guessed = {present[name] for name in chosen if name not in listed}
    return files


def _storage_files(folder: Path, listed: set[str]) -> dict[_Name, Path]:
    paths = [
        path
        for path in folder.iterdir()
        if (path.name in listed or _STORAGE_NAME.fullmatch(path.name)) and path.is_file()
    ]
    # Of a file and its compressed twin, one may be half written: take the listed, else the plain.
    paths.sort(key=lambda path: (path.name in listed, -len(path.name)))
    return {_Name.of(path.name): path for path in paths}


def _numbering_gaps(names: list[_Name], paths: dict[_Name, Path]) -> list[str]:
    after_gap = [b for a, b in pairwise(names) if b.number > a.number + 1]
    if len(names) > 1 and names[0].number > 0:
        after_gap.append(names[0])
    if not after_gap:
        return []
    return [f'Parts of the bag are missing before {_some(paths[x].name for x in after_gap)}.']


def _no_bag(folder: Path, listed: Iterable[str]) -> InputError:
    if names := _some(listed):
        return InputError(f'{folder} lacks the files that {METADATA} lists: {names}. Copy them in.')
    inner = {
        path.parent.name
        for path in folder.glob('*/*')
        if path.name == METADATA or _STORAGE_NAME.fullmatch(path.name)
    }
    if inner:
        return InputError(f'{folder} is no bag, but holds some ({_some(inner)}). Give one of them.')
    return InputError(
        f'{folder} holds no .mcap, .db3 or .bag file. Give the folder of a bag, or a single file.'
    )
