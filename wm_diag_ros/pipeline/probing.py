"""Probes a model that is at hand."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wm_diag_ros.errors import InputError
from wm_diag_ros.models.checking import ModelError, check_span
from wm_diag_ros.models.interface import Model, Query, signals_of
from wm_diag_ros.models.physics import present_body
from wm_diag_ros.models.queries import Shape
from wm_diag_ros.models.what_if import rollouts_from_states
from wm_diag_ros.pipeline.audit import Progress
from wm_diag_ros.pipeline.examples import examples
from wm_diag_ros.probes.probe import Answer, Setup, Subject
from wm_diag_ros.probes.scenes import ordinary_starts
from wm_diag_ros.probes.suite import Probed, run_probes
from wm_diag_ros.recordings.flight import Flight
from wm_diag_ros.settings import Settings

_STARTS = 2000


def probe(
    name: str,
    model: Model,
    settings: Settings,
    flight: Flight | None = None,
    progress: Progress | None = None,
) -> Probed:
    """Starts from the states of the flight, or else from a default set."""
    if not getattr(model, 'accepts_states', True):
        raise InputError(
            f"The model '{name}' answers only from its own belief. Use the prober node."
        )
    check_span(settings.horizon, model.dt)
    subject = Subject(name, model.dt, model.history, settings.horizon, model.action_space)
    if signals_of(model) and not flight:
        raise InputError(f"The model '{name}' observes further signals. Probe it on a recording.")
    if flight:
        shape = Shape(model.dt, model.history, model.action_space, signals_of(model))
        starts = examples(flight, settings, shape, _STARTS, progress).query
    else:
        starts = ordinary_starts(subject, settings)
    try:
        if starts.actions.shape[2] or model.action_space == 'none':
            # A model may predict fewer steps than it is asked for, and the grids must fit those.
            steps = rollouts_from_states(model, starts[:1]).position.shape[2]
            subject = replace(subject, steps=steps)
            starts = replace(starts, actions=starts.actions[:, :steps])

        def ask(query: Query) -> Answer:
            # It gets as many commands as in an audit, in case it counts on that.
            padding = (0, 0), (0, settings.horizon - query.steps), (0, 0)
            longer = replace(query, actions=np.pad(query.actions, padding, 'edge'))
            if not query.signals:  # a made-up start has those of a real one
                longer.signals = starts.signals[np.full(len(query), len(starts) // 2)]
            return Answer(rollouts_from_states(model, longer), present_body(query))

        return run_probes(Setup(subject, settings, starts), ask)
    except ModelError as error:
        raise InputError(f"The model '{name}' {error}.") from error
