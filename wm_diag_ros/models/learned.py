"""The model that `fit` learns: an ensemble of small recurrent networks, in the heading's frame."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.commands import ActionSpace
from wm_diag_ros.core.frames import rotate, turned, up_axis, wrapped, yaw_of
from wm_diag_ros.models.interface import Query, Rollout
from wm_diag_ros.world.quadrotor import GRAVITY

HISTORY = 16
MEMBERS = 5
_STATE, _HIDDEN = 12, 24
"""The state is the velocity, and nine numbers that the network finds a use for."""
_LOOKED_AT = [-1, -2, -4, -7, -11, -16]
_PAST = 3 * (len(_LOOKED_AT) + 2)


class Features(NamedTuple):
    """What the networks see of a query, turned by `-yaw` into the heading's frame."""

    yaw: Floats
    past: Floats
    """(B, vectors, 3): the velocity, its recent changes, the tilt, and the tilt's rate."""
    past_actions: Floats
    actions: Floats


def features(query: Query, space: ActionSpace) -> Features:
    """The networks' inputs. An unknown attitude or command counts as zero."""
    attitude = query.orientation_xyzw[:, -1]
    yaw = np.nan_to_num(yaw_of(attitude))
    velocity = query.velocity[:, _LOOKED_AT]
    changes = (velocity[:, :1] - velocity[:, 1:]) * (20 / (-1 - np.array(_LOOKED_AT[1:])))[:, None]
    lean = np.nan_to_num(GRAVITY * (up_axis(attitude) - [0, 0, 1])) / 2
    spin = np.nan_to_num(rotate(attitude, query.angular_velocity[:, -1]))
    past = np.concatenate([velocity[:, :1], changes, lean[:, None], spin[:, None]], axis=1)

    def command(values: Floats) -> Floats:
        if space == 'position':
            towards = values[..., :3] - query.position[:, -1:]
            values = np.concatenate([towards, wrapped(values[..., 3:] - yaw[:, None, None])], -1)
        if space in ('position', 'velocity'):
            values = np.concatenate([turned(values[..., :3], -yaw[:, None]), values[..., 3:]], -1)
        return np.nan_to_num(values)

    past_actions = command(query.past_actions[:, _LOOKED_AT])
    return Features(yaw, turned(past, -yaw[:, None]), past_actions, command(query.actions))


def weight_shapes(width: int) -> dict[str, tuple[int, ...]]:
    """`width` is that of a command."""
    seen, hidden = _PAST + len(_LOOKED_AT) * width, _STATE + _HIDDEN
    return {
        'command_mean': (width,),
        'command_scale': (width,),
        'encode': (MEMBERS, seen, _STATE - 3),
        'from_state': (MEMBERS, _STATE, hidden),
        'from_command': (MEMBERS, width, hidden),
        'bias': (MEMBERS, 1, hidden),
        'from_hidden': (MEMBERS, _HIDDEN, _STATE),
        'slip': (MEMBERS, _STATE, 3),
    }


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """The tensors are too small to share out, and on a busy computer torch's threads stall."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class Learned:
    """The ensemble, with weights as `weight_shapes` lists them."""

    history = HISTORY

    def __init__(self, dt: float, action_space: ActionSpace, weights: dict[str, Any]) -> None:
        self.dt = dt
        self.action_space = action_space
        self.weights = weights

    def forward(self, past: Any, past_actions: Any, actions: Any) -> tuple[Any, Any]:
        """Displacement and velocity, (members, B, H, 3). Inputs lead with members, or with 1."""
        w = self.weights
        past_actions, actions = (
            (one - w['command_mean']) / w['command_scale'] for one in (past_actions, actions)
        )
        seen = torch.cat([past.flatten(2), past_actions.flatten(2)], dim=2)
        state = torch.cat([past[:, :, 0].expand(MEMBERS, -1, -1), seen @ w['encode']], dim=2)
        # A step of 1/5 of the state's rate of change keeps the weights near 1 at 50 Hz.
        pace, states = min(10 * self.dt, 0.5), [state]
        for command in actions.unbind(dim=2):
            mixed = torch.baddbmm(command @ w['from_command'] + w['bias'], state, w['from_state'])
            change = torch.baddbmm(
                mixed[..., :_STATE], mixed[..., _STATE:].tanh(), w['from_hidden']
            )
            state = state + pace * change
            states.append(state)
        path = torch.stack(states, dim=2)
        velocity = path[..., :3]
        # An estimator's positions do not quite follow its velocities.
        rate = velocity + 0.1 * (path.flatten(1, 2) @ w['slip']).reshape(velocity.shape)
        return (self.dt / 2 * (rate[:, :, 1:] + rate[:, :, :-1])).cumsum(dim=2), velocity[:, :, 1:]

    def rollout(self, query: Query) -> Rollout:
        """Predicts one sample for each member."""
        yaw, *inputs = features(query, self.action_space)
        tensors = (torch.from_numpy(one.astype(np.float32))[None] for one in inputs)
        back = torch.from_numpy(turned(np.eye(3), yaw[:, None]).astype(np.float32))
        with one_thread():
            moved, velocity = ((one @ back).transpose(0, 1) for one in self.forward(*tensors))
        return Rollout(query.position[:, None, -1:] + moved.detach().numpy(), velocity)
