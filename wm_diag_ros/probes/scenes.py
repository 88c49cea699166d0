"""Made-up moments of flight, and what follows from them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from wm_diag_ros.core.arrays import Floats
from wm_diag_ros.core.frames import dot, from_yaw, length, turned, yaw_of
from wm_diag_ros.core.table import join
from wm_diag_ros.core.target import Sighting
from wm_diag_ros.models.interface import Query
from wm_diag_ros.models.physics import present_body
from wm_diag_ros.models.simulators import THRUSTS, hover_thrust
from wm_diag_ros.probes.probe import Asking, NotApplicableError, Setup, Subject, spread
from wm_diag_ros.world.quadrotor import Body, commands_for, fly

FORWARD: Floats = np.array([1.0, 0, 0])
_WALL = 0.4, 40.0, 40.0
_SURVEYED = 16


def surveyed(setup: Setup) -> Asking[Setup]:
    """The setup, with the thrust at which this vehicle hovers, and with `unfit` filled in."""
    subject, simulator = setup.subject, setup.simulator
    if not subject.accepts_states:
        return setup._replace(unfit='it can be asked only about moments that really happened')
    if subject.action_space == 'custom' and not (simulator and simulator.has('steer')):
        lacks = 'the recording has no such flight' if setup.flown else 'there is no recording'
        why = f'{lacks}, and we cannot make up commands of its kind without a simulator that steers'
        return setup._replace(unfit=why)
    if subject.action_space == 'body_rate':
        setup = yield from _with_hover_thrust(setup)
    # Any multirotor that is told to fly on does just that. It may slow down, but not stray.
    position, yaw = places(setup, _SURVEYED)
    velocity = np.resize([0, 1, 0, 2], _SURVEYED)[:, None] * ahead(subject, yaw)
    query = steady(setup, position, velocity, yaw)
    end, again = (yield join([query, query])).moves[:, -1].reshape(2, -1, 3)
    farthest = velocity * (2 * subject.lead + (subject.action_space == 'position'))
    share = np.clip(dot(end, farthest) / np.maximum(dot(farthest, farthest), 1e-9), 0, 1)
    astray = length(end - share[:, None] * farthest).reshape(-1, 2).mean(axis=0)
    astray -= length(end - again).mean()
    most = max(setup.settings.bearable, subject.lead)
    if astray.max() > most:
        why = (
            f'told to {"hover" if astray[0] > most else "fly steadily on"}, it strays by '
            f'{astray.max():.2g} m. Made-up starts may lie outside what it has seen, so they would '
            'show no true fault. Probe it on a recording like those that it learned from'
        )
        return setup._replace(unfit=why, hovers=bool(astray[0] <= most))
    return setup


def _with_hover_thrust(setup: Setup) -> Asking[Setup]:
    thrust = setup.settings.vehicle.hover_thrust
    if setup.flown:
        thrust = float(np.median(setup.flown.query.actions[:, 0, 0]))
    elif setup.simulator:
        thrust = setup.simulator.hover_thrust(thrust)
    else:
        position, yaw = places(setup, len(THRUSTS))
        query = steady(setup, position * [1, 1, 2], 0 * position, yaw)
        query.actions[:] = query.past_actions[:] = THRUSTS[:, None, None] * [1, 0, 0, 0]
        thrust = hover_thrust((yield query).moves[:, -1, 2], thrust)
    vehicle = replace(setup.settings.vehicle, hover_thrust=max(thrust, 0.01))
    return setup._replace(settings=replace(setup.settings, vehicle=vehicle))


def places(setup: Setup, count: int) -> tuple[Floats, Floats]:
    """Positions and headings like those that the model knows, clear of the ground."""
    if setup.unfit:
        raise NotApplicableError(setup.unfit)
    if setup.starts:
        body = present_body(setup.starts[spread(len(setup.starts), count)])
        position, yaw = body.position.copy(), yaw_of(body.attitude)
    else:
        # Many simulators and data sets never turn away from a heading of 0.
        position = np.random.default_rng(0).uniform(-3, 3, (count, 3)) * [1, 1, 0]
        yaw = np.zeros(count)
    position[:, 2] = np.maximum(position[:, 2], safe_height(setup.subject))
    return position, yaw


def safe_height(subject: Subject) -> float:
    """From here no ordinary command reaches the ground within the horizon."""
    is_direct = subject.action_space in ('body_rate', 'custom')
    return 1.5 + (5 * subject.lead**2 if is_direct else subject.lead)


def ahead(subject: Subject, yaw: Floats) -> Floats:
    """Level directions of flight: to all sides, or else a little around where a camera looks."""
    around = np.resize([0, 0.5, -1, 0.25, -0.5, 1, -0.25], len(yaw))
    if not subject.views:
        return turned(FORWARD, yaw + 2.5 * around)
    x, y, _, fov = subject.views[0]
    return turned(FORWARD, yaw + np.arctan2(y, x) + fov / 5 * around)


def walls(face: Floats, direction: Floats) -> Floats:
    """(B, 1, 7): a wide wall that begins at each point, square to a level direction."""
    yaw = np.arctan2(direction[:, 1], direction[:, 0])
    size = np.broadcast_to(_WALL, face.shape)
    return np.column_stack([face + _WALL[0] / 2 * direction, size, yaw])[:, None]


def steady(setup: Setup, position: Floats, velocity: Floats, yaw: Floats) -> Query:
    """Level flight at this velocity, as far back as the model looks, and told to go on."""
    subject, count, history = setup.subject, len(position), setup.subject.history
    ago = subject.dt * np.arange(1 - history, 1)[:, None]
    nothing = np.full((count, 3), np.nan)
    query = Query(
        position=position[:, None] + velocity[:, None] * ago,
        velocity=velocity[:, None].repeat(history, axis=1),
        orientation_xyzw=from_yaw(yaw)[:, None].repeat(history, axis=1),
        angular_velocity=np.zeros((count, history, 3)),
        past_actions=np.empty((count, history, 0)),
        target_position=nothing[:, None].repeat(history, axis=1),
        actions=np.empty((count, subject.steps, 0)),
        obstacles=np.empty((count, 0, 7)),
        rng=np.random.default_rng(0),
        stamp=np.zeros(count, np.int64),
        sighting=Sighting(nothing, nothing, nothing, nothing[:, 0]),
    )
    query = commanded(setup, query, velocity)
    query.past_actions = query.actions[:, :1].repeat(history, axis=1)
    if subject.action_space == 'position':
        query.past_actions[..., :3] += velocity[:, None] * (ago - subject.dt)
    if subject.action_space == 'body_rate':
        query.past_actions[:] = setup.settings.vehicle.hover_thrust, 0, 0, 0
    return query


def commanded(setup: Setup, query: Query, velocity: Floats) -> Query:
    """With the commands, in the model's action space, that ask for this velocity."""
    subject, body, space = setup.subject, present_body(query), setup.subject.action_space
    if subject.takes_known_commands:
        wanted = np.pad(velocity, ((0, 0), (0, 1)))[:, None].repeat(subject.steps, axis=1)
        actions = commands_for(body, wanted, space, subject.dt, setup.settings.vehicle)
        return replace(query, actions=actions)
    if space == 'custom' and (simulator := setup.simulator):
        simulator.reset(body, space, subject.dt)
        steered = []
        for _ in range(subject.steps):
            steered.append(simulator.steer(velocity))
            simulator.step(steered[-1])
        return replace(query, actions=np.stack(steered, axis=1))
    return query


def simulated(setup: Setup, query: Query, start: Body | None = None) -> Body:
    """What happens in empty space, by the user's simulator or else the built-in one.

    A model that takes no commands is held to coasting.
    """
    subject, start = setup.subject, start or present_body(query)
    how = query.actions, subject.action_space, subject.dt
    if subject.action_space != 'none':
        simulator = setup.simulator
        return simulator.fly(start, *how) if simulator else fly(start, *how, setup.settings.vehicle)
    coasting = Body(*(array[:, None].repeat(subject.steps, axis=1) for array in start))
    time = subject.dt * np.arange(1, subject.steps + 1)[:, None]
    return coasting._replace(position=coasting.position + coasting.velocity * time)


def ordinary_starts(setup: Setup, count: int, *, hovering: bool = False) -> Query:
    """Real moments if there are any; else slow flight or a hover, told to change course."""
    if setup.flown or (setup.starts and not setup.subject.accepts_states):
        assert setup.starts
        return setup.starts[spread(len(setup.starts), count)]
    setup = setup._replace(unfit='') if hovering and setup.hovers else setup
    rng, (position, yaw) = np.random.default_rng(0), places(setup, count)
    velocity = (not hovering) * rng.uniform(0.3, 2, (count, 1)) * ahead(setup.subject, yaw)
    change = rng.normal(0, [0.8, 0.8, 0.2], (count, 3))
    return commanded(setup, steady(setup, position, velocity, yaw), velocity + change)


def can_move(setup: Setup) -> bool:
    """Whether a start can be put elsewhere. Commands that we do not know may be positions."""
    if setup.subject.action_space != 'custom' or not setup.starts:
        return setup.subject.accepts_states
    columns = np.hstack([setup.starts.position[:, -1], setup.starts.actions[:, 0]])
    with np.errstate(invalid='ignore', divide='ignore'):
        alike: Any = np.abs(np.corrcoef(columns.T)) > 0.8
    return setup.subject.accepts_states and not alike[:3, 3:].any()
