"""The truth that predictions from given starts are compared with."""

from __future__ import annotations

import numpy as np

from wm_diag_ros.core.arrays import NEVER, Floats, Ints
from wm_diag_ros.core.frames import from_yaw, multiply, rotate, yaw_of
from wm_diag_ros.core.inputs import BODY_RATE, ORIENTATION, POSITION, VELOCITY
from wm_diag_ros.core.track import Bracket
from wm_diag_ros.core.tracks import Tracks


class Reference:
    """Times are (starts, steps), and results are in the frame of the state.

    A truth topic has its own origin and heading. For each start it is moved and turned so that it
    meets the state there, which leaves the displacement to be compared.
    """

    def __init__(self, tracks: Tracks, start: Ints) -> None:
        self._tracks = tracks
        self._truth = truth = tracks.truth
        self.unbroken_until = truth.reach(start)
        self._turn: Floats | None = None
        if truth is not (state := tracks.state):
            self.unbroken_until[state.reach(start) == -NEVER] = -NEVER
            in_state, in_truth = state.bracket(start[:, None]), truth.bracket(start[:, None])
            heading = yaw_of(state.interpolate_attitude(in_state, ORIENTATION))
            heading -= yaw_of(truth.interpolate_attitude(in_truth, ORIENTATION))
            if (fixed := tracks.settings.state.truth_yaw) is not None:
                heading[:] = fixed
            self._turn = from_yaw(np.nan_to_num(heading))
            turned = rotate(self._turn, truth.interpolate(in_truth, POSITION))
            self._shift = state.interpolate(in_state, POSITION) - turned

    def bracket(self, times: Ints) -> Bracket:
        return self._truth.bracket(times)

    def position(self, at: Bracket) -> Floats:
        return self.into_state_frame(self._truth.interpolate(at, POSITION))

    def velocity(self, at: Bracket) -> Floats:
        velocity = self._truth.interpolate(at, VELOCITY)
        return velocity if self._turn is None else rotate(self._turn, velocity)

    def attitude(self, at: Bracket) -> Floats:
        attitude = self._truth.full_attitude(at)
        return attitude if self._turn is None else multiply(self._turn, attitude)

    def body_rate(self, at: Bracket) -> Floats:
        return self._truth.interpolate(at, BODY_RATE)

    def target(self, times: Ints) -> Floats:
        """NaN where it is not known. Its truth topic shares the frame of the vehicle's."""
        position = self._tracks.target_truth.position_at(times)
        observed = self._tracks.target_truth is self._tracks.target
        return position if observed else self.into_state_frame(position)

    def into_state_frame(self, points: Floats) -> Floats:
        return points if self._turn is None else rotate(self._turn, points) + self._shift
