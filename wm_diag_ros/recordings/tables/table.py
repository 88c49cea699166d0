"""From the columns of a CSV or a Parquet file to a recording."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wm_diag_ros.core.arrays import Ints
from wm_diag_ros.errors import InputError
from wm_diag_ros.recordings.in_memory import InMemory
from wm_diag_ros.recordings.tables import exports
from wm_diag_ros.recordings.tables.layout import Layout
from wm_diag_ros.recordings.tables.names import NANOSECONDS, Heading
from wm_diag_ros.recordings.tables.rows import Rows, filled
from wm_diag_ros.recordings.tables.times import Clock, stamps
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
    if layout.px4_type:
        exports.complete_px4(topics['state'])
    time, notes, name = columns[layout.time], layout.notes, layout.time.text
    labels = columns[layout.episode] if layout.episode else None
    rows = states = Rows(time, labels, topics, lines, sparse=layout.sparse)
    if layout.sparse:
        has_state = filled(topics['state'])
        states = Rows(np.where(has_state, time, np.nan), labels, {'state': topics['state']}, lines)
    clock = Clock(states, name)
    unit = 's' if dated or time.dtype.kind in 'mM' else _stated_unit(layout.time, settings)
    unit = 'us' if layout.px4_type else unit
    if not unit and (unit := clock.evident_unit()) != 's':
        notes.append(f"'{name}' is taken to be in {unit} (state.time_unit).")
    if rows.untimed:
        losses = [*losses, f"{rows.untimed} row(s) are left out: '{name}' has no time."]
    counts: dict[Heading, int] = {}
    for topic in topics.keys() - {'target'}:
        sent = filled(topics[topic]) if layout.sparse else True
        counts |= {one: (sent & ~np.isfinite(columns[one])).sum() for one in layout.headings(topic)}
    if empty := ', '.join(f'{n} in {one.text}' for one, n in sorted(counts.items()) if n):
        notes.append(f'Cells that are empty or not finite count as unknown: {empty}.')
    return rows.recording(kind, stamps(rows, unit), notes, losses, layout.px4_type)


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
