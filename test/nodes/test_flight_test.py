"""A day of flight tests: booting, parking, losing GPS, landing, and other vehicles."""

import importlib.util
import re
import signal
import subprocess

import pytest
from pytest import approx

from support import REPOSITORY, flights
from support.cli import audit
from support.graph import new_graph
from support.px4_msgs import px4_msgs_env

# isort: split
from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.parameter import Parameter
from std_msgs.msg import String

from support.flying import NASTY, Flying
from wm_diag_ros.core.inputs import Inputs
from wm_diag_ros.diagnosis.live import LiveAssessment
from wm_diag_ros.msg import Details, Metrics
from wm_diag_ros.nodes.black_box import BlackBox
from wm_diag_ros.nodes.feed import _estimated
from wm_diag_ros.nodes.listener import Listener
from wm_diag_ros.nodes.numbers import LATCHED
from wm_diag_ros.nodes.vitals import Vitals, standby
from wm_diag_ros.settings.keys import from_keys

HERE = REPOSITORY / 'test/nodes'
MODEL = f'monitor: {NASTY} model'
needs_rosbag2 = pytest.mark.skipif(
    not importlib.util.find_spec('rosbag2_interfaces'), reason='needs rosbag2'
)


@pytest.fixture
def graph():
    with new_graph() as made:
        yield made


def test_one_flight_from_booting_to_its_summary(graph):
    env = px4_msgs_env()
    graph.start('monitor', {'window': 2}, env=env)
    graph.script(HERE / 'px4_vehicle.py', graph.namespace, env=env)
    details = graph.collect(Details, 'monitor/details')
    summaries = graph.collect(String, 'monitor/summary', LATCHED)
    assert 'px4_msgs' not in graph.status('monitor: inputs', 'stale', 'while it boots').message

    def then(name, value, *status):
        assert graph.set_parameter('px4', name, value).successful
        return graph.status(*status)

    then('booted', True, 'monitor: inputs', 'ok', 'Parked, and ready')
    then('landed', False, 'monitor: m model', 'ok', 'Trust it')
    then('offboard', False, 'monitor: m model', 'ok', 'not in offboard mode, but position')
    assert {one.level for name, one in graph.statuses.items() if name.startswith('monitor')} == {
        'ok'
    }
    then('offboard', True, 'monitor: m model', 'ok', 'Trust it')
    then('valid', False, 'monitor: m model', 'stale', 'declares its position invalid')
    graph.wait(lambda: details[-1].estimator == 'invalid')
    assert (details[-1].flight_mode, details[-1].on_ground) == ('offboard', False)
    then('valid', True, 'monitor: m model', 'ok', 'Trust it')
    assert not summaries
    then('landed', True, 'monitor: m model', 'ok', 'Parked, and ready')
    (summary,) = graph.wait(lambda: summaries)
    assert 'WARN m. Trust it for at least 0.6 s' in summary.data
    assert 's after take-off (stamp ' in summary.data
    assert 'STALE inputs: the estimator declares' in summary.data


def test_it_keeps_to_its_vehicle_and_its_names(graph):
    graph.start('monitor', {'window': 2})
    ours = Flying(graph, predictions='world_model/prediction')
    graph.status(MODEL, 'ok', meanwhile=ours)
    others = [
        Flying(graph, under, 'world_model/prediction') for under in ('px4_1/', 'replay/played/')
    ]
    rival = Flying(graph, 'a/', 'prediction')
    graph.node.destroy_publisher(rival.odometry)
    rival.odometry = others[0].odometry
    rival.seek(ours.step)
    for one in others:
        one.climb = 0.1

    def everyone():
        for one in ours, rival, *others:
            one()

    newcomer = f'monitor: {NASTY} ({graph.namespace}/a/prediction) model'
    graph.status(newcomer, 'ok', meanwhile=everyone)
    assert (
        graph.status(MODEL, 'ok', meanwhile=everyone)
        .values['topic']
        .endswith('world_model/prediction')
    )
    inputs = graph.status('monitor: inputs', 'ok', meanwhile=everyone).values
    assert (inputs['state'], inputs['prediction'].count('prediction')) == (
        f'{graph.namespace}/odom',
        2,
    )
    graph.node.destroy_publisher(ours.odometry)
    graph.status('monitor: inputs', 'stale', f'no publisher on {graph.namespace}/odom', others[0])


def test_a_hole_a_falling_rate_and_a_twin_are_reported(graph):
    graph.start('monitor', {'window': 3})
    flying = Flying(graph)
    graph.status(MODEL, 'ok', meanwhile=flying)
    flying.seek(flying.step + 250)
    graph.status('monitor: inputs', 'warn', 'states of 5.0 s are missing', flying)
    graph.status(MODEL, 'ok', meanwhile=flying)
    flying.every = 25
    graph.status(MODEL, 'warn', 'at 2 Hz, and earlier did at 50 Hz', flying)
    graph.start('monitor')
    graph.status('monitor: inputs', 'warn', 'two nodes are called', flying)


def test_the_time_that_a_former_state_was_parked_excuses_nothing(graph):
    listener = Listener(graph.node, from_keys({}), LiveAssessment)
    vitals, reasons = Vitals(listener), []
    for seconds, landed in (20, 1), (1, 0):
        live = listener.follower = LiveAssessment(from_keys({}))
        stamp = flights.stamps(seconds, rate=50)
        streams = {
            'state': flights.state(stamp),
            'landed': flights.series(stamp, 0 * stamp + landed),
        }
        live.engine.feed(Inputs(streams, [flights.oracle(stamp)]))
        reasons.append(standby(vitals.checked(live.assess([]), [])['m'].result)[:6])
    assert reasons == ['Parked', '']


@pytest.mark.parametrize(
    ('seconds', 'words'), [(5, []), (30, ['24 s of the flight passed unjudged'])]
)
def test_a_hole_that_a_backlog_carries_past_the_window_is_reported(graph, seconds, words):
    listener = Listener(graph.node, from_keys({}), LiveAssessment)
    vitals = Vitals(listener)
    for stamp in flights.stamps(2), flights.stamps(seconds, since=6):
        listener.follower.engine.feed(Inputs({'state': flights.state(stamp)}, []))
        found = vitals.standstill([])
    assert [one.text.partition(',')[0] for one in found] == words


def test_the_end_of_a_replay_is_no_missing_publisher(graph):
    monitor = graph.start('monitor', {'window': 2, 'state.topic': 'played/odom'})
    flying = Flying(graph, 'played/')
    graph.status(MODEL, 'ok', meanwhile=flying)
    so_far = len(monitor.output)
    for publisher in flying.odometry, flying.predictions:
        graph.node.destroy_publisher(publisher)
    graph.status('monitor: inputs', 'stale', 'not advanced')  # if nothing ends it
    assert 'no publisher' not in monitor.output[so_far:]


def test_a_slow_model_skips_starts_says_so_and_ends_when_told(graph):
    graph.start('sim')
    graph.start('monitor', {'window': 2})
    model = graph.start('model', {'model.name': f'{HERE}/slow_model.py:Slow', 'model.label': 'm'})
    graph.wait(
        lambda: int(graph.status('model: host', 'warn', 'too slow').values['too_slow']) > 200
    )
    assert float(graph.status('monitor: m model').values['age']) < 1
    assert model.stop(signal.SIGTERM, timeout=3) == 0


def test_parameters_can_be_cleared_mistyped_and_dumped(graph):
    monitor = graph.start('monitor', {'window': 2, 'limits.d2.warn': 0.01})
    flying = Flying(graph)
    flying.climb = 0.001
    graph.status(MODEL, 'warn', 'over your limit', flying)
    assert (
        "nearest is 'limits.d2.warn'"
        in graph.set_parameter('monitor', 'limits.d2.wran', 1.0).reason
    )
    assert graph.set_parameter('monitor', 'limits.d2.warn', 'none').successful
    graph.status(MODEL, 'ok', meanwhile=flying)

    names = graph.call(
        ListParameters, 'monitor/list_parameters', ListParameters.Request()
    ).result.names
    values = graph.call(
        GetParameters, 'monitor/get_parameters', GetParameters.Request(names=names)
    ).values
    fields = {1: 'bool_value', 2: 'integer_value', 3: 'double_value', 4: 'string_value'}
    assert Parameter.Type.NOT_SET.value not in {one.type for one in values}
    monitor.stop()
    graph.start(
        'monitor', {k: getattr(v, fields[v.type]) for k, v in zip(names, values, strict=True)}
    )
    graph.status(MODEL, 'ok', meanwhile=flying)


def test_a_named_fault_comes_once_and_stays_and_a_planner_shortens_its_horizon(graph):
    graph.start('monitor', {'window': 2})
    flying, remap = Flying(graph), f'metrics:={graph.namespace}/monitor/metrics/m'
    flying.model, example = 'm', REPOSITORY / 'examples/adaptive_horizon.py'
    planner = graph.script(example, '--ros-args', '-r', remap, stderr=subprocess.PIPE)
    details, metrics = (
        graph.collect(Details, 'monitor/details'),
        graph.collect(Metrics, 'monitor/metrics/m'),
    )
    graph.status('monitor: m model', 'ok', 'Trust it', flying)
    flying.climb = 0.012
    graph.status('monitor: m model', 'warn', 'drift: it rises 12 mm a step', flying)
    assert {one.fault for x in details for model in x.models for one in model.findings} <= {'drift'}
    assert (metrics[-1].trust, details[-1].alarms[-1].who) == (approx(0.4), 'm')
    planner.terminate()
    assert re.findall(r'planning (\d+) steps', planner.stderr.read())[-1] == '20'


@needs_rosbag2
def test_an_alarm_leaves_a_bag_that_audit_reads(graph, tmp_path):
    keys = {'window': 2, 'black_box.folder': str(tmp_path), 'black_box.after': 2}
    monitor, flying = graph.start('monitor', keys), Flying(graph)
    graph.wait(lambda: graph.node.count_subscribers('prediction') == 2, meanwhile=flying)
    graph.status(MODEL, 'ok', 'Trust it', flying)
    flying.climb = 0.05
    graph.wait(lambda: 'The black box saved' in monitor.output, meanwhile=flying)
    assert monitor.stop() == 0
    (bag,) = tmp_path.iterdir()
    (model,) = audit(bag, settings={'window': 2})['models'].values()
    assert model['level'] == 'error'
    assert model['alarms'][0]['start'] > 0.5


@needs_rosbag2
def test_an_alarm_between_two_recorders_is_saved_too(graph, tmp_path):
    box = BlackBox(graph.node, from_keys({'black_box.folder': str(tmp_path)}).black_box)
    flying, topics = Flying(graph), [f'{graph.namespace}/odom']
    box.update(topics)
    box.update(topics := [*topics, f'{graph.namespace}/prediction'])  # this ends the first
    box.alarm()
    try:
        graph.wait(lambda: box.saved, meanwhile=lambda: (flying(), box.update(topics)))
    finally:
        box.close(lambda: None)
    assert not box.trouble


@pytest.mark.parametrize('skew', [0, 7 * 10**9, -(10**15)])
def test_without_receive_times_messages_keep_the_spacing_that_they_were_sent_with(skew):
    since, now = 10**16, 10**16 + 3 * 10**8
    sent = [since + step * 10**8 for step in (1, 2, 3)]
    assert _estimated([one + skew for one in sent], since, now) == sent
