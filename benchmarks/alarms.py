"""The live levels: how soon they rise for a fault, and how seldom without one."""

from dataclasses import replace

import numpy as np
from long_flights import chases
from real_flights import BRISK, sound_rollouts, streams

from wm_diag_ros.core.arrays import NEVER, SECOND
from wm_diag_ros.core.inputs import Inputs
from wm_diag_ros.diagnosis.assessment import input_problems
from wm_diag_ros.diagnosis.forgetting import attribute_forgetting
from wm_diag_ros.diagnosis.live import LiveAssessment
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.keys import from_keys

RAISED = ('warn', 'error')
WITH_TARGET = from_keys({'target.topic': 'target'})


def watched(series, batch, settings, tick=0.5, span=None):
    """What the monitor would show, at its own period: the receive time, the result, the engine."""
    watch, received = LiveAssessment(settings), series['state'].received
    engine = watch.engine
    edges = np.arange(*(span or (received[0], received[-1])), round(tick * SECOND))
    cuts = {
        name: table.received.searchsorted(edges) for name, table in {**series, '': batch}.items()
    }
    for i, now in enumerate(edges[1:]):
        parts = {name: table[cuts[name][i] : cuts[name][i + 1]] for name, table in series.items()}
        engine.feed(Inputs(parts, [batch[cuts[''][i] : cuts[''][i + 1]]]))
        for result, _ in watch.assess(input_problems(engine)).values():
            yield now, result, engine


def alarms(ticks, verbose=False):
    count, raised = 0, False
    for _, result, _ in ticks:
        now_raised = result.level in RAISED
        if now_raised and not raised:
            count += 1
            if verbose:
                print('   ', result.problems[0].text)
        raised = now_raised
    return count


def on_real_flights(flights):
    rng, delays = np.random.default_rng(0), []
    for flight in flights:
        series = streams(flight)
        for batch in sound_rollouts(flight, series).values():
            ticks = watched(series, batch, Settings())
            judged = [now for now, result, _ in ticks if result.d1a and result.d1a.level]
            for onset in rng.choice(judged[:-16], 4).tolist():
                before = round(rng.uniform(9, 9.5) * SECOND)  # anywhere between two ticks
                direction = rng.normal(size=3)
                drift = np.outer(np.arange(1, 31), 0.01 * direction / np.linalg.norm(direction))
                late = (batch.received >= onset)[:, None, None, None]
                drifting = replace(batch, position=batch.position + late * drift)
                span = onset - before, onset + 3 * SECOND
                shown = watched(series, drifting, Settings(), span=span)
                rises = (now for now, one, _ in shown if now > onset and one.level in RAISED)
                delays.append((next(rises, NEVER) - onset) / SECOND)
    return {
        'drifts of 1 cm a step': len(delays),
        '  warned of within 2 s, %': 100 * np.mean(np.array(delays) <= 2),
        '  median delay, s': np.median(delays),
    }


def in_simulation(flights, seconds, seed, verbose=False):
    false_alarms, occlusions_taken, blamed = 0, [], []
    for chase in chases(flights, seconds, seed):
        ticks = list(watched(chase.series, chase.sound, WITH_TARGET))
        false_alarms += alarms(ticks, verbose)
        each_set = {
            result.occlusions[-1].stamp: result.occlusions for _, result, _ in ticks if result.d3
        }
        blamed += [bool(attribute_forgetting(one).findings) for one in each_set.values()]
        taken = np.inf
        for _, result, _ in watched(chase.series, chase.forgetful, WITH_TARGET, 1.0):
            named = any(finding.fault == 'forget' for finding in result.findings)
            if named or len(result.occlusions) > 8:
                taken = len(result.occlusions) if named else np.inf
                break
        occlusions_taken.append(taken)
    if verbose:
        print(occlusions_taken)
    return {
        'a sound model in simulation, hours': flights * seconds / 3600,
        '  false alarms in those': false_alarms,
        '  sets of occlusions on which it is blamed, %': 100 * np.mean(blamed),
        'total forgetting named within 5 occlusions, %': 100
        * np.mean(np.array(occlusions_taken) <= 5),
        '  median number of occlusions': np.median(occlusions_taken),
    }


def measure():
    return {**on_real_flights(BRISK), **in_simulation(60, 320, seed=1)}
