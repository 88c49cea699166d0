"""What the dashboard, RViz and the standard viewers are given."""

import math

import numpy as np
import pytest
import yaml
from pytest import approx

from support import REPOSITORY
from support.graph import new_graph

# isort: split
from rclpy.qos import ReliabilityPolicy
from visualization_msgs.msg import Marker, MarkerArray

from wm_diag_ros.msg import Details, Metrics

WALL = {'obstacles.wall.center': [0.0, 11.5, 2.0], 'obstacles.wall.size': [8.0, 0.4, 4.0]}
TARGET = {'target.topic': 'sim/target'}


@pytest.fixture(scope='module')
def graph():
    with new_graph() as made:
        made.start('sim', {'sim.occlusion_period': 2.0, 'sim.occlusion_length': 0.7})
        faults = {'inject.drift': 0.01, 'inject.through_walls': True}
        made.start('model', {'model.name': 'physics', **faults, **TARGET})
        made.start('monitor', {'window': 5, 'limits.d2.error': 5, **WALL, **TARGET})
        made.start('prober')
        yield made


def newest(graph, kind, topic, condition):
    heard = graph.collect(kind, topic)
    return graph.wait(lambda: heard and condition(heard[-1]) and heard[-1])


def points(marker):
    return np.array([(one.x, one.y, one.z) for one in marker.points])


def test_details_hold_the_fault_its_limits_and_its_curve(graph):
    def ready(message):
        return message.time > 5 and message.models and message.models[0].findings

    message = newest(graph, Details, 'monitor/details', ready)
    (model,) = message.models
    assert (message.inputs_level, model.level) == (Metrics.OK, Metrics.WARN)
    assert model.findings[0].fault == 'drift'
    assert (model.trust < 0.6, model.trust_at_least) == (True, False)
    d2 = next(one for one in model.readings if one.name == 'd2')
    assert (d2.warn, d2.error) == approx((1.7 * d2.baseline + 0.11, 5), rel=0.3)
    assert (model.lead[0], model.lead[-1]) == approx((0.02, 0.6))
    assert (model.error_mean[0], model.error_mean[-1]) == approx((0.01, 0.3), rel=0.25)
    assert model.baseline_mean[0] < 0.002
    assert math.dist(model.predicted[:3], message.flown[-3:]) < 1.5
    assert message.occlusions[1] - message.occlusions[0] == approx(0.7, abs=0.1)


def test_the_monitor_draws_the_flight(graph):
    def drawn(array):
        return {one.ns: one for one in array.markers if one.action == Marker.ADD}

    wanted = {'flown', 'target', 'obstacles'}
    wanted |= {f'{kind}/physics' for kind in ('prediction', 'target belief', 'level')}
    markers = drawn(
        newest(graph, MarkerArray, 'monitor/markers', lambda one: drawn(one).keys() == wanted)
    )
    assert {(one.header.frame_id, one.lifetime.sec) for one in markers.values()} == {('map', 2)}
    assert all(np.isfinite(points(one)).all() for one in markers.values())
    wall = markers['obstacles']
    assert (wall.pose.position.y, wall.scale.x) == (11.5, 8)
    assert math.dist(points(markers['flown'])[-1], points(markers['prediction/physics'])[0]) < 1.5


def test_the_prober_draws_the_failures_that_were_missed(graph):
    array = newest(graph, MarkerArray, 'prober/markers', lambda one: one.markers)
    drawn = {one.ns for one in array.markers if one.action == Marker.ADD}
    assert {'wall/failure missed', 'wall/control', 'wall/obstacles'} <= drawn
    assert 'wall/failure foreseen' not in drawn


def test_the_standard_viewers_get_what_they_need(graph):
    for name in ('monitor: physics D2', 'model: host', 'prober: service'):
        graph.wait(lambda name=name: name in graph.statuses)
    # rqt_runtime_monitor subscribes reliably.
    offers = graph.node.get_publishers_info_by_topic('/diagnostics')
    assert {one.qos_profile.reliability for one in offers} == {ReliabilityPolicy.RELIABLE}
    # rqt_plot takes numeric fields.
    assert Metrics.get_fields_and_field_types()['d2'] == 'double'
    # The aggregator files each status in one group.
    file = yaml.safe_load((REPOSITORY / 'config' / 'aggregator.yaml').read_text())
    groups = [one for one in file['/**']['ros__parameters'].values() if isinstance(one, dict)]
    for status in graph.raw_statuses.values():
        assert sum(group['contains'][0] in status.name for group in groups) == 1, status.name


def test_it_says_why_there_is_nothing_to_show():
    with new_graph() as empty:
        empty.start('monitor')
        message = newest(empty, Details, 'monitor/details', lambda one: True)
    assert (message.inputs_level, message.models, len(message.flown)) == (Metrics.STALE, [], 0)
    assert 'state' in message.inputs
