"""From the cells of one row to a trial."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal

from wm_diag_ros.errors import InputError
from wm_diag_ros.studies.trials.trial import FAILURE_CODES, Trial, squeezed, standard_code

_OUTCOMES = {
    **dict.fromkeys(('1', 'true', 't', 'yes', 'y', 'success', 'succeeded', 'pass', 'passed'), True),
    **dict.fromkeys(('0', 'false', 'f', 'no', 'n', 'failure', 'fail', 'failed'), False),
}
_NOTHING = ('', 'na', 'nan', 'none', 'null')
_LABELS = ('arm', 'environment', 'vehicle')
_NUMBERED = ('episode_id', 'training_seed', 'evaluation_seed')
# Three zeros after the mark may be a thousand, so that form is not taken for a whole number.
_WHOLE = re.compile(r'\+?0*([0-9]+)(?![.,]000$)(?:[.,]0+)?')
_SCIENTIFIC = re.compile(r'[0-9](?:\.[0-9]+)?[eE]\+[0-9]{1,2}')
# Control characters, and changes of writing direction.
_UNREADABLE = re.compile(r'[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]')
_MOST_STEP_DIGITS = 12


def as_trial(row: Mapping[str, str], place: str) -> Trial:
    """`row` holds the columns that the file has."""
    cells = {column: _tidy(cell) for column, cell in row.items()}

    def refusal(column: str, remedy: str) -> InputError:
        value = repr(cells[column][:40]) if cells[column] else 'empty'
        return InputError(f'{place}: {column} is {value}. {remedy}')

    for column, cell in cells.items():
        if _UNREADABLE.search(cell):
            raise refusal(column, 'Remove its control characters.')
        if not cell and column in (*_LABELS, *_NUMBERED):
            raise refusal(column, 'Fill it in on every row, also below a merged cell.')

    success = _OUTCOMES.get(_whole(cells['success']).casefold())
    if success is None:
        raise refusal('success', 'Write 1 or 0, true or false, or yes or no.')
    steps = _whole(cells['steps']) if squeezed(cells.get('steps', '')) not in _NOTHING else ''
    if steps and not (steps.isdecimal() and len(steps) <= _MOST_STEP_DIGITS):
        raise refusal('steps', 'Write a whole number without grouping, or leave it empty.')
    code = standard_code(cells.get('failure_code', ''))
    if success and code in FAILURE_CODES:
        raise refusal('failure_code', 'The trial is also marked a success. Mend one of the two.')
    return Trial(
        success=success,
        steps=int(steps) if steps else None,
        failure_code='' if squeezed(code) in _NOTHING else code,
        place=place,
        **{column: cells[column] for column in _LABELS if column in cells},
        **{column: _whole(cells[column]) for column in _NUMBERED if column in cells},
    )


def _tidy(cell: str) -> str:
    return unicodedata.normalize('NFC', ' '.join(cell.split()))


def _whole(cell: str) -> str:
    """`1.0`, `01` and `1e+00` as `1`, and anything else as it is."""
    if _SCIENTIFIC.fullmatch(cell) and (number := Decimal(cell)) == int(number):
        return str(int(number))
    return match[1] if (match := _WHOLE.fullmatch(cell)) else cell
