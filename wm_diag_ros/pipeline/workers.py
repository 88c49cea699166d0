"""A fleet on this machine's cores.

`concurrent.futures` gives up every task when one worker dies, and cannot tell whose fault it was.
Here a worker has one recording at a time, so its death costs that recording alone.
"""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any

from wm_diag_ros.errors import InputError
from wm_diag_ros.pipeline.fleet import Failure, Finished, Result, Task, attempt

_THREADS = ('OMP_NUM_THREADS', 'OPENBLAS_NUM_THREADS', 'MKL_NUM_THREADS', 'VECLIB_MAXIMUM_THREADS')
_GRACE_S = 2.0
_LOOK_EVERY_S = 1.0
_REMEDY = 'Give it as file.py:Name, or leave out jobs.'


def on_workers(task: Task[Result], items: Sequence[Any], jobs: int) -> Finished[Result]:
    """Does the task for each item, in up to `jobs` processes."""
    try:
        packed = pickle.dumps(task)
    except Exception as error:
        raise InputError(f'The model cannot be sent to a worker: {error}. {_REMEDY}') from error
    waiting = deque(enumerate(items))
    workers: list[_Worker] = []
    busy: dict[_Worker, int] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < jobs:
                worker = next((one for one in workers if one not in busy), None)
                if not worker:
                    workers.append(worker := _Worker(packed))
                busy[worker], item = waiting.popleft()
                with contextlib.suppress(OSError):  # it is dead, which is seen below
                    worker.pipe.send(item)
            # A dead worker's pipe stays open if a model's own children have inherited it.
            wait([one.pipe for one in busy], _LOOK_EVERY_S)
            for worker in [one for one in busy if one.pipe.poll() or not one.process.is_alive()]:
                result = worker.receive()
                if not worker.process.is_alive():
                    workers.remove(worker)
                    worker.pipe.close()
                yield busy.pop(worker), result
    finally:
        for worker in workers:
            worker.pipe.close()
            if worker in busy:
                worker.process.terminate()
        deadline = time.monotonic() + _GRACE_S
        for worker in workers:
            worker.end(deadline)


class _Worker:
    def __init__(self, task: bytes) -> None:
        # A fork would inherit this process's BLAS threads, and CUDA does not survive one.
        context = multiprocessing.get_context('spawn')
        try:
            self.pipe, theirs = context.Pipe()
            self.process = context.Process(target=_serve, args=(task, theirs))
            with theirs, _one_thread():
                self.process.start()
        except OSError as error:
            raise InputError(f'Cannot start a worker: {error.strerror}. Lower --jobs.') from error

    def receive(self) -> Any:
        with contextlib.suppress(EOFError, OSError):
            if self.pipe.poll():
                return self.pipe.recv()
        self.end(time.monotonic() + _GRACE_S)
        code = self.process.exitcode or 0
        how = signal.strsignal(-code) if code < 0 else f'exit code {code}'
        return Failure(
            f'Its worker died ({how}). Audit it alone to see why; if memory ran out, lower --jobs.'
        )

    def end(self, deadline: float) -> None:
        self.process.join(max(deadline - time.monotonic(), 0))
        self.process.kill()
        self.process.join()


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """The libraries read these as they load. More threads would also change the order of sums."""
    earlier = {name: os.environ[name] for name in _THREADS if name in os.environ}
    os.environ.update(dict.fromkeys(_THREADS, '1'))
    try:
        yield
    finally:
        for name in _THREADS:
            del os.environ[name]
        os.environ.update(earlier)


def _serve(packed: bytes, pipe: Connection) -> None:
    # Ctrl-C is the parent's to act on. Its SIGTERM unwinds the audit, which removes scratch files.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.dup2(2, 1)  # what a model prints stays out of the JSON
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with contextlib.suppress(EOFError, OSError, KeyboardInterrupt):
        task = attempt(_unpacked, packed)
        while True:
            item = pipe.recv()
            pipe.send(task if isinstance(task, Failure) else attempt(task, item))
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _unpacked(packed: bytes) -> Task[Any]:
    try:
        task: Task[Any] = pickle.loads(packed)
    except (AttributeError, ImportError) as error:
        raise InputError(f'A worker cannot import the model: {error}. {_REMEDY}') from error
    return task


def _end_with_parent() -> None:
    """A parent that is killed outright cannot end its workers."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_GRACE_S)
        os._exit(1)
