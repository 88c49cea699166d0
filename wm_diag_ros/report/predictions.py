"""A row for each scored prediction: as predictions.csv, and as a pandas table."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Mapping
from typing import Any, TextIO

import numpy as np

from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.commands import STANDARD_SPACES
from wm_diag_ros.diagnosis.result import Report
from wm_diag_ros.engine.evidence import Evidence
from wm_diag_ros.engine.metrics import LAST, METRICS
from wm_diag_ros.engine.quantities import QUANTITIES
from wm_diag_ros.errors import InputError

Columns = dict[str, Any]
"""One model on one recording, by heading: a text for all rows, or an array. The rest is empty."""

_WIDE = {
    'command': [f'command_{name}' for names in STANDARD_SPACES.values() for name in names],
    **{name: [f'{name}_{axis}' for axis in 'xyz'] for name in ('predicted', 'outcome')},
}
_FIRST_HEADINGS = (
    *('recording', 'model', 'stamp_ns', 'time_s', 'lead_s'),
    *(heading for headings in _WIDE.values() for heading in headings),
    *('error_first', 'baseline_first', 'error_last', 'baseline_last', 'joint_first'),
    *('velocity_error', 'attitude_error', 'last_step', 'stamp_nanosec', 'episode'),
)
"""Those that programs may count on. Further ones follow them."""
_ROWS_AT_ONCE = 20_000


def headings() -> list[str]:
    """All of them, in order."""
    of_metrics = (name for one in METRICS.values() if one.errors for name in one.columns)
    of_curves = [f'{name}_{what}error' for what in ('', 'mean_') for name in QUANTITIES]
    return list(dict.fromkeys([*_FIRST_HEADINGS, *of_metrics, *of_curves[1:]]))


def prediction_tables(report: Report, evidence: Mapping[str, Evidence]) -> list[Columns]:
    """A table for each model that has any rows, in order of time."""
    tables = []
    for name, one in evidence.items():
        scores = one.scores
        if scores.column('predicted') is None:
            continue
        if (np.diff(scores.time) < 0).any():
            scores = scores[np.argsort(scores.time, kind='stable')]
        table: Columns = {
            'recording': report.recording or '',
            'model': name,
            'stamp_ns': scores.stamp,
            'time_s': scores.time / SECOND,
            'lead_s': scores.lead[:, LAST] / SECOND,
            'stamp_nanosec': scores.stamp % SECOND,
        }
        table |= {key: scores.column(key) for key in headings() if key not in table}
        wide = {**_WIDE, **{metric.columns[0]: metric.columns for metric in METRICS.values()}}
        for key, names in wide.items():
            if (column := scores.column(key)) is not None:
                table |= zip(names, column.T, strict=False)
        if report.flight and (episodes := report.flight.episodes):
            at = np.searchsorted([episode.time for episode in episodes], table['time_s'], 'right')
            table['episode'] = np.array([episode.label for episode in episodes], object)[at - 1]
        tables.append({key: column for key, column in table.items() if _is_known(column)})
    return tables


def _is_known(column: Any) -> bool:
    is_real = isinstance(column, np.ndarray) and column.dtype.kind == 'f'
    return column is not None and not (is_real and np.isnan(column).all())


def as_frame(tables: Iterable[Columns]) -> Any:
    """A pandas table."""
    try:
        import pandas as pd
    except ImportError as error:
        raise InputError('to_frame needs pandas: pip install pandas') from error
    frames = [pd.DataFrame(table) for table in tables] or [pd.DataFrame()]
    return pd.concat(frames, ignore_index=True).reindex(columns=headings())


def write_csv(tables: Iterable[Columns], stream: TextIO) -> None:
    """With six decimals. What is unknown is empty."""
    names = headings()
    stream.write(','.join(names) + '\n')
    for table in tables:
        start = ''.join(f'{_cell(table[key])},' for key in names[:2])
        # The labels go in after the NaN are taken out, since a label may spell that too.
        formats = {'i': '%d', 'f': '%.6f', 'O': '%%s'}
        template = ','.join(formats[table[k].dtype.kind] if k in table else '' for k in names[2:])
        numbers = [table[key] for key in names[2:] if key in table and key != 'episode']
        labels = table.get('episode', np.empty(0))
        cells = {label: _cell(label) for label in set(labels.tolist())}
        for first in range(0, len(numbers[0]), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            values = zip(*(column[rows].tolist() for column in numbers), strict=True)
            lines = '\n'.join([template % row for row in values]).replace('nan', '').split('\n')
            if cells:
                lines = [line % cells[one] for line, one in zip(lines, labels[rows], strict=True)]
            stream.write(start + ('\n' + start).join(lines) + '\n')


def as_text(text: str) -> str:
    """Marked as text where a spreadsheet would take it for a formula."""
    return "'" + text if text.lstrip().startswith(tuple('=+-@')) else text


def _cell(text: str) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator='', quoting=csv.QUOTE_ALL).writerow([as_text(text)])
    return line.getvalue()
