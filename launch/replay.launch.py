"""Plays a bag to the monitor. Only what it reads is played, renamed, so no vehicle hears it."""

from pathlib import Path
from typing import Annotated

from launch.actions import ExecuteProcess, Shutdown, TimerAction

from wm_diag_ros.nodes.launching import MODEL_ARGUMENT, description, is_on, monitor_and_model
from wm_diag_ros.nodes.replay import plan_replay
from wm_diag_ros.settings.files import load_settings
from wm_diag_ros.settings.values import convert


def nodes(given):
    settings = load_settings(Path(given['params_file']))
    replay = plan_replay(Path(given['bag']).expanduser(), settings, given['namespace'])
    command = ['ros2', 'bag', 'play', *replay.arguments, '--rate', given['rate']]
    # The delay lets the monitor find the topics before the first message.
    command += ['--delay', '2', *['--loop'] * is_on(given, 'loop')]
    if convert('rate', given['rate'], Annotated[float, (0.001, 1000)]) > 1 and given['model']:
        # The speed of play would multiply the model's delay, and the model would get the blame.
        replay.settings['rules.off'] = ','.join({*settings.rules.off, 'late'})
    return [
        *monitor_and_model(given, replay.settings),
        # At the end the monitor gets a moment to catch up, and then prints its summary.
        ExecuteProcess(
            cmd=command, output='screen', on_exit=[TimerAction(period=0.7, actions=[Shutdown()])]
        ),
    ]


def generate_launch_description():
    arguments = {
        'bag': (None, 'The folder of a ROS 2 bag'),
        'rate': ('1.0', 'Speed of play'),
        'loop': ('false', 'Start again at the end'),
        'namespace': ('replay', 'Of the nodes and the played topics'),
        'use_sim_time': ('true', 'Stamp the diagnostics by /clock'),
        **MODEL_ARGUMENT,
    }
    return description('monitor.yaml', arguments, nodes)
