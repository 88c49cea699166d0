"""A user's model on a flight."""

import copy

import numpy as np
import pytest
from pytest import approx
from rosbags.rosbag2 import Reader

from support import REPOSITORY, flights, messages
from support.cli import audit, wm_diag
from support.data import PX4_FLIGHT, shared_data
from support.flights import START, scored, stamps, state
from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.commands import commands
from wm_diag_ros.core.inputs import RESET_COUNT
from wm_diag_ros.models import Rollout
from wm_diag_ros.models.runner import Runner

FLIGHT, SENT = stamps(10, rate=89), stamps(10, rate=20)


class Spy:
    dt, history = 0.02, 4

    def __init__(self, action_space='velocity'):
        self.action_space, self.queries = action_space, []

    def rollout(self, query):
        self.queries.append(copy.deepcopy(query))
        return Rollout(query.position[:, -1:].repeat(query.steps, axis=1))

    def seen(self, name):
        return np.concatenate([getattr(query, name) for query in self.queries])


def sent(stamp=SENT, **options):
    """Each command holds its own time, in seconds."""
    values = np.outer((stamp - START) / SECOND, [1, 0, 0, 0])
    return commands(stamp, stamp, values[:, :2], velocity=values, **options)


def run(model, settings=None, **streams):
    streams = {'state': state(FLIGHT), 'command': sent(), **streams}
    return scored((), settings, [Runner('m', model)], **streams)[0]['m']


@pytest.mark.parametrize('in_body', [False, True])
def test_a_model_is_given_nothing_later_than_its_start_but_commands(in_body):
    cut, spies = START + 5 * SECOND, []
    for future in (0, 0.05):
        samples, target = state(FLIGHT), flights.series(SENT, flights.target(SENT))
        samples.values[cut < FLIGHT, :13] += future
        target.values[cut < SENT] += future
        spies.append(Spy())
        streams = {'state': samples, 'target': target, 'command': sent(in_body=in_body)}
        run(spies[-1], {'target.topic': 't'}, **streams)
    starts = spies[0].seen('stamp')
    assert np.isin(starts, FLIGHT).all()
    assert len(starts) / 10 == approx(50, abs=2)
    for name, value in vars(spies[0].queries[0]).items():
        if isinstance(value, np.ndarray):
            np.testing.assert_array_equal(*(spy.seen(name)[starts <= cut] for spy in spies))
    assert not np.array_equal(*(spy.seen('position')[starts > cut] for spy in spies))
    lines = (np.concatenate([q.sighting.line_velocity for q in spy.queries]) for spy in spies)
    np.testing.assert_array_equal(*(line[starts <= cut] for line in lines))


def test_each_step_gets_the_command_in_force_at_its_beginning_less_the_delay():
    spy = Spy()
    run(spy, {'command.delay': 0.07})
    began = (spy.seen('stamp')[:, None] - START) + 20_000_000 * np.arange(-4, 30) - 70_000_000
    given = np.concatenate([spy.seen('past_actions'), spy.seen('actions')], axis=1)[..., 0]
    assert given == approx(np.minimum(began // 50_000_000 * 0.05, 9.95))


def test_commands_that_have_timed_out_or_are_not_obeyed_are_not_invented():
    spy = Spy()
    mode = flights.series(START + SECOND * np.array([0, 2]), [0, 1])
    result = run(spy, command=sent(SENT[:120]), mode=mode)
    time = (spy.seen('stamp') - START) / SECOND
    assert (time.min(), time.max()) == approx((2.08, 5.95 + 0.5 - 0.58), abs=0.025)
    assert result.coverage.unscored['no_command'] + result.coverage.scored == 500


def test_custom_commands_come_as_recorded_and_a_missing_space_is_named():
    spy = Spy('custom')
    run(spy)
    assert spy.seen('actions').shape[1:] == (30, 2)
    assert "no command of the model's action space" in run(Spy('position')).problems[0].text


def test_a_memory_is_shown_every_start_in_order_and_reset_at_a_break():
    class Remembers(Spy):
        def __init__(self):
            super().__init__()
            self.lives = []

        def reset(self):
            self.lives.append([])

        def observe(self, query):
            assert query.steps == 0
            self.lives[-1].append(int(query.stamp[0]))

        def rollout(self, query):
            assert query.stamp.tolist() == self.lives[-1][-1:]
            return super().rollout(query)

    samples, model = state(FLIGHT), Remembers()
    samples.values[445:, RESET_COUNT] = 1
    run(model, state=samples)
    assert [len(life) for life in model.lives] == approx([250, 250], abs=1)
    assert all(np.diff(life).min() > 0 for life in model.lives)


@pytest.mark.parametrize(
    ('body', 'words'),
    [
        ('return 1 / 0', 'raised ZeroDivisionError: division by zero'),
        ('return Rollout(query.position[:, 0])', 'position of shape (34, 3), where (34, 30, 3)'),
        (
            'return Rollout(np.zeros((len(query), 30, 3)), np.zeros((2, 30, 3)))',
            'velocity of shape',
        ),
        ('return query.position', 'not a Rollout'),
    ],
)
def test_a_model_that_fails_gets_a_message(body, words, tmp_path):
    (tmp_path / 'm.py').write_text(
        'import numpy as np\nfrom wm_diag_ros.models import Rollout\n'
        "class M:\n    dt, history, action_space = 0.02, 1, 'none'\n"
        f"    def rollout(self, query):\n        print('noise'); {body}\n"
    )
    bag = messages.write_bag(tmp_path / 'bag', {'/odom': messages.odometry(stamps(1, rate=50))})
    done = wm_diag('audit', bag, '--model', f'{tmp_path}/m.py:M', '--json')
    assert (done.code, done.out) == (2, '')
    assert words in done.err


@pytest.mark.parametrize('form', ['flight_modes', 'flight_modes.ulg'])
def test_setpoints_that_px4_ignored_are_not_taken_for_executed(form):
    report = audit(shared_data(f'px4_sitl/{form}'), '--model', 'physics')
    # Only the ULog has the setpoints that came through MAVLink, for the 10 s in offboard mode.
    scored_starts = report['models']['physics']['coverage']['scored']
    assert scored_starts == (approx(470, abs=15) if form.endswith('ulg') else 0)


def test_setpoints_can_be_declared_obeyed():
    flight, settings = shared_data('px4_sitl/flight_modes'), {'command.always_obeyed': True}
    result = audit(flight, '--model', 'physics', settings=settings)['models']['physics']
    assert result['seconds_scored'] == approx(6, abs=0.3)


def test_a_state_in_boot_time_beside_commands_in_unix_time_changes_nothing(tmp_path):
    flight, topics = PX4_FLIGHT, {}
    with Reader(flight) as reader:
        boot = reader.start_time // 1000 - 40_000_000
        for connection, received, data in reader.messages():
            kind, payload = connection.msgtype, np.frombuffer(data, np.uint8).copy()
            if kind.endswith(('Odometry', 'Detected', 'VehicleControlMode', 'TrajectorySetpoint')):
                count = 2 if 'Odometry' in kind else int('/out/' in connection.topic)
                payload[4 : 4 + 8 * count].view(np.int64)[:] -= boot
                topic = topics.setdefault(connection.topic, messages.Topic(kind, [], []))
                topic.received.append(received)
                topic.values.append(payload.tobytes())
    bag = messages.write_bag(tmp_path / 'bag', topics, store=messages.typestore('1.16'))
    one, two = (
        audit(path, '--model', 'physics')['models']['physics']['d2'] for path in (flight, bag)
    )
    assert (two['value'], two['n']) == (approx(one['value'], rel=0.003), approx(one['n'], abs=3))


def test_the_torch_example_beats_the_baseline_and_takes_arguments():
    pytest.importorskip('torch')
    name, flight = (
        f'{REPOSITORY}/examples/torch_model.py:Lag',
        PX4_FLIGHT,
    )
    d2 = audit(flight, '--model', name)['models'][name]['d2']
    assert d2['value'] < 0.8 * d2['baseline']
    worse = audit(flight, '--model', name, settings={'model.args.gain': 3})['models'][name]
    assert worse['d2']['value'] > d2['baseline']
