import pytest
from pytest import approx

from support import REPOSITORY
from support.graph import new_graph

# isort: split
from std_srvs.srv import Trigger

from wm_diag_ros.msg import Prediction, ProbeResult
from wm_diag_ros.nodes.feed import NeverExecuted
from wm_diag_ros.nodes.numbers import LATCHED
from wm_diag_ros.srv import Rollout

OFTEN = {'probe.period': 1, 'probe.timeout': 5}


@pytest.fixture
def graph():
    with new_graph() as made:
        made.start('sim')
        yield made


def test_a_hosted_model_is_probed_and_nothing_is_published_to_a_flight_stack(graph):
    graph.start('model', {'model.name': 'physics', 'model.conditioning': 'executed', 'window': 2})
    graph.start('monitor', {'window': 2})
    graph.start('prober', {'probe.period': 0})
    results = graph.collect(ProbeResult, 'prober/wall', LATCHED)
    graph.status('prober: service', 'stale', 'not probed yet')
    assert graph.call(Trigger, 'prober/run', Trigger.Request()).success
    for name in ('wall', 'ground', 'target_reversal', 'action', 'velocity', 'cold_start'):
        graph.wait(lambda name=name: f'prober: physics {name}' in graph.statuses)
        assert graph.statuses[f'prober: physics {name}'].level == 'ok'

    assert graph.set_parameter('model', 'inject.through_walls', True).successful
    graph.call(Trigger, 'prober/run', Trigger.Request())
    graph.status('prober: physics wall', 'error', 'optimistic')
    graph.wait(lambda: results[-1].findings)
    assert [(results[x].optimism, results[x].pass_through) for x in (0, -1)] == [(0, 0), (1, 1)]

    assert graph.status('monitor: physics model', 'ok').values['conditioning'] == 'executed'
    d2 = graph.statuses['monitor: physics D2'].values
    assert float(d2['value']) < 0.3 * float(d2['baseline'])

    ours = 'wm_diag_ros/', 'diagnostic_msgs/', 'rcl_interfaces/', 'visualization_msgs/', 'std_msgs/'
    for name in ('model', 'monitor', 'prober'):
        published = graph.node.get_publisher_names_and_types_by_node(name, graph.namespace)
        assert published
        assert [topic for topic, (kind,) in published if not kind.startswith(ours)] == []
    assert not [name for name, _ in graph.node.get_topic_names_and_types() if '/fmu/in' in name]


def test_a_target_that_is_often_hidden_is_no_fault_of_the_model(graph):
    target = {'target.topic': 'sim/target'}
    graph.start('model', {'model.name': 'physics', **target})
    graph.start('prober', {**OFTEN, **target, 'probe.only': 'action'})
    results = graph.collect(ProbeResult, 'prober/action')
    graph.wait(lambda: len(results) >= 8, 60)
    assert [one.summary for one in results if one.level or 'NaN' in one.summary] == []


def test_the_service_forks_the_belief_and_refuses_a_bad_request(graph):
    graph.start('model', {'model.name': 'physics'})
    graph.status('model: host', 'ok')
    climb = Rollout.Request(rollouts=2, steps=10, actions=[0.0, 0, 0, 0] * 10 + [0.0, 0, 2, 0] * 10)
    level, climbing = graph.call(Rollout, 'world_model/rollout', climb).predictions
    assert climbing.position[-1] - level.position[-1] == approx(0.09, abs=0.03)
    climb.rollouts = 3
    assert 'actions has 80 numbers' in graph.call(Rollout, 'world_model/rollout', climb).error


def test_a_slow_garbled_or_dead_service_becomes_a_status(graph):
    prober = graph.start('prober', {**OFTEN, 'probe.timeout': 1})
    graph.status('prober: service', 'stale', 'no server')
    description = {'model': 'm', 'action_space': 'velocity', 'dt': 0.02, 'steps': 30}

    def answer(request, response):
        short = [Prediction(dt=0.02, position=[0.0] * 4)] * request.rollouts
        return Rollout.Response(**description, accepts_states=True, predictions=short)

    service = graph.node.create_service(Rollout, 'world_model/rollout', answer)
    graph.status('prober: service', 'error', 'garbled: position has 4 numbers')
    description['dt'] = 0.0
    graph.status('prober: service', 'error', 'description is garbled')
    service.callback_group = NeverExecuted()
    graph.status('prober: service', 'stale', 'did not answer in 1 s')
    graph.node.destroy_service(service)
    graph.status('prober: service', 'stale', 'no server')
    assert prober.stop() == 0


def test_the_recurrent_example_is_scored_and_probed_against_a_real_obstacle(graph):
    example = [REPOSITORY / 'examples/recurrent_node.py', '--ros-args']
    remaps = 'odom:=sim/odom', 'command:=sim/command', f'__ns:={graph.namespace}'
    graph.start('monitor', {'window': 2})
    ceiling = {'obstacles.roof.center': [0.0, 0.0, 3.1], 'obstacles.roof.size': [99.0, 99.0, 1.0]}
    graph.start('prober', {**OFTEN, **ceiling})
    graph.script(*example, *(word for rule in remaps for word in ('-r', rule)))
    graph.status('monitor: recurrent D2', 'ok')
    assert float(graph.status('prober: recurrent wall', 'error').values['optimism']) == 1
    graph.status('prober: recurrent action', 'ok')
    assert 'does not apply' in graph.status('prober: service', 'ok').values['ground']
