"""Run the installed executables as a user would."""

import contextlib
import importlib.util
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from signal import SIGINT

import pytest
import yaml


def _why_no_ros() -> str:
    if importlib.util.find_spec('rclpy') is None:
        return 'needs ROS 2, and rclpy is not installed (`make test` sets it up)'
    if importlib.util.find_spec('wm_diag_ros.msg') is None:
        return 'needs the messages of wm_diag_ros, which are not built (`make test` builds them)'
    return ''


_NO_ROS = _why_no_ros()
needs_ros = pytest.mark.skipif(bool(_NO_ROS), reason=_NO_ROS)


def require_ros() -> None:
    """Skip the test, or the whole module: call it above a module's ROS imports."""
    if _NO_ROS:
        pytest.skip(_NO_ROS, allow_module_level=True)


def executable_path(name: str) -> Path:
    """Return the file that `ros2 run wm_diag_ros NAME` would start."""
    require_ros()
    from ament_index_python import get_package_prefix

    return Path(get_package_prefix('wm_diag_ros'), 'lib', 'wm_diag_ros', name)


class Process:
    """A started executable, with its standard output and error in one file."""

    def __init__(self, popen: subprocess.Popen, log: Path) -> None:
        self._popen = popen
        self._log = log
        self._final_output: str | None = None

    @property
    def pid(self) -> int:
        return self._popen.pid

    @property
    def exit_code(self) -> int | None:
        """None while it runs; minus the signal's number if a signal ended it."""
        return self._popen.poll()

    @property
    def output(self) -> str:
        if self._final_output is not None:
            return self._final_output
        return self._log.read_text(errors='replace')

    def wait(self, timeout: float = 30.0) -> int:
        """Wait for it to end by itself."""
        try:
            return self._popen.wait(timeout)
        except subprocess.TimeoutExpired:
            pytest.fail(f'still running after {timeout} s')

    def wait_for_output(self, text: str, timeout: float = 30.0) -> None:
        deadline = time.monotonic() + timeout
        while True:
            # Asked first, so that its last words are not missed.
            exit_code = self.exit_code
            if text in self.output:
                return
            if exit_code is not None:
                pytest.fail(f'ended with {exit_code} before printing {text!r}')
            if time.monotonic() > deadline:
                pytest.fail(f'did not print {text!r} within {timeout} s')
            time.sleep(0.05)

    def signal(self, number: int) -> None:
        self._popen.send_signal(number)

    def stop(self, number: int = SIGINT, timeout: float = 10.0) -> int:
        """Signal it, kill it if it lingers, and return the exit code."""
        self.signal(number)
        try:
            return self._popen.wait(timeout)
        except subprocess.TimeoutExpired:
            self._popen.kill()
            return self._popen.wait()

    def close(self) -> None:
        self.stop()
        self._final_output = self.output
        # pytest shows this when the test fails.
        print(f'--- {self._popen.args} ended with {self.exit_code}\n{self.output}')


@contextlib.contextmanager
def running(
    executable: str,
    *args: str | Path,
    parameters: Mapping[str, object] | None = None,
    ros_args: Sequence[str] = (),
    env: Mapping[str, str] | None = None,
) -> Iterator[Process]:
    """Run one of the package's executables for the length of a `with` block.

    `parameters` may be nested or dotted, and `env` adds to this process's environment. The exit
    code and the output stay readable after the block.
    """
    command = [str(executable_path(executable)), *map(str, args)]
    with tempfile.TemporaryDirectory(prefix='wm_diag_ros-') as folder:
        if parameters:
            file = Path(folder, 'parameters.yaml')
            file.write_text(yaml.dump({'/**': {'ros__parameters': dict(parameters)}}, Dumper=_Ros))
            ros_args = ['--params-file', str(file), *ros_args]
        if ros_args:
            command += ['--ros-args', *ros_args]
        log = Path(folder, 'output.txt')
        with log.open('wb') as stream:
            popen = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=subprocess.STDOUT,
                env={**os.environ, 'PYTHONUNBUFFERED': '1', **(env or {})},
            )
        with contextlib.closing(Process(popen, log)) as process:
            yield process


class _Ros(yaml.SafeDumper):
    """YAML for ROS's parser, which refuses aliases and reads a bare `y` as true."""

    def ignore_aliases(self, data: object) -> bool:
        return True


_Ros.add_representer(
    str, lambda dumper, text: dumper.represent_scalar('tag:yaml.org,2002:str', text, style='"')
)
