"""gazebo.launch.py, started as users start it."""

import os
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest

from support import REPOSITORY
from support.graph import new_graph
from support.launching import launched

pytest.importorskip('ros2launch', reason="needs ROS 2's ros2launch")

from ament_index_python import has_resource
from nav_msgs.msg import Odometry

from wm_diag_ros.msg import Metrics

FLOWN_S = 18


@pytest.fixture
def env(gazebo_env, gazebo_python, tmp_path):
    """Where there is no ros_gz_bridge, a package of that name holds the stand-in."""
    if has_resource('packages', 'ros_gz_bridge'):
        return gazebo_env
    marker = tmp_path / 'share/ament_index/resource_index/packages/ros_gz_bridge'
    executable = tmp_path / 'lib/ros_gz_bridge/parameter_bridge'
    bridge = Path(__file__).with_name('bridge.py')
    script = f'#!/bin/sh\nexec "{gazebo_python}" -I "{bridge}" "$@"\n'
    for path, text in ((marker, ''), (executable, script)):
        path.parent.mkdir(parents=True)
        path.write_text(text)
    executable.chmod(0o755)
    return {
        **gazebo_env,
        'AMENT_PREFIX_PATH': f'{gazebo_env["AMENT_PREFIX_PATH"]}{os.pathsep}{tmp_path}',
        'WM_DIAG_ROS_PATH': os.pathsep.join(sys.path),
    }


@pytest.mark.parametrize('pace', [1, 0.5, 2])
def test_the_monitor_scores_a_model_in_flight_on_simulated_time(pace, env, tmp_path):
    """The commands have no stamps, so at another pace they test how those are placed."""
    arguments = {'headless': 'true', 'probe': 'true'}
    if pace != 1:
        tree = ET.parse(REPOSITORY / 'worlds' / 'chase.sdf')
        tree.find('.//real_time_factor').text = str(pace)
        tree.write(arguments.setdefault('world', tmp_path / 'world.sdf'))
    with new_graph() as graph:
        metrics = graph.collect(Metrics, 'monitor/metrics/physics')
        odometry = graph.collect(Odometry, 'gazebo/odom')
        arguments['namespace'] = graph.namespace
        with launched('gazebo.launch.py', tmp_path / 'log', env, **arguments):
            graph.wait(lambda: metrics and metrics[-1].header.stamp.sec >= FLOWN_S, timeout=180)
            last, inputs = metrics[-1], graph.status('monitor: inputs')
            model = graph.status('monitor: physics model')
            assert graph.node.count_publishers('/clock') == 1
    print(
        f'\npace {pace}: {last.scored} of {last.received} scored in the window; metres (baseline):'
    )
    for name in ('d1a', 'd1b', 'd2', 'd4'):
        print(f'{name} {getattr(last, name):.4f} ({getattr(last, name + "_baseline"):.4f})')
    log = (tmp_path / 'log').read_text()
    assert 'process has died' not in log, log

    assert last.header.stamp.sec < 2 * FLOWN_S  # and so not the wall clock's
    assert inputs.level == model.level == 'ok'
    assert model.values['conditioning'] == 'executed'
    assert last.scored > 0.8 * last.received > 300
    assert 0 < last.d1a < last.d1b < 0.05
    assert 0 < last.d2 < last.d2_baseline / 3

    points = [one.pose.pose.position for one in odometry if one.header.stamp.sec >= FLOWN_S - 10]
    path = np.array([(point.x, point.y, point.z) for point in points])
    assert path[:, 2] == pytest.approx(1.5, abs=0.2)
    assert np.linalg.norm(path[-1] - path[0]) > 5


@pytest.mark.parametrize('argument', ['world', 'bridge_file'])
def test_a_missing_file_is_named(argument, env, tmp_path):
    log, missing = tmp_path / 'log', tmp_path / 'missing'
    with launched('gazebo.launch.py', log, env, **{argument: missing}) as process:
        assert process.wait(30) != 0
    assert f'{argument}: there is no file {missing}' in log.read_text()
