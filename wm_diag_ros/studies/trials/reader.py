"""Trials from CSV files."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from wm_diag_ros.errors import InputError
from wm_diag_ros.recordings.csv_names import Heading
from wm_diag_ros.recordings.csv_text import CELL_END, Text
from wm_diag_ros.studies.trials.cells import as_trial
from wm_diag_ros.studies.trials.trial import Trial, squeezed

MAX_CHARACTERS = 50_000_000

_REQUIRED = ('arm', 'episode_id', 'success')
_OPTIONAL = ('environment', 'training_seed', 'evaluation_seed', 'vehicle', 'steps', 'failure_code')
_COLUMNS = {squeezed(name): name for name in (*_REQUIRED, *_OPTIONAL)} | {
    'env': 'environment',
    'trainseed': 'training_seed',
    'evalseed': 'evaluation_seed',
}
_COMMENTED_ROW = re.compile(
    r'^[#%](?!.*episode.?id)(?:[^,;\t|\n]*[,;\t|]){2}', re.IGNORECASE | re.MULTILINE
)


def read_trials(paths: Sequence[Path]) -> tuple[list[Trial], list[str]]:
    """And notes on what was left unread."""
    trials: list[Trial] = []
    notes: list[str] = []
    for path in paths:
        rows = list(_rows(path, notes))
        trials += [as_trial(row, f'{path}, line {line}') for line, row in rows]
    return trials, notes


def _rows(path: Path, notes: list[str]) -> Iterator[tuple[int, dict[str, str]]]:
    try:
        with path.open(encoding='utf-8-sig', errors='replace') as stream:
            content = stream.read(MAX_CHARACTERS + 1)
        if len(content) > MAX_CHARACTERS:
            raise InputError(f'it is over {MAX_CHARACTERS // 10**6} MB. Split it, or drop columns.')
        text = Text(io.StringIO(content), (*_REQUIRED, *_OPTIONAL))
        places = _places(text.headings)
        blocks = list(text.blocks())
        if text.losses:
            raise InputError('its last line is cut short. Complete or delete that line.')
        if not blocks:
            raise InputError('it holds no trials. Add a row for each, not starting with # or %.')
    except OSError as error:
        raise InputError(f'Cannot read {path}: {error.strerror}. Give a CSV file.') from error
    except InputError as error:
        raise InputError(f'{path}: {error}') from error

    if unused := [one.text for one in text.headings if one.text and one.place not in places]:
        notes.append(f'{path}: columns not used: {", ".join(map(repr, unused))}.')
    # An arm called "#2" must not vanish unseen.
    if commented := len(_COMMENTED_ROW.findall(content)):
        notes.append(f'{path}: {commented:,} row(s) start with # or %, and count as comments.')
    for block in blocks:
        for line, row in zip(block.lines, block.rows, strict=True):
            cells = row.split(CELL_END)
            yield line, {name: cells[place] for place, name in places.items()}


def _places(headings: Sequence[Heading]) -> dict[int, str]:
    places = {one.place: name for one in headings if (name := _COLUMNS.get(squeezed(one.text)))}
    names = list(places.values())
    if missing := [name for name in _REQUIRED if name not in names]:
        header = ', '.join(repr(one.text[:40]) for one in headings[:20])
        raise InputError(
            f'no column is called {" or ".join(missing)}. The header is taken to be: {header}. '
            f'Save a "CSV UTF-8" file with the columns {", ".join(_REQUIRED)}.'
        )
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f'two columns are called {twice[0]}. Rename or delete one.')
    return places
