"""What was known of a flight at some of its samples, as a model's query."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import SECOND, Flags, Floats, Ints, nanoseconds
from wm_diag_ros.core.cameras import Camera, FrameTrack
from wm_diag_ros.core.commands import ActionSpace
from wm_diag_ros.core.frames import inverse, multiply, rotate, yaw_of
from wm_diag_ros.core.inputs import BODY_RATE, ORIENTATION, POSITION, VELOCITY, Conditioning
from wm_diag_ros.core.reference import Reference
from wm_diag_ros.core.table import Named, Table
from wm_diag_ros.core.tracks import Tracks
from wm_diag_ros.models.checking import ModelError
from wm_diag_ros.models.interface import Model, Query, Rollout, Signal, signals_of
from wm_diag_ros.models.views import Frames
from wm_diag_ros.world.obstacles import boxes


class Shape(NamedTuple):
    """All that a query depends on, for when the model itself is not at hand."""

    dt: float
    history: int
    action_space: ActionSpace
    signals: Mapping[str, Signal] = {}

    def rollout(self, query: Query) -> Rollout:
        """There is no model to ask."""
        raise NotImplementedError


def query_at(
    tracks: Tracks,
    starts: Ints,
    model: Model,
    conditioning: Conditioning,
    rng: np.random.Generator,
    steps: int = 0,
) -> tuple[Query, Flags]:
    """The query, and which of its rows have all their commands. `steps` replaces `horizon`."""
    state, dt = tracks.state, nanoseconds(model.dt)
    stamp = state.stamp[starts]
    past = stamp[:, None] - dt * np.arange(model.history)[::-1]
    # Before a break the state is in another frame, so the first sample after it stands in.
    first = state.stamp[state.segment_start(starts), None]
    at = state.bracket(np.maximum(past, first))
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

    horizon, space = steps or tracks.settings.horizon, model.action_space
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
        signals=Named(
            {k: _signal(tracks, k, x, past, first) for k, x in signals_of(model).items()}
        ),
    )
    return query, commanded


def sees(query: Query) -> Flags:
    """The starts at which each camera has a frame, for the whole history."""
    cameras = [one for one in vars(query.signals).values() if isinstance(one, Frames)]
    known = [one.frame.astype(bool).all(axis=1) for one in cameras]
    return np.asarray(np.all([np.ones(len(query), bool), *known], axis=0))


@dataclass
class Examples(Table):
    """Moments of a flight, and (B, H, width) arrays of how each really went on."""

    query: Query
    position: Floats
    velocity: Floats
    attitude: Floats
    body_rate: Floats


def examples_at(tracks: Tracks, starts: Ints, shape: Model, steps: int = 0) -> Examples:
    """Those of these starts that have all their inputs, and unbroken flight to the horizon."""
    query, usable = query_at(tracks, starts, shape, 'executed', np.random.default_rng(0), steps)
    times = query.stamp[:, None] + nanoseconds(shape.dt) * np.arange(1, query.steps + 1)
    truth = Reference(tracks, query.stamp)
    whole_until = np.minimum(truth.unbroken_until, tracks.scorable_until(query.stamp))
    at = truth.bracket(times)
    after = truth.position(at), truth.velocity(at), truth.attitude(at), truth.body_rate(at)
    return Examples(query, *after)[usable & sees(query) & (times[:, -1] <= whole_until)]


def _signal(
    tracks: Tracks, name: str, declared: Signal, times: Ints, first: Ints
) -> Floats | Frames:
    """`first` is the stamp at which each start's unbroken stretch begins."""
    if isinstance(declared, Camera):
        frames, taken = tracks.frames.get(name, FrameTrack()).at(np.maximum(times, first))
        at = tracks.state.bracket(np.hstack([np.maximum(taken, first), times[:, -1:]]))
        position, attitude = tracks.state.interpolate(at, POSITION), tracks.state.full_attitude(at)
        back = inverse(attitude[:, -1:])
        offset = rotate(back, position[:, :-1] - position[:, -1:])
        return Frames(frames, offset, multiply(back, attitude[:, :-1]))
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
