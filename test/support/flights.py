"""A flight known in closed form, as the engine's arrays."""

import numpy as np

from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.inputs import Inputs, Predictions, Series, Source, even_leads, states
from wm_diag_ros.diagnosis.assessment import assess, input_problems
from wm_diag_ros.engine.engine import Engine
from wm_diag_ros.settings.keys import from_keys

START = 1_700_000_000 * SECOND


def stamps(seconds, rate=100, since=0.0):
    # Counted from 0: from a late start, arange's step is rounded, and the stamps drift.
    offsets = np.arange(0, seconds - 1e-9, 1 / rate)
    return START + np.rint(SECOND * (since + offsets)).astype(int)


def _time(stamp):
    return (np.asarray(stamp) - START) / SECOND


def position(stamp):
    t = _time(stamp)
    return np.stack([3 * np.sin(0.7 * t), 2 * np.cos(0.5 * t), 5 + np.sin(0.3 * t)], axis=-1)


def velocity(stamp):
    t = _time(stamp)
    return np.stack([2.1 * np.cos(0.7 * t), -np.sin(0.5 * t), 0.3 * np.cos(0.3 * t)], axis=-1)


def angles(stamp):
    """Roll, pitch and yaw, none of them zero."""
    t = _time(stamp)
    return 0.2 + 0.1 * np.sin(t), -0.3 + 0.1 * np.cos(t), 0.9 + 0.4 * t


def quaternion(roll, pitch, yaw):
    """xyzw, for yaw, then pitch, then roll."""
    (cr, cp, cy), (sr, sp, sy) = (f(np.array([roll, pitch, yaw]) / 2) for f in (np.cos, np.sin))
    parts = (
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
        cr * cp * cy + sr * sp * sy,
    )
    return np.stack(parts, axis=-1)


def matrix(roll, pitch, yaw):
    """Body to world, for one pose."""
    (cr, cp, cy), (sr, sp, sy) = np.cos([roll, pitch, yaw]), np.sin([roll, pitch, yaw])
    about_x = np.array([[1, 0, 0], [0, cr, -sr], [0, sr, cr]])
    about_y = np.array([[cp, 0, sp], [0, 1, 0], [-sp, 0, cp]])
    return np.array([[cy, -sy, 0], [sy, cy, 0], [0, 0, 1]]) @ about_y @ about_x


def attitude(stamp):
    return quaternion(*angles(stamp))


def target(stamp):
    t = _time(stamp)
    return np.stack([8 + t, 3 * np.sin(0.6 * t), np.full_like(t, 1.5)], axis=-1)


def state(stamp, **changes):
    columns = {
        'position': position(stamp),
        'velocity': velocity(stamp),
        'orientation_xyzw': attitude(stamp),
    }
    return states(stamp, stamp, **{**columns, **changes})


def series(stamp, values):
    stamp = np.asarray(stamp)
    return Series(stamp, stamp, np.asarray(values, float).reshape(len(stamp), -1))


def oracle(start, steps=30, dt=0.02, climb=0.0, name='m', conditioning='planned', target_off=None):
    """The truth, but for `climb` metres a step and a target that is `target_off` metres high."""
    dts = np.full(len(start), dt)
    lead = even_leads(dts, steps)
    times = (start[:, None] + lead)[:, None]
    error = np.outer(climb * np.arange(1, steps + 1), [0, 0, 1])
    batch = Predictions(
        Source('/p', name, conditioning), start, start, dts, lead, position(times) + error
    )
    if target_off is not None:
        batch.target_position = target(times) + np.array([0, 0, target_off])
    return batch


def scored(predictions=(), settings=None, predictors=(), **streams):
    """Everything in one batch. Returns the results by name, and the engine."""
    engine = Engine(from_keys(settings or {}), predictors)
    engine.feed(Inputs(streams, list(predictions)), final=True)
    return results(engine), engine


def results(engine):
    return {name: one.result for name, one in assess(engine, input_problems(engine)).items()}
