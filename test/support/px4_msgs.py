"""Real message packages, built on first use.

Each function returns the environment variables under which a subprocess imports its package.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import GENERATED, REPOSITORY
from support.ros import require_ros

LAYOUTS = REPOSITORY / 'wm_diag_ros' / 'recordings' / 'layouts'
# The layouts that PX4 1.16 has, by the release that brought each.
_PX4 = (
    'VehicleControlMode.1.15',
    'VehicleLandDetected.1.14',
    'VehicleLocalPosition.1.16',
    'VehicleOdometry.1.14',
)

_PACKAGE_XML = """\
<package format="3">
  <name>%(package)s</name>
  <version>0.0.0</version>
  <description>A few messages, for tests.</description>
  <maintainer email="nobody@example.com">nobody</maintainer>
  <license>BSD-3-Clause</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
"""

_CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.20)
project(%(package)s)
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
file(GLOB messages RELATIVE "${PROJECT_SOURCE_DIR}" msg/*.msg)
foreach(needed %(needs)s)
  find_package(${needed} REQUIRED)
endforeach()
# C++ is half of the build, and Python needs it only on Humble.
if(NOT "$ENV{ROS_DISTRO}" STREQUAL humble)
  list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX _cpp:)
endif()
rosidl_generate_interfaces(%(package)s ${messages} DEPENDENCIES %(needs)s)
ament_package()
"""


def px4_msgs_env() -> dict[str, str]:
    """The release that made the packaged flight."""
    return _environment(_build({name.partition('.')[0]: _layout(name) for name in _PX4}))


def other_release_env() -> dict[str, str]:
    """A release that does not match: only VehicleOdometry, without its variances."""
    lines = _layout(_PX4[-1]).splitlines(keepends=True)
    shorter = ''.join(line for line in lines if '_variance' not in line)
    return _environment(_build({'VehicleOdometry': shorter}))


def perception_env() -> dict[str, str]:
    """tf2_msgs, vision_msgs and mavros_msgs, with only a few types."""
    vision = {path.stem: path.read_text() for path in LAYOUTS.glob('vision_msgs/*.msg')}
    tf = {'TFMessage': 'geometry_msgs/TransformStamped[] transforms\n'}
    needs = ('std_msgs', 'geometry_msgs')
    mavros = {'ExtendedState': (LAYOUTS / 'mavros_msgs/ExtendedState.msg').read_text()}
    packages = {'tf2_msgs': tf, 'vision_msgs': vision, 'mavros_msgs': mavros}
    return _environment(*(_build(types, name, needs) for name, types in packages.items()))


def _layout(name: str) -> str:
    return (LAYOUTS / 'px4_msgs' / f'{name}.msg').read_text()


def _build(definitions: dict[str, str], package='px4_msgs', needs=()) -> Path:
    """Return the install prefix, building it unless an earlier run did."""
    require_ros()
    # Not at the top: Windows has none, and must still get as far as skipping.
    import fcntl

    names = {'package': package, 'needs': ' '.join(needs)}
    files = {'package.xml': _PACKAGE_XML % names, 'CMakeLists.txt': _CMAKE_LISTS % names}
    files |= {f'msg/{name}.msg': text for name, text in definitions.items()}
    inputs = (files, sys.prefix, sys.version, os.environ.get('ROS_DISTRO'))
    workspace = GENERATED / package / hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]
    workspace.parent.mkdir(parents=True, exist_ok=True)
    with workspace.with_suffix('.lock').open('w') as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (workspace / 'built').exists():
            shutil.rmtree(workspace, ignore_errors=True)
            (workspace / 'src' / 'msg').mkdir(parents=True)
            for name, text in files.items():
                (workspace / 'src' / name).write_text(text)
            _colcon_build(workspace)
            (workspace / 'built').touch()
    return workspace / 'install'


def _colcon_build(workspace: Path) -> None:
    command = [sys.executable, '-m', 'colcon', 'build', '--merge-install', '--paths', 'src']
    command += ['--event-handlers', 'desktop_notification-']
    command += ['--cmake-args', '-DBUILD_TESTING=OFF', f'-DPython3_EXECUTABLE={sys.executable}']
    done = subprocess.run(command, cwd=workspace, capture_output=True, text=True, check=False)
    if done.returncode:
        pytest.fail(f'{workspace} did not build:\n{done.stdout}{done.stderr}')


def _environment(*prefixes: Path) -> dict[str, str]:
    # The Python folder's name differs between ROS releases.
    modules = [next(prefix.glob('**/*_msgs/__init__.py')) for prefix in prefixes]
    first = {
        'AMENT_PREFIX_PATH': prefixes,
        'LD_LIBRARY_PATH': [prefix / 'lib' for prefix in prefixes],
        'PYTHONPATH': [module.parents[1] for module in modules],
    }
    return {
        name: os.pathsep.join(filter(None, [*map(str, folders), os.environ.get(name)]))
        for name, folders in first.items()
    }
