"""What was known of a flight at some of its samples, as a model's query."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Flags, Floats, Ints, nanoseconds
from wm_diag_ros.core.commands import ActionSpace
from wm_diag_ros.core.frames import yaw_of
from wm_diag_ros.core.inputs import BODY_RATE, ORIENTATION, POSITION, VELOCITY, Conditioning
from wm_diag_ros.core.table import Named
from wm_diag_ros.core.tracks import Tracks
from wm_diag_ros.models.checking import ModelError
from wm_diag_ros.models.interface import Model, Query, Rollout, Vector, signals_of
from wm_diag_ros.world.obstacles import boxes


class Shape(NamedTuple):
    """All that a query depends on, for when the model itself is not at hand."""

    dt: float
    history: int
    action_space: ActionSpace
    signals: Mapping[str, Vector] = {}

    def rollout(self, query: Query) -> Rollout:
        """There is no model to ask."""
        raise NotImplementedError


def query_at(
    tracks: Tracks, starts: Ints, model: Model, conditioning: Conditioning, rng: np.random.Generator
) -> tuple[Query, Flags]:
    """The query, and which of its rows have all their commands."""
    state, dt = tracks.state, nanoseconds(model.dt)
    stamp = state.stamp[starts]
    past = stamp[:, None] - dt * np.arange(model.history)[::-1]
    # Before a break the state is in another frame, so the first sample after it stands in.
    at = state.bracket(np.maximum(past, state.stamp[state.segment_start(starts), None]))
    velocity = state.interpolate(at, VELOCITY)
    if np.isnan(velocity).any():
        before, after = state.velocity_known_at(np.array([at.before, at.after]))
        velocity = before + (after - before) * at.fraction[..., None]
    attitude = state.interpolate_attitude(at, ORIENTATION)
    target = np.full((*past.shape, 3), np.nan)
    if len(tracks.target):
        sighting = tracks.target.sighting(past)
        in_sight = sighting.age * SECOND <= tracks.target.usual_pause_at(past)
        target[in_sight] = sighting.position[in_sight]

    horizon, space = tracks.settings.horizon, model.action_space
    past_actions, actions = np.empty((*past.shape, 0)), np.empty((len(stamp), horizon, 0))
    commanded = np.ones(len(stamp), bool)
    if space != 'none':
        tracks.log.commanded.add((space, model.dt))
        delay, needs_yaw = nanoseconds(tracks.settings.command.delay), space == 'position'
        yaw = yaw_of(attitude) if needs_yaw or tracks.commands.any_in_body else np.zeros(past.shape)
        past_actions, had = tracks.commands.in_force(past - dt - delay, space, yaw)
        times = stamp[:, None] + dt * np.arange(horizon) - delay
        if conditioning == 'planned':
            times = np.minimum(times, stamp[:, None])
        heading = _heading_by_command(tracks, times, yaw[:, -1:], model)
        actions, has = tracks.commands.in_force(times, space, heading)
        commanded = np.logical_and(had.all(axis=1), has.all(axis=1))

    query = Query(
        position=np.ascontiguousarray(state.interpolate(at, POSITION)),
        velocity=np.ascontiguousarray(velocity),
        orientation_xyzw=np.ascontiguousarray(attitude),
        angular_velocity=np.ascontiguousarray(state.interpolate(at, BODY_RATE)),
        past_actions=past_actions,
        target_position=target,
        actions=actions,
        obstacles=boxes(tracks.settings.obstacles)[None].repeat(len(stamp), axis=0),
        rng=rng,
        stamp=stamp,
        sighting=tracks.target.sighting(stamp),
        signals=Named({k: _signal(tracks, k, one, past) for k, one in signals_of(model).items()}),
    )
    return query, commanded


def _signal(tracks: Tracks, name: str, declared: Vector, times: Ints) -> Floats:
    if not (track := tracks.signals.get(name)):
        return np.full((*times.shape, declared.width), np.nan)
    if track.width != declared.width:
        raise ModelError(f'wants {declared.width} numbers of {name}, which has {track.width}')
    return track.at(times)


def _heading_by_command(tracks: Tracks, times: Ints, yaw: Floats, model: Model) -> Floats:
    """Commands in the body frame need the heading to come. The real one would leak the future."""
    if model.action_space != 'velocity' or not tracks.commands.any_in_body:
        return np.broadcast_to(yaw, times.shape)
    rate = tracks.commands.in_force(times, 'velocity', np.zeros(times.shape))[0][..., 3]
    heading: Floats = yaw + model.dt * (rate.cumsum(axis=1) - rate / 2)
    return heading
