"""A real PX4 flight, over real DDS."""

import pytest
from pytest import approx

from support import REPOSITORY
from support.cli import audit
from support.data import PX4_FLIGHT
from support.graph import new_graph
from support.px4_msgs import other_release_env, px4_msgs_env

from wm_diag_ros.msg import Metrics  # isort: skip

pytest.importorskip('rosbags', reason='the player needs it')

MODEL = 'constant-velocity'


def px4(graph, speed=1, subscribers=0):
    script = REPOSITORY / 'test/nodes/px4_player.py'
    return graph.script(script, PX4_FLIGHT, graph.namespace, speed, subscribers, env=px4_msgs_env())


@pytest.fixture
def graph():
    px4_msgs_env()  # built before anything waits
    with new_graph() as made:
        yield made


def test_live_errors_equal_those_of_the_audit(graph):
    graph.start('monitor', {'window': 1000}, env=px4_msgs_env())
    graph.start('model', {'model.name': MODEL}, env=px4_msgs_env())
    metrics = graph.collect(Metrics, 'monitor/metrics/constant_velocity')
    graph.wait(lambda: graph.node.count_subscribers('world_model/prediction'))
    px4(graph, speed=6, subscribers=2)
    graph.status(f'monitor: {MODEL} D2', 'ok')
    assert 'silent' in graph.status('monitor: inputs', 'stale', timeout=60).message

    expected = audit(PX4_FLIGHT, '--model', MODEL)['models'][MODEL]
    last = [message for message in metrics if message.scored][-1]
    assert last.scored == expected['coverage']['scored']
    for name in ('d1a', 'd2', 'd4'):
        assert getattr(last, name) == approx(expected[name]['value'], rel=1e-9)
        assert getattr(last, f'{name}_baseline') == approx(expected[name]['baseline'], rel=1e-9)
    assert graph.statuses['monitor: inputs'].values['breaks.reset'] == '1'


def test_each_cause_of_silence_is_named(graph):
    graph.start('monitor', name='other', env=other_release_env())
    graph.start('monitor', name='bare')
    graph.start('monitor', {'qos.reliability': 'reliable'}, name='strict', env=px4_msgs_env())
    graph.status('bare: inputs', 'stale', 'no publisher')
    player = px4(graph)
    graph.status('bare: inputs', 'stale', 'VehicleOdometry, which is missing here')
    # Humble sends no hashes of types, so there it says so only after a minute.
    graph.status('other: inputs', 'stale', 'another release', timeout=90)
    graph.status('strict: inputs', 'stale', 'incompatible QoS')
    player.terminate()
    graph.status('strict: inputs', 'stale', 'no publisher')
