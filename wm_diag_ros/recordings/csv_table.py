"""A CSV with a row for each instant, as the topics state, truth, landed and command."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import NEVER, SECOND, Floats, Ints
from wm_diag_ros.errors import InputError
from wm_diag_ros.messages.adapters import table
from wm_diag_ros.messages.columns import Columns
from wm_diag_ros.recordings import csv_time
from wm_diag_ros.recordings.csv_cells import Cells, Rows
from wm_diag_ros.recordings.csv_columns import Layout, Quantities, expected_names, lay_out
from wm_diag_ros.recordings.csv_names import NANOSECONDS, Heading
from wm_diag_ros.recordings.csv_text import Text
from wm_diag_ros.recordings.in_memory import InMemory
from wm_diag_ros.recordings.recording import Recording, Topic
from wm_diag_ros.settings import Settings

_TYPES = {
    'state': table.STATE,
    'truth': table.STATE,
    'landed': table.LANDED,
    'command': table.COMMAND,
}
_LONGEST_PAUSE = 3600 * SECOND


class _Batch(NamedTuple):
    stamp: Ints
    received: Ints
    values: Mapping[Heading, Floats]


@contextmanager
def open_path(path: Path, settings: Settings) -> Iterator[Recording]:
    try:
        with np.errstate(all='ignore'):
            recording = _load(path, settings)
    except InputError as error:
        raise InputError(f'{path}: {error}') from error
    yield recording


def _load(path: Path, settings: Settings) -> Recording:
    with path.open(encoding='utf-8-sig', errors='replace') as stream:
        text = Text(stream, expected_names(settings))
        layout = lay_out(text.headings, settings)
        wanted = sorted({one for topic in layout.topics.values() for one in _headings(topic)})
        cells = Cells(layout.time, wanted, flags=_headings(layout.topics.get('landed', {})))
        blocks = [rows for block in text.blocks() if len((rows := cells.read(block)).time)]
    if cells.first_time is None or all(len(rows.time) < 2 for rows in blocks):
        raise InputError('it has fewer than two rows with a time, so it holds no flight.')

    notes, losses = layout.notes, text.losses
    tick = NANOSECONDS[_time_unit(blocks, layout, cells, settings)]
    batches = list(_stamped(blocks, int(cells.first_time * tick), tick))
    if untimed := cells.empty.pop(layout.time, 0):
        losses.append(f"{untimed} row(s) are left out, since '{layout.time.text}' has no time.")
    if empty := [f'{count} in {one.text}' for one, count in cells.empty.items() if count]:
        notes.append(f'Cells that are empty or not finite count as unknown: {", ".join(empty)}.')
    count = sum(len(rows.time) for rows in blocks)
    topics = [Topic(name, _TYPES[name], count) for name in layout.topics]
    duration = int(batches[-1].received[-1] - batches[0].received[0]) / SECOND
    return InMemory('CSV', topics, duration, notes, losses, partial(_read, batches, layout))


def _headings(topic: Quantities) -> list[Heading]:
    return [column.heading for columns in topic.values() for column in columns]


def _in_si(topic: Quantities, values: Mapping[Heading, Floats]) -> dict[str, Floats]:
    return {
        name: np.column_stack([values[one.heading] * one.to_si for one in columns])
        for name, columns in topic.items()
    }


def _time_unit(blocks: Sequence[Rows], layout: Layout, cells: Cells, settings: Settings) -> str:
    def steps_in(rows: Rows) -> csv_time.Steps:
        state = _in_si(layout.topics['state'], rows.values)
        return csv_time.steps_of(rows.lines, rows.time, state['position'], state.get('velocity'))

    steps = csv_time.joined([steps_in(rows) for rows in blocks])
    csv_time.check_rising(steps, layout.time, cells.first_time_text)
    if unit := csv_time.stated_unit(layout.time, settings.state.time_unit, dated=cells.dated):
        return unit
    unit = csv_time.evident_unit(steps, layout.time, float(cells.first_time or 0))
    if unit != 's':
        layout.notes.append(f"'{layout.time.text}' is taken to be in {unit} (state.time_unit).")
    return unit


def _stamped(blocks: Sequence[Rows], first: int, tick: int) -> Iterator[_Batch]:
    """Receipt runs on where the stamps go back, which keeps each row with its own flight."""
    last_stamp, last_received = first, first - 1
    for rows in blocks:
        since = np.rint(rows.time * tick)
        if (beyond := np.abs(since) + abs(first) >= 0.9 * NEVER).any():
            raise InputError(
                f'line {rows.lines[beyond.argmax()]}: the time is over 130 years from zero. '
                'Mend it, or set state.time_unit to a smaller unit.'
            )
        stamp = first + since.astype(np.int64)
        waited = np.clip(np.diff(stamp, prepend=last_stamp), 1, _LONGEST_PAUSE)
        received = last_received + waited.cumsum()
        last_stamp, last_received = int(stamp[-1]), int(received[-1])
        yield _Batch(stamp, received, rows.values)


def _read(
    batches: Sequence[_Batch], layout: Layout, topics: Collection[str]
) -> Iterator[Mapping[str, Columns]]:
    for stamp, received, values in batches:
        yield {
            name: Columns(received, {'stamp': stamp[:, None], **_in_si(topic, values)})
            for name, topic in layout.topics.items()
            if name in topics
        }
