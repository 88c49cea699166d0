"""Saves the seconds around each alarm, through rosbag2's snapshot mode.

A recorder holds the latest messages in memory. A snapshot is a whole bag only once its recorder has
ended, so each alarm ends one, and another takes its place.
"""

from __future__ import annotations

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any

from wm_diag_ros.errors import InputError
from wm_diag_ros.settings.schema import BlackBox as Options

MAX_BAGS = 100
_PATIENCE_S = 10.0
_SET_DEATH_SIGNAL = 1


class BlackBox:
    """Call `update` on every tick, and `close` at the end."""

    def __init__(self, node: Any, options: Options) -> None:
        try:
            from rosbag2_interfaces.srv import Snapshot
        except ImportError as error:
            raise InputError('The black box needs rosbag2: ros-$ROS_DISTRO-rosbag2.') from error
        if not shutil.which('ros2'):
            raise InputError('The black box needs `ros2 bag` on the PATH.')
        self._node, self._options, self._request = node, options, Snapshot.Request()
        self._folder = Path(options.folder).expanduser().absolute()
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f'Cannot make {self._folder}: {error.strerror}.') from error
        # Humble's recorder cannot be given a name.
        is_named = os.environ.get('ROS_DISTRO') != 'humble'
        name = f'black_box_{os.getpid()}' if is_named else 'rosbag2_recorder'
        self._naming = ['--node-name', name] * is_named
        self._client = node.create_client(Snapshot, f'/{name}/snapshot')
        self._recorder: subprocess.Popen[bytes] | None = None
        self._bag = self._folder
        self._topics: set[str] = set()
        self._alarm: tuple[float, str] | None = None
        self._reply: Any = None
        self._ending = False
        self._ended_for: tuple[float, str] | None = None
        self.saved: list[Path] = []
        self.trouble = ''
        """Why it is not recording, if it is not."""

    def alarm(self) -> None:
        """One that comes while another waits for its snapshot is in the same bag."""
        name = time.strftime('alarm_%Y-%m-%d_%H-%M-%S')
        self._alarm = self._alarm or (time.monotonic() + self._options.after, name)

    def update(self, topics: Collection[str]) -> None:
        """Takes the recorder one step further. It never waits."""
        if not self._recorder:
            if topics and not self.trouble:
                self._start(topics)
        elif self._recorder.poll() is not None:
            self._collect()
        elif self._ending:
            pass
        elif self._alarm:
            overdue = time.monotonic() - self._alarm[0]
            if (self._reply and self._reply.done()) or overdue > _PATIENCE_S:
                self._end()
            elif overdue > 0 and not self._reply and self._client.service_is_ready():
                self._reply = self._client.call_async(self._request)
        elif set(topics) - self._topics:
            self._end()

    def close(self, spin: Any) -> None:
        """An alarm that still waits is saved now. `spin()` lets the reply in."""
        self._alarm = self._alarm and (min(self._alarm[0], time.monotonic()), self._alarm[1])
        deadline = time.monotonic() + _PATIENCE_S
        while self._recorder and time.monotonic() < deadline:
            if not (self._alarm or self._ending):
                self._end()
            spin()
            self.update(())
            time.sleep(0.05)
        if self._recorder:
            self._recorder.kill()

    def _start(self, topics: Collection[str]) -> None:
        self._bag, self._topics = self._folder / f'.recording_{os.getpid()}', set(topics)
        shutil.rmtree(self._bag, ignore_errors=True)
        size = str(round(self._options.megabytes * 1e6))
        command = ['ros2', 'bag', 'record', '--snapshot-mode', '--max-cache-size', size]
        command += [*self._naming, '--output', str(self._bag), *sorted(topics)]
        quiet: dict[str, Any] = dict.fromkeys(('stdin', 'stdout', 'stderr'), subprocess.DEVNULL)
        # In a session of its own, so that Ctrl-C cannot end it before its snapshot.
        self._recorder = subprocess.Popen(
            command,
            **quiet,
            start_new_session=True,
            preexec_fn=_end_with_parent,  # noqa: PLW1509
        )

    def _end(self) -> None:
        assert self._recorder
        # An alarm that comes from now on is left to the next recorder.
        self._ending, self._ended_for, self._alarm = True, self._alarm, None
        self._recorder.terminate()

    def _collect(self) -> None:
        assert self._recorder
        answered = self._reply and self._reply.done() and self._reply.result().success
        if (alarm := self._ended_for) and answered and self._bag.is_dir():
            self.saved.append(self._bag.rename(self._folder / f'{alarm[1]}_{os.getpid()}'))
            self._node.get_logger().info(f'The black box saved {self.saved[-1]}')
        else:
            shutil.rmtree(self._bag, ignore_errors=True)
            if alarm or not self._ending:
                self.trouble = (
                    f'`ros2 bag record` failed, with the exit code {self._recorder.poll()}'
                )
        if len(self.saved) >= MAX_BAGS:
            self.trouble = f'it has saved {MAX_BAGS} bags'
        self._recorder, self._ended_for, self._reply, self._ending = None, None, None, False


def _end_with_parent() -> None:
    """A monitor that is killed outright cannot end its recorder."""
    if sys.platform == 'linux':
        ctypes.CDLL(None).prctl(_SET_DEATH_SIGNAL, signal.SIGTERM)
