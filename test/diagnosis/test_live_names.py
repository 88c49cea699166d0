"""What the monitor says, tick by tick, of real flights with faults that begin on the way."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import wm_diag_ros as wm
from support.data import PX4_FLIGHT, shared_data
from support.models import Straight
from wm_diag_ros.api.load import as_flight
from wm_diag_ros.core.arrays import NEVER, SECOND
from wm_diag_ros.core.inputs import Inputs, Predictions, Source
from wm_diag_ros.core.table import join
from wm_diag_ros.core.tracks import Follower
from wm_diag_ros.diagnosis.assessment import input_problems
from wm_diag_ros.diagnosis.live import LiveAssessment
from wm_diag_ros.engine.engine import Engine
from wm_diag_ros.models.loading import load_model
from wm_diag_ros.models.physics import Physics
from wm_diag_ros.models.runner import Runner
from wm_diag_ros.pipeline.audit import choose_in, run
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.keys import from_keys
from wm_diag_ros.world.quadrotor import Body, fly

STEP = np.arange(1, 31)[:, None]


def recorded(path):
    """Its inputs, and the rollouts of constant velocity as if each had been published at once."""
    batches = []

    class Keeper(Engine):
        def feed(self, inputs, final=False):
            batches.append(dict(inputs.series))

    with as_flight(path).open(Settings()) as recording:
        run(recording, choose_in(recording, Settings()), Keeper(Settings()), None)
    series = {k: join([x[k] for x in batches if k in x]) for k in set().union(*batches)}
    follower = Follower(Settings())
    list(follower.feed(Inputs(dict(series)), final=True))
    parts = Runner('m', load_model('constant-velocity', Settings())).predict(
        follower.tracks, NEVER // 2
    )
    batch, state = join([one for one in parts if isinstance(one, Predictions)]), series['state']
    received = state.received[state.stamp.searchsorted(batch.stamp)]
    return series, replace(batch, source=Source('/p', 'm', 'executed'), received=received)


def watched(series, batch, seconds=(0, 1e4)):
    live, first = LiveAssessment(Settings()), series['state'].received[0]
    last = min(series['state'].received[-1], first + int(seconds[1] * SECOND))
    for start in range(first + seconds[0] * SECOND, last, SECOND // 2):

        def part(one, start=start):
            return one[slice(*one.received.searchsorted([start, start + SECOND // 2]))]

        live.engine.feed(Inputs({k: part(one) for k, one in series.items()}, [part(batch)]))
        problems = input_problems(live.engine)
        for result, _ in live.assess(problems).values():
            yield (start - first) / SECOND, result


@pytest.mark.parametrize(
    ('fault', 'error'),
    [
        ('drift', 0.01 * STEP * [0.8, 0, 0.6]),
        ('acceleration_bias', 2 * (0.02 * STEP) ** 2 / 2 * [0, 0, 1]),
    ],
)
@pytest.mark.parametrize('onset', [25, 40])
def test_a_fault_is_raised_and_gets_its_own_name_once_and_no_other(fault, error, onset):
    series, batch = recorded(PX4_FLIGHT)
    late = batch.received > series['state'].received[0] + onset * SECOND
    batch.position[late] += error
    ticks = [x for time, x in watched(series, batch, (onset - 12, onset + 30)) if time > onset]
    names = [tuple(one.fault for one in result.findings) for result in ticks]
    assert {result.level for result in ticks[20:]} == {'warn'}
    assert names[names.index((fault,)) :] == [(fault,)] * (len(names) - names.index((fault,)))
    assert set(names) == {(), (fault,)}
    assert not any(one.since for result in ticks for one in result.findings)


@pytest.mark.parametrize('onset', [22, 31, 47])
def test_an_earlier_alarm_of_another_kind_does_not_spoil_the_name(onset):
    series, batch = recorded(PX4_FLIGHT)
    since = (batch.received - series['state'].received[0]) / SECOND - onset
    batch.position[(since > -4) & (since < 0), 0] += [0, 0.02, 0]
    batch.position[since > 0] += 0.01 * STEP * [0, 0, 1]
    ticks = [x for time, x in watched(series, batch, (onset - 14, onset + 20)) if time > onset + 3]
    assert {one.fault for result in ticks for one in result.findings} == {'drift'}


def test_an_ordinary_landing_raises_nothing():
    series, batch = recorded(shared_data('px4_sitl/landing.ulg'))
    assert {x.level for _, x in watched(series, batch, (215, 1e4))} == {'ok', 'stale'}


def test_a_position_that_is_declared_invalid_is_said_live_and_in_the_audit():
    flight = shared_data('px4_sitl/gps_loss.ulg')
    series, batch = recorded(flight)
    codes = {t: [one.code for one in x.problems] for t, x in watched(series, batch, (60, 100))}
    assert ['invalid_position' in codes[time] for time in (67, 69, 93, 96)] == [0, 1, 1, 0]
    (problem,) = wm.audit(flight, 'constant-velocity').report.problems
    assert (problem.level, problem.text[:8]) == ('warn', 'for 26 s')


def flight_of(keys=None, wind=(0, 0, 0)):
    actions = np.random.default_rng(0).normal(0, [2, 2, 0.3, 0], (20, 4)).repeat(100, axis=0)
    start, vehicle = Body.at_rest(np.array([[0.0, 0, 99]])), from_keys(keys or {}).vehicle
    path = fly(start, actions[None], 'velocity', 0.02, vehicle, np.array([wind], float))
    names = 'position', 'velocity', 'orientation_xyzw', 'angular_velocity'
    states = dict(zip(names, (one[0, :-1] for one in path), strict=True))
    return wm.Flight.from_arrays(t=0.02 * np.arange(1999), **states, actions=actions[1:])


def named(flight, model, keys=None):
    (result,) = wm.audit(flight, model, keys).models.values()
    return {one.fault: one for one in result.findings}


def test_wind_is_told_from_a_bias_of_the_model_by_the_vehicles_lean():
    keys = {'vehicle.drag': 0.5}
    (wind,) = named(flight_of(keys, (-5, 0, 0)), 'physics', keys).values()
    assert (wind.fault, 'wind from the east' in wind.evidence) == ('wind', True)

    def push(rollout, query, part):
        rollout.position += (0.02 * STEP) ** 2 * [1, 0, 0]

    assert list(named(flight_of(keys), Straight(push))) == ['acceleration_bias']


def test_drag_is_told_from_a_scale():
    class Dragged(Physics):
        def rollout(self, query):
            rollout = super().rollout(query)
            rollout.position -= 0.8 * query.velocity * (0.02 * STEP) ** 2 / 2
            return rollout

    flight = flight_of()
    (drag,) = named(flight, Dragged(Settings())).values()
    assert (drag.fault, drag.size) == ('drag', approx(-0.8, rel=0.05))
    assert list(named(flight, 'physics', {'inject.scale': -0.25})) == ['scale']
