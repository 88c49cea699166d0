"""What the launch files share."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ament_index_python import get_package_share_directory, has_resource
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from wm_diag_ros.settings.files import load_settings
from wm_diag_ros.settings.values import convert

Arguments = Mapping[str, str]
Nodes = Callable[[Arguments], list[Any]]

MODEL_ARGUMENT = {
    'model': ('', 'Also host this model: hold, constant-velocity, module:Name or file.py:Name'),
    'probe': ('false', 'Also start the prober, for a model that serves srv/Rollout'),
}


def description(config: str, own: Mapping[str, tuple[str | None, str]], nodes: Nodes) -> Any:
    """`own` maps further arguments to their default and their help."""
    default_file = Path(get_package_share_directory('wm_diag_ros'), 'config', config)
    arguments = {
        'namespace': ('', 'Of the nodes. Topics are looked for within it'),
        'use_sim_time': ('false', 'Stamp the diagnostics by /clock'),
        'params_file': (str(default_file), 'Settings for the nodes'),
        'log_level': ('info', 'debug, info, warn, error or fatal'),
        'rqt': ('false', 'Also open the dashboard'),
        'black_box': ('false', 'Save the seconds around each alarm, under ./black_box'),
        **own,
    }

    def start(context: Any) -> list[Any]:
        given = {name: context.launch_configurations[name] for name in arguments}
        # launch would go on without it, on default settings.
        if not Path(given['params_file']).is_file():
            raise FileNotFoundError(f'params_file: there is no file {given["params_file"]}')
        return [*nodes(given), *_dashboard(given)]

    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def is_on(given: Arguments, name: str) -> bool:
    return bool(convert(name, {'1': 'true', '0': 'false'}.get(given[name], given[name]), bool))


def _dashboard(given: Arguments) -> list[Any]:
    if not is_on(given, 'rqt'):
        return []
    if not has_resource('packages', 'rqt_gui'):
        raise FileNotFoundError('rqt: there is no rqt_gui. Install ros-$ROS_DISTRO-rqt-gui-py')
    share = get_package_share_directory('wm_diag_ros')
    # rqt caches its list of plugins, which may be older than this package.
    arguments = ['--force-discover', '--perspective-file', f'{share}/config/dashboard.perspective']
    return [
        Node(
            package='rqt_gui',
            executable='rqt_gui',
            namespace=given['namespace'],
            arguments=arguments,
            output='screen',
        )
    ]


def node(executable: str, given: Arguments, texts: Arguments | None = None) -> Any:
    """`texts` are settings from launch arguments. Empty ones leave the file's in force."""
    overrides: dict[str, Any] = {
        key: ParameterValue(text, value_type=str) for key, text in (texts or {}).items() if text
    }
    overrides['use_sim_time'] = is_on(given, 'use_sim_time')
    if is_on(given, 'black_box') and not load_settings(Path(given['params_file'])).black_box.folder:
        overrides['black_box.folder'] = 'black_box'
    return Node(
        package='wm_diag_ros',
        executable=executable,
        name=executable,
        namespace=given['namespace'],
        parameters=[given['params_file'], overrides],
        ros_arguments=['--log-level', given['log_level']],
        output='screen',
    )


def monitor_and_model(given: Arguments, texts: Arguments | None = None) -> list[Any]:
    nodes = [node('monitor', given, texts)]
    if given['model']:
        nodes.append(node('model', given, {**(texts or {}), 'model.name': given['model']}))
    if is_on(given, 'probe'):
        nodes.append(node('prober', given, texts))
    return nodes
