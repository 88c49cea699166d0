"""A live alarm can be reproduced from the bag only if batching and interleaving change nothing."""

import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from support import flights
from support.flights import START, oracle, series, stamps, state
from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.clock import WAIT
from wm_diag_ros.core.commands import commands
from wm_diag_ros.core.inputs import POSITION, RESET_COUNT, VELOCITY, Inputs
from wm_diag_ros.core.table import join
from wm_diag_ros.diagnosis.live import LiveAssessment
from wm_diag_ros.diagnosis.overview import describe_flight
from wm_diag_ros.diagnosis.result import plain
from wm_diag_ros.engine.engine import Engine
from wm_diag_ros.models import Rollout
from wm_diag_ros.models.baselines import ConstantVelocity
from wm_diag_ros.models.faults.errors import Jitter
from wm_diag_ros.models.runner import Runner
from wm_diag_ros.settings.keys import from_keys

SECONDS = 14


class Obedient:
    dt, history, action_space = 0.05, 3, 'velocity'

    def rollout(self, query):
        velocity = (
            query.actions[..., :3] + query.past_actions[:, :1, :3] + query.velocity[:, :1]
        ) / 3
        return Rollout(query.position[:, -1:] + self.dt * velocity.cumsum(axis=1))


def troubled_flight(rng):
    """Resets, gaps, strays, a landing, occlusions, and predictions good and bad."""

    def somewhere(count=1):
        return rng.integers(20, len(stamp) - 60, count)

    stamp = stamps(SECONDS) + rng.integers(0, 3_000_000, SECONDS * 100)
    samples = state(stamp)
    samples.stamp = stamp.copy()
    samples.values[somewhere()[0] :, RESET_COUNT] += 1
    samples.values[somewhere()[0] :, POSITION] += 2
    samples.values[somewhere(2), POSITION] = np.nan
    samples.values[somewhere(30), VELOCITY] = np.nan
    samples.stamp[somewhere(2)] = 5, START + 999 * SECOND
    samples.stamp[somewhere(2)] -= 25_000_000
    gap = somewhere()[0]
    samples = join([samples[:gap], samples[gap + rng.integers(3, 40) :]])

    frames = stamps(SECONDS, 15)
    frames = frames[(rng.random(len(frames)) < 0.8) & ((frames - START) % (4 * SECOND) < 2.6e9)]
    noisy = flights.target(frames) + rng.normal(0, 0.1, (len(frames), 3))
    slow = stamps(SECONDS, 5)
    given = stamps(SECONDS - 2, 10)
    velocity = np.column_stack([flights.velocity(given), np.zeros(len(given))])
    streams = {
        'state': samples,
        'landed': series(slow, (slow < slow[rng.integers(8)]) | (slow > slow[-rng.integers(1, 9)])),
        'mode': series(slow, rng.random(len(slow)) < 0.97),
        'command': commands(given, given, velocity, velocity=velocity),
        'target': series(frames, noisy),
        'target_truth': series(slow, flights.target(slow)),
        'state_truth': state(stamps(SECONDS, 40)),
    }
    if rng.random() < 0.5:
        samples.values[somewhere()[0] :, VELOCITY] = np.nan
        streams['state_velocity'] = series(frames, flights.velocity(frames))
    batches = [
        oracle(np.sort(stamp[somewhere(300)]), 12, climb=0.01, target_off=0.2),
        oracle(stamp[::7], 20, name='other', conditioning='executed', target_off=0.1),
    ]
    batches[0].position[rng.integers(300, size=3)] = np.nan
    batches[1].received = batches[1].stamp + batches[1].lead[:, -1]
    keys = {'target.topic': 'target', 'horizon': 15}
    for stream, key in ('target_truth', 'target.truth_topic'), ('state_truth', 'state.truth_topic'):
        if rng.random() < 0.5:
            keys[key] = stream
        else:
            del streams[stream]
    return from_keys(keys), streams, batches


def outcome(chosen, streams, batches, cuts, *, with_levels=True):
    runners = [Runner('noisy', Jitter(ConstantVelocity(0.02), 0.01)), Runner('obeys', Obedient())]
    engine = Engine(chosen, runners)
    for start, end in zip([-(2**62), *cuts], [*cuts, 2**62], strict=True):

        def within(table, start=start, end=end):
            return table[(table.received >= start) & (table.received < end)]

        parts = {stream: within(samples) for stream, samples in streams.items()}
        engine.feed(Inputs(parts, [within(batch) for batch in batches]))
    engine.feed(Inputs(), final=True)
    found = flights.results(engine)
    for result in found.values():
        result.age = 0
        if not with_levels:  # a prediction counts in the window in which it arrives
            result.level, result.problems, result.alarms, result.notes = 'ok', [], [], []
            for one in result.metrics.values():
                one.level, one.note, one.since = None, '', None
    breaks = sorted(engine.log.breaks.latest, key=lambda one: (one.time, one.stream))
    tests = 'velocity in body', 'w first', 'commands astray', 'command pace', 'truth delay'
    polls = [np.append(engine.log.consistency.poll(one, lately=True), 0).tolist() for one in tests]
    return dict(_leaves(plain([found, describe_flight(engine), breaks, polls])))


def _leaves(value, path=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*path, key))
    else:
        yield str(path), value


def differences(found, expected):
    def same(a, b):
        numbers = isinstance(a, float) and isinstance(b, float)
        return math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-9) if numbers else a == b

    pairs = {key: (found.get(key), expected.get(key)) for key in {**found, **expected}}
    return {key: pair for key, pair in pairs.items() if not same(*pair)}


def random_cuts(rng, seconds=SECONDS):
    return np.sort(START + rng.integers(0, seconds * SECOND, rng.choice([1, 12, 150]))).tolist()


@settings(max_examples=25)
@given(st.integers(0, 2**32))
def test_results_depend_neither_on_batching_nor_on_how_topics_interleave(seed):
    rng = np.random.default_rng(seed)
    chosen, streams, batches = troubled_flight(rng)
    expected = outcome(chosen, streams, batches, [])
    assert expected["(0, 'm', 'd2', 'n')"] > 50
    assert differences(outcome(chosen, streams, batches, random_cuts(rng)), expected) == {}

    expected = outcome(chosen, streams, batches, [], with_levels=False)

    # The state's own gaps use up part of the wait.
    for table in [*batches, *(streams[name] for name in streams if name != 'state')]:
        delay = rng.integers(-WAIT // 2, WAIT // 2) + rng.integers(0, WAIT // 20, len(table))
        table.received = np.maximum.accumulate(table.received + delay)
    found = outcome(chosen, streams, batches, random_cuts(rng), with_levels=False)
    assert differences(found, expected) == {}


@settings(max_examples=10)
@given(st.integers(0, 2**32))
def test_batching_changes_nothing_where_the_clock_goes_back(seed):
    rng = np.random.default_rng(seed)
    chosen, streams, batches = troubled_flight(rng)

    def replayed(table):
        again = table[table.received > START + seek]
        again.received = again.received + SECONDS * SECOND - seek
        both = join([table, again])
        return both[np.argsort(both.received, kind='stable')]

    seek = int(rng.integers(0, (SECONDS - 1) * SECOND))
    streams = {stream: replayed(samples) for stream, samples in streams.items()}
    batches = [replayed(batch) for batch in batches]
    expected = outcome(chosen, streams, batches, [])
    assert expected["(1, 'break_counts', 'clock_jump')"] >= 1
    cuts = random_cuts(rng, 2 * SECONDS)
    assert differences(outcome(chosen, streams, batches, cuts), expected) == {}


def test_live_numbers_are_there_as_soon_as_their_truth_and_cover_the_window():
    live = LiveAssessment(from_keys({'window': 4}))
    for tick in range(120):
        now = stamps(0.1, since=tick / 10)
        batch = oracle(now[::2], climb=0.01 if tick >= 60 else 0.05)
        live.engine.feed(Inputs({'state': state(now)}, [batch]))
        result = live.assess()['m'].result
        if tick == 0:
            assert (result.d1a.n, result.d2, result.level) == (4, None, 'stale')
    assert (result.d1a.n, result.d2.n) == (200, 200)
    assert (result.d1a.value, result.d2.value) == (approx(0.01), approx(0.3))
