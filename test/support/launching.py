"""`ros2 launch`, started and ended as from a terminal."""

import contextlib
import os
import shutil
import signal
import subprocess


@contextlib.contextmanager
def launched(file, log, env=None, **arguments):
    words = [f'{name}:={value}' for name, value in arguments.items()]
    command = [shutil.which('ros2'), 'launch', 'wm_diag_ros', file, *words]
    with log.open('wb') as out:
        process = subprocess.Popen(command, stdout=out, stderr=out, env=env, start_new_session=True)
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGINT)  # as a terminal does on Ctrl-C
        process.wait(30)
