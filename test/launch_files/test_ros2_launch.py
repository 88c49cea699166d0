"""The launch files, started as users start them."""

import importlib.util
import os
import sys
from functools import partial
from pathlib import Path

import pytest

from support import flights
from support.graph import new_graph
from support.launching import launched

from wm_diag_ros.msg import Details  # isort: skip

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


@pytest.mark.skipif(not importlib.util.find_spec('rosbag2_interfaces'), reason='needs rosbag2')
def test_a_dump_of_the_parameters_does_not_turn_the_black_box_off(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with new_graph() as graph:
        dump = f"{graph.namespace}/monitor: {{ros__parameters: {{black_box: {{folder: ''}}}}}}"
        Path('dump.yaml').write_text(dump)
        given = {'namespace': graph.namespace, 'params_file': 'dump.yaml', 'black_box': 'true'}
        with launched('monitor.launch.py', tmp_path / 'log', **given):
            graph.status('monitor: inputs')
    assert Path('black_box').is_dir()


@pytest.fixture
def replay(tmp_path):
    """Starts the replay of a bag that has states, a drifting model and commands."""
    messages = pytest.importorskip('support.messages', reason='needs rosbags')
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
    return partial(launched, 'replay.launch.py', tmp_path / 'log', env, bag=bag)


def test_a_fast_replay_ends_with_a_summary_that_does_not_call_the_model_late(replay, tmp_path):
    with new_graph() as graph, replay(rate=6, model='hold', namespace=graph.namespace) as process:
        assert process.wait(60) == 0
    log = (tmp_path / 'log').read_text()
    assert 'Summary of 8 s of flight' in log
    assert 'ERROR hold. Do not rely on it' in log
    assert 'arrive late' not in log


def test_a_looping_replay_gives_a_break_the_right_numbers_and_no_command(replay):
    with new_graph() as graph, replay(rate=3, loop='true', namespace=graph.namespace):
        details = graph.collect(Details, 'monitor/details')
        graph.wait(lambda: details and 'clock_jump' in details[-1].break_kinds)
        graph.wait(lambda: details[-1].time > details[-1].break_times[-1] + 4)
        assert float(graph.status('monitor: m D2').values['value']) == pytest.approx(0.3)
        assert graph.node.count_publishers('played/odom') == 1
        assert graph.node.count_publishers('/cmd_vel') == 0
