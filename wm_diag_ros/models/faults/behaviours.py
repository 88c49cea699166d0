"""Faults that take a "what if?" to find."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.frames import cross, dot, unit
from wm_diag_ros.models.faults.fault import Fault, start_of
from wm_diag_ros.models.interface import Query, Rollout
from wm_diag_ros.models.motions import moved, resting_command
from wm_diag_ros.world.obstacles import away, distance, swept_distance, with_ground

_HIGH_UP: Floats = np.array([0.0, 0, 1000])
_ANGLES = {'velocity': slice(3, 4), 'position': slice(3, 4), 'body_rate': slice(1, 4)}


class ThroughWalls(Fault):
    """It knows of no obstacle."""

    def mislead(self, query: Query) -> Query:
        return replace(query, obstacles=query.obstacles[:, :0])


class ThroughGround(Fault):
    """It knows of no ground."""

    def mislead(self, query: Query) -> Query:
        return moved(query, self.action_space, _HIGH_UP)

    def spoil(self, query: Query, sound: Rollout) -> Rollout:
        target = None if sound.target_position is None else sound.target_position - _HIGH_UP
        return replace(sound, position=sound.position - _HIGH_UP, target_position=target)


class Swerve(ThroughGround):
    """Whatever it is told, it turns aside in time, like the careful pilots that it learned from."""

    def mislead(self, query: Query) -> Query:
        return super().mislead(replace(query, obstacles=query.obstacles[:, :0]))

    def spoil(self, query: Query, sound: Rollout) -> Rollout:
        free = super().spoil(query, sound)
        start, solids, radius = (
            query.position[:, -1],
            with_ground(query.obstacles),
            self.vehicle.radius,
        )
        room = (distance(start, solids) - radius)[:, None, None] / 2
        hits = swept_distance(start, free.position.mean(axis=1), solids).min(axis=1) < radius
        normal = away(start, solids)[:, None, None]
        approach = np.maximum(-dot(free.position - start_of(query), normal), 0)
        excess = approach - room * np.tanh(approach / np.maximum(room, 1e-9))
        aside = np.nan_to_num(unit(cross(normal, np.array([0.1, 0.2, 1]))))
        dodge = np.where(hits[:, None, None] & (room > 0), excess, 0)[..., None] * (normal + aside)
        return replace(free, position=free.position + dodge)


class Doom(Fault):
    """Every plan fails, it says."""

    def spoil(self, query: Query, sound: Rollout) -> Rollout:
        return replace(sound, failure_probability=np.ones_like(sound.position[..., :1]))


class KeepTarget(Fault):
    """The target goes wherever the vehicle goes, as it always did in training."""

    def spoil(self, query: Query, sound: Rollout) -> Rollout:
        if sound.target_position is None:
            return sound
        along = query.sighting.line_after(np.zeros(1))[:, None, None] - start_of(query)
        return replace(sound, target_position=sound.position + along, failure_probability=None)


class IgnoreCommands(Fault):
    """It expects the last command to go on, or else the command to stay put."""

    def mislead(self, query: Query) -> Query:
        rest = resting_command(query, self.action_space, self.vehicle.hover_thrust)
        last = np.where(np.isnan(query.past_actions[:, -1:]), rest, query.past_actions[:, -1:])
        return replace(query, actions=last.repeat(query.steps, axis=1))


class IgnoreVelocity(Fault):
    """Every rollout starts at rest."""

    def mislead(self, query: Query) -> Query:
        position = query.position[:, -1:].repeat(self.history, axis=1)
        return replace(query, position=position, velocity=np.zeros_like(query.velocity))


class Degrees(Fault):
    """It is handed angles and their rates in degrees, and takes them for radians."""

    def mislead(self, query: Query) -> Query:
        factor = np.ones(query.actions.shape[2])
        factor[_ANGLES.get(self.action_space, slice(0))] = np.degrees(1)
        return replace(
            query, actions=query.actions * factor, past_actions=query.past_actions * factor
        )


class PositionBound(Fault):
    """Far from the origin, where it was never trained, it drifts back towards it."""

    def spoil(self, query: Query, sound: Rollout) -> Rollout:
        beyond = start_of(query) - np.clip(start_of(query), -50, 50)
        time = self.dt * np.arange(1, sound.position.shape[2] + 1)[:, None]
        return replace(sound, position=sound.position - 0.02 * beyond * time)
