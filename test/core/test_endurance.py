"""Hours of flight, and inputs that misbehave. The numbers must be right afterwards."""

import gc
import tracemalloc

import numpy as np
from pytest import approx

from support import flights
from support.flights import START, oracle, series, stamps, state
from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.inputs import RESET_COUNT, Inputs
from wm_diag_ros.diagnosis.assessment import input_problems
from wm_diag_ros.diagnosis.live import LiveAssessment
from wm_diag_ros.engine.engine import MAX_MODELS
from wm_diag_ros.settings.keys import from_keys


class Live:
    def __init__(self, **keys):
        self.watch = LiveAssessment(from_keys(keys))
        self.engine, self.time, self.received = self.watch.engine, 0.0, 0

    def fly(self, seconds, spoil=None, tick=0.5, rate=100):
        for _ in range(round(seconds / tick)):
            now = stamps(tick, rate, since=self.time)
            inputs = Inputs({'state': state(now)}, [oracle(now[::2], 10, climb=1e-4, target_off=0)])
            if spoil:
                spoil(inputs)
            for table in (*inputs.series.values(), *inputs.predictions):
                table.received = self.received + np.linspace(
                    0, tick * SECOND, len(table), False, dtype=int
                )
            self.time, self.received = self.time + tick, self.received + round(tick * SECOND)
            self.engine.feed(inputs)
            self.assessed = self.watch.assess(input_problems(self.engine))
        return self.assessed['m'].result

    def assert_recovers(self):
        result = self.fly(16)
        assert (result.level, result.d2.value, result.d2.n) == ('ok', approx(0.001), 500)


def test_memory_is_flat_over_a_day():
    def eventful(inputs):
        samples = inputs.series['state']
        samples.values[:, RESET_COUNT] = (samples.stamp - START) // (40 * SECOND) % 256
        seen = samples.stamp[(samples.stamp - START) % (60 * SECOND) < 57 * SECOND]
        inputs.series['target'] = series(seen, flights.target(seen))

    live, held = Live(**{'target.topic': 't'}), []
    tracemalloc.start()
    for _ in range(2):
        result = live.fly(12 * 3600, eventful, tick=480, rate=10)
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] < held[0] + 100_000
    assert (live.engine.log.occlusions, result.d3.n) == (approx(1440, abs=1), 10)


def test_loss_duplicates_and_reordering_are_counted_and_change_no_error():
    rng, sent = np.random.default_rng(0), []

    def unreliable(table):
        rows = np.flatnonzero(rng.random(len(table)) > 0.2)
        rows = rows.repeat(1 + (rng.random(len(rows)) < 0.2))
        return table[rows[np.argsort(np.arange(len(rows)) + 1.5 * (rng.random(len(rows)) < 0.2))]]

    def spoil(inputs):
        inputs.series['state'] = unreliable(inputs.series['state'])
        inputs.predictions = [unreliable(inputs.predictions[0])]
        sent.append((len(inputs.series['state']), len(inputs.predictions[0])))

    live = Live()
    result = live.fly(20, spoil)
    assert result.d2.value == approx(0.001, abs=1e-4)
    live.assert_recovers()
    log, evidence = live.engine.log, live.assessed['m'].evidence
    assert log.received['state'] + log.dropped.total() == sum(one for one, _ in sent) + 1600
    assert evidence.ever_unscored['duplicate'] == approx(0.2 * 0.8 * 1000, rel=0.2)
    assert not log.breaks.counts


def test_predictions_whose_truth_never_comes_are_counted_and_not_kept():
    live = Live()
    live.fly(6)
    live.fly(300, lambda inputs: inputs.series.clear(), tick=5)
    live.assert_recovers()
    assert live.assessed['m'].evidence.ever_unscored.total() == approx(300 * 50, abs=2)


def test_a_clock_that_stands_still_and_then_runs_back():
    live = Live()
    live.fly(12)

    def frozen(inputs):
        inputs.series['state'].stamp = np.full(50, START + 11_990_000_000)

    assert live.fly(120, frozen).level == 'error'
    live.time = 3.0
    live.assert_recovers()
    assert live.engine.log.breaks.counts == {'clock_jump': 1}


def test_a_flood_of_names_is_refused_counted_and_forgotten():
    names = (f'flood {number}' for number in range(10**6))

    def flood(inputs):
        inputs.predictions += [
            oracle(inputs.series['state'].stamp[:1], name=next(names)) for _ in range(20)
        ]

    live = Live()
    live.fly(1)
    assert live.fly(10, flood).level == 'error'
    assert (len(live.assessed), live.engine.refused) == (MAX_MODELS, 400 - (MAX_MODELS - 1))
    live.assert_recovers()
    assert list(live.assessed) == ['m']
