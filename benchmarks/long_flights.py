"""Hours of simulated chases with an estimator's noise, hovers, resets and a realistic detector."""

from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.inputs import Predictions, Series, Source, even_leads, states
from wm_diag_ros.settings.schema import Vehicle
from wm_diag_ros.world.quadrotor import Body, fly

DT, STEPS, STEP = 0.02, 30, SECOND // 50
DETECTOR_HZ, NOISE, RECALL, LATE_STEPS = 15, 0.15, 0.8, 4


class Chased(NamedTuple):
    series: dict
    sound: Predictions
    forgetful: Predictions


def chases(flights, seconds, seed=0, every=5):
    """All flights are stepped together. The model predicts on every `every`th step."""
    rng, count, vehicle = np.random.default_rng(seed), round(seconds / DT), Vehicle()
    time = DT * np.arange(count)
    pace, phase = rng.uniform(0.1, 0.5, (2, flights, 3)), rng.uniform(0, 7, (2, flights, 3))
    wander = (np.sin(time[:, None, None, None] * pace + phase).sum(axis=1)) * [1.0, 1.0, 0.1]
    resting = np.sin(time[:, None] * 0.08 + phase[0, :, 0]) > 0.8
    ease = np.apply_along_axis(np.convolve, 0, ~resting, np.full(100, 0.01), 'same')
    target = (wander * ease[..., None] * DT).cumsum(axis=0) + np.array([3, 0, 30])

    frame = np.diff(np.floor(time * DETECTOR_HZ), prepend=-1) > 0
    cycle, length = rng.uniform(6, 12, flights), rng.uniform(0.8, 2.5, flights)
    hidden = (time[:, None] + 1) % cycle > cycle - length
    seen = frame[:, None] & ~hidden & (rng.random(hidden.shape) < RECALL)
    observed = target + rng.normal(0, NOISE, target.shape)

    body, error = Body.at_rest(target[0] - [3, 0, 0]), np.zeros((2, flights, 3))
    belief, speed, frozen, last = target[0], np.zeros((flights, 3)), target[0], np.zeros(flights)
    rows = []
    for k in range(count):
        belief = belief + speed * DT
        if (then := k - LATE_STEPS) >= 0:
            surprise = (observed[then] - belief + speed * LATE_STEPS * DT) * seen[then, :, None]
            waited = (time[then] - last)[:, None] + 1e-3
            belief = belief + np.where(waited > 0.4, 0.8, 0.3) * surprise
            speed = speed + 0.05 * surprise / np.maximum(waited, 0.06)
            last, frozen = (
                np.where(seen[then], time[then], last),
                np.where(seen[then, :, None], belief, frozen),
            )
        # Position errors change by about 4 mm a step, as PX4's do.
        error = error * [[[0.99]], [[0.95]]] + rng.normal(0, [[[0.0025]], [[0.012]]], error.shape)
        command = np.pad(0.5 * speed + (belief - [3, 0, 0] - body.position), ((0, 0), (0, 1)))
        estimate = body._replace(
            position=body.position + error[0], velocity=body.velocity + error[1]
        )
        rows.append((*estimate, command, belief, speed, frozen))
        flown = fly(body, command[:, None], 'velocity', DT, vehicle)
        body = Body(*(x[:, 0] for x in flown))
    *estimates, command, belief, speed, frozen = map(np.array, zip(*rows, strict=True))

    stamp = SECOND + STEP * np.arange(count)
    starts = np.arange(0, count - STEPS, every)
    dt, ahead = np.full(len(starts), DT), DT * np.arange(1, STEPS + 1)[:, None]
    for one in range(flights):
        own = Body(*(array[:, one] for array in estimates))
        resets = (rng.random(count) < DT / 120).cumsum()
        jumps = rng.normal(0, 1, (resets[-1] + 1, 3))[resets]
        flown = command[starts[:, None] + np.arange(STEPS), one]
        path = fly(Body(*(array[starts] for array in own)), flown, 'velocity', DT, vehicle).position
        shift = jumps[starts, None]
        timing = (
            Source('/p', 'm', 'planned'),
            stamp[starts],
            stamp[starts],
            dt,
            even_leads(dt, STEPS),
        )
        beliefs = (
            belief[starts, one, None] + speed[starts, one, None] * ahead,
            frozen[starts, one, None] + 0 * ahead,
        )
        sightings = Series(stamp, stamp + LATE_STEPS * STEP, observed[:, one] + jumps)[seen[:, one]]
        yield Chased(
            {
                'state': states(stamp, stamp, own.position + jumps, *own[1:], resets),
                'target': sightings,
            },
            *(
                Predictions(*timing, (path + shift)[:, None], target_position=(b + shift)[:, None])
                for b in beliefs
            ),
        )
