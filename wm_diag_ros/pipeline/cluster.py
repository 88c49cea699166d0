"""A fleet on a Dask cluster, whose workers see the same files as this machine."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Sequence
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from wm_diag_ros.errors import InputError
from wm_diag_ros.pipeline.fleet import Failure, Finished, Result, Task, attempt
from wm_diag_ros.version import VERSION

_CONNECT_S = 10
_WORKERS_S = 60
_LOOK_EVERY_S = 0.05
_ONE_AT_A_TIME = threading.Lock()
"""A worker's threads share the working folder and the global random generators."""


def on_cluster(task: Task[Result], items: Sequence[Any], address: str) -> Finished[Result]:
    """Runs `task` on each item there. Dask shares out the work, and retries if a worker dies."""
    try:
        import distributed
    except ImportError as error:
        raise InputError("--cluster needs Dask: pip install 'dask[distributed]'") from error
    try:
        client = distributed.Client(address, timeout=_CONNECT_S)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at '{address}': {error}. Give one as tcp://HOST:PORT."
        ) from error
    unfinished = set(range(len(items)))

    def run(indexes: Sequence[int]) -> Finished[Result]:
        sent = {
            client.submit(
                _attempt_there, task, items[index], Path.cwd(), VERSION, pure=False
            ): index
            for index in indexes
        }
        finished = distributed.as_completed(sent)
        while sent:
            # Dask would wait for ever for a worker.
            while not finished.has_ready():
                client.wait_for_workers(1, _WORKERS_S)
                time.sleep(_LOOK_EVERY_S)
            future = next(finished)
            index = sent.pop(future)
            try:
                result = future.result()
            except (Exception, CancelledError) as error:
                if isinstance(error, distributed.KilledWorker) and len(indexes) > 1:
                    continue
                result = Failure(f'The cluster failed on it: {type(error).__name__}: {error}')
            unfinished.remove(index)
            yield index, result

    # Leaving the client cancels what is still running.
    with client:
        try:
            yield from run(range(len(items)))
            # Dask also blames whatever waited on the worker that died. Try each alone.
            for index in sorted(unfinished):
                yield from run([index])
        except Exception as error:
            lost = Failure(f'The cluster at {address} has no workers or is gone: {error}')
            yield from ((index, lost) for index in sorted(unfinished))


def _attempt_there(task: Task[Result], item: Any, folder: Path, version: str) -> Result | Failure:
    if version != VERSION:
        return Failure(f'A worker has wm_diag_ros {VERSION}. Install {version} there, as here.')
    with _ONE_AT_A_TIME:
        home = Path.cwd()
        # Without our working folder, absolute paths still work.
        with contextlib.suppress(OSError):
            os.chdir(folder)
        try:
            return attempt(task, item)
        finally:
            os.chdir(home)
