"""Probes a model that is at hand."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wm_diag_ros.core.cameras import Depth, Image
from wm_diag_ros.core.table import Named
from wm_diag_ros.errors import InputError
from wm_diag_ros.models.checking import ModelError, check_span
from wm_diag_ros.models.interface import Model, Query, signals_of
from wm_diag_ros.models.physics import present_body
from wm_diag_ros.models.queries import Shape
from wm_diag_ros.models.simulators import Simulation
from wm_diag_ros.models.views import rows_a_call, views_of
from wm_diag_ros.models.what_if import history_needed, rollouts_from_states
from wm_diag_ros.pipeline.audit import Progress
from wm_diag_ros.pipeline.examples import examples
from wm_diag_ros.probes.probe import Answer, Setup, Subject
from wm_diag_ros.probes.scenes import ordinary_starts
from wm_diag_ros.probes.suite import Probed, run_probes
from wm_diag_ros.recordings.flight import Flight
from wm_diag_ros.settings import Settings
from wm_diag_ros.world.quadrotor import Body

_STARTS, _FEWEST_STARTS = 2000, 128


def probe(
    name: str,
    model: Model,
    settings: Settings,
    flight: Flight | None = None,
    simulator: Simulation | None = None,
    progress: Progress | None = None,
) -> Probed:
    """Starts from the moments of the flight, and from made-up ones where those do not serve."""
    check_span(settings.horizon, model.dt)
    signals, history = signals_of(model), history_needed(model, settings.probe.replay)
    senses = simulator if simulator and simulator.has('sense') else None
    # We can draw a solid into depth, but not into colour.
    has_colour = any(isinstance(one, Image) for one in signals.values())
    accepts = getattr(model, 'accepts_states', True) and (bool(senses) or not has_colour)
    only_depth = all(isinstance(one, Depth) for one in signals.values())
    if not flight and not (accepts and (senses or only_depth)):
        raise InputError(
            f"The model '{name}' needs inputs that we cannot make up. Probe it on a recording"
            + (', or with a simulator that has sense().' if signals else '.')
        )
    flown = None
    if flight and not (has_colour and senses):
        most = int(np.clip(4 * rows_a_call(signals, history), _FEWEST_STARTS, _STARTS))
        shape = Shape(model.dt, history, model.action_space, signals)
        flown = examples([flight], settings, shape, most, progress)
    how = model.dt, history, settings.horizon, model.action_space, accepts, views_of(signals)
    setup = Setup(Subject(name, *how), settings, flown.query if flown else None, flown, simulator)

    def ask(query: Query) -> Answer:
        # It gets as many commands as in an audit, in case it counts on that.
        padding = (0, 0), (0, settings.horizon - query.steps), (0, 0)
        longer = replace(query, actions=np.pad(query.actions, padding, 'edge'))
        if not query.signals:
            longer.signals = _made_up_signals(setup, model, query, senses)
        return Answer(rollouts_from_states(model, longer), present_body(query))

    try:
        if flown or model.action_space != 'custom' or (simulator and simulator.has('steer')):
            setup = _cut_to_its_steps(setup, ask(ordinary_starts(setup, 1)).position.shape[1])
        return run_probes(setup, ask)
    except ModelError as error:
        raise InputError(f"The model '{name}' {error}.") from error


def _cut_to_its_steps(setup: Setup, steps: int) -> Setup:
    """A model may predict fewer steps than it is asked for, and the cases must fit those."""
    if flown := setup.flown:
        flown.query.actions = flown.query.actions[:, :steps]
        flown.position = flown.position[:, :steps]
    return setup._replace(subject=replace(setup.subject, steps=steps))


def _made_up_signals(setup: Setup, model: Model, query: Query, senses: Simulation | None) -> Named:
    """The simulator's, or else those of a real moment. Depth is rendered later."""
    wanted = {name: one for name, one in signals_of(model).items() if not isinstance(one, Depth)}
    count, history = query.position.shape[:2]
    if senses and wanted:
        past = query.position, query.velocity, query.orientation_xyzw, query.angular_velocity
        rows = Body(*(array.reshape(count * history, -1) for array in past))
        senses.reset(rows, model.action_space, model.dt, query.obstacles.repeat(history, axis=0))
        sensed = {name: senses.sense(name, one) for name, one in wanted.items()}
        return Named({k: x.reshape(count, history, *x.shape[1:]) for k, x in sensed.items()})
    if not (starts := setup.starts):
        return Named({})
    middle = np.full(count, len(starts) // 2)
    return Named({name: starts.signals[name][middle] for name in wanted})
