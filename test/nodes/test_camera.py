"""Detections in a camera's frame, and their transforms, over real DDS."""

import contextlib
import os
import subprocess
import sys

import pytest
from pytest import approx

from support import REPOSITORY
from support.graph import new_graph
from support.px4_msgs import perception_env

from wm_diag_ros.msg import Reacquisition  # isort: skip


@contextlib.contextmanager
def flight(graph, scene):
    command = [sys.executable, REPOSITORY / 'test/nodes/camera_player.py', graph.namespace, scene]
    env = {**os.environ, **perception_env()}
    env['PYTHONPATH'] += f'{os.pathsep}{REPOSITORY / "test"}'
    with subprocess.Popen(command, env=env) as player:
        try:
            graph.wait(lambda: graph.node.count_publishers('tf_static'))
            graph.pause(1)  # so that the monitor comes after the only static transforms
            yield
        finally:
            player.kill()


@pytest.fixture
def graph():
    perception_env()  # built before anything waits
    with new_graph() as made:
        yield made


@pytest.mark.parametrize('scene', ['odom', 'tf'])
def test_a_tilted_camera_gives_the_d3_of_the_world_frame(graph, scene):
    with flight(graph, scene):
        settings = {'target.topic': 'detections', 'target.class_id': 'drone', 'window': 4}
        graph.start('monitor', settings, env=perception_env())
        graph.start('monitor', name='blind', env=perception_env())
        occlusions = graph.collect(Reacquisition, 'monitor/reacquisition')
        graph.wait(lambda: occlusions[1:])
        assert occlusions[-1].error == approx(0.5, abs=1e-3)
        graph.status('monitor: inputs', 'ok')
        # With odometry, only the one with a target needs tf, if the static frames came late.
        subscribers = [graph.node.count_subscribers(topic) for topic in ('tf', 'tf_static')]
        assert subscribers in ([[0, 1], [1, 1]] if scene == 'odom' else [[2, 2]])


def test_a_frame_without_a_transform_is_named_and_a_silent_landed_topic_is_not(graph):
    with flight(graph, 'odom'):
        graph.start('monitor', env=perception_env())
        astray = {'target.topic': 'detections', 'target.class_id': 'drone', 'frames.topics': 'tf'}
        graph.start('monitor', astray, name='astray', env=perception_env())
        graph.status('astray: inputs', 'warn', "not connect their frame 'camera_optical'")
        graph.status('monitor: inputs', 'ok')
        graph.pause(6)
        status = graph.status('monitor: inputs', 'ok', 'ground is scored', timeout=3)
        assert status.values['landed'].endswith('extended_state')
