"""Detections in a camera's frame, and their transforms, over real DDS."""

import os

import pytest
from pytest import approx

from support import REPOSITORY
from support.graph import new_graph
from support.px4_msgs import perception_env

from wm_diag_ros.msg import Details, Reacquisition  # isort: skip

pytest.importorskip('rosbags', reason='the player needs it')

TARGET = {'target.topic': 'detections', 'target.class_id': 'drone', 'window': 4}


@pytest.fixture
def graph():
    perception_env()  # built before anything waits
    with new_graph() as made:
        yield made


def watch(graph, scene, **monitors):
    """Starts these monitors too, and waits for the one with a target to give the right D3."""
    env = perception_env()
    path = {'PYTHONPATH': f'{env["PYTHONPATH"]}{os.pathsep}{REPOSITORY / "test"}'}
    graph.script(REPOSITORY / 'test/nodes/camera_player.py', graph.namespace, scene, env=env | path)
    # So the monitors come after the only static transforms.
    graph.wait(lambda: graph.node.count_publishers('detections'))
    for name, settings in {'monitor': TARGET, **monitors}.items():
        graph.start('monitor', settings, name=name, env=env)
    occlusions = graph.collect(Reacquisition, 'monitor/reacquisition')
    assert graph.wait(lambda: occlusions[1:])[-1].error == approx(0.5, abs=1e-3)
    graph.status('monitor: inputs', 'ok')


def readers(graph, topic):
    found = graph.node.get_subscriptions_info_by_topic(f'{graph.namespace}/{topic}')
    return {one.node_name for one in found}


def test_with_odometry_a_tilted_camera_needs_only_the_static_transforms(graph):
    details = graph.collect(Details, 'blind/details')
    watch(graph, 'odom', blind={}, astray={**TARGET, 'frames.topics': 'tf'})
    graph.status('astray: inputs', 'warn', "not connect their frame 'camera_optical'")
    assert readers(graph, 'tf_static') == {'monitor'}
    assert readers(graph, 'tf') == {'astray'}

    # A landed topic that never speaks is no problem, even after the 5 s that a silent one gets.
    graph.wait(lambda: details and details[-1].time > 6)
    status = graph.status('blind: inputs')
    assert (status.level, 'ground is scored' in status.message) == ('ok', True)
    assert status.values['landed'].endswith('extended_state')


def test_the_state_may_come_from_tf_too(graph):
    watch(graph, 'tf', blind={})
    assert readers(graph, 'tf') == readers(graph, 'tf_static') == {'monitor', 'blind'}
