"""From the columns of a CSV or a Parquet file to a recording."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wm_diag_ros.core.arrays import Ints
from wm_diag_ros.errors import InputError
from wm_diag_ros.recordings.in_memory import InMemory
from wm_diag_ros.recordings.tables.layout import Layout
from wm_diag_ros.recordings.tables.names import NANOSECONDS, Heading
from wm_diag_ros.recordings.tables.rows import Rows
from wm_diag_ros.recordings.tables.times import Clock
from wm_diag_ros.settings import Settings

MAX_ROWS = 20_000_000


def check_size(rows: int) -> None:
    """Refuses a table with too many rows."""
    if rows > MAX_ROWS:
        raise InputError(f'it is past the limit of {MAX_ROWS:,} rows. Split the file.')


def from_columns(
    kind: str,
    layout: Layout,
    columns: Mapping[Heading, NDArray[Any]],
    settings: Settings,
    lines: Ints | None = None,
    losses: Sequence[str] = (),
    *,
    dated: bool = False,
) -> InMemory:
    """`lines` has each row's line in the file. `dated`: the time was dates, and is seconds."""
    topics = {
        topic: {
            name: np.column_stack([columns[one].astype(float) * to_si for one, to_si in parts])
            for name, parts in quantities.items()
        }
        for topic, quantities in layout.topics.items()
    }
    time, notes = columns[layout.time], layout.notes
    labels = columns[layout.episode] if layout.episode else None
    rows = Rows(time, labels, topics, lines)
    clock = Clock(rows, layout.time.text)
    unit = 's' if dated or time.dtype.kind in 'mM' else _stated_unit(layout.time, settings)
    if not unit and (unit := clock.evident_unit()) != 's':
        notes.append(f"'{layout.time.text}' is taken to be in {unit} (state.time_unit).")
    if rows.untimed:
        losses = [*losses, f"{rows.untimed} row(s) are left out: '{layout.time.text}' has no time."]
    measured = {one for topic in topics if topic != 'target' for one in layout.headings(topic)}
    counts = {one.text: np.count_nonzero(~np.isfinite(columns[one])) for one in sorted(measured)}
    if empty := ', '.join(f'{count} in {name}' for name, count in counts.items() if count):
        notes.append(f'Cells that are empty or not finite count as unknown: {empty}.')
    return rows.recording(kind, clock.stamps(unit), notes, losses)


def _stated_unit(time: Heading, settings: Settings) -> str:
    setting = settings.state.time_unit
    if setting == 'auto' and time.unit and time.unit not in NANOSECONDS:
        raise InputError(
            f"the unit in '{time.text}' is not understood. "
            'Set state.time_unit to s, ms, us or ns, or convert the column to one of them.'
        )
    if setting != 'auto' and time.unit in NANOSECONDS and time.unit != setting:
        raise InputError(f"state.time_unit is {setting}, but the time is '{time.text}'. Mend one.")
    return time.unit if setting == 'auto' else setting
