import itertools

import numpy as np
import pytest
from pytest import approx

from support import flights
from support.cli import audit, wm_diag
from support.data import PX4_FLIGHT, sitl_flight
from support.flights import START, oracle, scored, series, stamps, state
from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.inputs import Inputs
from wm_diag_ros.diagnosis.live import LiveAssessment
from wm_diag_ros.models.baselines import ConstantVelocity, Hold
from wm_diag_ros.models.runner import Runner
from wm_diag_ros.settings.keys import from_keys

MODEL = 'constant-velocity'
SIZES = {
    'drift': -0.012,
    'jitter': 0.06,
    'acceleration_bias': 2.0,
    'scale': 0.5,
    'time_offset': 0.2,
}
FLIGHT, STARTS = stamps(40), stamps(39, rate=50)


def named(injected, flight='velocity_sines'):
    settings = {f'inject.{name}': size for name, size in injected.items()}
    report = audit(sitl_flight(flight), '--model', MODEL, settings=settings)
    return {finding['fault']: finding for finding in report['models'][MODEL]['findings']}


@pytest.mark.parametrize(
    'faults', [*((one,) for one in SIZES), *itertools.combinations(list(SIZES)[:4], 2)]
)
def test_faults_are_named_and_sized_on_top_of_a_real_residual(faults):
    found = named({name: SIZES[name] for name in faults})
    assert found.keys() == set(faults)
    assert {finding['since'] for finding in found.values()} == {None}
    for name in faults:
        assert found[name]['size'] - (name == 'scale') == approx(abs(SIZES[name]), rel=0.3)
    shares = [finding['share'] or 0 for finding in found.values()]
    assert shares == sorted(shares, reverse=True)


@pytest.mark.parametrize(
    'injected',
    [{'jitter': 0.05, 'scale': -0.5}, {'time_offset': 0.15, 'scale': -0.25}],
    ids=['undoing the scale stretches the jitter', 'they cancel at the horizon'],
)
def test_one_fault_does_not_disguise_another(injected):
    assert named(injected).keys() == injected.keys()


def test_faults_too_small_to_name_alone_are_named_together():
    def found(origin, climb, speed=1):
        batch = oracle(STARTS, climb=climb)
        batch.position[..., 0] += origin
        flight = state(FLIGHT, velocity=flights.velocity(FLIGHT) * speed)
        return {one.fault for one in scored([batch], state=flight)[0]['m'].findings}

    assert (found(0.018, 0), found(0, 0.0006)) == (set(), set())
    assert found(0.018, 0.0006) == {'frame', 'drift'}
    assert found(0.018, 0.0006, speed=2) == set()  # beside so poor a baseline, it is a trifle


@pytest.mark.parametrize(
    'flight', ['velocity_sines', 'ekf_reset', 'flight_modes', 'lockstep_clock']
)
def test_a_clean_flight_gets_no_name(flight):
    assert named({}, flight) == {}


def test_a_swapped_frame_is_undone_to_see_what_else_is_wrong():
    assert list(named({'frame': True, 'drift': 0.02})) == ['frame', 'drift']


def test_the_table_says_it_in_words_with_the_advice():
    flight = PX4_FLIGHT
    out = wm_diag('audit', flight, '--model', MODEL, settings={'inject.drift': -0.009}).out
    assert 'it sinks 9' in out
    assert 'Family: dynamics.' in out


def test_a_hover_says_what_it_cannot_tell():
    hover = state(FLIGHT, position=np.ones(3), velocity=0.0)
    result = scored((), None, [Runner('m', Hold(0.02))], state=hover)[0]['m']
    assert (result.findings, 'hardly moves' in result.notes[0]) == ([], True)


def test_a_late_fault_is_dated_sized_rightly_and_raises_the_level():
    batches = oracle(STARTS[:1600], climb=1e-5), oracle(STARTS[1600:], climb=0.004)
    result = scored(batches, state=state(FLIGHT))[0]['m']
    (finding,) = result.findings
    assert (finding.fault, finding.size, finding.since) == (
        'drift',
        approx(0.004),
        approx(32, abs=0.1),
    )
    assert (result.level, 32 < result.alarms[0].start < 39) == ('warn', True)


def test_with_a_realistic_detector_forgetting_is_named_and_a_sound_tracker_is_not():
    rng, frames = np.random.default_rng(0), stamps(40, rate=15)
    frames = frames[
        ((frames - START) % (7 * SECOND) < 5.5 * SECOND) & (rng.random(len(frames)) < 0.8)
    ]
    target = series(frames, flights.target(frames) + rng.normal(0, 0.15, (len(frames), 3)))
    target.received = frames + 80_000_000
    runners = [Runner('sound', ConstantVelocity(0.02)), Runner('forgets', Hold(0.02))]
    found = scored((), {'target.topic': 't'}, runners, state=state(FLIGHT), target=target)[0]
    assert (found['sound'].d3.n, found['sound'].d3.level, found['sound'].findings) == (5, 'ok', [])
    forget = next(one for one in found['forgets'].findings if one.fault == 'forget')
    assert (found['forgets'].d3.level, forget.family, forget.size) == (
        'error',
        'representation',
        approx(1),
    )


def test_live_levels_do_not_flap_and_say_when_and_what():
    watch, levels = LiveAssessment(from_keys({'window': 2})), []
    for tick in range(300):
        now = stamps(0.1, since=tick / 10)
        faulty = 100 <= tick < 200 and tick % 25 < 8
        watch.engine.feed(Inputs({'state': state(now)}, [oracle(now[::2], climb=0.01 * faulty)]))
        result = watch.assess([])['m'].result
        levels.append(result.level)
        if tick == 190:
            assert result.d1a.since == approx(10.2, abs=0.1)
    assert [level for level, _ in itertools.groupby(levels)] == ['stale', 'ok', 'warn', 'ok']
