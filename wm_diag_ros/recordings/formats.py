"""Which reader opens which path."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path

from wm_diag_ros.recordings.failures import explained
from wm_diag_ros.recordings.recording import Recording
from wm_diag_ros.settings import Settings

READERS: dict[str, str] = {
    '.ulg': 'wm_diag_ros.recordings.ulog',
    **dict.fromkeys(('.csv', '.tsv', '.txt'), 'wm_diag_ros.recordings.csv_table'),
}
"""Lower-case suffix to a module with `open_path(path, settings) -> ContextManager[Recording]`."""

BAG_READER = 'wm_diag_ros.recordings.bags.bag'
"""Takes folders and all other files, since it knows a bag by its first bytes."""


@contextmanager
def open_recording(path: Path, settings: Settings | None = None) -> Iterator[Recording]:
    with ExitStack() as stack:
        # The caller's own errors must not be blamed on the recording, so the yield is outside.
        with explained(path):
            reader = BAG_READER if path.is_dir() else READERS.get(path.suffix.lower(), BAG_READER)
            opened = import_module(reader).open_path(path, settings or Settings())
            recording = stack.enter_context(opened)
        yield recording
