"""A Parquet file, with the columns of a CSV."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from wm_diag_ros.errors import InputError
from wm_diag_ros.recordings.in_memory import InMemory
from wm_diag_ros.recordings.tables.layout import lay_out
from wm_diag_ros.recordings.tables.names import Heading, heading
from wm_diag_ros.recordings.tables.table import check_size, from_columns
from wm_diag_ros.settings import Settings


def load(path: Path, settings: Settings) -> InMemory:
    """Reads the columns that are used."""
    with path.open('rb') as stream:
        try:
            file = pq.ParquetFile(stream)
            check_size(file.metadata.num_rows)
            names = file.schema_arrow.names
            layout = lay_out([heading(*named) for named in enumerate(names)], settings)
            table = file.read([names[one.place] for one in layout.used])
            columns = {
                one: _array(table[names[one.place]], one, is_label=one == layout.episode)
                for one in layout.used
            }
        except (pa.ArrowException, OSError, ValueError, KeyError) as error:
            raise InputError(
                f'it is not a whole Parquet file ({error}). Write it again.'
            ) from error
    return from_columns('Parquet', layout, columns, settings)


def _array(column: Any, heading: Heading, *, is_label: bool) -> NDArray[Any]:
    if pa.types.is_dictionary(column.type):  # NumPy would be given a value for each null
        column = column.cast(column.type.value_type)
    if pa.types.is_boolean(column.type) or pa.types.is_null(column.type):
        column = column.cast(pa.float64())
    array: NDArray[Any] = np.asarray(column)
    if array.dtype.kind not in 'iufmM' and not is_label:
        raise InputError(
            f"'{heading.text}' holds {column.type}. Save it with one number in each cell."
        )
    return array
