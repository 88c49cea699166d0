"""What must hold of the level for any model, whatever the rules are."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import wm_diag_ros as wm
from support import flights
from support.flights import START, oracle, scored, stamps, state
from support.models import Lag, Straight
from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.inputs import Inputs
from wm_diag_ros.diagnosis.issues import SEVERITY
from wm_diag_ros.diagnosis.live import LiveAssessment
from wm_diag_ros.settings import Settings

FLIGHT, STARTS = stamps(26), stamps(23, rate=20)
SEEDS = st.integers(0, 2**32)


def random_fault(rng):
    """Errors of position and velocity as a function of the start and the lead, in seconds."""
    size, power = 10 ** rng.uniform(-1.5, 1), rng.choice([0.5, 1, 2, 3])
    way, pace = rng.normal(size=3), rng.choice([0, 0.5, 30])
    begin, length = (0, 99) if rng.random() < 0.4 else (rng.uniform(6, 16), rng.uniform(0.3, 5))

    def fault(start, lead):
        now = ((start >= begin) & (start < begin + length)) * np.cos(pace * start)
        return [
            (size * now[:, None] * shape)[:, None, :, None] * way
            for shape in (lead**power, power * lead ** (power - 1))
        ]

    return fault


def faulty(fault, share=1.0, dt=0.02):
    batch = oracle(STARTS, round(0.6 / dt), dt)
    position, velocity = fault((STARTS - START) / SECOND, batch.lead / SECOND)
    batch.position = batch.position + share * position
    batch.velocity = flights.velocity((STARTS[:, None] + batch.lead)[:, None]) + share * velocity
    batch.position_std = 0.1 * np.ones_like(batch.position) * batch.lead[:, None, :, None] / SECOND
    return batch


def result_of(batch):
    horizon = {'horizon': batch.lead.shape[1]}
    return scored([batch], horizon, state=state(FLIGHT))[0]['m']


@settings(max_examples=25)
@given(SEEDS)
def test_smaller_errors_never_give_a_worse_level(seed):
    fault = random_fault(np.random.default_rng(seed))
    levels = [SEVERITY[result_of(faulty(fault, share)).level] for share in (0, 0.1, 0.3, 0.7, 1)]
    assert (levels[0], levels) == (0, sorted(levels))


@settings(max_examples=20)
@given(SEEDS)
def test_the_size_of_a_step_does_not_change_the_level(seed):
    """Or only near a bound: over a long first step the baseline errs too, which hides a little."""
    rng = np.random.default_rng(seed)
    speed, way = 10 ** rng.uniform(-2, 1), rng.normal(size=3)
    begin, length = (0, 99) if rng.random() < 0.5 else (rng.uniform(6, 14), rng.uniform(2, 5))

    def fault(start, lead):
        now = speed * ((start >= begin) & (start < begin + length))[:, None, None, None] * way
        return now * lead[:, None, :, None], now

    low, high = (SEVERITY[result_of(faulty(fault, share)).level] for share in (0.5, 1.33))
    for dt in 0.01, 0.05, 0.1:
        assert low <= SEVERITY[result_of(faulty(fault, dt=dt)).level] <= high


@settings(max_examples=8)
@given(st.integers(0, 2 * 10**15), st.sampled_from([0.02, 0.1]))
def test_the_origin_of_the_clock_changes_nothing(microseconds, dt):
    rng, found = np.random.default_rng(0), []
    stamp = FLIGHT + rng.integers(0, 3000, len(FLIGHT)) * 1000
    model = Straight(lambda out, query, part: np.add(out.position, 0.3 * part**2, out.position), dt)
    for origin in 0, microseconds * 1000:
        arrays = {'position': flights.position(stamp), 'velocity': flights.velocity(stamp)}
        flight = wm.Flight.from_arrays(
            t=(stamp - START + origin).astype('datetime64[ns]'), **arrays
        )
        found.append(wm.audit(flight, model).to_dict()['models'])
    assert found[0] == found[1]


@pytest.mark.parametrize('cut', [0, 3, 7])
def test_an_exact_model_at_the_rate_of_its_commands_starts_in_step_with_them(cut):
    rng, t = np.random.default_rng(0), np.arange(3000) / 100
    actions = rng.normal(size=(300, 4)).repeat(10, axis=0)
    position = 0.01 * (actions.cumsum(axis=0) - actions)[:, :3]
    arrays = {'t': t + 5.03, 'position': position, 'velocity': actions[:, :3], 'actions': actions}
    flight = wm.Flight.from_arrays(**{name: one[cut:] for name, one in arrays.items()})
    model = Lag()
    model.dt, model.gain = 0.1, 1
    errors = wm.audit(flight, model, {'horizon': 5}).to_frame()['error_last'].dropna()
    assert (len(errors), errors[4:].max()) == (approx(293, abs=3), approx(0, abs=1e-9))


@settings(max_examples=12)
@given(SEEDS)
def test_live_and_audit_raise_the_same_issues_at_the_same_times(seed):
    rng = np.random.default_rng(seed)
    batch, samples = faulty(random_fault(rng), 2), state(FLIGHT)
    batch.received = batch.stamp + rng.choice([0, 30, 400]) * 10**6
    live, seen, earlier = LiveAssessment(Settings()), {}, START - 1
    for now in START + np.cumsum(rng.integers(SECOND // 20, SECOND // 3, 300)):
        parts = (one[(one.received > earlier) & (one.received <= now)] for one in (samples, batch))
        live.engine.feed(Inputs({'state': next(parts)}, [next(parts)]))
        earlier = now
        for result, _ in live.assess().values():
            for problem in result.problems:
                seen.setdefault((problem.code, problem.level), (now - START) / SECOND)
    alarms = result_of(batch).alarms
    seen = {key: time for key, time in seen.items() if key[1] != 'stale'}
    assert {code for code, _ in seen} == {alarm.code for alarm in alarms}
    assert {(alarm.code, alarm.level) for alarm in alarms} <= seen.keys()
    for code in {alarm.code for alarm in alarms}:
        first = min(alarm.start for alarm in alarms if alarm.code == code)
        assert 0 <= min(time for key, time in seen.items() if key[0] == code) - first < 0.35
