"""Which reader opens which path."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path

import numpy as np

from wm_diag_ros.errors import InputError
from wm_diag_ros.recordings.failures import explained
from wm_diag_ros.recordings.recording import Recording
from wm_diag_ros.settings import Settings

READERS = {'.ulg': 'wm_diag_ros.recordings.ulog'}
"""Lower-case suffix to a module with `open_path(path, settings) -> ContextManager[Recording]`."""

TABLES = {
    **dict.fromkeys(('.csv', '.tsv', '.txt', '.tum'), 'csv'),
    **dict.fromkeys(('.parquet', '.pq'), 'parquet'),
    **dict.fromkeys(('.h5', '.hdf5'), 'hdf5'),
    '.npz': 'npz',
}
"""Lower-case suffix to a module in `tables` with `load(path, settings) -> Recording`."""

_AS_TABLE = 'Export the flight as a CSV with the columns t, x, y, z'
_AS_ARRAYS = 'Load it yourself, and pass its arrays to Flight.from_arrays or numpy.savez'
_UNREAD = {
    '.bin': (
        'an ArduPilot log',
        'Export its XKF1 messages of one core as a CSV with mavlogdump.py. Then set '
        'state.frame=ned, and name TimeUS, PN, PE and PD as t, x, y and z in state.columns',
    ),
    '.tlog': ('a MAVLink telemetry log', f'{_AS_TABLE}, such as with mavlogdump.py'),
    '.px4log': ('a PX4 log from before ULog', _AS_TABLE),
    **dict.fromkeys(('.xlsx', '.xls', '.ods'), ('a spreadsheet', 'Save it as "CSV UTF-8"')),
    '.mat': ('a MATLAB file', f'{_AS_TABLE}, such as with writetable'),
    **dict.fromkeys(('.pt', '.pth', '.ckpt'), ('a PyTorch file, which can run code', _AS_ARRAYS)),
    **dict.fromkeys(('.pkl', '.pickle'), ('a pickle, which can run code', _AS_ARRAYS)),
    '.npy': ('a single array with no names', _AS_ARRAYS),
    **dict.fromkeys(('.json', '.jsonl'), ('a JSON file', _AS_TABLE)),
    **dict.fromkeys(('.feather', '.arrow'), ('an Arrow file', 'Save it as Parquet')),
    **dict.fromkeys(('.zip', '.gz', '.tgz', '.tar', '.xz', '.7z'), ('an archive', 'Unpack it')),
}
"""Lower-case suffix to what such a file is, and the way forward."""

BAG_READER = 'wm_diag_ros.recordings.bags.bag'
"""Takes folders and all other files, since it knows a bag by its first bytes."""


@contextmanager
def open_recording(path: Path, settings: Settings | None = None) -> Iterator[Recording]:
    """Opens a recording of any format. Every failure is an `InputError`."""
    settings = settings or Settings()
    with ExitStack() as stack:
        # The caller's own errors must not be blamed on the recording, so the yield is outside.
        with explained(path):
            suffix = '' if path.is_dir() else path.suffix.lower()
            if suffix in _UNREAD and path.exists():
                what, remedy = _UNREAD[suffix]
                raise InputError(f'{path} is not read: by its name it is {what}. {remedy}.')
            if suffix in TABLES:
                recording = _load_table(TABLES[suffix], path, settings)
            else:
                opened = import_module(READERS.get(suffix, BAG_READER)).open_path(path, settings)
                recording = stack.enter_context(opened)
        yield recording


def _load_table(module: str, path: Path, settings: Settings) -> Recording:
    load = import_module(f'wm_diag_ros.recordings.tables.{module}').load
    try:
        with np.errstate(all='ignore'):
            recording: Recording = load(path, settings)
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    except InputError as error:
        raise InputError(f'{path}: {error}') from error
    return recording
