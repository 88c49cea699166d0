"""Gazebo, its bridge, the monitor and a model. The world flies its own quadrotor."""

import os
import shutil
from pathlib import Path

from ament_index_python import get_package_share_directory, has_resource
from launch.actions import ExecuteProcess, Shutdown
from launch_ros.actions import Node

from wm_diag_ros.nodes.launching import MODEL_ARGUMENT, description, is_on, monitor_and_model

SHARE = Path(get_package_share_directory('wm_diag_ros'))
# Humble's own bridge is built for Fortress, which has no `gz sim` and does not hear Harmonic.
REMEDY = (
    'Install gz-harmonic and ros-humble-ros-gzharmonic from packages.osrfoundation.org, '
    'and not ros-humble-ros-gz, which is built for Fortress'
    if os.environ.get('ROS_DISTRO') == 'humble'
    else 'Install ros-$ROS_DISTRO-ros-gz, and source ROS 2 again'
)


def nodes(given):
    if not shutil.which('gz'):
        raise FileNotFoundError(f'there is no `gz` on the PATH. {REMEDY}')
    if not has_resource('packages', 'ros_gz_bridge'):
        raise FileNotFoundError(f'there is no ros_gz_bridge. {REMEDY}')
    # Gazebo would look for a missing world online, and the bridge would run on with no topics.
    for name in ('world', 'bridge_file'):
        if not Path(given[name]).is_file():
            raise FileNotFoundError(f'{name}: there is no file {given[name]}')
    server_only = ['-s'] * is_on(given, 'headless')
    gazebo = ExecuteProcess(
        cmd=['gz', 'sim', '-r', *server_only, given['world']], output='screen', on_exit=Shutdown()
    )
    bridge = Node(
        package='ros_gz_bridge',
        executable='parameter_bridge',
        namespace=given['namespace'],
        parameters=[{'config_file': given['bridge_file']}],
        output='screen',
    )
    return [gazebo, bridge, *monitor_and_model(given)]


def generate_launch_description():
    arguments = {
        **MODEL_ARGUMENT,
        'model': ('physics', 'The model to host'),
        'headless': ('false', 'Run Gazebo without its window'),
        'world': (str(SHARE / 'worlds' / 'chase.sdf'), 'An SDF file'),
        'bridge_file': (str(SHARE / 'config' / 'gazebo_bridge.yaml'), 'For ros_gz_bridge'),
        'use_sim_time': ('true', 'Stamp the diagnostics by /clock'),
    }
    return description('gazebo.yaml', arguments, nodes)
