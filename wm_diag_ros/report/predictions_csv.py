"""A row for each scored prediction."""

from __future__ import annotations

import csv
import io
from typing import TextIO

import numpy as np

from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.commands import STANDARD_SPACES
from wm_diag_ros.core.scoring import BASELINE, MODEL
from wm_diag_ros.pipeline.audit import Audit

_COMMANDS = ','.join(f'command_{name}' for names in STANDARD_SPACES.values() for name in names)
_NUMBERS = (
    f'time_s,lead_s,{_COMMANDS},'
    'predicted_x,predicted_y,predicted_z,outcome_x,outcome_y,outcome_z,'
    'error_first,baseline_first,error_last,baseline_last,joint_first,velocity_error,attitude_error'
)
HEADER = f'recording,model,stamp_ns,{_NUMBERS},last_step,stamp_nanosec\n'
_ROWS_AT_ONCE = 20_000


def write_predictions(audit: Audit, stream: TextIO) -> None:
    for name, evidence in audit.evidence.items():
        errors, outcomes = evidence.errors, evidence.outcomes
        if outcomes is None:
            continue
        numbers = np.column_stack(
            [
                errors.time / SECOND,
                errors.lead[:, 1] / SECOND,
                outcomes.command,
                outcomes.predicted,
                outcomes.outcome,
                errors.first[:, [MODEL, BASELINE]],
                errors.last[:, [MODEL, BASELINE]],
                errors.joint[:, MODEL],
                outcomes.velocity_error,
                outcomes.attitude_error,
                errors.last_step,
                errors.stamp % SECOND,
            ]
        )
        start = _text_cells(audit.report.recording or '', name)
        template = '%d' + ',%.6f' * (numbers.shape[1] - 2) + ',%d,%d'
        order = np.argsort(errors.time, kind='stable')
        for rows in np.array_split(order, 1 + len(order) // _ROWS_AT_ONCE):
            cells = zip(errors.stamp[rows].tolist(), *numbers[rows].T.tolist(), strict=True)
            lines = '\n'.join([template % row for row in cells]).replace('nan', '')
            stream.write(start + lines.replace('\n', '\n' + start) + '\n')


def as_text(text: str) -> str:
    """Marked as text where a spreadsheet would take it for a formula."""
    return "'" + text if text.lstrip().startswith(tuple('=+-@')) else text


def _text_cells(*texts: str) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator='', quoting=csv.QUOTE_ALL).writerow(map(as_text, texts))
    return line.getvalue() + ','
