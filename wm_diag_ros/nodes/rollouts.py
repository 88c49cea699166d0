"""Rollouts and questions, as messages."""

from __future__ import annotations

import array
from collections.abc import Iterator
from typing import Any

import numpy as np
from rclpy.serialization import serialize_message

from wm_diag_ros.core.arrays import Floats, Ints
from wm_diag_ros.core.inputs import CONDITIONINGS, Predictions
from wm_diag_ros.core.table import Named
from wm_diag_ros.core.target import Sighting
from wm_diag_ros.errors import InputError
from wm_diag_ros.messages.introspection import definition_of
from wm_diag_ros.messages.raw import Raw
from wm_diag_ros.messages.registry import PREDICTION
from wm_diag_ros.models.interface import Query, Rollout
from wm_diag_ros.msg import Prediction
from wm_diag_ros.nodes.numbers import set_stamp
from wm_diag_ros.pipeline.intake import Intake
from wm_diag_ros.pipeline.topics import Use
from wm_diag_ros.settings import Settings
from wm_diag_ros.srv import Rollout as Service

_STATE_WIDTHS = {
    'position': 3,
    'velocity': 3,
    'orientation_xyzw': 4,
    'angular_velocity': 3,
    'target_position': 3,
}


def flat(values: Floats) -> array.array[float]:
    return array.array('d', values.tobytes())


def prediction_messages(batch: Predictions, frame: str) -> Iterator[Any]:
    samples = max(values.shape[1] for values in batch.arrays().values())
    arrays = {
        name: np.broadcast_to(values, (len(batch), samples, *values.shape[2:]))
        for name, values in batch.arrays().items()
    }
    if batch.actions is not None:
        arrays['actions'] = batch.actions
    for row, stamp in enumerate(batch.stamp.tolist()):
        message = Prediction(
            model=batch.source.model,
            conditioning=CONDITIONINGS.index(batch.source.conditioning),
            samples=samples,
            dt=float(batch.dt[row]),
            **{name: flat(values[row]) for name, values in arrays.items()},
        )
        message.header.frame_id = frame
        set_stamp(message, stamp)
        yield message


def request_for(query: Query, *, with_states: bool) -> Any:
    arrays = {'actions': query.actions, 'obstacles': query.obstacles}
    if with_states:
        arrays |= {name: getattr(query, name) for name in (*_STATE_WIDTHS, 'past_actions')}
        arrays['target_velocity'] = query.sighting.line_velocity
    fields = {name: flat(values) for name, values in arrays.items()}
    stamp = query.stamp.tolist() if with_states else []
    return Service.Request(rollouts=len(query), steps=query.steps, stamp=stamp, **fields)


def shaped(request: Any, name: str, *shape: int) -> Floats:
    """A request's array, a row a rollout. One length may be -1, for as many as there are."""
    values, known = np.array(getattr(request, name)), request.rollouts * abs(int(np.prod(shape)))
    if len(values) % known if -1 in shape else len(values) != known:
        sizes = ' x '.join('any' if size < 0 else str(size) for size in (request.rollouts, *shape))
        raise InputError(f'{name} has {len(values)} numbers, not {sizes}')
    return values.reshape(request.rollouts, *(len(values) // known if n < 0 else n for n in shape))


def query_in(request: Any, actions: Floats, solids: Floats, history: int) -> Query:
    states = {name: shaped(request, name, history, width) for name, width in _STATE_WIDTHS.items()}
    target, made_up = states['target_position'][:, -1], np.zeros(request.rollouts, np.int64)
    return Query(
        **states,
        signals=Named({}),
        past_actions=shaped(request, 'past_actions', history, actions.shape[2]),
        actions=actions,
        obstacles=solids,
        rng=np.random.default_rng(0),
        stamp=shaped(request, 'stamp').astype(np.int64) if len(request.stamp) else made_up,
        sighting=Sighting(target, target, shaped(request, 'target_velocity', 3), 0 * target[:, 0]),
    )


def rollout_in(response: Any, query: Query, settings: Settings) -> tuple[Rollout, Ints]:
    """And the stamps. Read as the monitor reads predictions, frames and checks included."""
    count = len(response.predictions)
    if count != len(query):
        raise InputError(f'it has {count} predictions for {len(query)} rollouts')
    intake = Intake(settings)
    intake.add(Use('response', PREDICTION, 'prediction'), [definition_of(PREDICTION)])
    payloads = [serialize_message(message) for message in response.predictions]
    inputs = intake.convert({'response': Raw.of(payloads, range(count))})
    if inputs.malformed:
        raise InputError(inputs.malformed[0].why)
    batch = inputs.predictions[0]
    if len(batch) != count:
        raise InputError('its predictions differ in their name, frame or size')
    if batch.lead.shape[1] != query.steps or not np.allclose(batch.dt, response.dt):
        raise InputError(
            f'it has {batch.lead.shape[1]} steps of {batch.dt[0]:g} s, '
            f'not {query.steps} of {response.dt:g} s'
        )
    return Rollout(**batch.arrays()), batch.stamp
