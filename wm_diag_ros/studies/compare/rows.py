"""predictions.csv, held to the report beside it.

Every figure is worked out again from the rows. That finds a file from another run, and one that a
spreadsheet has cut or rounded, and lets through one that was only sorted or quoted anew.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Floats
from wm_diag_ros.core.statistics import mean, p95
from wm_diag_ros.engine.evidence import BROKEN
from wm_diag_ros.engine.metrics import METRICS
from wm_diag_ros.errors import InputError
from wm_diag_ros.report.predictions import as_text
from wm_diag_ros.studies.compare.figures import FIGURES
from wm_diag_ros.studies.compare.runs import Column, Run

_OUTCOME = ['outcome_x', 'outcome_y', 'outcome_z']
_NUMBERS = {'time_s', 'last_step', *_OUTCOME, *(x for one in FIGURES.values() for x in one.columns)}
_ROUNDING = 5.1e-7
_LOST_DIGITS_NS = 10_000
"""A spreadsheet keeps 15 of a stamp's 19 digits. `stamp_nanosec` restores the rest."""
_ABSURD = 1e100
_REMEDY = 'It is from another run, or was edited or saved by a spreadsheet. Run the audit again.'


class Rows:
    """The rows of one predictions.csv."""

    def __init__(self, path: Path) -> None:
        import pandas as pd

        self._path = path
        kinds = {'recording': 'category', 'model': 'category', 'stamp_ns': object}
        kinds['stamp_nanosec'] = 'int64'
        kinds |= dict.fromkeys(_NUMBERS, 'float64')
        try:
            self._table = pd.read_csv(
                path,
                usecols=kinds.__contains__,
                dtype=kinds,
                keep_default_na=False,
                na_values={name: [''] for name in _NUMBERS},
            )
            stamp = self._table['stamp_ns'].astype('int64')
            self._table[['recording', 'model', 'stamp_nanosec', 'time_s', 'last_step', *_OUTCOME]]
        except OSError as error:
            raise InputError(
                f'Cannot read {path}: {error.strerror}. `audit --out` writes it beside report.json.'
            ) from error
        except (ValueError, TypeError, OverflowError, KeyError) as error:
            raise InputError(f'{path} is not as written ({error!s:.100}). {_REMEDY}') from error
        lost = (self._table['stamp_nanosec'] - stamp + SECOND // 2) % SECOND - SECOND // 2
        if (lost.abs() > _LOST_DIGITS_NS).any():
            raise InputError(f'The stamps in {path} are rounded. {_REMEDY}')
        self._table['stamp_ns'] = stamp + lost
        self._groups = self._table.groupby(['recording', 'model'], observed=True).indices

    def flight(self, report: Mapping[str, Any], name: str) -> Run:
        """One model's rows on the recording of this report."""
        result, recording = report['models'][name], report['recording']
        table = self._rows_of(recording, name)
        stamp, time = table['stamp_ns'].to_numpy(), table['time_s'].to_numpy()
        where = f'{name!r} on {recording}'
        unscored, flown = result['coverage']['unscored'], report['flight']
        flight = Run(
            recording=recording,
            conditioning=result['conditioning'],
            dt=result['dt'],
            lead=result['lead'],
            seconds=flown['seconds_airborne'] or flown['seconds'],
            received=result['coverage']['received'],
            broken=sum(unscored.get(why, 0) for why in BROKEN),
            occlusions=flown['occlusions'],
            stamp=stamp,
            outcome=table[_OUTCOME].to_numpy(),
            figures=frozenset(k for k, one in FIGURES.items() if set(one.columns) <= set(table)),
            faults=tuple(one['fault'] for one in result['findings']),
        )
        if 'alarms' in result:
            problems = reversed(result['problems'])
            flight.raised = {one['code']: one['level'] for one in problems}
        full_length = table['last_step'].to_numpy() == result['horizon']
        for key, figure in FIGURES.items():
            if key not in flight.figures or not figure.columns:
                continue
            source, beside = (*figure.columns, None)[:2]
            values = table[source].to_numpy()
            rows = ~np.isnan(values) & (full_length | figure.at_first_step)
            if key in result['curves'] or (key in METRICS and METRICS[key].summary in (mean, p95)):
                self._check(f'{key} of {where}', values[rows], _reported(result, key), figure.tail)
            # Finite positions can still be so far off that their squares overflow.
            absurd = rows & (values > _ABSURD)
            flight.broken, rows = max(flight.broken, int(absurd.sum())), rows & ~absurd
            if rows.any():
                baseline = table[beside].to_numpy()[rows] if beside else None
                flight.columns[key] = Column(stamp[rows], values[rows], baseline, time[rows])
        if seen := [one for one in result['occlusions'] if one['error'] is not None]:
            errors = np.array([(one['error'], one['baseline']) for one in seen], float)
            flight.columns['d3'] = Column(np.array([one['stamp'] for one in seen]), *errors.T)
        return flight

    def _rows_of(self, recording: str, name: str) -> Any:
        # A spreadsheet may drop the mark that keeps a name from being read as a formula.
        keys = ((a, b) for a in (as_text(recording), recording) for b in (as_text(name), name))
        rows: Any = next((self._groups[key] for key in keys if key in self._groups), [])
        # Rows repeat where a recording was named twice.
        table = self._table.iloc[rows]
        table = table if table['stamp_ns'].is_unique else table.drop_duplicates()
        return table.sort_values(['time_s', 'stamp_ns'])

    def _check(self, what: str, values: Floats, reported: tuple[int, Any], tail: bool) -> None:
        n, value = reported
        found = p95(values) if tail else mean(values)
        agrees = (
            not math.isfinite(found)
            if value is None
            else math.isclose(found, value, rel_tol=1e-9, abs_tol=_ROUNDING)
        )
        if len(values) != n or not agrees:
            raise InputError(
                f'{self._path} does not match report.json: {what} is {found:.7g} over '
                f'{len(values)} rows, not {value} over {n}. {_REMEDY}'
            )


def _reported(result: Mapping[str, Any], key: str) -> tuple[int, float | None]:
    if curve := result['curves'].get(key):
        step = result['horizon'] - 1
        return (curve['n'][step], curve['mean'][step]) if step < len(curve['n']) else (0, None)
    return (figure['n'], figure['value']) if (figure := result.get(key)) else (0, None)
