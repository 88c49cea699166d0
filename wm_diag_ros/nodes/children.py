"""Our nodes as child processes, for the demo, which needs no launch system."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ament_index_python import get_package_prefix

from wm_diag_ros.errors import InputError


def keep_to_loopback() -> None:
    """On this machine, and off the domain that the user's own vehicle is on."""
    usual = os.environ.get('ROS_DOMAIN_ID', '0')
    domain = 1 + os.getpid() % 100
    os.environ['ROS_DOMAIN_ID'] = str(domain + (str(domain) == usual))
    os.environ['ROS_AUTOMATIC_DISCOVERY_RANGE'] = 'LOCALHOST'
    if os.environ.get('ROS_DISTRO') == 'humble':
        os.environ['ROS_LOCALHOST_ONLY'] = '1'
    for name in ('ROS_STATIC_PEERS', 'ROS_DISCOVERY_SERVER'):
        os.environ.pop(name, None)


class Children:
    def __init__(self, namespace: str, parameters: Mapping[str, Any]) -> None:
        self._namespace = namespace
        self._folder = tempfile.TemporaryDirectory(prefix='wm-diag-nodes-')
        self._file = Path(self._folder.name, 'parameters.yaml')
        typed = {key: value for key, value in parameters.items() if value not in (None, [], '')}
        self._file.write_text(
            json.dumps({'/**': {'ros__parameters': typed}}, ensure_ascii=False), 'utf-8'
        )
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Children:
        return self

    def start(self, executable: str, name: str, *ros_arguments: str) -> None:
        script = Path(get_package_prefix('wm_diag_ros'), 'lib', 'wm_diag_ros', executable)
        command = [sys.executable, str(script), '--ros-args']
        command += ['-r', f'__ns:={self._namespace}', '-r', f'__node:={name}']
        command += ['--params-file', str(self._file), *ros_arguments]
        with self._log(name).open('wb') as log:
            self._running[name] = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def check(self) -> None:
        for name, process in self._running.items():
            if process.poll() is not None:
                output = self._log(name).read_text(errors='replace')[-2000:]
                raise InputError(f'The node {name} ended with {process.returncode}:\n{output}')

    def __exit__(self, *_: object) -> None:
        for process in self._running.values():
            process.terminate()
        for process in self._running.values():
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        self._folder.cleanup()

    def _log(self, name: str) -> Path:
        return Path(self._folder.name, f'{name}.log')
