"""Trials from CSV files."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from wm_diag_ros.errors import InputError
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
_SEPARATORS = ',;\t| '
_MAX_TITLE_LINES = 100
_COMMENT = re.compile(r'%|#(?!N/A)')
_COMMENTED_ROW = re.compile(r'(?!.*episode.?id)(?:[^,;\t|]*[,;\t|]){2}', re.IGNORECASE)


def read_trials(paths: Sequence[Path]) -> tuple[list[Trial], list[str]]:
    """The trials of all the files, and notes on what was left unread."""
    trials: list[Trial] = []
    notes: list[str] = []
    for path in paths:
        try:
            rows = _read(path, notes)
        except OSError as error:
            raise InputError(f'Cannot read {path}: {error.strerror}. Give a CSV file.') from error
        except UnicodeDecodeError as error:
            raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from error
        except InputError as error:
            raise InputError(f'{path}: {error}') from error
        trials += [as_trial(row, f'{path}, line {line}') for line, row in rows.items()]
    return trials, notes


def _read(path: Path, notes: list[str]) -> dict[int, dict[str, str]]:
    """The known cells of each row, by its line."""
    with path.open(encoding='utf-8-sig') as stream:
        content = stream.read(MAX_CHARACTERS + 1)
    if len(content) > MAX_CHARACTERS:
        raise InputError(f'it is over {MAX_CHARACTERS // 10**6} MB. Split it, or drop columns.')
    if not content.strip():
        raise InputError('it is empty.')
    lines = content.split('\n')
    start, separator, header = _find_header(lines)
    places = _places(header)
    width = max(place for place, heading in enumerate(header, 1) if heading)
    body = ['' if _COMMENT.match(line) else line for line in lines[start:]]
    rows = {}
    for line, cells in _rows(body, separator, start):
        # With a cell more or less, the values would shift.
        if len(cells) < width or ''.join(cells[len(header) :]).strip():
            raise InputError(
                f'line {line} has {len(cells)} cell(s), and the header has {width}. It may be '
                'cut short. Give it a cell for each column, or delete it.'
            )
        rows[line] = {name: cells[place] for place, name in places.items()}
    if not rows:
        raise InputError('it holds no trials. Add a row for each, not starting with # or %.')

    if unused := [text for place, text in enumerate(header) if text and place not in places]:
        notes.append(f'{path}: columns not used: {", ".join(map(repr, unused))}.')
    # An arm called "#2" must not vanish unseen.
    if commented := sum(bool(_COMMENT.match(x) and _COMMENTED_ROW.match(x)) for x in lines):
        notes.append(f'{path}: {commented:,} row(s) start with # or %, and count as comments.')
    return rows


def _rows(lines: list[str], separator: str, above: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The line and the cells of each row that is not empty. `above` lines come before `lines`."""
    ended = (line.strip(' ') + '\n' for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        for cells in reader:
            if ''.join(cells).strip():
                yield line, cells
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f'line {line} cannot be read: {error}. Check its quotes.') from error


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    """The line, separator and headings that give the most known columns."""
    candidates = []
    for number, line in enumerate(lines[:_MAX_TITLE_LINES], 1):
        for separator in _SEPARATORS:
            with suppress(InputError):
                for _, cells in _rows([line.lstrip('#%')], separator):
                    candidates.append((number, separator, [cell.strip() for cell in cells]))
    return max(
        candidates, key=lambda one: len({*map(_column, one[2])} - {''}), default=(0, ',', [])
    )


def _column(heading: str) -> str:
    return _COLUMNS.get(squeezed(heading), '')


def _places(header: Sequence[str]) -> dict[int, str]:
    places = {place: name for place, heading in enumerate(header) if (name := _column(heading))}
    names = list(places.values())
    if missing := [name for name in _REQUIRED if name not in names]:
        shown = ', '.join(repr(heading[:40]) for heading in header[:20])
        raise InputError(
            f'no column is called {" or ".join(missing)}. The header is taken to be: {shown}. '
            f'Save a "CSV UTF-8" file with the columns {", ".join(_REQUIRED)}.'
        )
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f'two columns are called {twice[0]}. Rename or delete one.')
    return places
