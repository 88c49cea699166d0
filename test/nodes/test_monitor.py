import math
import os
import re
import signal
import time

import pytest
from pytest import approx

from support.graph import new_graph
from support.libraries import PIP_ONLY
from support.ros import running

# isort: split
from geometry_msgs.msg import Twist
from rclpy.utilities import get_rmw_implementation_identifier
from rosgraph_msgs.msg import Clock

from support.flying import NASTY, Flying
from wm_diag_ros.msg import Details, Metrics, Reacquisition

SCENE = {'target.topic': 'sim/target', 'target.truth_topic': 'sim/target_truth', 'window': 2}


@pytest.fixture
def graph():
    with new_graph() as made:
        yield made


def test_the_monitor_says_what_is_wrong_and_lives_on(graph):
    monitor = graph.start('monitor', {'window': 2})
    assert 'no publisher' in graph.status('monitor: inputs', 'stale').message
    flying, model = Flying(graph), f'monitor: {NASTY} model'

    flying.clock_offset = -77 * 10**9
    graph.status(model, 'stale', 'clocks do not overlap', flying)
    flying.clock_offset = 0
    status = graph.status(f'monitor: {NASTY} D2', 'ok', meanwhile=flying)
    assert float(status.values['value']) < 1e-6 < float(status.values['baseline'])
    assert int(status.values['n']) > 0
    assert '<' not in graph.raw_statuses[model].name

    for position, words in ([math.nan] * 90, 'NaN or inf'), ([1.0] * 4, 'position has 4 numbers'):
        flying.position = position
        graph.status(model, 'error', words, flying)
    flying.position = None
    status = graph.status(model, 'ok', meanwhile=flying)
    assert int(status.values['ever.non_finite']) > 0 < int(status.values['ever.malformed'])

    assert graph.set_parameter('monitor', 'limits.d2.warn', 1).successful
    assert 'Restart' in graph.set_parameter('monitor', 'horizon', 5).reason
    flying.predicting = False
    assert graph.status(f'monitor: {NASTY} D2', 'stale', 'no prediction', flying).values['n'] == '0'
    graph.status(model, 'stale', 'odom has been silent')
    assert monitor.exit_code is None


def test_a_pause_and_a_seek_back_leave_the_numbers_right(graph):
    graph.start('monitor', {'window': 4})
    flying, d2 = Flying(graph), f'monitor: {NASTY} D2'
    flying.climb = 0.01
    details = graph.collect(Details, 'monitor/details')
    graph.status(d2, 'warn', meanwhile=flying)
    # A shorter silence is no pause.
    graph.wait(
        lambda: re.search(r'for ([3-9]|\d\d) s', graph.status(d2, 'stale', 'silent').message)
    )
    flying.seek(flying.step)
    assert float(graph.status(d2, 'warn', meanwhile=flying).values['value']) == approx(0.3)
    assert 'breaks.pause' in graph.status('monitor: inputs', meanwhile=flying).values
    stuck = flying.step

    def repeat():
        time.sleep(0.02)
        flying.step = stuck - 1
        flying.advance()

    graph.status(d2, 'stale', 'not advanced', repeat)
    flying.seek(stuck)
    graph.wait(lambda: flying.step > stuck + 75, meanwhile=flying)
    flying.seek(flying.step - 40)
    graph.wait(lambda: 'clock_jump' in details[-1].break_kinds, meanwhile=flying)
    graph.wait(lambda: details[-1].time > details[-1].break_times[-1] + 1.5, meanwhile=flying)
    assert float(graph.status(d2, 'warn', meanwhile=flying).values['value']) == approx(0.3)
    assert graph.statuses['monitor: inputs'].values['breaks.clock_jump'] == '1'


def test_publishers_that_die_and_return_and_a_burst_past_the_limit(graph):
    monitor = graph.start('monitor', {'window': 2})
    flying, model = Flying(graph), f'monitor: {NASTY} model'
    graph.status(model, 'ok', meanwhile=flying)
    for publisher in (flying.odometry, flying.predictions):
        graph.node.destroy_publisher(publisher)
    graph.status(model, 'stale', 'no publisher')
    flying = Flying(graph, depth=1000)
    flying.seek(5000)
    graph.status(model, 'ok', meanwhile=flying)

    graph.status('monitor: inputs', 'ok', meanwhile=flying)
    monitor.signal(signal.SIGSTOP)
    for _ in range(3000):
        flying.advance()
    flying.seek(flying.step)
    monitor.signal(signal.SIGCONT)
    # Without sequence numbers there is no count, but the level must rise all the same. The
    # publishers still hold the last 20 s, so the hole may have left the window by the next tick.
    graph.status('monitor: inputs', 'warn', ' lost', flying)
    if 'fastrtps' in get_rmw_implementation_identifier() and os.getenv('ROS_DISTRO') != 'humble':

        def lost():
            values = graph.statuses['monitor: inputs'].values
            return int(values.get(f'lost.{graph.namespace}/prediction', 0))

        graph.wait(lambda: lost() > 900, meanwhile=flying)
        assert lost() < 3000
    d2 = graph.status(f'monitor: {NASTY} D2', 'ok', meanwhile=flying)
    assert float(d2.values['value']) < 1e-6


def test_the_model_node_doubts_a_twist_that_holds_a_thrust(graph):
    graph.start('model', {'model.name': 'physics'})
    flying, thrust = Flying(graph), Twist()
    flying.predicting, thrust.linear.z = False, 42000.0
    commands = graph.node.create_publisher(Twist, 'cmd_vel', 100)
    status = graph.status(
        'model: host', 'warn', 'does not follow', lambda: (flying(), commands.publish(thrust))
    )
    assert f'{graph.namespace}/cmd_vel' in status.message


def test_several_models_on_simulated_time_and_a_fault_injected_while_they_run(graph):
    scene = {**SCENE, 'use_sim_time': True}
    graph.start('monitor', scene)
    graph.start('sim', scene)
    graph.start('model', {**scene, 'model.name': 'hold'}, name='still')
    graph.start('model', {**scene, 'model.name': 'constant-velocity', 'model.label': '2nd try'})
    metrics = graph.collect(Metrics, 'monitor/metrics/model_2nd_try')
    occlusions = graph.collect(Reacquisition, 'monitor/reacquisition')
    clock = graph.collect(Clock, '/clock')

    graph.status('monitor: hold D2', 'error')
    graph.status('monitor: 2nd try D3', 'ok')
    graph.status('monitor: 2nd try model', 'ok')
    assert metrics[-1].d2 == approx(metrics[-1].d2_baseline)
    assert (metrics[-1].skill, metrics[-1].trust) == approx((0, metrics[-1].trust_baseline))
    assert metrics[-1].trust > 0.2
    assert metrics[-1].header.stamp.sec == approx(clock[-1].clock.sec, abs=1)
    graph.wait(lambda: {one.model for one in occlusions} == {'hold', '2nd try'})
    held = next(one for one in occlusions if one.model == 'hold')
    assert (held.error, held.duration) == (approx(held.frozen), approx(1, abs=0.1))

    assert graph.set_parameter('model', 'inject.drift', 0.01).successful
    graph.status('monitor: 2nd try D1a', 'warn')


@pytest.mark.parametrize('number', [signal.SIGINT, signal.SIGTERM])
def test_the_nodes_need_only_what_rosdep_has_and_end_cleanly_on_a_signal(graph, number, tmp_path):
    for library in (*PIP_ONLY, 'pandas'):
        (tmp_path / f'{library}.py').write_text('raise ImportError("the nodes do without this")')
    env = {'PYTHONPATH': os.pathsep.join([str(tmp_path), os.environ.get('PYTHONPATH', '')])}
    for name in ('sim', 'model', 'monitor'):
        graph.start(name, {'model.name': 'constant-velocity', 'window': 2}, env=env)
    assert float(graph.status('monitor: constant-velocity D2', 'ok').values['value']) > 0
    for node in graph.started:
        node.signal(number)
    for node in graph.started:
        assert node.wait(10) == 0
        assert 'Traceback' not in node.output


@pytest.mark.parametrize(
    ('executable', 'parameters', 'words'),
    [('monitor', {'horizont': 3}, "nearest is 'horizon'"), ('model', {}, 'Set model.name')],
)
def test_bad_settings_are_refused_at_the_start(executable, parameters, words):
    with running(executable, parameters=parameters) as node:
        assert node.wait() == 2
    assert words in node.output
    assert 'Traceback' not in node.output
