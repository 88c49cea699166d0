"""A fleet on a Dask cluster, whose workers see the same files as this machine."""

from __future__ import annotations

import contextlib
import os
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from wm_diag_ros.errors import InputError
from wm_diag_ros.pipeline.fleet import Failure, Finished, Result, Task, attempt
from wm_diag_ros.version import VERSION

_CONNECT_S = 10
_WORKERS_S = 60
_ONE_AT_A_TIME = threading.Lock()
"""A worker's threads share the working folder and the global random generators."""


def on_cluster(task: Task[Result], paths: Sequence[Path], address: str) -> Finished[Result]:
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
    waiting, suspects = deque(range(len(paths))), deque[int]()
    running: dict[Any, int] = {}
    retried: set[int] = set()
    # Leaving the client cancels what is still running.
    with client:
        while waiting or suspects or running:
            try:
                client.wait_for_workers(1, _WORKERS_S)
                # Results wait in the workers' memory, so no more is begun than can run.
                queue, room = (waiting, len(client.nthreads())) if waiting else (suspects, 1)
                while queue and len(running) < room:
                    sent = task, paths[queue[0]], Path.cwd(), VERSION
                    future = client.submit(_attempt_there, *sent, pure=False)
                    running[future] = queue.popleft()
            except Exception as error:
                lost = Failure(f'The cluster at {address} has no workers or is gone: {error}')
                yield from ((index, lost) for index in (*running.values(), *waiting, *suspects))
                return
            with contextlib.suppress(TimeoutError, distributed.TimeoutError, CancelledError):
                distributed.wait(list(running), 1, 'FIRST_COMPLETED')
            for future in [one for one in running if one.done()]:
                index = running.pop(future)
                try:
                    result = future.result()
                except (Exception, CancelledError) as error:
                    # Dask also blames whatever shared a worker with the cause. Try each alone.
                    if isinstance(error, distributed.KilledWorker) and index not in retried:
                        retried.add(index)
                        suspects.append(index)
                        continue
                    result = Failure(f'The cluster failed on it: {type(error).__name__}: {error}')
                yield index, result


def _attempt_there(task: Task[Result], path: Path, folder: Path, version: str) -> Result | Failure:
    if version != VERSION:
        return Failure(f'A worker has wm_diag_ros {VERSION}. Install {version} there, as here.')
    with _ONE_AT_A_TIME:
        home = Path.cwd()
        # Without our working folder, absolute paths still work.
        with contextlib.suppress(OSError):
            os.chdir(folder)
        try:
            return attempt(task, path)
        finally:
            os.chdir(home)
