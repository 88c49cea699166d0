"""The launch files, started as users start them."""

import importlib.util
import os
import sys
from pathlib import Path

import pytest

from support import flights, messages
from support.graph import new_graph
from support.launching import launched

pytest.importorskip('ros2launch', reason="needs ROS 2's ros2launch")


@pytest.mark.parametrize('file', ['monitor.launch.py', 'px4.launch.py'])
def test_a_launch_file_scores_the_model_that_it_is_given(file, tmp_path):
    with new_graph() as graph:
        graph.start('sim')
        with launched(file, tmp_path / 'log', namespace=graph.namespace, model='hold'):
            graph.status('monitor: hold D2', 'error')
    log = (tmp_path / 'log').read_text()
    assert log.count('process has finished cleanly') == 2
    assert '] Traceback' not in log  # a node's; launch has its own now and then


def test_a_missing_parameter_file_is_not_passed_over(tmp_path):
    with launched('monitor.launch.py', tmp_path / 'log', params_file='/nowhere.yaml') as process:
        assert process.wait(30) != 0
    assert 'no file /nowhere.yaml' in (tmp_path / 'log').read_text()


def test_a_looping_replay_gives_a_break_the_right_numbers_and_no_command(tmp_path):
    stamps = flights.stamps(8, rate=50)
    topics = {
        '/odom': messages.odometry(stamps),
        '/p': messages.predictions(stamps[::2], climb=0.01),
        '/cmd_vel': messages.Topic('geometry_msgs/msg/Twist', stamps[::10], [{}] * 40),
    }
    bag, env = messages.write_bag(tmp_path / 'bag', topics), None
    if importlib.util.find_spec('ros2bag') is None:
        player = Path(__file__).with_name('bag_player.py')
        (tmp_path / 'ros2').write_text(f'#!/bin/sh\nexec "{sys.executable}" "{player}" "$@"\n')
        (tmp_path / 'ros2').chmod(0o755)
        env = {**os.environ, 'PATH': f'{tmp_path}{os.pathsep}{os.environ["PATH"]}'}
    with new_graph() as graph:
        arguments = {'bag': bag, 'rate': 3, 'loop': 'true', 'namespace': graph.namespace}
        with launched('replay.launch.py', tmp_path / 'log', env, **arguments):
            graph.wait(lambda: 'breaks.clock_jump' in graph.status('monitor: inputs').values)
            graph.pause(1.5)
            assert float(graph.status('monitor: m D2').values['value']) == pytest.approx(0.3)
            assert graph.node.count_publishers('played/odom') == 1
            assert graph.node.count_publishers('/cmd_vel') == 0
