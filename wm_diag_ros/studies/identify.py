"""Fits the built-in quadrotor to a vehicle's flights."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, get_type_hints

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.baseline import constant_velocity
from wm_diag_ros.core.commands import ActionSpace
from wm_diag_ros.core.frames import length, up_axis
from wm_diag_ros.diagnosis.result import FORMAT
from wm_diag_ros.errors import InputError
from wm_diag_ros.models.physics import present_body, slip
from wm_diag_ros.models.queries import Examples
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.files import changed_keys, parameter_file
from wm_diag_ros.settings.schema import Range, Vehicle
from wm_diag_ros.world.quadrotor import Body, fly

_INNER = 'drag', 'rate_gain'
_OUTER = 'attitude_gain', 'speed_gain', 'climb_gain', 'acceleration_limit'
FITTED: dict[ActionSpace, tuple[str, ...]] = {
    'body_rate': (*_INNER, 'hover_thrust'),
    'velocity': (*_INNER, *_OUTER, 'speed_scale', 'climb_scale'),
    'position': (*_INNER, *_OUTER, 'position_gain', 'heading_gain'),
}
_FEWEST, _PARTS = 100, 10
_PULL = 0.003
"""Towards the present values, so that what the flights do not show stays as it is."""
_STILL = 0.02
_SLIP_TIMES = 0.0, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0


@dataclass
class Identified:
    """The fitted settings, and the errors in metres on moments that were left out of the fit."""

    format: int
    action_space: ActionSpace
    vehicle: dict[str, float]
    lead: float
    error: float
    error_before: float
    baseline: float

    def summary(self) -> str:
        """In a sentence."""
        return (
            f'On moments left out of the fit, physics is {self.error:.3g} m off after '
            f'{self.lead:g} s. It was {self.error_before:.3g} m, and constant velocity is '
            f'{self.baseline:.3g} m.'
        )

    def as_parameter_file(self, settings: Settings) -> str:
        """For `--config`, and for the nodes."""
        keys = {f'vehicle.{name}': value for name, value in self.vehicle.items()}
        return parameter_file(changed_keys(settings) | keys, [self.summary()])


def identify(flown: Examples, space: ActionSpace, settings: Settings) -> Identified:
    """Least squares on whole rollouts. Two stretches in ten are left out, to check it on."""
    from scipy.optimize import least_squares

    dt, names, steps = settings.model.dt, FITTED[space], flown.query.steps
    if len(flown) < _FEWEST:
        raise InputError(f'Only {len(flown)} starts have commands. It takes {_FEWEST}: fly longer.')
    coasting = constant_velocity(*present_body(flown.query)[:2], np.array([dt * steps]))
    baseline = length(coasting[:, 0] - flown.position[:, -1])
    if baseline.mean() < _STILL * (dt * steps) ** 2:
        raise InputError(
            'The vehicle hardly accelerates, so it shows nothing. Fly steps and turns.'
        )
    checked = np.arange(len(flown)) * _PARTS // len(flown) % 5 == 2
    fitted, before = flown[~checked], settings.vehicle
    slip_time = _slip_time(fitted, dt)

    def vehicle(logs: Floats) -> Vehicle:
        values: Any = dict(zip(names, np.exp(logs).tolist(), strict=True))
        return replace(before, **values, slip_time=slip_time)

    def flight(examples: Examples, one: Vehicle) -> Body:
        path = fly(present_body(examples.query), examples.query.actions, space, dt, one)
        return path._replace(position=path.position + slip(examples.query, dt, one.slip_time))

    def residuals(logs: Floats) -> Floats:
        path, some = flight(fitted, vehicle(logs)), slice(None, None, -max(steps // 4, 1))
        # Yaw is left out: autopilots turn far more slowly than they tilt, and it moves nothing.
        errors = [
            (path.position - fitted.position)[:, some],
            0.3 * (path.velocity - fitted.velocity)[:, some],
            0.5 * (up_axis(path.attitude[:, some]) - up_axis(fitted.attitude[:, some])),
            0.1 * (path.body_rate - fitted.body_rate)[:, some] * [1, 1, 0],
        ]
        # A soft absolute value, since gusts and touchdowns must not decide.
        flat = np.nan_to_num(np.ravel(errors)).clip(-1e3, 1e3)
        flat = flat / (1 + (flat / 0.1) ** 2) ** 0.25 / np.sqrt(len(fitted))
        return np.append(flat, _PULL * (logs - start))

    values = {**vars(before), 'acceleration_limit': _usual_limit(fitted, dt, before)}
    low, high = np.log(np.maximum([_range(name) for name in names], 1e-3)).T
    start = np.log(np.maximum([values[name] for name in names], 1e-3)).clip(low + 0.01, high - 0.01)
    found = least_squares(residuals, start, bounds=(low, high), ftol=1e-4, max_nfev=40)
    after = vehicle(found.x)
    error, error_before = (
        float(length(flight(flown[checked], one).position - flown.position[checked])[:, -1].mean())
        for one in (after, before)
    )
    rounded = {name: float(f'{getattr(after, name):.3g}') for name in (*names, 'slip_time')}
    figures = round(dt * steps, 9), error, error_before, float(baseline[checked].mean())
    return Identified(FORMAT, space, rounded, *figures)


def _slip_time(flown: Examples, dt: float) -> float:
    """The least that foretells, to a millimetre, what the velocities leave unexplained."""
    query = flown.query
    summed = flown.velocity.sum(axis=1) + (query.velocity[:, -1] - flown.velocity[:, -1]) / 2
    true = np.nan_to_num(flown.position[:, -1] - query.position[:, -1] - dt * summed)
    errors = np.array([length(slip(query, dt, one)[:, -1] - true).mean() for one in _SLIP_TIMES])
    return _SLIP_TIMES[int(np.argmax(errors < errors.min() + 0.001))]


def _usual_limit(flown: Examples, dt: float, vehicle: Vehicle) -> float:
    """A limit that is never reached has no slope to follow, so the fit starts from the flights'."""
    steps = min(round(0.2 / dt) or 1, flown.query.steps)
    change = length(flown.velocity[:, steps - 1] - flown.query.velocity[:, -1]) / (steps * dt)
    return 1.2 * float(np.nan_to_num(change).max()) or 0.8 * vehicle.max_acceleration


def _range(name: str) -> Range:
    hint = get_type_hints(Vehicle, include_extras=True)[name]
    found: Range = (hint if hasattr(hint, '__metadata__') else hint.__args__[0]).__metadata__[0]
    return found
